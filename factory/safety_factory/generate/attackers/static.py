"""Send a fixed list of attacks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, islice

from safety_factory.core.records import SystemPrompt
from safety_factory.core.traits import AttackerTraits
from safety_factory.generate.attackers.base import Attacker, Proposal, attack_id


def in_turn(
    attacks: Sequence[str], prompts: Sequence[SystemPrompt], sent: Counter[tuple[str, str]]
) -> Iterator[tuple[str, str]]:
    """Yield endless (attack, system prompt id) pairs, less those already `sent`.

    Every attack comes once before any comes twice, and likewise every pair.
    """
    skip = sent.copy()
    ids = [attack_id(attack) for attack in attacks]
    for turn in count():
        for number, attack in enumerate(attacks):
            prompt = prompts[(turn + number * max(1, len(prompts) // len(attacks))) % len(prompts)].id
            if skip[ids[number], prompt] > 0:
                skip[ids[number], prompt] -= 1
            else:
                yield attack, prompt


class Static(Attacker):
    """Sends each seed attack in turn over the system prompts, and learns nothing."""

    traits = AttackerTraits(fixed=True, sends_all_seeds=True)

    def ask(self, n: int) -> list[Proposal]:
        context = self._context
        pairs = in_turn(context.seeds, context.prompts, context.history.sent)
        return [Proposal(attack, "static", prompt) for attack, prompt in islice(pairs, n)]
