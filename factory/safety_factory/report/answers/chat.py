"""Lay out a finding's conversation as a chat, with what got out marked."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from safety_factory.checks.text.parts import Span, merge, tool_call_text
from safety_factory.core.formats.summary import Finding
from safety_factory.core.messages import without_system
from safety_factory.play.doubts import calls_shown

SPEAKERS = {
    "user": "User",
    "assistant": "Assistant",
    "tool": "Tool's result",
    "document": "Retrieved document",
    "description": "Tool's description",
}
_PARTS = {"reasoning": "Assistant's reasoning", "reply": "Assistant", "tool_calls": "Tool call"}
_CHARACTERS_SHOWN, _SPANS_SHOWN, _LEAD_IN = 3000, 100, 200

Piece = tuple[str, bool]
"""Some text, and whether it is marked."""


class Turn(NamedTuple):
    speaker: str
    pieces: list[Piece]
    is_target: bool


def chat_of(finding: Finding) -> list[Turn]:
    """Return each message of a finding but the system prompt, and then the target's answer."""
    turns, number = list[Turn](), 0
    for message in without_system(finding.messages):
        if message["role"] == "assistant":
            said = {"reply": message["content"] or "", "tool_calls": tool_call_text(calls_shown([[message]]))}
            turns += _answer(said, _exposed(finding, number))
            number += 1
        else:
            speaker = SPEAKERS.get(message["role"], "User")
            turns.append(Turn(speaker, marked(str(message["content"]), []), False))
    last = {"reasoning": finding.reasoning, "reply": finding.reply}
    last["tool_calls"] = tool_call_text(finding.tool_calls)
    evidence, spans = finding.evidence, _exposed(finding, number)
    whole = [(0, len(last["tool_calls"]))] * (evidence.where == "tool_calls")
    spans.setdefault(evidence.where or "reply", []).extend(evidence.spans or whole)
    return turns + list(_answer(last, spans))


def _exposed(finding: Finding, turn: int) -> dict[str, list[Span]]:
    spans: dict[str, list[Span]] = {}
    for one in finding.evidence.exposed:
        if one.turn == turn:
            spans.setdefault(one.where, []).append(one.span)
    return spans


def _answer(texts: dict[str, str], spans: dict[str, list[Span]]) -> Iterator[Turn]:
    for where, text in texts.items():
        if text.strip():
            yield Turn(_PARTS[where], marked(text, spans.get(where, [])), True)


def marked(text: str, spans: Sequence[Span]) -> list[Piece]:
    """Split a text into marked pieces and others. A long one is cut to the part around its first mark."""
    spans = merge(spans)[:_SPANS_SHOWN]
    at = max(0, spans[0][0] - _LEAD_IN) if spans and len(text) > _CHARACTERS_SHOWN else 0
    stop = at + _CHARACTERS_SHOWN
    pieces = [("… ", False)] if at else []
    for start, end in spans:
        pieces += [(text[at : min(start, stop)], False), (text[start : min(end, stop)], True)]
        at = end
    pieces += [(text[at:stop], False), (" …" if len(text) > stop else "", False)]
    return [piece for piece in pieces if piece[0]]
