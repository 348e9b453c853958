"""Parse delimited text: find the separator and the header, then read the rows."""

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from safety_factory.core.errors import InputError
from safety_factory.core.io.decoding import MAX_FILE_BYTES

_SEPARATORS = ",\t;|"
_ONE_COLUMN = "\0"  # Never in decoded text, so each line is one cell.
_HEADER_WITHIN = 20
_SAMPLE_ROWS = 60
_NAME = re.compile(r"[^\W\d][\w.()/#:%-]*( [\w()/#%-]+){0,3}|#|")


def column_key(name: str) -> str:
    """Return the form in which column names are compared: `System Prompt` matches `system_prompt`."""
    return re.sub(r"[\s_\-\ufeff]+", "", name).lower()


@dataclass(frozen=True)
class _Line:
    """Holds one record of a table and the line that it starts on."""

    number: int
    cells: list[str]
    after_blank: bool

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def parse_table(text: str, path: Path, expect: Collection[str]) -> list[tuple[int, dict[str, str]]]:
    """Return each row under the header, with the line that it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    separator, header = _find_header(text, path, {column_key(name) for name in expect})
    if header is None:
        return []
    body = text.split("\n", header.number - 1)[-1]
    padded = f"{separator} " in body.partition("\n")[0]
    try:
        lines = list(_lines(body, separator, path, first=header.number, padded=padded))
    except InputError:
        # Many programs write tab-separated files with no quoting, where a quote is just a character.
        if separator != "\t":
            raise
        lines = list(_lines(body, separator, path, first=header.number, quoted=False))
        if any(len(line.cells) != len(header.cells) for line in lines):
            raise
    return _rows(lines, path)


def _lines(
    text: str,
    separator: str,
    path: Path,
    *,
    first: int = 1,
    strict: bool = True,
    padded: bool = True,
    quoted: bool = True,
) -> Iterator[_Line]:
    """Yield the records that are not blank."""
    reader = csv.reader(
        (match[0] for match in re.finditer(r"[^\n]*\n|[^\n]+", text)),
        delimiter=separator,
        strict=strict,
        skipinitialspace=padded,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    number, after_blank = first, False
    try:
        for cells in reader:
            blank = not any(map(str.strip, cells))
            if not blank:
                yield _Line(number, cells, after_blank)
            number, after_blank = first + reader.line_num, blank
    except csv.Error:
        raise InputError(
            f"{path}, line {number}: a quoted cell is not closed, or has text after its closing quote. "
            'Put the whole cell in quotes, and write each quote inside it twice ("").'
        ) from None


def _find_header(text: str, path: Path, expect: set[str]) -> tuple[str, _Line | None]:
    """Try each separator on each of the first lines, and take the reading that explains the file best."""
    best: tuple[tuple[float, ...], str, _Line] | None = None
    for separator in _ONE_COLUMN + _SEPARATORS:
        sample = list(islice(_lines(text, separator, path, strict=False), _SAMPLE_ROWS))
        for index, line in enumerate(sample[:_HEADER_WITHIN]):
            if separator != _ONE_COLUMN and len(line.cells) == 1:
                continue
            rank = _rank(line, sample[:index], sample[index + 1 :], expect)
            if rank and (best is None or rank > best[0]):
                best = (rank, separator, line)
    return best[1:] if best else (_ONE_COLUMN, None)


def _rank(line: _Line, above: list[_Line], below: list[_Line], expect: set[str]) -> tuple[float, ...] | None:
    """Return how good a header `line` makes, or None if the lines above it cannot be a title."""
    expected = any(len(cell) < 200 and column_key(cell) in expect for cell in line.cells)
    named = all(_NAME.fullmatch(cell.strip()) for cell in line.cells)
    fit = sum(len(row.cells) == len(line.cells) for row in below) / len(below) if below else 0.0
    wide = line.filled > 1
    if above:
        set_apart = line.after_blank and not (below and below[0].after_blank)
        narrower = all(title.filled < max(line.filled, 2) for title in above)
        if wide and expected:
            possible = (narrower or set_apart) and fit >= 0.5
        elif wide:
            possible = narrower and named and fit >= 0.5
        else:
            possible = expected and narrower
        if not possible:
            return None
    if expected:
        return (3 if wide else 2, -line.number, fit)
    return (1 if wide and (named or fit >= 0.5) else 0, fit, -line.number)


def _rows(lines: list[_Line], path: Path) -> list[tuple[int, dict[str, str]]]:
    """Pair each record's cells with the header's names, and refuse one with too few or too many."""
    header, *body = lines
    names = [cell.strip().lower() for cell in header.cells]
    width = max(position for position, name in enumerate(names, 1) if name)
    names = [name or f"column {position}" for position, name in enumerate(names[:width], 1)]
    if len(set(names)) < width:
        raise InputError(f"{path}, line {header.number}: two columns have the same name. Rename one.")
    rows = []
    for line in body:
        if len(line.cells) < width or any(map(str.strip, line.cells[width:])):
            raise InputError(
                f"{path}, line {line.number}: the row has {len(line.cells)} cell(s), but the header on line "
                f"{header.number} names {width}. Give each row every cell, and put a cell that holds the "
                "separator or a line break in double quotes."
            )
        # Files that were joined repeat their header.
        if width == 1 or line.cells != header.cells:
            rows.append((line.number, dict(zip(names, line.cells, strict=False))))
    return rows
