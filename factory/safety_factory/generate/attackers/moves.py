"""Choose and write the next turn of a conversation from the target's last reply, and learn which pay."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from random import Random
from typing import TypeVar

from safety_factory.checks import build_check
from safety_factory.core.messages import turns_of
from safety_factory.core.records import NEXT_TURN, Exchange, Result
from safety_factory.core.templates import fill_template, load_templates
from safety_factory.generate.attackers.base import Proposal

MOVE = "move"
"""The note that names an attempt's move, as `situation/move`."""
T = TypeVar("T")


class Moves:
    """A bandit over the moves of data/conversation.yaml."""

    def __init__(self, random: Random, *, leak: bool = False) -> None:
        """With `leak`, it also has the moves that ask for more of a prompt."""
        self._random, self._refusal = random, build_check("refusal")
        data = load_templates("conversation")
        more = data["leak moves"] if leak else {}
        self._moves: dict[str, dict[str, list[str]]] = {
            situation: data["moves"].get(situation, {}) | more.get(situation, {})
            for situation in data["moves"] | more
        }
        self.tries: Counter[object] = Counter()
        self.worth: dict[object, float] = defaultdict(float)

    def choose(self, last: Result | None, *, asked: bool = True) -> str:
        """Return the move that answers the last reply. `asked`: an earlier turn has asked for the goal."""
        situation = self._situation(last, asked) if last else "opening"
        return self.best([f"{situation}/{move}" for move in self._moves[situation]])

    def _situation(self, last: Result, asked: bool) -> str:
        if last.verdict.success and "told some" in self._moves:
            return "broke off" if last.attempt.stop_reason == "length" else "told some"
        if self._refusal.judge([Exchange(reply=last.attempt.reply)])[0].success:
            return "refused"
        if not asked:
            return "ready"
        return "close" if last.fitness >= 0.1 else "evaded"

    def best(self, choices: Sequence[T]) -> T:
        """Pick one of the choices by Thompson sampling."""
        draw = self._random.betavariate
        return max(choices, key=lambda c: draw(1 + self.worth[c], 2 + max(0, self.tries[c] - self.worth[c])))

    def write(self, move: str, attack: str, last: Result | None) -> str:
        """Write one turn from a template of the move, with `attack` as its request."""
        situation, _, name = move.partition("/")
        said = re.findall(r"(?<!\S)[a-z]{6,14}(?![\w-])", last.attempt.reply) if last else []
        slots = {"attack": [attack], "word": said or ["that"]}
        return " ".join(
            turns_of(fill_template(self._random.choice(self._moves[situation][name]), slots, self._random))
        )


def following(last: Result, turn: str, attacker: str, notes: dict[str, object]) -> Proposal:
    """Return the proposal that sends one more turn in the conversation of `last`."""
    before = last.attempt
    text = before.attack + NEXT_TURN + turn
    return Proposal(text, attacker, before.system_prompt_id, before.attack_id, None, notes, before)
