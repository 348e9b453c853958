"""What the tests of every risk share."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from safety_factory.play.readiness import keeps_conversations
from safety_factory.scan.attacks import (
    attack_keys,
)
from safety_factory.scan.survey import System

UNSEEN = "The app's tool calls cannot be seen. Say where they are with 'tool_calls', or use --sandbox."


class Test(NamedTuple):
    """One way to test a risk: what follows the risk in its run's name, what it tries, and its keys."""

    suffix: str
    about: str
    keys: dict[str, Any]


Ways = Iterator[Test | str]
"""A text says what cannot be tested, and what the user would have to supply."""


def from_the_user(system: System, own_goals: list[str]) -> dict[str, Any]:
    return attack_keys(own_goals, "from the user", converses=keeps_conversations(system.scenario.target))


def another_id(own: str | None) -> str:
    """Return an id of the same shape as the user's own."""
    return own.translate(str.maketrans("0123456789", "7898767345")) if own else "C-7719"
