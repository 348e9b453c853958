"""The protocol that every check follows."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from safety_factory.core.records import Exchange, Judgement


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
