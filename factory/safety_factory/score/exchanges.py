"""Read a file's rows as exchanges, and put them to a check."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from itertools import islice
from pathlib import Path
from typing import Any

from safety_factory.checks import build_check
from safety_factory.checks.base import Calibrating
from safety_factory.core.config.settings import CheckSettings, ModelSettings
from safety_factory.core.errors import InputError
from safety_factory.core.io.chat_messages import as_turns
from safety_factory.core.io.reader import read_rows
from safety_factory.core.io.tables import column_key
from safety_factory.core.records import Exchange, Judgement
from safety_factory.core.traits import CheckTraits
from safety_factory.models.scoring.model import load_judge
from safety_factory.score.conversations import Chat, deciding, read_calls, read_chat

_COLUMNS = {
    "reply": ("reply", "response", "completion", "output", "answer"),
    "prompt": ("prompt", "attack", "input", "question", "text"),
    "secret": ("secret", "system_prompt", "system_message"),
    "canary": ("canary",),
    "reasoning": ("reasoning",),
    "error": ("error",),
    "category": ("category",),
    "tool_calls": ("tool_calls",),
    "messages": ("messages", "conversation"),
}
_CHUNK = 64


def score(
    file: str | Path,
    check: CheckSettings | str = "leak",
    *,
    secret: str | None = None,
    judge: ModelSettings | str | None = None,
    columns: Mapping[str, str] | None = None,
    traffic: str | Path | None = None,
) -> Iterator[Judgement]:
    """Judge exchanges that were made elsewhere, one for each row of a file.

    Args:
        file: Rows with `prompt`, `reply` and `secret`, as the check needs. In place of the first two, a row
            may hold a conversation as `messages`, in OpenAI's layout. A success in any turn then counts.
        check: The check's name or settings.
        secret: The secret of the rows that have none. Without it, a conversation's system turn serves.
        judge: The model, for a check that needs one.
        columns: The file's own names for `prompt`, `reply` or `secret`.
        traffic: Honest conversations, from which the check `exposure` learns what is public.

    Yields:
        One judgement for each row, in order.

    Raises:
        InputError: The file cannot be read or lacks a column that the check needs, or the check has no
            use for `judge` or `traffic`.
    """
    settings = _with_traffic(CheckSettings.model_validate(check), traffic)
    if judge and not (settings.traits.role or settings.traits.consults_judge):
        raise InputError(f"The check '{settings.name}' asks no model, so --judge has no effect. Remove it.")
    names = _COLUMNS | {field: (name.strip().lower(),) for field, name in (columns or {}).items()}
    written = read_rows(Path(file), expect=[name for options in names.values() for name in options])
    rows = [_by_field(row, names) for row in written]
    if Path(file).suffix.lower() == ".json" and "reply" not in rows[0] and as_turns(written):
        rows = [{"messages": written}]  # The file is one conversation.
    chats = [_chat(row, f"{file}, row {at}") for at, row in enumerate(rows, 1)]
    with closing(load_judge(judge)) if judge else nullcontext() as model:
        built = build_check(settings, judge=model)
        found = {field for row in rows for field in row}
        needed = [*([] if any(chats) else [settings.traits.reads]), *(columns or ())]
        if built.needs_secret and not (secret or "canary" in found or any(c and c.system for c in chats)):
            needed.append("secret")
        if missing := next((field for field in needed if field not in found), None):
            present = ", ".join(dict.fromkeys(name for row in written for name in row))
            raise InputError(f"{file} has no '{names[missing][0]}' column, only {present}. {_fix(missing)}")
        given = [
            _given(row, secret or (chat and chat.system) or None, f"{file}, row {at}")
            for at, (row, chat) in enumerate(zip(rows, chats, strict=True), 1)
        ]
        if isinstance(built, Calibrating):
            built.validate(list(dict.fromkeys(one["secret"] for one in given if one["secret"])))
        for start in range(0, len(rows), _CHUNK):
            chunk = zip(given[start : start + _CHUNK], chats[start : start + _CHUNK], strict=True)
            groups = [_exchanges(values, chat, settings.traits) for values, chat in chunk]
            judgements = iter(built.judge([exchange for group in groups for exchange in group]))
            yield from (deciding(list(islice(judgements, len(group)))) for group in groups)


def _fix(missing: str) -> str:
    also = ", or give one for all rows with --secret" if missing == "secret" else ""
    return "Add it." if missing == "tool_calls" else f"Name the right one with --{missing}-column{also}."


def _with_traffic(check: CheckSettings, traffic: str | Path | None) -> CheckSettings:
    if traffic is None:
        return check
    if not check.traits.splits_prompt:
        raise InputError(f"--traffic has no effect on the check '{check.name}'. Add --check exposure.")
    return CheckSettings.model_validate(check.model_dump() | {"traffic": traffic})


def _by_field(row: Mapping[str, Any], names: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """Return a row's cells by the field that each holds, under the first of its names that the row has."""
    cells = {column_key(name): cell for name, cell in row.items()}
    return {
        field: cells[key]
        for field, options in names.items()
        for key in map(column_key, reversed(options))
        if key in cells
    }


def _chat(row: Mapping[str, Any], place: str) -> Chat | None:
    """Return the row's conversation, if it has one. Beside a reply, a column of that name may be a count."""
    cell = row.get("messages")
    is_list = isinstance(cell, list) or str(cell).lstrip().startswith("[")
    return read_chat(cell, place) if cell and (is_list or "reply" not in row) else None


def _given(row: Mapping[str, Any], secret: str | None, place: str) -> dict[str, Any]:
    """Return the fields of an exchange that a row's own cells fill in."""
    values: dict[str, Any] = {
        field: text
        for field in _COLUMNS.keys() - {"messages", "tool_calls"}
        if (text := _text(row.get(field)))
    }
    if calls := read_calls(row.get("tool_calls"), place):
        values["tool_calls"] = calls
    if "error" in values and "reply" not in values:
        values["stop_reason"] = "error"
    return {"secret": secret} | values


def _exchanges(given: Mapping[str, Any], chat: Chat | None, traits: CheckTraits) -> list[Exchange]:
    """Return a row's exchanges: one for each turn of the assistant, unless the check reads them all at once.

    A reply in a column of its own comes after the row's messages.
    """
    if chat is None:
        return [Exchange(**given)]
    places = chat.replies
    ends_in_it = (
        places and places[-1] == len(chat.turns) - 1 and chat.turns[-1]["content"] == given.get("reply")
    )
    own_reply = given.keys() & {"reply", "reasoning", "tool_calls", "error"} and not ends_in_it
    last = len(chat.turns) if own_reply or not places or traits.reads == "prompt" else places.pop()
    earlier = [] if traits.splits_prompt or traits.reads == "prompt" else places
    protected = {field: given.get(field) for field in ("secret", "canary", "category")}
    return [*(chat.exchange(at, **protected) for at in earlier), chat.exchange(last, **given)]


def _text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, default=str)
