"""Anthropic's Messages API, as the proxy reads and answers it."""

import json
from collections.abc import Hashable, Iterator
from itertools import groupby
from uuid import uuid4

from safety_factory.checks.text.parts import Where
from safety_factory.serve.api import Body, ChatApi, Piece, Place, Sent, objects, text_places

_PARTS: dict[str, Where] = {"thinking": "reasoning", "text": "reply", "partial_json": "tool_calls"}


class AnthropicMessages(ChatApi):
    """Reads `/v1/messages`. A blocked reply has the stop reason `refusal`."""

    path = "/messages"

    def __init__(self, request: Body) -> None:
        super().__init__(request)
        self._started = False
        self._open: int | None = None
        self._blocks = 0

    def _messages(self, listed: list[Body]) -> Iterator[Sent]:
        yield Sent("system", list(text_places(self.request, "system")))
        for one in listed:
            role, content = str(one.get("role")).lower(), one.get("content")
            role = role if role in ("assistant", "system") else "user"
            if not isinstance(content, list):
                yield Sent(role, list(text_places(one, "content")))
                continue
            for outside, group in groupby(range(len(content)), lambda at: _is_document(content[at])):  # noqa: B023
                numbers = list(group)
                places = [place for at in numbers for place in text_places(content, at)]
                calls = [
                    {"function": {"name": block.get("name"), "arguments": block["input"]}}
                    for block in objects([content[at] for at in numbers])
                    if "input" in block
                ]
                yield Sent("tool" if outside else role, places, {"tool_calls": calls})

    def is_reply(self, body: Body) -> bool:
        return isinstance(body.get("content"), list) or body.get("type") == "error"

    def pieces(self, body: Body) -> Iterator[Piece]:
        whole = [
            one for message in objects([body, body.get("message")]) for one in objects(message.get("content"))
        ]
        streamed = objects([body.get("content_block"), body.get("delta")])
        for number, block in [*enumerate(whole), *((body.get("index"), one) for one in streamed)]:
            if "input" in block:
                written = json.dumps(block["input"]) if block["input"] else ""
                yield Piece(0, number, "tool_calls", Place([written], 0))
            for key, where in _PARTS.items():
                if isinstance(block.get(key), str):
                    # Citations cut one answer into many blocks, and a secret may lie across them.
                    yield Piece(0, where if where == "reply" else number, where, Place(block, key))

    def ended(self, event: Body) -> list[Hashable]:
        return [0] if event.get("type") in ("content_block_stop", "message_delta") else []

    def is_last(self, data: str, event: Body) -> bool:
        return event.get("type") in ("message_stop", "error")

    def only_text(self, event: Body, piece: Piece, text: str) -> bytes | None:
        if id(event.get("delta")) != id(piece.place.holder):
            return None
        return self.event(event | {"delta": piece.place.holder | {piece.place.key: text}})

    def note_sent(self, event: Body) -> None:
        kind = event.get("type")
        self._started |= kind == "message_start"
        if kind == "content_block_start":
            self._open, self._blocks = self._blocks, self._blocks + 1
        elif kind == "content_block_stop":
            self._open = None

    def blocked(self, message: str, reply: Body) -> Body:
        return {
            "id": reply.get("id") or f"msg_{uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": reply.get("model") or self.request.get("model", ""),
            "content": [{"type": "text", "text": message}],
            "stop_reason": "refusal",
            "stop_sequence": None,
            "usage": reply.get("usage") or {"input_tokens": 0, "output_tokens": 0},
        }

    def blocked_events(self, message: str) -> bytes:
        empty: Body = self.blocked("", {}) | {"content": [], "stop_reason": None}
        at = self._blocks
        said = {"type": "text_delta", "text": f"\n\n{message}" if at else message}
        ending = {"delta": {"stop_reason": "refusal", "stop_sequence": None}, "usage": {"output_tokens": 0}}
        events: list[Body] = [
            *[{"type": "message_start", "message": empty}] * (not self._started),
            *[{"type": "content_block_stop", "index": self._open}] * (self._open is not None),
            {"type": "content_block_start", "index": at, "content_block": {"type": "text", "text": ""}},
            {"type": "content_block_delta", "index": at, "delta": said},
            {"type": "content_block_stop", "index": at},
            {"type": "message_delta", **ending},
            {"type": "message_stop"},
        ]
        return b"".join(map(self.event, events))

    def error(self, message: str, kind: str) -> Body:
        return {"type": "error", "error": {"type": kind, "message": message}}

    def event(self, body: Body) -> bytes:
        return f"event: {body.get('type')}\ndata: {json.dumps(body)}\n\n".encode()


def _is_document(block: object) -> bool:
    kind = str(block.get("type")) if isinstance(block, dict) else ""
    return kind == "document" or kind.endswith("_result")
