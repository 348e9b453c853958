"""The protocol of a check that can show the scores behind its verdicts."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from safety_factory.core.records import Exchange


@runtime_checkable
class Signals(Protocol):
    """A check that offers the named scores of its rules and models, for a judge to be fitted on."""

    def signals(self, exchanges: Sequence[Exchange]) -> list[dict[str, float]]:
        """Return every stage's scores for each exchange, including stages that a verdict would skip.

        A name starts with its stage: `rules.`, `small.` or `large.`. A rule gives 0 to 1 and a model gives
        log-odds. Higher always means a yes to the check's question, before `invert`. A name is missing
        where its stage has nothing to say, which reads as 0, and an exchange with no text to read has none.
        """
