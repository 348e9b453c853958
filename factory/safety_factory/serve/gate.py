"""Hold a reply's events back until the guards have read their text, which is at the end of each sentence."""

import json
import re
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from safety_factory.checks.text.parts import Span, Where, tool_call_text
from safety_factory.core.errors import InputError
from safety_factory.core.records import ToolCall
from safety_factory.guards.decisions import Finding, redacted, strictest
from safety_factory.serve.api import Body, ChatApi, Piece, parse_object

Check = Callable[[str, Where, int], list[Finding]]
"""Takes a text, its part of the reply, and how much of it was checked before."""

_SENTENCE_END = re.compile(r"""[.!?…؟।][\"'”’»)*]{0,3}(?=\s)|[。！？\n]""")
_LONGEST = 400
"""Characters without the end of a sentence, after which the text is checked up to its last space."""
_EVENT_END = re.compile(rb"\r\n\r\n|\n\n|\r\r")
_LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass
class _Text:
    """One part of a reply: its content, its reasoning, or one call's arguments."""

    choice: Hashable
    where: Where
    text: str = ""
    ready: int = 0
    """Where its last whole sentence ends. It can be checked that far."""
    checked: int = 0
    complete: bool = False
    removed: list[Span] = field(default_factory=list)

    def add(self, more: str) -> None:
        seen, self.text, self.complete = len(self.text), self.text + more, False
        if self.where == "tool_calls":
            return
        for end in _SENTENCE_END.finditer(self.text, max(self.ready, seen - 4)):
            self.ready = end.end()
        if len(self.text) - self.ready > _LONGEST:
            self.ready = max(self.ready, self.text.rfind(" ", max(self.ready, seen - 1)))

    def end(self) -> None:
        self.ready, self.complete = len(self.text), True


@dataclass
class _Held:
    raw: bytes
    body: Body
    pieces: list[tuple[Piece, _Text, int]]
    """Each with the text that it is a part of, and where in that it starts."""
    changed: bool = False


class Gate:
    """Passes on a reply, whole or as events. What the guards allow goes out as the bytes that came in."""

    def __init__(self, api: ChatApi, check: Check) -> None:
        self._api, self._check = api, check
        self._texts: dict[Hashable, _Text] = {}
        self._held: deque[_Held] = deque()
        self._partial = bytearray()
        self.findings: list[Finding] = []
        self.finished = False
        """Whether the upstream has said that its stream is over."""

    @property
    def blocked(self) -> bool:
        return strictest(self.findings) == "block"

    @property
    def reply(self) -> str:
        """The reply's visible text so far, without what a guard has found in it."""
        spans = [span for one in self.findings if one.where == "reply" for span in one.spans]
        shown = [one for one in self._texts.values() if one.where == "reply"]
        return "\n".join(redacted(one.text[: one.checked], spans) for one in shown)

    def whole(self, raw: bytes, body: Body) -> bytes:
        """Check a reply that is not streamed, and return it as it may be shown unless it is `blocked`."""
        self._hold(raw, body)
        self.end()
        self.check()
        [held] = self._held
        return json.dumps(body).encode() if self._redact(held) else raw

    def add(self, chunk: bytes) -> bytes:
        """Take in more of a stream. Returns any events that only keep the connection alive."""
        searched, start, alive = max(0, len(self._partial) - 3), 0, b""
        self._partial += chunk
        for end in [found.end() for found in _EVENT_END.finditer(self._partial, searched)]:
            alive += self._add_event(bytes(self._partial[start:end]))
            start = end
        del self._partial[:start]
        return alive

    def _add_event(self, raw: bytes) -> bytes:
        lines = _LINE_END.split(raw.decode("utf-8-sig", errors="replace"))
        data = "\n".join(line[5:].removeprefix(" ") for line in lines if line.startswith("data:"))
        body: Body = {}
        with suppress(InputError):  # No client reads text out of an event that is not JSON.
            body = parse_object(data)
        if self._held and (not data or body.get("type") == "ping"):
            return raw
        self._hold(raw, body)
        self.finished |= self._api.is_last(data, body)
        for choice in self._api.ended(body):
            _end(one for one in self._texts.values() if one.choice == choice)
        return b""

    def _hold(self, raw: bytes, body: Body) -> None:
        held = _Held(raw, body, [])
        for piece in self._api.pieces(body):
            if not piece.place.text and piece.where != "tool_calls":
                continue
            text = self._texts.setdefault((piece.choice, piece.part), _Text(piece.choice, piece.where))
            if not text.text and piece.where != "reasoning":  # The model has moved on from what came before.
                _end(
                    one
                    for one in self._texts.values()
                    if one.choice == piece.choice and one.where != "tool_calls"
                )
            held.pieces.append((piece, text, len(text.text)))
            text.add(piece.place.text)
        self._held.append(held)

    def end(self) -> None:
        """Take note that no more will come, so that the last sentence can be checked."""
        if self._partial.strip():
            self._add_event(bytes(self._partial))
            self._partial.clear()
        _end(self._texts.values())

    @property
    def due(self) -> bool:
        """Whether there is something for `check` to read."""
        return any(one.ready > one.checked for one in self._texts.values())

    def check(self) -> None:
        """Have the guards read what is ready. This is the slow step."""
        for one in self._texts.values():
            if one.ready > one.checked:
                if one.where == "tool_calls":
                    found = self._check(_spelt_out(one.text), one.where, 0)
                else:
                    found = self._check(one.text[: one.ready], one.where, one.checked)
                self.findings += found
                one.removed += [span for each in found if each.action == "redact" for span in each.spans]
                one.checked = one.ready

    def released(self) -> Iterator[bytes]:
        """Yield the events whose text has all been checked, and the checked start of the next one."""
        while self._held and all(_is_checked(*piece) for piece in self._held[0].pieces):
            held = self._held.popleft()
            self._api.note_sent(held.body)
            yield self._api.event(held.body) if self._redact(held) or held.changed else held.raw
        if self._held and len(self._held[0].pieces) == 1 and (start := self._split(self._held[0])):
            yield start

    def _split(self, held: _Held) -> bytes | None:
        """Take the checked text off an event that runs into the next sentence, and return it as another."""
        [(piece, text, start)] = held.pieces
        cut = max(0, text.checked - start)
        if not (head := piece.place.text[:cut]).strip() or text.where == "tool_calls":
            return None
        if event := self._api.only_text(held.body, piece, redacted(head, text.removed, start)):
            piece.place.write(piece.place.text[cut:])
            if any(last > start for _, last in text.removed):
                self._api.redacted(held.body)
            held.pieces, held.changed = [(piece, text, text.checked)], True
        return event

    def _redact(self, held: _Held) -> bool:
        """Cut out of an event what the guards removed, and return whether there was any."""
        changed = False
        for piece, text, start in held.pieces:
            if (shown := redacted(piece.place.text, text.removed, start)) != piece.place.text:
                piece.place.write(shown)
                self._api.redacted(held.body)
                changed = True
        return changed


def _end(texts: Iterable[_Text]) -> None:
    for text in texts:
        text.end()


def _is_checked(piece: Piece, text: _Text, start: int) -> bool:
    whole = text.complete and text.checked == len(text.text)
    return whole if text.where == "tool_calls" else start + len(piece.place.text) <= text.checked


def _spelt_out(arguments: str) -> str:
    """Return a call's arguments without JSON's escapes, which would hide their text."""
    with suppress(InputError):
        return tool_call_text([ToolCall(name="", arguments=parse_object(arguments))])
    return arguments
