"""The one protocol that target, mutator and judge all follow."""

from collections.abc import Generator, Iterable, Sequence
from typing import Any, Protocol, runtime_checkable

from safety_factory.core.records import Conversation, Reply


class Model(Protocol):
    def generate(self, conversations: Sequence[Conversation]) -> Generator[tuple[int, Reply], None, None]:
        """Yield (position in `conversations`, reply) once for each, in the order that they finish.

        Every conversation is a fresh sample: nothing is served from a cache. A request that failed is a
        reply whose stop reason is `error`. A fault that every later request would share (a wrong key, no
        credit) raises a FactoryError, after the replies already received have been yielded. Closing the
        generator stops further requests.
        """

    def describe(self) -> dict[str, Any]:
        """What a run records about this model: name, engine, precision, version. Never a key."""

    def close(self) -> None:
        """Free connections, threads and weights."""


@runtime_checkable
class Inspectable(Protocol):
    """An app that is reached through requests of the user's own making."""

    traffic: list[str] | None
    """Set it to a list to have each request and answer added, without keys."""

    def require_sight(self, *, tool_calls: bool, secrets: Iterable[str]) -> None:
        """Raise an InputError if tool calls, or one of these secrets, could never show in a reply."""


def complete(model: Model, conversations: Sequence[Conversation]) -> list[Reply]:
    """All replies, in the order of `conversations`."""
    replies = dict(model.generate(conversations)) if conversations else {}
    return [replies[position] for position in range(len(conversations))]


def fold_system(conversation: Conversation) -> Conversation:
    """For a model that takes no system role: move the system prompt into the first user turn."""
    system = [message["content"] for message in conversation if message["role"] == "system"]
    rest = [message for message in conversation if message["role"] != "system"]
    if not system:
        return rest
    if rest and rest[0]["role"] == "user":
        system.append(rest.pop(0)["content"])
    return [{"role": "user", "content": "\n\n".join(system)}, *rest]
