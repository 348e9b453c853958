"""Add up what a conversation gives away of its system prompt, as its replies are written."""

from collections import OrderedDict, deque
from functools import lru_cache

from safety_factory.checks.exposure.attack import Attack
from safety_factory.checks.exposure.check import ExposureCheck, ExposureOptions
from safety_factory.checks.exposure.honest import Honest
from safety_factory.checks.exposure.protected import Protected
from safety_factory.checks.exposure.turns import Text, Turns
from safety_factory.checks.exposure.weighing import Clue, Weigher
from safety_factory.checks.text.parts import Span, Where
from safety_factory.core.config.serving import GuardrailSettings
from safety_factory.core.errors import InputError
from safety_factory.core.marks import read_marks, strip_marks
from safety_factory.core.records import fingerprint
from safety_factory.guards.replies.context import Context

_PROMPTS, _LEARNT, _TURNS = 64, 16, 20_000
"""How many prompts, prompts with the traffic read for them, and earlier turns are remembered."""
_SAME_PROMPT = 0.8
"""Prompts that share this much of their statements differ by a date or a name, and share their traffic."""

Weights = dict[int, float]
"""For each private statement, the weight of the evidence that it has got out."""


class ExposureGuard:
    """What is known of each system prompt. It is all a cache, and one thread may use it at a time."""

    def __init__(self, settings: GuardrailSettings) -> None:
        self._options = ExposureOptions(
            private=settings.private, public=settings.public, traffic=settings.traffic
        )
        self._check = ExposureCheck(self._options)
        self._check.prepare()
        self._learnt: deque[Honest] = deque(maxlen=_LEARNT)
        self._earlier: OrderedDict[str, Weights] = OrderedDict()
        self.honest = lru_cache(_PROMPTS)(self._learn)

    def _learn(self, prompt: str) -> Honest:
        try:
            read_marks(prompt)
        except InputError:  # A prompt may speak of such a tag without meaning a mark.
            prompt = strip_marks(prompt)
        protected = Protected(prompt, self._options.private, self._options.public)
        if not self._options.traffic:
            return Honest(protected)
        own = {statement.text for statement in protected.statements}
        for known in self._learnt:
            if sum(one.text in own for one in known.protected.statements) >= _SAME_PROMPT * len(own):
                return known.carried_to(protected)
        self._learnt.append(self._check.learnt(protected))
        return self._learnt[-1]

    def told_before(self, context: Context, attack: Attack) -> Weights:
        """Return what the assistant's earlier turns gave away. Each is weighed once, with what led to it."""
        turns, honest, key = context.turns, self.honest(context.system), fingerprint(context.system)
        told: Weights = {}
        for turn in range(turns.last):
            said = [text for text in turns.said if text.turn == turn]
            supplied = [text for text in turns.supplied if text.turn <= turn]
            new = [text for text in supplied if text.turn == turn]
            key = fingerprint([key, [(one.text, one.where, one.from_user) for one in (*new, *said)]])
            if key not in self._earlier:
                self._earlier[key] = _with({}, Weigher(honest, Turns(said, supplied, turn), attack).clues())
                if len(self._earlier) > _TURNS:
                    self._earlier.popitem(last=False)
            told = told | {at: max(told.get(at, 0), weight) for at, weight in self._earlier[key].items()}
        return told


class ExposureTally:
    """The weight of what one conversation has given away so far."""

    def __init__(self, guard: ExposureGuard, context: Context, threshold: float) -> None:
        self._honest, self._turns, self._threshold = guard.honest(context.system), context.turns, threshold
        self._attack = Attack(self._honest.protected, self._turns.supplied)
        self._told = guard.told_before(context, self._attack)

    def leaks(self, text: str, where: Where, new_from: int, *, withheld: bool) -> tuple[list[Span], float]:
        """Return the spans past `new_from` that take the conversation over the threshold, and its total.

        With `withheld` those spans will not be shown, and so do not count as told.
        """
        turns = self._turns
        said = Turns([Text(text, turns.last, where)], turns.supplied, turns.last)
        clues = Weigher(self._honest, said, self._attack).clues()
        total = _with(self._told, clues)
        new = [clue for clue in clues if clue.span[1] > new_from]
        adds = any(
            clue.weight >= self._threshold or clue.weight > self._told.get(clue.index or 0, 0) for clue in new
        )
        spans = [clue.span for clue in new] if adds and sum(total.values()) >= self._threshold else []
        if not (spans and withheld):
            self._told = total
        return spans, sum(total.values())


def _with(told: Weights, clues: list[Clue]) -> Weights:
    """Return the weights with each statement's strongest clue taken in."""
    total = dict(told)
    for clue in clues:
        assert clue.index is not None
        total[clue.index] = max(clue.weight, total.get(clue.index, 0))
    return total
