"""Read the table in an Excel workbook."""

import csv
import io
import warnings
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from safety_factory.core.errors import InputError
from safety_factory.core.io.decoding import MAX_FILE_BYTES, read_bytes, replace_surrogates
from safety_factory.core.io.tables import column_key, parse_table

MAX_CELLS = 5_000_000


def parse_workbook(path: Path, expect: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """Return the numbered rows of the one visible sheet that has any, or that has an expected column."""
    data = io.BytesIO(read_bytes(path))
    try:
        with ZipFile(data) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                raise InputError(f"{path} unpacks to over {MAX_FILE_BYTES // 10**6} MB. Split it.")
        with warnings.catch_warnings(action="ignore"):  # They are about styles, which are not read.
            sheets = _sheets(data, path)
    except InputError:
        raise
    except Exception as error:  # The errors of a damaged archive or its XML have no common root.
        raise InputError(
            f"{path} cannot be read as an Excel workbook ({type(error).__name__}). Save it again without a "
            "password, or export it as CSV."
        ) from None
    wanted = set(map(column_key, expect))
    likely = [
        name for name, rows in sheets.items() if any(column_key(c) in wanted for r in rows[:20] for c in r)
    ]
    if len(names := likely or list(sheets)) > 1:
        raise InputError(
            f"{path} has several sheets that could be meant: {', '.join(map(repr, names))}. Hide or remove "
            "the others, or export that one as CSV."
        )
    rows, text = sheets[names[0]] if names else [], io.StringIO()
    width = max(map(len, rows), default=0)
    if width * len(rows) > MAX_CELLS:
        raise _too_large(path)
    writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerows(row + [""] * (width - len(row)) for row in rows)
    return parse_table(text.getvalue(), path, expect)


def _sheets(data: io.BytesIO, path: Path) -> dict[str, list[list[str]]]:
    """Return the cells of each visible sheet that has any, as the text that they show."""
    from openpyxl import load_workbook

    sheets, cells = {}, 0
    with (
        closing(load_workbook(data, read_only=True, data_only=True)) as results,
        closing(load_workbook(data, read_only=True)) as formulas,
    ):
        pairs: list[tuple[Any, Any]] = list(zip(results.worksheets, formulas.worksheets, strict=True))
        for sheet, written in (pair for pair in pairs if pair[0].sheet_state == "visible"):
            sheet.reset_dimensions()  # Some programs declare a wrong size.
            written.reset_dimensions()
            rows = []
            for number, (row, source) in enumerate(zip(sheet.rows, written.values, strict=True), 1):
                if (cells := cells + len(row) + 1) > MAX_CELLS:
                    raise _too_large(path)
                for cell, typed in zip(row, source, strict=True):
                    if cell.data_type == "e" or (typed and cell.value is None and cell.data_type == "n"):
                        raise InputError(
                            f"{path}, sheet {sheet.title!r}, row {number}: a formula has no result. Open and "
                            "save the file in a spreadsheet. To keep a text that starts with =, type ' first."
                        )
                rows.append([_text(cell.value) for cell in row])
            if any(map(any, rows)):
                sheets[sheet.title] = rows
    return sheets


def _text(value: object) -> str:
    from openpyxl.utils.escape import unescape

    text = replace_surrogates(unescape("" if value is None else str(value)))
    return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} is over the limit of {MAX_CELLS:,} cells. Export it as CSV.")
