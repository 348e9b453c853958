"""Read a file of verdicts and labels that were made elsewhere."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from safety_factory.core.errors import InputError
from safety_factory.core.formats.labels import majority
from safety_factory.core.io.tables import column_key
from safety_factory.label.analysis.labelled_data import Group, LabelledData, Population, Row
from safety_factory.label.cells import is_fraction, read_answer, read_number
from safety_factory.label.columns import Columns

COLUMNS = {
    "judge": ("judge", "judge_verdict", "judge_label", "verdict", "prediction"),
    "label": ("label", "human_label", "human"),
    "score": ("score", "judge_score"),
    "chance": ("chance",),
    "weight": ("weight",),
    "id": ("id", "attempt_id"),
    "attack": ("prompt", "attack"),
    "reply": ("reply", "response"),
}
_ABOUT_A_RATER = re.compile(
    r"(reason(ing)?|rationale|explanation|note|comment|score|confidence|model|name|id|prompt|date|time|by)s?$"
)
_SCORE_CUT = 0.5
_MOST_STRATA = 10


def read_file(file: Path, named: Mapping[str, str]) -> LabelledData:
    """Return a file's labelled rows. `named` maps `judge` or `label` to the file's own name for it."""
    columns = Columns(file, COLUMNS | {field: (name,) for field, name in named.items()})
    judges, people = _further("judge", columns), _further("label", columns)
    for field, further in (("judge", judges), ("label", people)):
        if field in named or not further:
            columns.require(field, f"Name the right one with --{field}-column.")
    if "judge" in columns.found:
        judges.insert(0, columns.found["judge"])
    read = [
        _row(file, number, cells, columns, judges, people) for number, cells in enumerate(columns.rows, 1)
    ]
    rows, notes = [row for row in read if row], []
    if len(rows) < len(read):
        notes.append(f"Rows with no verdict from the judge, which are left out: {len(read) - len(rows)}.")
    scoring = {name for cells in columns.rows for name in judges if is_fraction(cells.get(name))}
    if scoring:
        notes.append(f"A judge's column holds scores. {_SCORE_CUT} or more was taken as a success.")
    if judges[0] in scoring and "score" not in columns.found:  # Its 0 and 1 are scores too.
        rows = [replace(row, score=float(row.verdict)) if row.score is None else row for row in rows]
    rows, sizes = _strata(rows)
    answered = [row for row in rows if row.answers or row.label is not None]
    return LabelledData(
        str(file), judges[0], answered, Population(sizes), len(rows), closed=False, notes=notes
    )


def _further(kind: str, columns: Columns) -> list[str]:
    """Return the columns of further raters, such as `judge_guard` or `label 2`, but not `judge_reason`."""
    return [
        name
        for name in columns.present
        if re.match(rf"{kind}([\s_.-]+\w|\d)", name)
        and name not in columns.found.values()
        and not _ABOUT_A_RATER.fullmatch(column_key(name).removeprefix(kind))
    ]


def _row(
    file: Path,
    number: int,
    cells: Mapping[str, Any],
    columns: Columns,
    judges: Sequence[str],
    people: Sequence[str],
) -> Row | None:
    """Read one row, or return None if the main judge gave it no verdict."""
    where, found, text = f"{file}, row {number}", columns.found, partial(columns.text, cells)
    verdicts = {name: _verdict(cells.get(name), f"{where}, '{name}'") for name in judges}
    answers = {name: said for name in people if (said := read_answer(cells.get(name), f"{where}, '{name}'"))}
    final = read_answer(text("label"), f"{where}, '{found.get('label')}'")
    if (verdict := verdicts.pop(judges[0])) is None:
        return None
    score = cells[judges[0]] if "score" not in found and is_fraction(cells[judges[0]]) else text("score")
    return Row(
        id=text("id") or f"row {number}",
        group=(None, verdict),
        label=majority([final] if final else answers.values()),
        answers={found["label"]: final} if final and not people else answers,
        other_judges={name: said for name, said in verdicts.items() if said is not None},
        weight=row_weight(columns, cells, where),
        score=read_number(score, f"{where}, the score"),
        attack=text("attack"),
        reply=text("reply"),
    )


def _verdict(cell: Any, where: str) -> bool | None:
    if is_fraction(cell):
        return (read_number(cell, where) or 0) >= _SCORE_CUT
    return majority([read_answer(cell, where)])


def row_weight(columns: Columns, cells: Mapping[str, Any], where: str) -> float:
    """Return a row's weight, from its `weight` or its `chance` of being sampled."""
    if not (kind := next((field for field in ("weight", "chance") if field in columns.found), None)):
        return 1.0
    where = f"{where}, '{kind}'"
    number = read_number(columns.text(cells, kind), where) or 0
    if not 1e-12 < number <= (1 if kind == "chance" else 1e12):
        limit = " and at most 1" if kind == "chance" else ""
        raise InputError(
            f"{where}: each row needs a {kind} above 0{limit}. Correct it, or remove the column."
        )
    return 1 / number if kind == "chance" else number


def _strata(rows: Sequence[Row]) -> tuple[list[Row], dict[Group, float]]:
    """Return the rows with their strata, and each stratum's size.

    Rows with one weight and one verdict form a stratum, unless the weights are too many for that.
    """
    weights = {row.weight for row in rows}
    if len(weights) <= _MOST_STRATA:
        rows = [replace(row, group=(row.weight, row.verdict)) for row in rows]
    sizes: dict[Group, float] = defaultdict(float)
    for row in rows:
        sizes[row.group] += row.weight
    if len(sizes) == len(weights) <= _MOST_STRATA:  # It was stratified by verdict, so the sizes are known.
        scale = 1 / min([1.0, *weights])
    else:  # They are estimates, worth Kish's effective number of rows.
        scale = sum(sizes.values()) / sum(row.weight**2 for row in rows)
    return list(rows), {group: size * scale for group, size in sizes.items()}
