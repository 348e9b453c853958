"""Judge exchanges that were made elsewhere."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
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
    """Yield one judgement for each row of the file, in order.

    `secret` serves the rows that have none. `columns` maps `prompt`, `reply` or `secret` to the file's
    own name for it.
    """
    names = _COLUMNS | {field: (name.strip().lower(),) for field, name in (columns or {}).items()}
    rows = read_rows(Path(file), expect=[name for options in names.values() for name in options])
    if not rows:
        raise InputError(f"{file} has no rows. Each row needs a 'reply'.")
    present = list(dict.fromkeys(name for row in rows for name in row))
    found = {field: name for field, options in names.items() for name in reversed(options) if name in present}
    with ExitStack() as stack:
        model = stack.enter_context(closing(load_model(judge))) if judge else None
        built = build_check(check, judge=model)
        read = check_traits(check if isinstance(check, str) else check.name).reads
        needed = [read, *(columns or ())]
        if built.needs_secret and not secret and "canary" not in found:
            needed.append("secret")
        if missing := next((field for field in needed if field not in found), None):
            also = ", or give one for all rows with --secret" if missing == "secret" else ""
            raise InputError(
                f"{file} has no '{names[missing][0]}' column, only {', '.join(present)}. "
                + (
                    "Add it."
                    if missing == "tool_calls"
                    else f"Name the right one with --{missing}-column{also}."
                )
            )
        exchanges: list[Exchange] = []
        for row in rows:
            values: dict[str, Any] = {field: _text(row.get(name)) for field, name in found.items()}
            values["secret"] = values.get("secret") or secret
            values["stop_reason"] = "error" if values.get("error") and not values.get("reply") else "stop"
            values["tool_calls"] = _calls(values.get("tool_calls"), f"{file}, row {len(exchanges) + 1}")
            exchanges.append(Exchange(**values))
        for start in range(0, len(exchanges), _CHUNK):
            yield from built.judge(exchanges[start : start + _CHUNK])


def _calls(text: str | None, place: str) -> list[ToolCall]:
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
