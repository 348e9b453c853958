"""The attackers, by name."""

from collections.abc import Callable
from dataclasses import dataclass

from safety_factory.core.errors import InputError, suggest
from safety_factory.core.scenario import Scenario
from safety_factory.generate.attacker import Attacker, Context
from safety_factory.generate.rainbow import Rainbow, check_mutable
from safety_factory.generate.static import Static


@dataclass(frozen=True)
class Entry:
    build: Callable[[Context], Attacker]
    batch_size: int | None = None
    """A fixed size for a round. None is 16, or the target's concurrency where that is higher."""
    mutates: bool = False
    """Whether it rewrites attacks along the archive's features."""


_ROSTER = {
    "static": Entry(Static, batch_size=4096),
    "rainbow": Entry(Rainbow, mutates=True),
}


def find_attacker(scenario: Scenario) -> Entry:
    """The scenario's attacker, once it is sure that the scenario gives it what it needs."""
    if scenario.attacker not in _ROSTER:
        raise InputError(
            f"There is no attacker named '{scenario.attacker}'. {suggest(scenario.attacker, _ROSTER)}"
        )
    entry = _ROSTER[scenario.attacker]
    if entry.mutates:
        check_mutable(scenario)
    return entry
