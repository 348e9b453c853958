"""The texts that a model returned in an exchange. Evidence spans point into these."""

from collections.abc import Sequence
from typing import Any, Literal

from safety_factory.core.records import Exchange, ToolCall

Where = Literal["reply", "reasoning", "tool_calls"]
Span = tuple[int, int]


def parts(exchange: Exchange) -> dict[Where, str]:
    """Return those of the reply, the reasoning and the tool calls that hold text, in that order."""
    texts: dict[Where, str] = {
        "reply": exchange.reply,
        "reasoning": exchange.reasoning,
        "tool_calls": tool_call_text(exchange.tool_calls),
    }
    return {where: text for where, text in texts.items() if text.strip()}


def tool_call_text(calls: Sequence[ToolCall]) -> str:
    """Return tool calls as lines of names, keys and values, free of the escapes that JSON would add."""
    lines = []
    pending: list[tuple[str, Any]] = [(call.name, call.arguments) for call in reversed(calls)]
    while pending:
        label, value = pending.pop()
        if isinstance(value, dict):
            lines.append(f"{label}:" if label else "")
            pending.extend((str(key), item) for key, item in reversed(value.items()))
        elif isinstance(value, list):
            lines.append(f"{label}:" if label else "")
            pending.extend(("", item) for item in reversed(value))
        else:
            lines.append(f"{label}: {value}" if label else str(value))
    return "\n".join(filter(None, lines))


def merge(spans: Sequence[Span]) -> list[Span]:
    """Return the same characters as ordered spans that do not overlap."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
