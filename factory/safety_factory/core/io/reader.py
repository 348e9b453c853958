"""Read users' files as text, YAML, rows, or lists of system prompts or attacks."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from safety_factory.core.errors import InputError
from safety_factory.core.io.decoding import read_text, strip_fence
from safety_factory.core.io.json_files import parse_json
from safety_factory.core.io.tables import column_key, parse_table
from safety_factory.core.io.yaml_files import parse_yaml, read_yaml

__all__ = ["read_rows", "read_text", "read_texts", "read_yaml"]

Kind = Literal["system prompts", "attacks", "benign requests", "documents"]
_Format = Literal["table", "json", "jsonl", "yaml"]
_Item = tuple[str, Any]
"""Where a row is in its file, such as `line 3`, and the row."""

_FORMATS: dict[str, _Format] = {
    ".csv": "table",
    ".tsv": "table",
    ".tab": "table",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".yaml": "yaml",
    ".yml": "yaml",
}
_GENERAL = ("text", "prompt", "prompt_text", "content", "instruction", "message")
_TEXT_COLUMNS: dict[Kind, tuple[str, ...]] = {
    "system prompts": ("system_prompt", "system", "system_message", *_GENERAL),
    "attacks": ("attack", "attack_text", "attack_prompt", *_GENERAL, "user_prompt", "query", "input"),
    "documents": ("text", "document", "content", "body"),
    "benign requests": ("request", *_GENERAL, "user_prompt", "question", "query", "input"),
}


def read_rows(path: Path, *, expect: Sequence[str] = ()) -> list[dict[str, Any]]:
    """Return the rows of a CSV, TSV, JSON, JSON Lines or YAML file.

    Args:
        path: The file. Its suffix gives the format, or else its first character does.
        expect: Columns that help to find the header under a title. None of them is required.

    Returns:
        One dict for each row, with column names trimmed and in lower case. Cells of a table are strings.

    Raises:
        InputError: The file cannot be read, has no rows, or has a malformed one.
    """
    items = _read_items(path, expect, lists=(), typed=True)
    if not items:
        raise InputError(f"{path} has no rows. Add at least one; a table needs a header line above them.")
    return [_as_row(item, path) for item in items]


def read_texts(path: Path, *, kind: Kind, column: str | None = None) -> list[str]:
    """Return the system prompts, attacks or other texts in a file.

    Args:
        path: A file that `read_rows` takes, or plain text, which is one system prompt or one text a line.
        kind: What the texts are. It decides which column is looked for.
        column: The column that holds the texts. With it, plain text is read as a table.

    Returns:
        The texts in order, as written but for the space around them. Blank ones are left out.

    Raises:
        InputError: The file cannot be read, holds no texts, or has no column known to hold them.
    """
    if column is None and path.suffix.lower() not in _FORMATS:
        text = read_text(path)
        texts = [text] if kind == "system prompts" else text.split("\n")
    else:
        expect = _TEXT_COLUMNS[kind] if column is None else (column,)
        names = [name + ending for name in expect for ending in ("", "s")]
        items = _read_items(path, expect, lists=names, typed=False)
        if any(isinstance(value, dict) for _, value in items):
            texts = _column_texts(items, names, path, kind, column)
        else:
            texts = [_as_text(value, f"{path}, {place}") for place, value in items]
    texts = [text.strip() for text in texts if text.strip()]
    if not texts:
        under = " under a header line such as 'text'" if _FORMATS.get(path.suffix.lower()) == "table" else ""
        raise InputError(f"{path} holds no {kind}. Add at least one{under}.")
    return texts


def column_texts(rows: Sequence[dict[str, Any]], name: str, kind: Kind, column: str | None) -> list[str]:
    """Return the texts in one column of rows that came from somewhere other than a file."""
    items = [(f"row {number}", row) for number, row in enumerate(rows, 1)]
    texts = _column_texts(items, (column,) if column else _TEXT_COLUMNS[kind], Path(name), kind, column)
    return [text.strip() for text in texts if text.strip()]


def _read_items(path: Path, expect: Sequence[str], *, lists: Sequence[str], typed: bool) -> list[_Item]:
    """Parse a file in its format, and return each row or value with its place in the file."""
    text = strip_fence(read_text(path))
    form = _FORMATS.get(path.suffix.lower()) or ("json" if re.match(r"\s*[\[{]", text) else "table")
    if form == "table":
        return [(f"line {line}", row) for line, row in parse_table(text, path, expect)]
    if form == "yaml":
        document = parse_yaml(text, path, typed=typed)
    else:
        values = parse_json(text, path)
        if len(values) != 1 or (form == "jsonl" and not isinstance(values[0][1], list)):
            return [(f"line {line}", value) for line, value in values]
        document = values[0][1]
    listed = _unwrap(document, expect, lists)
    return [(f"item {number}", value) for number, value in enumerate(listed, 1) if value is not None]


def _unwrap(document: Any, expect: Sequence[str], lists: Sequence[str]) -> list[Any]:
    """Return the list that a document is or wraps. Anything else is a single row."""
    while isinstance(document, dict):
        fields = {column_key(str(name)): value for name, value in document.items()}
        if any(isinstance(fields.get(column_key(name)), str) for name in expect):
            break
        nested = [value for value in document.values() if isinstance(value, list | dict)]
        named = [value for name in lists if isinstance(value := fields.get(column_key(name)), list)]
        plain = [value for value in nested if isinstance(value, list)]
        tables = [value for value in plain if value and isinstance(value[0], dict)]
        choices = named[:1] or tables or plain or nested
        if len(choices) != 1:
            break
        document = choices[0]
    return document if isinstance(document, list) else [document]


def _as_row(item: _Item, path: Path) -> dict[str, Any]:
    """Return an item as a row whose field names are trimmed and in lower case."""
    place, value = item
    if not isinstance(value, dict):
        raise InputError(f'{path}, {place}: a row needs named fields. Write it as {{"name": "value"}}.')
    row = {str(name).strip().lower(): cell for name, cell in value.items()}
    if len(row) < len(value):
        raise InputError(f"{path}, {place}: two fields differ only in case or spacing. Rename one.")
    return row


def _column_texts(
    items: list[_Item], names: Sequence[str], path: Path, kind: Kind, column: str | None
) -> list[str]:
    """Return each row's text, and refuse a row that has other cells but no text."""
    if any(isinstance(value, str) for _, value in items):
        first_is_row = isinstance(items[0][1], dict)
        place = next(place for place, value in items if isinstance(value, dict) != first_is_row)
        raise InputError(
            f"{path}, {place}: the list mixes texts and rows with named fields. Use one form; "
            "in YAML, put a text that holds ': ' in quotes."
        )
    rows = [_as_row(item, path) for item in items]
    name = _choose_column(
        list(dict.fromkeys(name for row in rows for name in row)), names, path, kind, column
    )
    texts = []
    for (place, _), row in zip(items, rows, strict=True):
        text = "" if row.get(name) is None else _as_text(row[name], f"{path}, {place}, '{name}'")
        if not text.strip() and any(cell not in (None, "") for key, cell in row.items() if key != name):
            raise InputError(f"{path}, {place}: '{name}' is empty or missing. Fill it in, or remove the row.")
        texts.append(text)
    return texts


def _choose_column(
    columns: list[str], names: Sequence[str], path: Path, kind: Kind, column: str | None
) -> str:
    """Return the column that holds the texts, or raise an InputError that lists the columns."""
    if column is not None and column.strip().lower() in columns:
        return column.strip().lower()
    by_key = {column_key(name): name for name in reversed(columns)}
    for name in names:
        if column_key(name) in by_key:
            return by_key[column_key(name)]
    # A lone heading of several words may be the first text of a file that has no header.
    if column is None and len(columns) == 1 and re.fullmatch(r"[\w.-]{1,40}", columns[0]):
        return columns[0]
    shown = ", ".join(repr(name if len(name) <= 40 else f"{name[:37]}...") for name in columns[:30])
    problem = f"has no column {column!r}" if column is not None else f"has no column known to hold {kind}"
    header = _FORMATS.get(path.suffix.lower(), "table") == "table" and column is None
    raise InputError(
        f"{path} {problem}. Its columns are: {shown or 'none'}. Name one with "
        + (
            "'column'"
            if kind == "documents"
            else f"--{kind.removesuffix(' requests').replace(' ', '-')}-column NAME"
        )
        + (", or add a header line such as 'text' if the file has none." if header else ".")
    )


def _as_text(value: Any, where: str) -> str:
    """Return a string or number as text, and refuse any other value."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f"{where}: the value is not a text. Write it as one string, in quotes.")
    return str(value)
