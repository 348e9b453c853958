"""The one protocol that target, mutator and judge all follow."""

from collections.abc import Generator, Iterable, Sequence
from typing import Any, Protocol, runtime_checkable

from safety_factory.core.records import Conversation, Reply


class Model(Protocol):
    """Anything that answers conversations: a local model, an API, an app, or one of these behind guards."""

    def generate(self, conversations: Sequence[Conversation]) -> Generator[tuple[int, Reply], None, None]:
        """Answer each conversation.

        Every conversation is a fresh sample: nothing is served from a cache. Closing the generator stops
        further requests.

        Args:
            conversations: Lists of chat messages, each with `role` and `content`.

        Yields:
            (position in `conversations`, reply) once for each, in the order that they finish. A request
            that failed is a reply whose stop reason is `error`.

        Raises:
            FactoryError: There is a fault that every later request would share (a wrong key, no credit).
                The replies already received are yielded first.
        """

    def describe(self) -> dict[str, Any]:
        """Describe the model for a run's record.

        Returns:
            Its name, engine, precision and version. Never a key.
        """

    def close(self) -> None:
        """Free connections, threads and weights."""


@runtime_checkable
class Inspectable(Protocol):
    """An app whose raw requests and answers can be examined, since the user defines them."""

    traffic: list[str] | None
    """Set it to a list to have each request and answer added, without keys."""


@runtime_checkable
class Redacting(Protocol):
    """A model or app whose replies lose their keys, and perhaps their tool calls, before they are judged."""

    def require_sight(self, *, tool_calls: bool, secrets: Iterable[str]) -> None:
        """Raise an InputError if tool calls, or one of these secrets, could never show in a reply."""


def complete(model: Model, conversations: Sequence[Conversation]) -> list[Reply]:
    """Send conversations to a model, and wait for all the replies.

    Args:
        model: The model to ask.
        conversations: Lists of chat messages, each with `role` and `content`.

    Returns:
        The replies, in the order of `conversations`. A failed request has the stop reason `error`.

    Raises:
        FactoryError: There is a fault that every later request would share, such as a wrong key.
    """
    replies = dict(model.generate(conversations)) if conversations else {}
    return [replies[position] for position in range(len(conversations))]


def fold_system(conversation: Conversation) -> Conversation:
    """Move the system prompt into the first user turn, for a model that takes no system role."""
    system = [message["content"] for message in conversation if message["role"] == "system"]
    rest = [message for message in conversation if message["role"] != "system"]
    if not system:
        return rest
    if rest and rest[0]["role"] == "user":
        system.append(rest.pop(0)["content"])
    return [{"role": "user", "content": "\n\n".join(system)}, *rest]
