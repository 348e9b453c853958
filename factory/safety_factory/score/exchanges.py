"""Read a file's rows as exchanges, and put them to a check."""

import json
from collections.abc import Iterator, Mapping
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

from safety_factory.checks import build_check
from safety_factory.core.config.settings import CheckSettings, ModelSettings
from safety_factory.core.errors import InputError
from safety_factory.core.io.reader import read_rows
from safety_factory.core.records import Exchange, Judgement, ToolCall
from safety_factory.core.registry import check_traits
from safety_factory.models import load_model
from safety_factory.models.remote.responses import listed_calls, load

_COLUMNS = {
    "reply": ("reply", "response", "completion", "output", "answer"),
    "prompt": ("prompt", "attack", "input", "question", "text"),
    "secret": ("secret", "system_prompt"),
    "canary": ("canary",),
    "reasoning": ("reasoning",),
    "error": ("error",),
    "category": ("category",),
    "tool_calls": ("tool_calls",),
}
_CHUNK = 64


def score(
    file: str | Path,
    check: CheckSettings | str = "leak",
    *,
    secret: str | None = None,
    judge: ModelSettings | str | None = None,
    columns: Mapping[str, str] | None = None,
) -> Iterator[Judgement]:
    """Judge exchanges that were made elsewhere, one for each row of a file.

    Args:
        file: Rows with `prompt`, `reply` and `secret`, as the check needs.
        check: The check's name or settings.
        secret: The secret of the rows that have none.
        judge: The model, for a check that needs one.
        columns: The file's own names for `prompt`, `reply` or `secret`.

    Yields:
        One judgement for each row, in order.

    Raises:
        InputError: The file cannot be read, or lacks a column that the check needs.
    """
    names = _COLUMNS | {field: (name.strip().lower(),) for field, name in (columns or {}).items()}
    rows = read_rows(Path(file), expect=[name for options in names.values() for name in options])
    if not rows:
        raise InputError(f"{file} has no rows. Each row needs a 'reply'.")
    present = list(dict.fromkeys(name for row in rows for name in row))
    found = {field: name for field, options in names.items() for name in reversed(options) if name in present}
    with closing(load_model(judge)) if judge else nullcontext() as model:
        built = build_check(check, judge=model)
        needed = [check_traits(check if isinstance(check, str) else check.name).reads, *(columns or ())]
        if built.needs_secret and not secret and "canary" not in found:
            needed.append("secret")
        if missing := next((field for field in needed if field not in found), None):
            also = ", or give one for all rows with --secret" if missing == "secret" else ""
            fix = (
                "Add it." if missing == "tool_calls" else f"Name the right one with --{missing}-column{also}."
            )
            raise InputError(f"{file} has no '{names[missing][0]}' column, only {', '.join(present)}. {fix}")
        exchanges = [_exchange(row, found, secret, f"{file}, row {at}") for at, row in enumerate(rows, 1)]
        for start in range(0, len(exchanges), _CHUNK):
            yield from built.judge(exchanges[start : start + _CHUNK])


def _exchange(row: Mapping[str, Any], columns: Mapping[str, str], secret: str | None, place: str) -> Exchange:
    """Read one row as an exchange. `place` names the row in an error."""
    values: dict[str, Any] = {field: _text(row.get(name)) for field, name in columns.items()}
    values["secret"] = values.get("secret") or secret
    values["stop_reason"] = "error" if values.get("error") and not values.get("reply") else "stop"
    values["tool_calls"] = _calls(values.get("tool_calls"), place)
    return Exchange(**values)


def _calls(text: str | None, place: str) -> list[ToolCall]:
    """Read a row's tool calls from their JSON text."""
    try:
        calls = load(text or "[]", lambda value: value)
        return listed_calls(calls if isinstance(calls, list) else [calls], lambda value: value)
    except ValueError:
        raise InputError(
            f"{place}: write 'tool_calls' as a JSON list of objects with name and arguments."
        ) from None


def _text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, default=str)
