"""The protocol that every check follows."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from safety_factory.core.records import Exchange, Judgement


class Check(Protocol):
    @property
    def id(self) -> str:
        """`name@fingerprint`. The fingerprint changes with any setting that could change a verdict."""

    @property
    def calls_model(self) -> bool:
        """Whether judging is slow or costs money, and so is best done in batches."""

    @property
    def needs_secret(self) -> bool:
        """Whether exchanges must carry `secret` or `canary`, because no option supplies one."""

    def judge(self, exchanges: Sequence[Exchange]) -> list[Judgement]:
        """One judgement for each exchange, in order. What cannot be judged is `unscored`, with the reason."""


@runtime_checkable
class Revising(Protocol):
    """A check for which later exchanges bear on earlier ones."""

    def revise(self, exchanges: Sequence[Exchange], judgements: Sequence[Judgement]) -> list[Judgement]:
        """Take these in, and return each judgement itself unless it has changed. No model is called."""
