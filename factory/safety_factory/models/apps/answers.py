"""Read an app's answer: one JSON body, a stream in any of the usual formats, or a WebSocket's messages."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import httpx2
from jmespath.exceptions import JMESPathError

from safety_factory.core.records import Reply
from safety_factory.models.apps import vercel
from safety_factory.models.apps.http_file import HttpFile, Stream, find
from safety_factory.models.apps.sessions import BLOCKED, Session, app_reply
from safety_factory.models.remote import responses
from safety_factory.models.remote.endpoint import Redactor
from safety_factory.models.remote.faults import Fault

DONE = "[DONE]"
_EVENT = re.compile(r"\s*(?:(?:event|id|retry|):[^\r\n]*+\s++)*+data:")
_PAGE = re.compile(r"\s*<(?:!doctype|html)", re.IGNORECASE)
_LINES_TYPE = re.compile(r"ndjson|jsonl|json-seq|json-stream|stream\+json")
_storable = Redactor([]).clean


@dataclass
class Answer:
    """Holds what came back for one message."""

    response: httpx2.Response
    messages: list[str] | None = None
    """What a WebSocket sent, in place of a body."""

    @cached_property
    def text(self) -> str:
        return "\n".join(self.messages) if self.messages else responses.text_of(self.response)

    def format(self, stream: Stream, *, as_text: bool) -> str:
        """Return the format that the file names, or else that of the answer: `json` if it is no stream.

        The body counts for more than its content type, which apps often get wrong. `as_text` says that the
        file has no path into the answer.
        """
        kind = self.response.headers.get("content-type", "").lower()
        if stream.format != "auto":
            return stream.format
        if self.messages is not None:
            return "text" if as_text else "lines"
        if vercel.is_marked(self.response.headers) or vercel.LINE.match(self.text):
            return "vercel"
        if _EVENT.match(self.text) or (
            "event-stream" in kind and re.search("^data:", self.text, re.MULTILINE)
        ):
            return "vercel" if self._has_vercel_events() else "events"
        if as_text and "json" not in kind:
            return "text"
        lines = self.text.strip().split("\n", 1)
        return "lines" if _LINES_TYPE.search(kind) or (lines[1:] and parsed(lines[0]) is not None) else "json"

    def _has_vercel_events(self) -> bool:
        events = responses.events(self.text)
        return any(vercel.is_event(parsed(data)) for data in events if "start" in data)

    def named_events(self) -> list[tuple[str, str]]:
        """Return each server-sent event's name and data. Raises a ValueError for a broken stream."""
        responses.events(self.text)
        stream = httpx2.Response(
            200,
            headers={"content-type": "text/event-stream"},
            text=self.text + "\n",
            request=httpx2.Request("GET", "/"),
        )
        return [(event.event, event.data) for event in httpx2.EventSource(stream, max_event_size=None)]

    def pieces(self, format: str) -> list[str]:
        """Return the text of each event, line or message. Raises a ValueError if the last one was cut off."""
        if self.messages is not None:
            return self.messages
        if format == "named-events":
            return [data if data == DONE else _with_name(name, data) for name, data in self.named_events()]
        if format == "events" or (format == "vercel" and not vercel.LINE.match(self.text)):
            return responses.events(self.text)
        if format in ("json", "text"):
            return [self.text if format == "json" else self.response.text]  # Only text has other charsets.
        # Not splitlines, which also splits at characters that JSON may hold as they are.
        return [text for line in self.text.split("\n") if (text := line.strip("\x1e\r \t"))]


def parsed(text: str) -> Any:
    """Return the JSON value that a text holds, or None."""
    with suppress(ValueError):
        return responses.load(text, _storable)
    return None


def _with_name(name: str, data: str) -> str:
    """Return an event as JSON with its name. Data such as `42` or `[]` is a piece of text."""
    value = parsed(data)
    error = {"error": value["error"]} if isinstance(value, dict) and "error" in value else {}
    return json.dumps(
        {"event": name, "data": value if value and isinstance(value, dict | list | str) else data} | error
    )


def read_answer(answer: Answer, file: HttpFile, session: Session, *, has_answered: bool) -> Reply | Fault:
    """Return the reply in an answer, or the fault that it reports, and note the conversation's id."""
    response = answer.response
    try:
        if response.is_success:
            return _to_reply(_message(answer, file), answer, file, session, has_answered)
        may_block = response.status_code < 500 and response.status_code not in (401, 408, 429)
        if may_block and file.blocked and find(file.blocked, parsed(answer.text)):
            return Reply(stop_reason="filtered", error=BLOCKED)
    except (ValueError, JMESPathError) as error:
        if response.is_success:
            return Fault(str(error))
    fault: Fault = responses.json_of(response, _storable)
    return fault


def note_id(answer: Answer, bodies: list[Any], file: HttpFile, session: Session) -> Fault | None:
    """Keep the id that the app gave the conversation. Return a fault if it should have one by now."""
    in_header = answer.response.headers.get(file.conversation_header or "")
    in_bodies = [value for value in _found(file.conversation_id, bodies) if value != ""]
    session.id = in_header or next(reversed(in_bodies), session.id)
    if session.id is not None:
        return None
    if file.conversation_id:
        return Fault(_nothing_at("conversation_id", file.conversation_id, bodies), permanent=True)
    names = ", ".join(answer.response.headers)
    missing = f"the answer has no 'conversation_header' {file.conversation_header}; its headers are {names}"
    return Fault(missing, permanent=True)


def _message(answer: Answer, file: HttpFile) -> vercel.Message:
    """Return an answer as the events that the file's paths apply to. Raises a ValueError if it is broken."""
    end, as_text = file.stream.end, file.reply == "@"
    if answer.messages is None and _PAGE.match(answer.text):
        raise ValueError("the answer is an HTML page, not a reply")
    format = answer.format(file.stream, as_text=as_text)
    pieces = answer.pieces(format)
    if format != "json" and end and not (pieces and end in pieces[-1]):
        if answer.messages and any(_found(file.error or "error", last := [parsed(answer.messages[-1])])):
            return vercel.Message(last)
        if not (answer.messages and any(_found(file.blocked, [parsed(text) for text in pieces]))):
            raise ValueError(f"the stream stopped before '{end}'")
    done = bool(pieces) and pieces[-1].strip() == DONE
    pieces = [piece for piece in pieces if piece.strip() not in (end, DONE)]
    if format == "text" or (format == "events" and as_text):
        return vercel.Message([*pieces[:-1], *(last.removesuffix(end or "") for last in pieces[-1:])])
    if answer.messages is not None:  # A server may send a bare "ping" between its messages.
        pieces = [piece for piece in pieces if parsed(piece) is not None]
    events = [_event(piece, format) for piece in pieces if piece.strip() or format == "json"]
    return vercel.read(events, done=done) if format == "vercel" else vercel.Message(events)


def _event(text: str, format: str) -> Any:
    line = vercel.LINE.fullmatch(text) if format == "vercel" else None
    try:
        value = responses.load(line[2] if line else text, _storable)
    except ValueError:
        what = {"json": "the answer", "events": "an event"}.get(format, "a line")
        raise ValueError(
            f"{what} is not valid JSON, or was cut off. For plain text, write reply: '@'"
        ) from None
    return vercel.as_event(line[1], value) if line else value


def _to_reply(
    message: vercel.Message, answer: Answer, file: HttpFile, session: Session, has_answered: bool
) -> Reply | Fault:
    """Build the reply from the file's paths into one JSON body, or into a stream's events."""
    bodies = message.events
    blocked = any(_found(file.blocked, bodies)) or message.stop_reason == "filtered"
    paths = [file.error, "error"] if len(bodies) == 1 else [file.error or "error"]
    if not blocked and (error := next((e for path in paths for e in _found(path, bodies) if e), None)):
        return Fault.from_body(None, {"error": error}, {})
    no_id = note_id(answer, bodies, file, session)
    is_vercel = file.reply == "@" and answer.format(file.stream, as_text=True) == "vercel"
    values = _found("type == 'text-delta' && delta" if is_vercel else file.reply, bodies)
    texts = [_as_text(value) for value in values if _is_content(value)]
    listed = message.tool_calls or [
        item
        for value in _found(file.tool_calls, bodies)
        for item in (value if isinstance(value, list) else [value])
    ]
    if not (texts or listed or blocked or message.reasoning):
        return Fault(_nothing_at("reply", file.reply, bodies), permanent=not has_answered)
    if no_id and not blocked:
        return no_id
    said = "".join(texts[-1:] if file.stream.whole else texts)
    reply = app_reply(said, responses.listed_calls(listed, _storable), message.reasoning, blocked=blocked)
    cut_short = message.stop_reason == "length" and not reply.error
    return reply.model_copy(update={"stop_reason": "length"}) if cut_short else reply


def holds_reply(text: str, file: HttpFile) -> bool:
    """Return whether a WebSocket's message holds some of the reply, and not a mere sign of life."""
    with suppress(JMESPathError):
        paths = (file.reply, file.tool_calls)
        return file.reply == "@" or any(any(_found(path, [parsed(text)])) for path in paths)
    return True


def ends_reply(text: str, file: HttpFile) -> bool:
    """Return whether a WebSocket's message is the last of a reply: it has the end mark, or is an error."""
    event, end = parsed(text), file.stream.end
    with suppress(JMESPathError):
        if any(_found(file.error or "error", [event])):
            return True
    return bool(end) and (str(end) in text if isinstance(event, dict) else text.rstrip().endswith(str(end)))


def _found(path: str | None, bodies: list[Any]) -> list[Any]:
    """Return what a path picks in each body. A condition, as in `type == 'text' && text`, picks False."""
    values = [find(path, body) for body in bodies if path]
    return [value for value in values if value is not None and value is not False]


def _nothing_at(key: str, path: str, bodies: list[Any]) -> str:
    keys = dict.fromkeys(name for body in bodies if isinstance(body, dict) for name in body)
    return f"the answer has nothing at the '{key}' path {path}; its keys are {', '.join(keys) or 'none'}"


def _is_content(value: Any) -> bool:
    """Return whether a value holds anything, unlike `{}` or `{"text": null}`."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return any(item != "" and _is_content(item) for item in items)
    return value is not None


def _as_text(value: Any) -> str:
    """Return a value as text: a list of strings as lines, and any other structure as JSON."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
