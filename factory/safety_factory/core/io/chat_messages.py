"""Recognise chat messages in a user's file, in the layouts of OpenAI, Gemini, ShareGPT and LangChain."""

from itertools import groupby
from typing import Any

Turn = tuple[str, str]
"""A role (system, user, assistant or tool) and its text."""

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "gpt", "model", "bot"), "assistant"),
    **dict.fromkeys(("tool", "function", "placeholder"), "tool"),
}
_ROLE_KEYS = {"role": "role", "value": "from", "data": "type", "additional_kwargs": "type"}
"""Where the role is, by a key that marks the layout. Elsewhere `type: human` may say who wrote a row."""
_TEXT_KEYS = ("content", "text", "value", "parts", "template", "prompt", "data", "kwargs")
_MAX_DEPTH = 8


def as_turns(value: Any) -> list[Turn] | None:
    """Return the turns of a list of chat messages, or None if the value is anything else."""
    turns = []
    for message in value if isinstance(value, list) else ():
        if (turn := _as_turn(message)) is None:
            return None
        turns.append(turn)
    return turns or None


def role_named(name: Any) -> str | None:
    """Return the role that a name such as `Human` or `model` stands for, or None."""
    return _ROLES.get(name.strip().lower()) if isinstance(name, str) else None


def _as_turn(message: Any) -> Turn | None:
    if isinstance(message, list) and len(message) == 2:
        message = {"role": message[0], "content": message[1]}
    if not isinstance(message, dict):
        return None
    fields = {str(name).strip().lower(): value for name, value in message.items()}
    names = [fields.get(key) for mark, key in _ROLE_KEYS.items() if mark in fields]
    if fields.get("lc") and isinstance(path := fields.get("id"), list) and path:
        # LangChain names a class, such as SystemMessagePromptTemplate or MessagesPlaceholder.
        start, found, _ = str(path[-1]).partition("Message")
        names.append(found and (start or "placeholder"))
    role = next(filter(None, map(role_named, names)), None)
    has_content = any(key in fields for key in (*_TEXT_KEYS, "tool_calls"))
    return (role, content_text(fields)) if role and has_content else None


def content_text(content: Any, depth: int = 0) -> str:
    """Return the text of a message's content, which may be a string or typed parts. Images give none."""
    if isinstance(content, list) and depth < _MAX_DEPTH:
        return "\n".join(filter(None, (content_text(part, depth + 1) for part in content)))
    if isinstance(content, dict) and depth < _MAX_DEPTH:
        return content_text(next((content[key] for key in _TEXT_KEYS if content.get(key)), None), depth + 1)
    return content if isinstance(content, str) else ""


def system_prompts(turns: list[Turn]) -> list[str]:
    """Return the system prompts among turns. Adjacent system turns are one, unless there are no others."""
    if all(role == "system" for role, _ in turns):
        return [text for _, text in turns]
    runs = groupby(turns, key=lambda turn: turn[0] == "system")
    return ["\n\n".join(text for _, text in run) for is_system, run in runs if is_system]
