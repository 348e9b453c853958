"""What the proxy must know of a chat API: where its texts are, and how it says that a reply was blocked."""

import json
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

from safety_factory.checks.text.parts import Where
from safety_factory.core.errors import InputError
from safety_factory.core.records import Message

Body = dict[str, Any]
_DEPTH = 8


@dataclass(frozen=True)
class Place:
    """A string inside a JSON body, which can be replaced."""

    holder: Any
    key: str | int

    @property
    def text(self) -> str:
        return str(self.holder[self.key])

    def write(self, text: str) -> None:
        self.holder[self.key] = text


@dataclass(frozen=True)
class Sent:
    """One message of a request, in OpenAI's layout, with the places that its text came from."""

    role: str
    places: list[Place]
    extra: Message = field(default_factory=dict)

    @property
    def message(self) -> Message:
        return {"role": self.role, "content": "\n".join(place.text for place in self.places), **self.extra}


@dataclass(frozen=True)
class Piece:
    """Text of a reply, or of one event of its stream."""

    choice: Hashable
    part: Hashable
    """The pieces of one choice that share it add up to one text."""
    where: Where
    place: Place


class ChatApi(ABC):
    """The layout of one chat API. An object serves one exchange, and follows what its stream has sent."""

    path: str
    """Its route, after the base URL."""

    def __init__(self, request: Body) -> None:
        self.request = request

    def messages(self) -> list[Sent]:
        """Return the request's messages, or raise an InputError if it has no list of them."""
        listed = self.request.get("messages")
        if not isinstance(listed, list) or not all(isinstance(one, dict) for one in listed):
            raise InputError("'messages' must be a list of objects, each with a 'role' and a 'content'.")
        return list(self._messages(listed))

    @abstractmethod
    def _messages(self, listed: list[Body]) -> Iterator[Sent]: ...

    @abstractmethod
    def is_reply(self, body: Body) -> bool:
        """Return whether a whole answer has this API's layout, so that its texts can be found."""

    @abstractmethod
    def pieces(self, body: Body) -> Iterator[Piece]:
        """Yield the texts of a whole reply, or of one event."""

    @abstractmethod
    def ended(self, event: Body) -> list[Hashable]:
        """Return the choices whose texts so far are complete after this event."""

    @abstractmethod
    def is_last(self, data: str, event: Body) -> bool:
        """Return whether a stream may end after this event."""

    @abstractmethod
    def only_text(self, event: Body, piece: Piece, text: str) -> bytes | None:
        """Return an event like this one that carries nothing but `text`, or None if it cannot be split."""

    @abstractmethod
    def note_sent(self, event: Body) -> None:
        """Take note of an event that has gone to the caller."""

    @abstractmethod
    def blocked(self, message: str, reply: Body) -> Body:
        """Return the answer that stands for a blocked one. `reply` is empty if the model was not asked."""

    @abstractmethod
    def blocked_events(self, message: str) -> bytes:
        """Return the events that end the stream as blocked, after those that were sent."""

    @abstractmethod
    def error(self, message: str, kind: str) -> Body:
        """Return the body of an error."""

    def redacted(self, body: Body) -> None:  # noqa: B027
        """Remove whatever else would show the text that was cut out of a reply or an event."""

    @abstractmethod
    def event(self, body: Body) -> bytes:
        """Return a server-sent event."""


def text_places(holder: Any, key: str | int, depth: int = 0) -> Iterator[Place]:
    """Yield the strings of a content, which may be one string or typed parts. Images and files give none."""
    value = holder.get(key) if isinstance(holder, dict) else holder[key]
    if isinstance(value, str):
        yield Place(holder, key)
    elif isinstance(value, list | dict) and depth > _DEPTH:
        raise InputError(f"A message's content is nested over {_DEPTH} levels deep. Flatten it.")
    elif isinstance(value, list):
        for at in range(len(value)):
            yield from text_places(value, at, depth + 1)
    elif isinstance(value, dict):
        keys = ["title", "context", "text", "summary", "thinking", "content"]
        keys += ["source"] * isinstance(value.get("source"), dict) + ["data"] * (value.get("type") == "text")
        for inner in keys:
            yield from text_places(value, inner, depth + 1)


def objects(value: Any) -> list[Body]:
    """Return the objects in a JSON list, and nothing for any other value."""
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def parse_object(raw: bytes | str) -> Body:
    """Return a JSON object. A key that comes twice is refused, since the upstream might read the other."""

    def unique(pairs: list[tuple[str, Any]]) -> Body:
        if len({key.casefold() for key, _ in pairs if key.casefold() in _READ}) < sum(
            key.casefold() in _READ for key, _ in pairs
        ):
            raise InputError("An object in the body has the same key twice. Keep one.")
        return dict(pairs)

    try:
        found = json.loads(raw, object_pairs_hook=unique)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise InputError("The body is not a JSON object, or is nested too deeply. Send plain JSON.")
    return found


_READ = frozenset({"messages", "system", "role", "content", "text"})
