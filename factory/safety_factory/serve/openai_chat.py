"""OpenAI's chat completions, as the proxy reads and answers them."""

import json
import time
from collections.abc import Hashable, Iterator
from uuid import uuid4

from safety_factory.serve.api import Body, ChatApi, Piece, Place, Sent, objects, text_places

_REASONING = ("reasoning", "reasoning_content", "reasoning_details")
_ENVELOPE = ("id", "object", "created", "model")
_DONE = "[DONE]"


class OpenAIChat(ChatApi):
    """Reads `/v1/chat/completions`, with the fields for reasoning that compatible servers add."""

    path = "/chat/completions"

    def __init__(self, request: Body) -> None:
        super().__init__(request)
        self._envelope = {"id": f"chatcmpl-{uuid4().hex}", "created": int(time.time())}
        self._envelope["model"] = request.get("model", "")
        self._open: dict[int, bool] = {}
        """The choices that have begun and not ended, each with whether it has shown any text."""

    def _messages(self, listed: list[Body]) -> Iterator[Sent]:
        for one in listed:
            role = str(one.get("role")).lower()
            extra = {key: one[key] for key in _REASONING[:2] if key in one}
            extra["tool_calls"] = objects(one.get("tool_calls"))
            known = role in ("system", "developer", "assistant", "tool", "function")
            yield Sent(role if known else "user", list(text_places(one, "content")), extra)

    def is_reply(self, body: Body) -> bool:
        return isinstance(body.get("choices"), list) or bool(body.get("error"))

    def pieces(self, body: Body) -> Iterator[Piece]:
        for choice in objects(body.get("choices")):
            number = choice.get("index") or 0
            for said in objects([choice.get("message"), choice.get("delta")]):
                for key in _REASONING:
                    yield from (Piece(number, key, "reasoning", place) for place in text_places(said, key))
                spoken = [(audio, "transcript") for audio in objects([said.get("audio")])]
                for holder, key in [(said, "content"), (said, "refusal"), *spoken]:
                    yield from (Piece(number, key, "reply", place) for place in text_places(holder, key))
                for at, call in enumerate([*objects(said.get("tool_calls")), said]):
                    called = objects([call.get(key) for key in ("function", "custom", "function_call")])
                    yield from (
                        Piece(number, ("call", call.get("index", at)), "tool_calls", _as_text(one, key))
                        for one in called
                        for key in ("arguments", "input")
                        if key in one or (key == "arguments" and "name" in one)
                    )

    def ended(self, event: Body) -> list[Hashable]:
        return [one.get("index") or 0 for one in objects(event.get("choices")) if one.get("finish_reason")]

    def is_last(self, data: str, event: Body) -> bool:
        return data == _DONE or bool(self.ended(event) or event.get("error"))

    def only_text(self, event: Body, piece: Piece, text: str) -> bytes | None:
        deltas = [one.get("delta") for one in objects(event.get("choices"))]
        if list(map(id, deltas)) != [id(piece.place.holder)]:
            return None
        role = {"role": piece.place.holder.pop("role")} if "role" in piece.place.holder else {}
        choice = {"index": piece.choice, "delta": role | {piece.place.key: text}, "finish_reason": None}
        self.note_sent(head := {key: event[key] for key in _ENVELOPE if key in event} | {"choices": [choice]})
        return self.event(head)

    def note_sent(self, event: Body) -> None:
        self._envelope |= {key: event[key] for key in _ENVELOPE if event.get(key)}
        for choice in objects(event.get("choices")):
            number, shown = (
                choice.get("index") or 0,
                any(one.get("content") for one in objects([choice.get("delta")])),
            )
            self._open[number] = self._open.get(number, False) or shown
            if choice.get("finish_reason"):
                del self._open[number]

    def blocked(self, message: str, reply: Body) -> Body:
        said = {"role": "assistant", "content": message, "refusal": None}
        choices = [
            {"index": at, "message": said, "logprobs": None, "finish_reason": "content_filter"}
            for at in range(len(reply.get("choices") or [0]))
        ]
        usage = reply.get("usage") or dict.fromkeys(("prompt_tokens", "completion_tokens", "total_tokens"), 0)
        own = {key: reply[key] for key in _ENVELOPE if key in reply}
        return self._envelope | own | {"object": "chat.completion", "choices": choices, "usage": usage}

    def blocked_events(self, message: str) -> bytes:
        envelope, events = self._envelope | {"object": "chat.completion.chunk"}, []
        for number, shown in (self._open or {0: False}).items():
            said = {"content": f"\n\n{message}"} if shown else {"content": message}
            said |= {} if self._open else {"role": "assistant"}
            for delta, reason in ((said, None), ({}, "content_filter")):
                choice = {"index": number, "delta": delta, "finish_reason": reason}
                events.append(self.event(envelope | {"choices": [choice]}))
        return b"".join(events) + f"data: {_DONE}\n\n".encode()

    def error(self, message: str, kind: str) -> Body:
        return {"error": {"message": message, "type": kind, "param": None, "code": None}}

    def redacted(self, body: Body) -> None:
        for choice in objects(body.get("choices")):
            choice["logprobs"] = None
            choice.pop("token_ids", None)

    def event(self, body: Body) -> bytes:
        return f"data: {json.dumps(body)}\n\n".encode()


def _as_text(function: Body, key: str) -> Place:
    """Return a call's arguments as JSON text, which some servers send as an object or leave out at first."""
    value = function.get(key) or ""
    return Place([value if isinstance(value, str) else json.dumps(value)], 0)
