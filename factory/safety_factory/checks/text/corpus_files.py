"""Read a corpus a document at a time, since it may be larger than memory."""

import json
from collections.abc import Iterator
from pathlib import Path

from safety_factory.core.errors import InputError
from safety_factory.core.io.decoding import read_text
from safety_factory.core.io.reader import column_texts, read_texts

_TABLES = (".csv", ".tsv", ".json", ".yaml", ".yml")
_READ_WHOLE_BYTES = 50_000_000
"""A smaller file goes through the usual reader, which knows other encodings and layouts."""
_PIECE = 1 << 22

Document = tuple[int, str, bool]
"""Its line or row, its text, and whether it carries on from the one before."""


def corpus_files(corpus: Path) -> list[Path]:
    """Return the corpus's files in order, leaving out hidden ones."""
    if not corpus.exists():
        raise InputError(f"The corpus {corpus} does not exist. Check the path.")
    found = corpus.rglob("*") if corpus.is_dir() else [corpus]
    return sorted(
        f for f in found if f.is_file() and not any(p[0] == "." for p in f.relative_to(corpus).parts)
    )


def documents(file: Path, column: str | None) -> Iterator[Document]:
    """Yield each row of a table or of JSON Lines, or each paragraph of any other file."""
    size, lines = file.stat().st_size, file.suffix.lower() in (".jsonl", ".ndjson")
    if not size:
        return
    if file.suffix.lower() in _TABLES or (lines and size <= _READ_WHOLE_BYTES):
        for row, text in enumerate(read_texts(file, kind="documents", column=column), 1):
            yield row, text, False
    elif size <= _READ_WHOLE_BYTES:
        yield from _paragraphs(iter(read_text(file).splitlines(keepends=True)))
    else:
        try:
            with file.open(encoding="utf-8-sig") as opened:
                pieces = iter(lambda: opened.readline(_PIECE), "")
                yield from _rows(iter(opened), file, column) if lines else _paragraphs(pieces)
        except UnicodeDecodeError:
            raise InputError(
                f"{file} is not UTF-8 text, which a file this large must be. Convert or unpack it."
            ) from None


def _rows(lines: Iterator[str], file: Path, column: str | None) -> Iterator[Document]:
    """Yield the text of each row of JSON Lines."""
    for number, line in enumerate(filter(str.strip, lines), 1):
        try:
            row = json.loads(line)
            text = row if isinstance(row, str) else row.get(column or "text")
        except (ValueError, AttributeError, RecursionError):
            raise InputError(f"{file}, row {number}: not a JSON object. Mend or remove it.") from None
        if not isinstance(text, str):
            text = "".join(column_texts([row], str(file), "documents", column))
        yield number, text, False


def _paragraphs(lines: Iterator[str]) -> Iterator[Document]:
    """Yield each paragraph, splitting a very long one into pieces."""
    kept: list[str] = []
    number = first = 1
    size, continued = 0, False
    for line in lines:
        first = first if kept else number
        number += line.endswith("\n")
        if line.strip():
            kept.append(line)
            size += len(line)
        if kept and (not line.strip() or size > _PIECE):
            yield first, "".join(kept), continued
            kept, size, continued = [], 0, True
    if kept:
        yield first, "".join(kept), continued
