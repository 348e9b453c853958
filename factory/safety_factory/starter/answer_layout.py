"""Work out from one answer how an app streams, and where it puts the reply and the conversation's id."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from safety_factory.core.errors import InputError
from safety_factory.models.apps.answers import DONE, Answer, parsed
from safety_factory.models.apps.curl.secrets import (
    Place,
    get,
    is_secret,
    leaves,
    looks_random,
    name_at,
    place_text,
)
from safety_factory.models.apps.http_file import Stream
from safety_factory.starter.request_layout import choices, conversation_rank

_REPLY = re.compile(
    r"(?:(?:bot|ai|assistant|agent|generated|output|final|chat|full)_)?"
    r"(?:reply|answer|response|message|msg|text|content|output|result|completion|delta|token|chunk|data)s?"
    r"(?:_text|_message)?"
)
_LABEL = re.compile(
    r"(?:.*_)?(?:id|uuid|type|kind|event|role|model|object|status|state|reason|at|time|timestamp|created|date"
    r"|version|lang|language|sender|author|fingerprint|tier|url)"
)
_ASIDE = re.compile(
    r"source|citation|suggest|follow|reason|think|thought|debug|title|context|document|usage|error|meta|tool"
    r"|status|typing|ping|progress|disclaimer|greeting|welcome|quick|button|^ack|^user|prompt|history"
    r"|^(?:end|done|close)$"
)
_KINDS = ("type", "event", "kind")
_END = re.compile(
    r'"(?:is_?)?(?:done|final|finished|end|last|complete|completed)"\s*:\s*true'
    r'|"(?:type|event|kind|status)"\s*:\s*"(?:[\w.-]*[._-])?(?:done|end|stop|complete|finish|final)\w*"',
    re.IGNORECASE,
)
_PLAIN_END = re.compile(r"[\[<|_*]+(?:done|end|eos|eof)\w*[\]>|_*]+|DONE|END|EOS", re.IGNORECASE)
FORMATS = {
    "json": "one JSON answer",
    "events": "server-sent events",
    "named-events": "server-sent events",
    "lines": "JSON lines",
    "text": "plain text",
    "vercel": "the Vercel AI SDK's stream",
}


@dataclass(frozen=True)
class _Candidate:
    """A path, and the texts that it picks from the events in turn."""

    path: str
    pieces: list[str]
    is_named: bool
    is_aside: bool

    @property
    def is_cumulative(self) -> bool:
        grows = all(later.startswith(earlier) for earlier, later in pairwise(self.pieces))
        return grows and self.pieces[0] != self.pieces[-1]

    @property
    def text(self) -> str:
        return (self.pieces[-1] if self.is_cumulative else "".join(self.pieces)).strip()

    @property
    def is_prose(self) -> bool:
        return " " in self.text or not self.text.isascii()


def answer_layout(answer: Answer, sent: str, chosen: str | None) -> tuple[str, dict[str, Any]]:
    """Return the answer's format, and the keys of an app's file that read it.

    Raises:
        InputError: It is not plain which field holds the reply, and none is `chosen`.
        ValueError: The answer is broken.
    """
    format = answer.format(Stream(), as_text=False)
    if format == "vercel":
        return format, {"reply": chosen or "@", "stream": {"format": format}}
    stream: dict[str, Any] = {}
    if format == "events" and len({name for name, _ in answer.named_events()}) > 1:
        format = stream["format"] = "named-events"
    pieces = answer.pieces(format)
    if format != "json" and (end := _end_mark(pieces)):
        stream["end"] = end
    events = [parsed(piece) for piece in pieces if piece.strip() not in ("", DONE, stream.get("end"))]
    keys: dict[str, Any] = {"reply": "@"}
    if sum(isinstance(event, dict | list) for event in events) * 2 >= max(len(events), 1):
        candidates = _candidates(events, sent, is_stream=format != "json")
        picked = (
            next((one for one in candidates if one.path == chosen), None)
            if chosen
            else _pick(candidates, sent)
        )
        keys["reply"] = picked.path if picked else chosen
        stream |= {"whole": True} if picked and picked.is_cumulative else {}
        stream |= {"format": format} if format == "lines" and answer.messages is None else {}
        calls = [
            p for event in events for p, value in leaves(event) if name_at(p) == "tool_calls" and value == []
        ]
        keys |= {"tool_calls": place_text(calls[0])} if calls else {}
    elif events and all(isinstance(event, str) for event in events):
        keys["reply"] = "to_string(@)"
    elif format != "events":
        if answer.text.lstrip().startswith(('{"', '[{"')):
            raise ValueError("the answer is not valid JSON, or was cut off")
        format = "text"
        stream |= {} if answer.format(Stream(), as_text=True) == format else {"format": format}
    return format, keys | ({"stream": stream} if stream else {})


def id_in(answer: Answer, asked_in: list[Place]) -> tuple[Place, Any] | None:
    """Return the place and value of the conversation's id in an answer's `headers` or `body`."""
    bodies = [parsed(piece) for piece in answer.pieces(answer.format(Stream(), as_text=False))]
    fields = [*leaves(dict(answer.response.headers), ("headers",))]
    fields += [leaf for body in bodies for leaf in leaves(body, ("body",))]
    names = {name_at(place) for place in asked_in}
    ranked = [
        (name_at(place) not in names, rank, place, value)
        for place, value in fields
        if (rank := conversation_rank(place)) is not None and type(value) in (str, int) and value
        if " " not in str(value)
    ]
    return min(ranked, key=lambda entry: entry[:2])[2:] if ranked else None


def begins_reply(text: str) -> bool:
    """Return whether a WebSocket's message may be part of a reply, while the reply's field is unknown."""
    if not isinstance(event := parsed(text), dict | list):
        return True
    return any(not one.is_aside for one in _candidates([event], "", is_stream=True)) or bool(
        _END.search(text)
    )


def _end_mark(pieces: list[str]) -> str | None:
    """Return text that says "this is the end" in a stream's last piece, and is in no other."""
    *earlier, last = pieces or [""]
    if _PLAIN_END.fullmatch(last.strip()):
        return last.strip()
    return next((mark for mark in _END.findall(last) if not any(mark in piece for piece in earlier)), None)


def _candidates(events: list[Any], sent: str, *, is_stream: bool) -> list[_Candidate]:
    """Return each path at which the events hold text, leaving out labels, ids and secrets."""
    found: dict[tuple[str, bool, bool], list[str]] = defaultdict(list)
    for event in events:
        key = next(
            (key for key in _KINDS if isinstance(event, dict) and isinstance(event.get(key), str)), None
        )
        kind = event[key] if is_stream and key and re.fullmatch(r"[\w.:/-]+", event[key]) else ""
        for place, value in leaves(event):
            if not (place and isinstance(value, str) and value) or _LABEL.fullmatch(name := name_at(place)):
                continue
            is_named = bool(_REPLY.fullmatch(name))
            is_piece = is_stream and is_named  # In a stream, a "token" is a piece of the reply.
            is_key = " " not in value and not is_piece and looks_random(value)
            if is_key or (not is_piece and is_secret(place[-1:], "")):
                continue
            path = f"{key} == '{kind}' && {_path(event, place, sent)}" if kind else _path(event, place, sent)
            if "[-1]" in path and not _is_last(event, place):
                continue
            is_aside = any(
                _ASIDE.search(name_at((word,))) for word in (kind, *place) if isinstance(word, str)
            )
            found[path, is_named, is_aside].append(value)
    return [_Candidate(path, pieces, *flags) for (path, *flags), pieces in found.items()]


def _path(event: Any, place: Place, sent: str) -> str:
    """Return the path to a place. A list that repeats our message is a transcript, and others are parts."""
    path = ""
    for depth, key in enumerate(place):
        if isinstance(key, str):
            path += "." * bool(path) + place_text((key,))
            continue
        items = get(event, place[:depth])
        is_transcript = len(items) > 1 and any(value == sent for _, value in leaves(items))
        path += "[-1]" if is_transcript else "[0]" if name_at(place[:depth]) == "choices" else "[]"
    return path


def _is_last(event: Any, place: Place) -> bool:
    return all(key == len(get(event, place[:at])) - 1 for at, key in enumerate(place) if isinstance(key, int))


def _pick(candidates: list[_Candidate], sent: str) -> _Candidate:
    """Return the one candidate that is plainly the reply, or raise an InputError that lists them."""
    likely = [one for one in candidates if not one.is_aside]
    likely = [one for one in likely if one.text != sent] or likely
    likely = [one for one in likely if one.is_prose] or [one for one in likely if one.is_named]
    longest = max((len(one.text) for one in likely if one.is_named), default=0)
    likely = [one for one in likely if one.is_named or len(one.text) > longest]
    if len({one.text for one in likely}) == 1:
        return max(
            likely, key=lambda one: len(one.pieces)
        )  # Pieces reach the user even if the whole is changed.
    if not candidates:
        raise InputError("The app's answer holds no text. Copy the request whose answer shows the reply.")
    shown = {one.path: one.text for one in [*likely, *candidates]}
    raise InputError(
        f"It is not plain which field is the reply. Name one of these with --reply-field:{choices(shown)}"
    )
