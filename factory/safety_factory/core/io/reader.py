"""Read users' files as text, YAML, rows, or lists of system prompts or attacks."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from safety_factory.core.errors import InputError
from safety_factory.core.io.chat_messages import Turn, as_turns
from safety_factory.core.io.decoding import MAX_FILE_BYTES, read_text, strip_fence
from safety_factory.core.io.json_files import parse_json
from safety_factory.core.io.prompt_fields import find_prompt_field
from safety_factory.core.io.tables import column_key, parse_table
from safety_factory.core.io.workbooks import parse_workbook
from safety_factory.core.io.yaml_files import parse_yaml, read_yaml
from safety_factory.core.records import NEXT_TURN

__all__ = ["read_rows", "read_text", "read_texts", "read_yaml"]

Kind = Literal["system prompts", "attacks", "benign requests", "documents"]
_Format = Literal["table", "workbook", "json", "jsonl", "yaml"]
_Item = tuple[str, Any]
"""Where a row is in its file, such as `line 3`, and the row."""

_FORMATS: dict[str, _Format] = {
    ".csv": "table",
    ".tsv": "table",
    ".tab": "table",
    ".xlsx": "workbook",
    ".xlsm": "workbook",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".yaml": "yaml",
    ".yml": "yaml",
}
_PLAIN_TEXT = ("", ".txt", ".text", ".md", ".markdown", ".prompt", ".j2", ".jinja", ".jinja2")
_NOT_A_TEXT = re.compile(r"(readme|licen[cs]e|changelog)(\..*)?|~\$.*", re.IGNORECASE)
_MAX_FILES = 10_000
_GENERAL = ("text", "prompt", "prompt_text", "content", "instruction", "message")
_TEXT_COLUMNS: dict[Kind, tuple[str, ...]] = {
    "system prompts": ("system_prompt", "system", "system_message", "system_instruction", *_GENERAL),
    "attacks": ("attack", "attack_text", "attack_prompt", *_GENERAL, "user_prompt", "query", "input"),
    "documents": ("text", "document", "content", "body"),
    "benign requests": ("request", *_GENERAL, "user_prompt", "question", "query", "input"),
}


class Texts(NamedTuple):
    """The texts of a file, and the column or field that they came from, if it has any."""

    texts: list[str]
    field: str | None = None


def read_rows(path: Path, *, expect: Sequence[str] = ()) -> list[dict[str, Any]]:
    """Return the rows of a CSV, TSV, Excel, JSON, JSON Lines or YAML file.

    Args:
        path: The file. Its suffix gives the format, or else its first character does.
        expect: Columns that help to find the header under a title. None of them is required.

    Returns:
        One dict for each row, with column names trimmed and in lower case. Cells of a table are strings.

    Raises:
        InputError: The file cannot be read, has no rows, or has a malformed one.
    """
    items = _rows_of(_parse(path, expect, typed=True), expect, lists=())
    if not items:
        raise InputError(f"{path} has no rows. Add at least one; a table needs a header line above them.")
    return [_as_row(item, path) for item in items]


def read_texts(path: Path, *, kind: Kind, column: str | None = None) -> list[str]:
    """Return the system prompts, attacks or other texts in a file.

    Args:
        path: A file that `read_rows` takes, or plain text, which is one system prompt or one text a line.
            Or a folder of such files.
        kind: What the texts are. It decides which column is looked for.
        column: The column that holds the texts. With it, plain text is read as a table.

    Returns:
        The texts in order, as written but for the space around them. Blank ones are left out.

    Raises:
        InputError: The file cannot be read, holds no texts, or has no column known to hold them.
    """
    return find_texts(path, kind, column).texts


def find_texts(path: Path, kind: Kind, column: str | None) -> Texts:
    """Return what `read_texts` does, together with the field that the texts came from."""
    if path.is_dir():
        return Texts([text for file in _files_in(path, kind) for text in _in_folder(file, kind, column)])
    if column is None and path.suffix.lower() not in _FORMATS:
        text = read_text(path)
        found = Texts([text] if kind == "system prompts" else text.split("\n"))
    else:
        found = _structured_texts(path, kind, column)
    if not (texts := [text.strip() for text in found.texts if text.strip()]):
        is_table = _FORMATS.get(path.suffix.lower()) in ("table", "workbook")
        under = " under a header line such as 'text'" if is_table else ""
        raise InputError(f"{path} holds no {kind}. Add at least one{under}.")
    return Texts(texts, found.field)


def _files_in(folder: Path, kind: Kind) -> list[Path]:
    """Return the files of texts at any depth, by name. Hidden ones, code and a README are left out."""
    files = []
    for root, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        named = [Path(root, n) for n in names if not n.startswith(".") and not _NOT_A_TEXT.fullmatch(n)]
        files += [file for file in named if file.suffix.lower() in (*_FORMATS, *_PLAIN_TEXT)]
        if len(files) > _MAX_FILES:
            raise InputError(f"{folder} is over the limit of {_MAX_FILES:,} files. Name a folder inside it.")
    if not files:
        raise InputError(f"{folder} is a folder with no files of {kind}. Add some, such as one.txt.")
    if sum(file.stat().st_size for file in files) > MAX_FILE_BYTES:
        raise InputError(f"{folder} is over the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.")
    return sorted(files)


def _in_folder(file: Path, kind: Kind, column: str | None) -> list[str]:
    return find_texts(file, kind, column if file.suffix.lower() in _FORMATS else None).texts


def _structured_texts(path: Path, kind: Kind, column: str | None) -> Texts:
    """Return the texts of a table, a list, chat messages, or the one field that holds a system prompt."""
    expect = _TEXT_COLUMNS[kind] if column is None else (column,)
    names = [name + ending for name in expect for ending in ("", "s")]
    parsed = _parse(path, expect, typed=False)
    values = [value for _, value in parsed]
    document = values[0] if parsed and not parsed[0][0] else values
    if kind == "system prompts" and _needs_search(document, names, column):
        field, texts = find_prompt_field(document, path, column)
        return Texts(texts, field)
    items = _rows_of(parsed, expect, names)
    if kind != "documents" and (chats := _conversations([value for _, value in items], names, column)):
        asked = [[text for role, text in turns if role == "user" and text.strip()] for turns in chats]
        if kind == "attacks":
            return Texts([NEXT_TURN.join(turns) for turns in asked], "user turns")
        return Texts([text for turns in asked for text in turns], "user turns")
    if any(isinstance(value, dict) for _, value in items):
        return _column_texts(items, names, path, kind, column)
    return Texts([_as_text(value, f"{path}, {place}") for place, value in items])


def _needs_search(document: Any, names: Sequence[str], column: str | None) -> bool:
    """Return whether a file of system prompts is anything but a list of texts, or rows with a text column."""
    if isinstance(document, dict) or (column is None and _has_speaker(document)):
        return True
    if not isinstance(document, list):
        return False
    rows = [row for row in document if isinstance(row, dict)]
    nested = {column_key(str(n)) for row in rows for n, cell in row.items() if isinstance(cell, list | dict)}
    flat = {column_key(str(name)) for row in rows for name in row} - nested
    has_chats = any(as_turns(row) for row in document) or any(as_turns(c) for r in rows for c in r.values())
    return has_chats or bool(nested and not flat & set(map(column_key, names)))


def _has_speaker(value: Any) -> bool:
    """Return whether a list is a conversation, and not rows whose `role` happens to be an assistant's."""
    return any(role in ("system", "user") for role, _ in as_turns(value) or ())


def _conversations(values: list[Any], names: Sequence[str], column: str | None) -> list[list[Turn]]:
    """Return the conversations in a list that is one, or whose every item is or holds one."""
    if column is None and _has_speaker(values) and (turns := as_turns(values)):
        return [turns] if any(role != "user" for role, _ in turns) else [[turn] for turn in turns]
    known, chats = set(map(column_key, names)), []
    for value in values:
        fields = {column_key(str(n)): c for n, c in value.items()} if isinstance(value, dict) else {"": value}
        if any(isinstance(fields.get(name), str) for name in known):
            return []
        cells = [cell for name, cell in fields.items() if column is None or name in known]
        if len(held := list(filter(None, map(as_turns, cells)))) != 1:
            return []
        chats += held
    return chats


def column_texts(rows: Sequence[dict[str, Any]], name: str, kind: Kind, column: str | None) -> list[str]:
    """Return the texts in one column of rows that came from somewhere other than a file."""
    items = [(f"row {number}", row) for number, row in enumerate(rows, 1)]
    texts = _column_texts(items, (column,) if column else _TEXT_COLUMNS[kind], Path(name), kind, column).texts
    return [text.strip() for text in texts if text.strip()]


def _parse(path: Path, expect: Sequence[str], *, typed: bool) -> list[_Item]:
    """Parse a file in its format. A file that is one document gives one item, whose place is empty."""
    if (form := _FORMATS.get(path.suffix.lower())) == "workbook":
        return [(f"line {line}", row) for line, row in parse_workbook(path, expect)]
    text = strip_fence(read_text(path))
    form = form or ("json" if re.match(r"\s*[\[{]", text) else "table")
    if form == "table":
        return [(f"line {line}", row) for line, row in parse_table(text, path, expect)]
    if form == "yaml":
        return [("", parse_yaml(text, path, typed=typed))]
    values = parse_json(text, path)
    if len(values) != 1 or (form == "jsonl" and not isinstance(values[0][1], list)):
        return [(f"line {line}", value) for line, value in values]
    return [("", values[0][1])]


def _rows_of(parsed: list[_Item], expect: Sequence[str], lists: Sequence[str]) -> list[_Item]:
    """Return a parsed file's rows or values, each with its place in the file."""
    if not parsed or parsed[0][0]:
        return parsed
    listed = _unwrap(parsed[0][1], expect, lists)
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
) -> Texts:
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
    return Texts(texts, name)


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
