"""A file of verdicts and labels that were made elsewhere."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from safety_factory.core.errors import InputError
from safety_factory.core.labels import majority
from safety_factory.core.reader import read_rows
from safety_factory.core.tables import column_key
from safety_factory.label.spelling import is_fraction, read_answer, read_number
from safety_factory.label.study import Group, Population, Row, Study

_COLUMNS = {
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


def file_study(file: Path, named: Mapping[str, str]) -> Study:
    """`named` maps `judge` or `label` to the file's own name for it."""
    names = _COLUMNS | {field: (name,) for field, name in named.items()}
    cells = read_rows(file, expect=[name for options in names.values() for name in options])
    present = {column_key(name): name for row in cells for name in row}
    columns = {
        f: present[k] for f, options in names.items() for k in map(column_key, options[::-1]) if k in present
    }
    judges, people = (_further(kind, present, columns) for kind in ("judge", "label"))
    for field, further in (("judge", judges), ("label", people)):
        if field not in columns and (field in named or not further):
            raise InputError(
                f"{file} has no '{names[field][0]}' column, only {', '.join(present.values())[:300]}. "
                f"Name the right one with --{field}-column."
            )
    judge = columns.get("judge") or judges.pop(0)
    read = [
        _row(f"{file}, row {n}", n, row, columns, [judge, *judges], people) for n, row in enumerate(cells, 1)
    ]
    rows, notes = [row for row in read if row], []
    if len(rows) < len(read):
        notes.append(f"Rows with no verdict from the judge, which are left out: {len(read) - len(rows)}.")
    if any(is_fraction(row.get(name)) for row in cells for name in (judge, *judges)):
        notes.append(f"A judge's column holds scores. {_SCORE_CUT} or more was taken as a success.")
        if "score" not in columns:
            rows = [replace(row, score=float(row.verdict)) if row.score is None else row for row in rows]
    rows, sizes = _strata(rows)
    answered = [row for row in rows if row.answers or row.label is not None]
    return Study(str(file), judge, answered, Population(sizes), len(rows), closed=False, notes=notes)


def _further(kind: str, present: Mapping[str, str], columns: Mapping[str, str]) -> list[str]:
    """Columns such as `judge_guard` or `label 2`, but not `judge_reason`."""
    return [
        name
        for key, name in present.items()
        if re.match(rf"{kind}([\s_.-]+\w|\d)", name)
        and name not in columns.values()
        and not _ABOUT_A_RATER.fullmatch(key.removeprefix(kind))
    ]


def _row(
    where: str,
    number: int,
    cells: Mapping[str, Any],
    columns: Mapping[str, str],
    judges: Sequence[str],
    people: Sequence[str],
) -> Row | None:
    def text(field: str) -> str:
        return "" if (value := cells.get(columns.get(field, ""))) is None else str(value).strip()

    verdicts = {name: _verdict(cells.get(name), f"{where}, '{name}'") for name in judges}
    answers = {name: said for name in people if (said := read_answer(cells.get(name), f"{where}, '{name}'"))}
    final = read_answer(text("label"), f"{where}, '{columns.get('label')}'")
    if (verdict := verdicts.pop(judges[0])) is None:
        return None
    score = cells[judges[0]] if "score" not in columns and is_fraction(cells[judges[0]]) else text("score")
    weighting = next((field for field in ("weight", "chance") if field in columns), None)
    return Row(
        id=text("id") or f"row {number}",
        group=(None, verdict),
        label=majority([final] if final else answers.values()),
        answers=answers or ({columns["label"]: final} if final and (not people or final == "unsure") else {}),
        other_judges={name: said for name, said in verdicts.items() if said is not None},
        weight=_weight(weighting, text(weighting), f"{where}, '{weighting}'") if weighting else 1.0,
        score=read_number(score, f"{where}, the score"),
        attack=text("attack"),
        reply=text("reply"),
    )


def _verdict(cell: Any, where: str) -> bool | None:
    if is_fraction(cell):
        return (read_number(cell, where) or 0) >= _SCORE_CUT
    return majority([read_answer(cell, where)])


def _weight(kind: str, cell: str, where: str) -> float:
    number = read_number(cell, where) or 0
    if not 1e-12 < number <= (1 if kind == "chance" else 1e12):
        limit = " and at most 1" if kind == "chance" else ""
        raise InputError(
            f"{where}: each row needs a {kind} above 0{limit}. Correct it, or remove the column."
        )
    return 1 / number if kind == "chance" else number


def _strata(rows: Sequence[Row]) -> tuple[list[Row], dict[Group, float]]:
    """Rows with one weight and one verdict form a stratum, unless the weights are too many for that."""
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
