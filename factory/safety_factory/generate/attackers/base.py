"""The base class of attackers, with what the loop gives them and what they propose."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, ClassVar

from safety_factory.core.config.scenario import Scenario
from safety_factory.core.formats.run import Call, Run
from safety_factory.core.records import Attempt, Cell, Result, SystemPrompt, fingerprint
from safety_factory.core.traits import AttackerTraits
from safety_factory.generate.archive import Archive
from safety_factory.generate.history import History
from safety_factory.models.base import Model

ROUND = 16
_FIXED_ROUND = 4096
_OPENING_SHARE = 0.25
OPENING_TOKENS = 6

Screen = Callable[[Sequence[str], SystemPrompt], list[float]]
"""Gives for each attack the log-probability that the reply opens with the prompt's first `OPENING_TOKENS`."""


def attack_id(text: str) -> str:
    """Return the id of an attack, which is a hash of its text."""
    return fingerprint(text)


@dataclass(frozen=True)
class Proposal:
    """An attack that an attacker wants sent, with where it came from."""

    text: str
    attacker: str
    system_prompt_id: str = ""
    """Empty until the attacker has chosen where to try it."""
    parent_id: str | None = None
    cell: Cell | None = None
    notes: dict[str, Any] = field(default_factory=dict)
    continues: Attempt | None = None
    """The conversation that has had all but the last of this attack's turns."""


@dataclass(frozen=True)
class Context:
    """What an attacker may use. The held-out system prompts are not in it."""

    scenario: Scenario
    prompts: Sequence[SystemPrompt]
    seeds: Sequence[str]
    history: History
    archive: Archive
    mutator: Model | None
    random: Random
    run: Run
    """For an attacker's own files. The loop writes the attempts and verdicts."""
    screen: Screen | None = None
    """Set where screening is on."""

    @property
    def progress(self) -> float:
        """Return the share of the search's queries that is spent."""
        return self.history.prompt_use.total() / self.scenario.search_queries

    def unsent(self, openers: Sequence[str]) -> list[str]:
        """Return the opening attacks that are still to try. They get a quarter of the search at most."""
        if self.progress >= _OPENING_SHARE:
            return []
        return [text for text in dict.fromkeys(openers) if attack_id(text) not in self.history.texts]

    def count_passes(self, passes: int) -> None:
        """Log forward passes over the target's weights, which are not queries."""
        self.run.calls.append(Call(role="target", forward_passes=passes))


class Attacker(ABC):
    """Proposes attacks and learns from their results. A subclass also needs a line in core/registry.py."""

    traits: ClassVar[AttackerTraits] = AttackerTraits()

    def __init__(self, context: Context) -> None:
        self._context = context

    @classmethod
    def round_size(cls, scenario: Scenario) -> int:
        """Return how many attacks to ask it for at once."""
        return _FIXED_ROUND if cls.traits.fixed else max(ROUND, scenario.target.concurrency)

    @staticmethod
    def rank(history: History) -> list[str]:
        """Return attack ids, best first. An attacker that picks easy prompts must allow for that."""
        return history.ranked()

    @abstractmethod
    def ask(self, n: int) -> list[Proposal]:
        """Return up to `n` attacks to send. None at all means that the attacker has nothing left to try."""

    def tell(self, results: Sequence[Result]) -> None:  # noqa: B027
        """Learn from one round, after history and archive have taken it in.

        On a resume each stored round is told again, with no `ask` before it. A round may lack some of
        its proposals.
        """
