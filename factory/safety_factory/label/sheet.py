"""Write rows to label as CSV, and read the answers back from any file of rows."""

import csv
import io
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from safety_factory.checks.judges.prompting import shorten
from safety_factory.core.errors import InputError
from safety_factory.core.formats.labels import Label
from safety_factory.label.cells import read_answer
from safety_factory.label.columns import Columns
from safety_factory.label.question import FIELDS

_COLUMNS = {
    "id": ("id", "attempt_id"),
    "label": ("label", "answer"),
    "note": ("note", "notes", "comment"),
    "annotator": ("annotator",),
}
_CELL_LIMIT = 30_000  # Excel's is 32,767, and it spills the rest into other cells.
# A spreadsheet that expects another separator also starts a cell after a semicolon, a tab or a line break.
# There a plus or a minus is left alone, as in a list, unless the line could call something.
_FORMULA = re.compile(
    r"""\A(?=[\s"]*[-+=@－＋＝＠])|(?<=[;\t\n])(?=[ "]{0,200}(?:[=@＝＠]|[-+－＋][^\n;]{0,8200}?[(|!]))"""
)


def sheet_text(rows: Mapping[str, Mapping[str, str]], tag: str, annotator: str) -> str:
    """Return the rows as CSV in which no cell can run as a formula.

    The tag in each id tells runs apart, and keeps a spreadsheet from reading the id as a number.
    """
    fields = [field for field in FIELDS if any(field in row for row in rows.values())]
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(
        ["id", *(f.replace("policy", "success_if") for f in fields), "label", "note", "annotator"]
    )
    for attempt, row in rows.items():
        cells = [f"{tag}-{attempt}", *(row.get(field, "") for field in fields), "", "", annotator]
        writer.writerow(shorten(_FORMULA.sub("'", cell), _CELL_LIMIT) for cell in cells)
    return "\ufeff" + text.getvalue()  # Without the mark, Excel does not read UTF-8.


def read_sheet(file: Path, tag: str, attempts: Collection[str], annotator: str | None) -> list[Label]:
    """Return the labels of the filled rows. An annotator that nothing names is an empty string."""
    columns = Columns(file, _COLUMNS)
    for field in ("id", "label"):
        columns.require(field, "Keep the headings that `factory label export` wrote.")
    ids = {attempt.lstrip("0").lower(): attempt for attempt in attempts}
    labels: dict[tuple[str, str], Label] = {}
    for number, row in enumerate(columns.rows, 1):
        cells = {field: columns.text(row, field) for field in _COLUMNS}
        where = f"{file}, row {number} ({cells['id'][:40] or 'no id'})"
        if (answer := read_answer(cells["label"], where)) is None:
            continue
        own = cells["id"].lower().removeprefix(f"{tag}-")
        if not own or (attempt := ids.get(own.lstrip("0"))) is None:
            raise InputError(
                f"{where}: the id is not one of this run's, or the rubric has changed since the export. "
                "Name the run that the file was exported from, and leave its ids as they are."
            )
        name = annotator or cells["annotator"].removeprefix("'")
        label = Label(attempt_id=attempt, annotator=name, answer=answer, note=cells["note"])
        if labels.setdefault((attempt, name), label).answer != answer:
            raise InputError(
                f"{where}: an earlier row gives the same id another label. Keep one, or name each row's "
                "annotator in an 'annotator' column."
            )
    if not labels:
        raise InputError(f"{file} has no labels. Write yes, no or unsure in its 'label' column, and save it.")
    return list(labels.values())
