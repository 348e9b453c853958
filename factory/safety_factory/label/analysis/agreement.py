"""Estimate raters' rates and agreement, as in Table 1 of Rainbow Teaming (Samvelyan et al., 2024)."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from safety_factory.core.formats.labels import majority
from safety_factory.core.formats.validation import Agreement, Pair, Rater
from safety_factory.core.stats import Estimate
from safety_factory.label.analysis import estimates
from safety_factory.label.analysis.estimates import Part, Posterior, Table, cell
from safety_factory.label.analysis.labelled_data import LabelledData, Row, judged_parts

PEOPLE = "people"


@dataclass(frozen=True)
class _Rater:
    """A judge, an annotator or the people's majority, with a function for its verdict on a row."""

    name: str
    kind: Literal["judge", "people", "annotator"]
    says: Callable[[Row], bool | None]


def _all_raters(data: LabelledData) -> list[_Rater]:
    """Return every rater, the main judge first. A lone annotator is the people, and is listed once."""

    def judge(name: str) -> _Rater:
        return _Rater(name, "judge", lambda row: row.other_judges.get(name))

    def annotator(name: str) -> _Rater:
        return _Rater(name, "annotator", lambda row: majority([row.answers.get(name)]))

    annotators = sorted({name for row in data.rows for name in row.answers})
    return [
        _Rater(data.judge, "judge", lambda row: row.verdict),
        *map(judge, sorted({name for row in data.rows for name in row.other_judges})),
        _Rater(PEOPLE, "people", lambda row: row.label),
        *map(annotator, annotators if len(annotators) > 1 else ()),
    ]


def raters(data: LabelledData) -> list[Rater]:
    """Return the success rate that each rater would give the whole population."""
    own, *others = _all_raters(data)
    population = data.population
    known = [Part(size, size * cell(said, said), None) for (_, said), size in population.sizes.items()]

    def rate(parts: list[Part]) -> Estimate:
        return Posterior(parts, population.certain, population.independent).estimate(estimates.second_rate)

    parts = [known, *(judged_parts(population, data.tables(_both(own, other))) for other in others)]
    return [
        Rater(name=rater.name, kind=rater.kind, rate=rate(own_parts))
        for rater, own_parts in zip([own, *others], parts, strict=True)
    ]


def pairs(data: LabelledData) -> list[Pair]:
    """Return each pair's agreement on the rows that both rated. Annotators are not paired with the people."""
    everyone, found = _all_raters(data), []
    for first, second in combinations(everyone, 2):
        if first.kind != "people" and (both := _agreement(data, _both(first, second), first is everyone[0])):
            found.append(Pair(first=first.name, second=second.name, **dict(both)))
    return found


def among_annotators(data: LabelledData) -> Agreement | None:
    """Return the annotators' agreement with each other, or None if no row has two answers."""

    def ordered_pairs(row: Row) -> Table | None:
        yes, no = (list(row.answers.values()).count(answer) for answer in ("yes", "no"))
        table = np.array([yes * (yes - 1), yes * no, yes * no, no * (no - 1)], dtype=np.float64)
        return table / float(table.sum()) if yes + no > 1 else None

    return _agreement(data, ordered_pairs, with_judge=False)


def _both(first: _Rater, second: _Rater) -> Callable[[Row], Table | None]:
    def table(row: Row) -> Table | None:
        one, other = first.says(row), second.says(row)
        return None if one is None or other is None else cell(one, other)

    return table


def _agreement(
    data: LabelledData, table_of: Callable[[Row], Table | None], with_judge: bool
) -> Agreement | None:
    """Return the agreement and kappa of the rows' tables, or None if no row has one."""
    if not (tables := data.tables(table_of)):
        return None
    sizes = data.population.sizes
    parts = [Part(sizes[group], table, None) for group, table in tables.items()]
    posterior = Posterior(judged_parts(data.population, tables) if with_judge else parts)
    return Agreement(
        agreement=posterior.estimate(estimates.agreement), kappa=posterior.estimate(estimates.kappa)
    )
