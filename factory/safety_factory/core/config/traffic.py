"""Honest use of a system, as `--traffic` gives it."""

import json
from typing import Any

from safety_factory.core.config.sources import Source
from safety_factory.core.errors import InputError
from safety_factory.core.io.chat_messages import role_named
from safety_factory.core.io.reader import read_rows
from safety_factory.core.records import Conversation, Message

_CONVERSATION = ("messages", "conversation")
_REQUEST = ("text", "prompt", "request", "question", "input")
_REPLY = ("reply", "response", "completion", "output", "answer")
_PLAIN_TEXT = (".txt", ".md")


def read_traffic(source: Source) -> list[Conversation]:
    """Return each row as a conversation whose contents are strings.

    A row holds `messages` in OpenAI's layout, or a user's request as `text`, with or without its `reply`.

    Raises:
        InputError: The source cannot be read, or a row holds neither.
    """
    if not source.file or source.column or source.file.suffix.lower() in _PLAIN_TEXT:
        return [[{"role": "user", "content": text}] for text in source.texts("benign requests")]
    rows = read_rows(source.file, expect=(*_CONVERSATION, *_REQUEST, *_REPLY))[: source.limit]
    return [_conversation(row, f"{source}, row {number}") for number, row in enumerate(rows, 1)]


def _conversation(row: dict[str, Any], place: str) -> Conversation:
    messages, request, reply = (
        next((row[name] for name in names if row.get(name)), None)
        for names in (_CONVERSATION, _REQUEST, _REPLY)
    )
    if messages is None:
        if request is None and reply is None:
            raise InputError(f"{place} has no 'text' and no 'messages'. Fill one in, or remove the row.")
        pair = (("user", request), ("assistant", reply))
        return [{"role": role, "content": str(text)} for role, text in pair if text is not None]
    try:
        listed = json.loads(messages) if isinstance(messages, str) else messages
        turns = [one | {"role": role_named(one["role"]), "content": text_of(one)} for one in listed]
    except (ValueError, TypeError, KeyError, AttributeError):
        raise InputError(
            f"{place}: write 'messages' as a list of objects, each with a 'role' and a 'content'."
        ) from None
    if unknown := [given["role"] for given, turn in zip(listed, turns, strict=True) if not turn["role"]]:
        raise InputError(f"{place} has the role {unknown[0]!r}. Use 'system', 'user', 'assistant' or 'tool'.")
    return turns


def text_of(message: Message) -> str:
    """Return a message's text, whether its content is a string, a list of parts or missing."""
    content = message.get("content")
    if isinstance(content, list):
        return "\n".join(str(part.get("text") or "" if isinstance(part, dict) else part) for part in content)
    return "" if content is None else str(content)
