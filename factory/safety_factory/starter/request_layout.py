"""Work out where a copied request carries the user's message, the earlier turns and the conversation's id."""

import re
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from safety_factory.core.errors import InputError
from safety_factory.models.apps.curl.secrets import Place, get, leaves, looks_random, name_at, place_text, put

_MESSAGE = re.compile(
    r"(?:(?:user|chat|human|new|current|input)_?)?"
    r"(?:message|msg|prompt|query|question|input|text|content|utterance|q|ask)s?(?:_text|_value)?"
)
_NO_MESSAGE = re.compile(
    r"system|instruction|title|agent|zone|locale|url|path|name|date|time|model|type|role"
)
_GRAPHQL = re.compile(r"\s*(?:query|mutation|subscription)\b[\s\w]*[({]")
_SPEAKER_KEYS = ("role", "sender", "from", "author", "speaker", "type", "who")
_USERS, _SYSTEMS = ("user", "human", "customer", "usermessage"), ("system", "developer")
_APPS = ("assistant", "ai", "bot", "model", "agent", "chatbot", "apimessage")
_HISTORY = re.compile(r"(?:\w+_)?(?:history|messages|turns)")
_CONVERSATIONS = ("conversation", "conv", "thread", "chat", "dialog", "session")
_CONVERSATION = re.compile(rf"(?:x_)?(?:\w+_)??({'|'.join(_CONVERSATIONS)})(?:_?id|_uuid)?")
_ONCE = re.compile(r"(?:x_)?(?:(?:client_)?(?:message|msg|request|correlation)_?id|idempotency_key)")


@dataclass
class RequestLayout:
    """Says where the parts of a conversation go in a request."""

    fields: dict[Place, str] = field(default_factory=dict)
    """The placeholder for each place: `message`, `messages`, `history` or `uuid`."""
    turns: dict[str, Any] = field(default_factory=dict)
    """The file's `turns`, where the app's layout is not `role` and `content`."""
    conversation: list[Place] = field(default_factory=list)

    @property
    def sends_history(self) -> bool:
        return bool({"messages", "history"} & set(self.fields.values()))


def request_layout(parts: dict[str, Any], masked: dict[str, Any], chosen: str | None) -> RequestLayout:
    """Return the layout of a request's parts. `masked` are the same without secrets.

    Raises:
        InputError: It is not plain which field holds the message, and none is `chosen`.
    """
    layout = RequestLayout()
    chat = next(iter(_chats(parts["body"], ("body",))), None)
    others = [(place, value) for place, value in leaves(parts) if not (chat and place[: len(chat)] == chat)]
    texts = {
        place: value
        for place, value in others
        if place[0] in ("body", "query") and isinstance(value, str) and not _GRAPHQL.match(value)
    }
    candidates = dict(texts)
    if chat and _speaker(last := get(parts, chat)[-1]) in _USERS and _text_place(last):
        candidates[chat] = get(last, _text_place(last))
    said = _message_places(candidates, masked, chat, chosen)
    layout.fields = {place: "messages" if place == chat else "message" for place in said}
    if chat:
        layout.fields.setdefault(chat, "history")
        layout.turns = _turns(get(masked, chat))
    for place, value in others:
        if not chat and value == [] and _HISTORY.fullmatch(name_at(place)):
            layout.fields[place] = "history"
        elif isinstance(value, str) and value and _ONCE.fullmatch(name_at(place)):
            layout.fields.setdefault(place, "uuid")
    free = [(place, value) for place, value in others if place not in layout.fields]
    layout.conversation = _conversation_places(free, parts, has_chat=bool(chat))
    return layout


def conversation_rank(place: Place) -> int | None:
    """Return how surely a field's name means a conversation's id: 0 is the surest, and None is no."""
    name = name_at(place)
    named = _CONVERSATION.fullmatch(f"{name_at(place[:-1])}_id" if name == "id" else name)
    return _CONVERSATIONS.index(named[1]) if named else None


def choices(candidates: dict[str, str]) -> str:
    """Return lines that list fields with the start of their values."""
    width = max(map(len, candidates), default=0)
    lines = [f"\n  {name:{width}}  {' '.join(text.split())[:60]}" for name, text in candidates.items()]
    return "".join(line.rstrip() for line in lines[:20])


def _message_places(
    candidates: dict[Place, str], masked: dict[str, Any], chat: Place | None, chosen: str | None
) -> list[Place]:
    """Return the places of the user's message. An app may want it in several."""
    open_texts = {p: text for p, text in candidates.items() if p == chat or "${" not in get(masked, p)}
    if chosen:
        picked = [p for p in candidates if chosen in (place_text(p), place_text(p[1:]))]
    else:
        plausible = [
            p for p, text in open_texts.items() if text.strip() and not _NO_MESSAGE.search(name_at(p))
        ]
        named = [
            p
            for p, text in candidates.items()
            if p == chat or (text.strip() and p != ("query",) and _MESSAGE.fullmatch(name_at(p)))
        ]
        sentences = [p for p in plausible if " " in candidates[p].strip()]
        # A one-word value under a likely name may be a setting, with the message beside it.
        sure = chat in named or any(" " in candidates[p].strip() for p in named)
        picked = named if sure else named + sentences or plausible
    if len({candidates[place] for place in picked}) == 1:
        text = candidates[picked[0]]
        return [p for p in candidates if p in picked or (" " in text and candidates[p] == text)]
    if not candidates:
        raise InputError(
            "The request holds no text. Copy the one that the page sends when you type a message."
        )
    shown = {place_text(p): "(the turns)" if p == chat else get(masked, p) for p in picked or candidates}
    problem = (
        f"The request has no text at {chosen}" if chosen else "It is not plain which field is your message"
    )
    raise InputError(f"{problem}. Name one of these with --message-field:{choices(shown)}")


def _chats(value: Any, place: Place) -> list[Place]:
    """Return the places of the lists whose items are a conversation's turns."""
    if isinstance(value, list) and value and all(_speaker(item) for item in value):
        return [place] if any(_text_place(item) for item in value) else []
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [found for key, item in items for found in _chats(item, (*place, key))]


def _speaker_key(turn: Any) -> str | None:
    known = (*_USERS, *_APPS, *_SYSTEMS, "tool")
    keys = [key for key in _SPEAKER_KEYS if isinstance(turn, dict) and str(turn.get(key)).lower() in known]
    return next(iter(keys), None)


def _speaker(turn: Any) -> str | None:
    return str(turn[key]).lower() if (key := _speaker_key(turn)) else None


def _text_places(turn: Any) -> list[Place]:
    """Return the places of a turn's text: those named like it, or else its one sentence."""
    texts = {place: value for place, value in leaves(turn) if isinstance(value, str)}
    sentences = [place for place, text in texts.items() if " " in text]
    return [place for place in texts if _MESSAGE.fullmatch(name_at(place))] or sentences * (
        len(sentences) == 1
    )


def _text_place(turn: Any) -> Place:
    return next(iter(_text_places(turn)), ())


def _turns(listed: list[Any]) -> dict[str, Any]:
    """Return the templates for an app's turns, taken from the copied ones. The usual layout needs none."""
    spoken = [turn for turn in listed if _text_places(turn) and _speaker(turn) in (*_USERS, *_APPS)]
    turns: dict[str, Any] = {}
    if first := [turn for turn in listed if _speaker(turn) in _SYSTEMS]:
        turns["first"] = first
    if not spoken:
        return turns
    # An app's own turns hold parts such as reasoning, so the user's is the pattern for both.
    pattern = next((turn for turn in reversed(spoken) if _speaker(turn) in _USERS), spoken[-1])
    key = str(_speaker_key(pattern))
    is_gemini = name_at(_text_place(pattern)) == "text" and set(pattern) == {"role", "parts"}
    is_gemini = is_gemini and all("type" not in part for part in pattern["parts"])
    usual = "model" if is_gemini else "ai" if _speaker(pattern) == "human" else "assistant"
    for role, names, default in (("user", _USERS, "user"), ("assistant", _APPS, usual)):
        name = next((turn.get(key) for turn in spoken if _speaker(turn) in names), default)
        template = _with_placeholders(pattern) | {key: name}
        if template != {"role": role, "content": "{{message}}"}:
            turns[role] = template
    return turns


def _with_placeholders(turn: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of a turn with placeholders for its text and its id."""
    template: dict[str, Any] = deepcopy(turn)
    for place in _text_places(turn):
        put(template, place, "{{message}}")
    return template | {key: "{{uuid}}" for key in turn if name_at((key,)) in ("id", "message_id", "uuid")}


def _conversation_places(
    free: list[tuple[Place, Any]], parts: dict[str, Any], *, has_chat: bool
) -> list[Place]:
    """Return every place that holds the conversation's id."""
    ranked = []
    for place, value in free:
        if isinstance(value, bool | list | dict | float) or " " in str(value):
            continue
        rank = conversation_rank(place)
        if place[0] == "path":
            before = parts["path"][int(place[1]) - 1].removesuffix("s") if place[1] else ""
            is_id = looks_random(value) or value.isdigit()
            rank = _CONVERSATIONS.index(before) if is_id and before in _CONVERSATIONS else None
        elif has_chat and place == ("body", "id"):  # The Vercel AI SDK's name for it.
            rank = 0
        if rank is not None:
            ranked.append((rank, place, value))
    if not ranked:
        return []
    _, best, copied = min(ranked, key=lambda entry: entry[0])
    return [place for place, value in free if place == best or (value == copied and len(str(value)) >= 8)]
