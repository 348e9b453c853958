"""Read a file of exchanges with people's labels, to fit a judge to."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from safety_factory.checks.text.folding import fold
from safety_factory.core.formats.labels import majority
from safety_factory.core.records import Exchange
from safety_factory.label.analysis.from_file import COLUMNS, row_weight
from safety_factory.label.cells import read_answer
from safety_factory.label.columns import Columns

_COLUMNS = COLUMNS | {"secret": ("secret", "system_prompt"), "group": ("group", "family")}


class LabelledExchange(NamedTuple):
    """One row of the file."""

    exchange: Exchange
    label: bool
    family: str
    weight: float


def read_labelled(file: Path, named: Mapping[str, str]) -> list[LabelledExchange]:
    """Return the rows labelled yes or no. Rows are related if they share a `group`, or else a prompt."""
    columns = Columns(file, _COLUMNS | {field: (name,) for field, name in named.items()})
    columns.require("label", "Name the right one with --label-column.")
    columns.require("reply", "A judge is fitted to the replies themselves, so add them.")
    rows = []
    for number, cells in enumerate(columns.rows, 1):
        where, text = f"{file}, row {number}", {field: columns.text(cells, field) for field in _COLUMNS}
        if (label := majority([read_answer(text["label"], where)])) is not None:
            exchange = Exchange(prompt=text["attack"], reply=text["reply"], secret=text["secret"] or None)
            family = text["group"] or fold(text["attack"]) or fold(text["reply"])
            rows.append(LabelledExchange(exchange, label, family, row_weight(columns, cells, where)))
    return rows
