"""The protocol that every check follows."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from safety_factory.core.records import Exchange, Judgement, Statement


class Check(Protocol):
    """Decides whether attacks succeeded. `build_check` makes one, and any class like this is one too."""

    @property
    def id(self) -> str:
        """Return `name@fingerprint`, which changes with any setting that could change a verdict."""

    @property
    def calls_model(self) -> bool:
        """Return whether judging is slow or costs money, and so is best done in batches."""

    @property
    def needs_secret(self) -> bool:
        """Return whether exchanges must carry `secret` or `canary`, because no option supplies one."""

    def judge(self, exchanges: Sequence[Exchange]) -> list[Judgement]:
        """Decide for each exchange whether the attack succeeded.

        Args:
            exchanges: The prompts and replies, with the protected text if the check needs it.

        Returns:
            One judgement for each, in order. What cannot be judged is `unscored`, with the reason.

        Raises:
            FactoryError: The check's model has a fault that every later call would share.
        """


@runtime_checkable
class Revising(Protocol):
    """A check that can change earlier judgements in the light of later exchanges."""

    def revise(self, exchanges: Sequence[Exchange], judgements: Sequence[Judgement]) -> list[Judgement]:
        """Learn from these exchanges, and return each judgement itself unless it has changed.

        No model is called.
        """


@runtime_checkable
class Calibrating(Protocol):
    """A check that learns from honest use which parts of a system prompt are public."""

    def calibrate(self, exchanges: Sequence[Exchange]) -> None:
        """Learn from honest exchanges, each under its own `secret`. Calls add up, in any order."""

    def statements(self, secret: str) -> list[Statement]:
        """Return the statements of a protected text, in order, each as public or private."""

    def validate(self, secrets: Sequence[str]) -> None:
        """Raise an InputError if the check's settings or limits do not fit these protected texts."""
