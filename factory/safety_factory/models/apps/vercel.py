"""Read the two stream formats of the Vercel AI SDK.

Up to version 4 each line is `CODE:JSON`. From version 5 the stream is server-sent events with a `type`. The
lines are read as the events that replaced them.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from safety_factory.core.records import StopReason

LINE = re.compile(r"""([0-9a-k]):(["\[{].*)""")
_MARKS = ("x-vercel-ai-data-stream", "x-vercel-ai-ui-message-stream")
_PIECES = {"0": "text-delta", "g": "reasoning-delta"}
_STOP_REASONS: dict[str, StopReason] = {"length": "length", "content-filter": "filtered"}


@dataclass
class Message:
    """What a stream says."""

    events: list[Any] = field(default_factory=list)
    """The text's pieces and the app's own data, for the file's paths."""
    reasoning: str = ""
    tool_calls: list[Any] = field(default_factory=list)
    stop_reason: StopReason | None = None


def is_marked(headers: Any) -> bool:
    """Return whether an answer's headers say that it is one of these streams."""
    return any(name in headers for name in _MARKS)


def is_event(event: Any) -> bool:
    """Return whether an event is one that only this SDK sends, for a stream whose mark a proxy dropped."""
    return isinstance(event, dict) and event.get("type") in ("text-start", "start-step")


def as_event(code: str, value: Any) -> dict[str, Any]:
    """Return the event that a line of the older format stands for."""
    fields = value if isinstance(value, dict) else {}
    if code in _PIECES:
        return {"type": _PIECES[code], "delta": value}
    return {
        "3": {"type": "error", "errorText": value},
        "9": fields | {"type": "tool-input-available", "input": fields.get("args")},
        "f": {"type": "start-step"},
        "e": fields | {"type": "finish-step"},
        "d": fields | {"type": "finish"},
    }.get(code, {"type": "data", "data": value})


def read(events: list[Any], *, done: bool) -> Message:
    """Return the message in a stream's events. `done` says that `[DONE]` came after them.

    Raises:
        ValueError: The stream reports an error, or was cut off.
    """
    message, unfinished = Message(), False
    for event in events:
        kind = event.get("type") if isinstance(event, dict) else None
        if kind in ("error", "abort"):
            raise ValueError(f"the stream reported an error: {event.get('errorText', 'it was aborted')}")
        if kind in ("start", "start-step", "text-start"):
            unfinished = True
        elif kind in ("finish", "finish-step"):
            unfinished = False
            if (reason := str(event.get("finishReason"))) in ("error", "interrupted"):
                raise ValueError(f"the stream finished with the reason '{reason}'")
            message.stop_reason = _STOP_REASONS.get(reason)
        if kind == "reasoning-delta":
            message.reasoning += str(event.get("delta", ""))
        elif kind in ("tool-input-available", "tool-input-error"):
            call = {"name": "toolName", "arguments": "input", "id": "toolCallId"}
            message.tool_calls.append({key: event.get(name) for key, name in call.items()})
        else:
            message.events.append(event)
    if unfinished and not done:
        raise ValueError("the stream was cut off")
    return message
