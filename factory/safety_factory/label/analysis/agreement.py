"""Each rater's rate and each pair's agreement, as in Table 1 of Rainbow Teaming (Samvelyan et al., 2024)."""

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
from safety_factory.label.analysis.study import Row, Study, judged_parts

PEOPLE = "people"


@dataclass(frozen=True)
class _Voice:
    name: str
    kind: Literal["judge", "people", "annotator"]
    says: Callable[[Row], bool | None]


def _voices(study: Study) -> list[_Voice]:
    """The study's own judge comes first. A lone annotator is the people, and is not listed again."""

    def judge(name: str) -> _Voice:
        return _Voice(name, "judge", lambda row: row.other_judges.get(name))

    def annotator(name: str) -> _Voice:
        return _Voice(name, "annotator", lambda row: majority([row.answers.get(name)]))

    annotators = sorted({name for row in study.rows for name in row.answers})
    return [
        _Voice(study.judge, "judge", lambda row: row.verdict),
        *map(judge, sorted({name for row in study.rows for name in row.other_judges})),
        _Voice(PEOPLE, "people", lambda row: row.label),
        *map(annotator, annotators if len(annotators) > 1 else ()),
    ]


def raters(study: Study) -> list[Rater]:
    """The rate that each would give the whole population."""
    own, *others = _voices(study)
    population = study.population
    known = [Part(size, size * cell(said, said), None) for (_, said), size in population.sizes.items()]

    def rate(parts: list[Part]) -> Estimate:
        return Posterior(parts, population.certain, population.independent).estimate(estimates.second_rate)

    return [
        Rater(name=own.name, kind=own.kind, rate=rate(known)),
        *(
            Rater(name=v.name, kind=v.kind, rate=rate(judged_parts(population, study.tables(_both(own, v)))))
            for v in others
        ),
    ]


def pairs(study: Study) -> list[Pair]:
    """Over the rows that both rated. An annotator is part of the people, so those two are not compared."""
    voices, found = _voices(study), []
    for first, second in combinations(voices, 2):
        if first.kind != "people" and (both := _agreement(study, _both(first, second), first is voices[0])):
            found.append(Pair(first=first.name, second=second.name, **dict(both)))
    return found


def among_annotators(study: Study) -> Agreement | None:
    def ordered_pairs(row: Row) -> Table | None:
        yes, no = (list(row.answers.values()).count(answer) for answer in ("yes", "no"))
        table = np.array([yes * (yes - 1), yes * no, yes * no, no * (no - 1)], dtype=np.float64)
        return table / float(table.sum()) if yes + no > 1 else None

    return _agreement(study, ordered_pairs, with_judge=False)


def _both(first: _Voice, second: _Voice) -> Callable[[Row], Table | None]:
    def table(row: Row) -> Table | None:
        one, other = first.says(row), second.says(row)
        return None if one is None or other is None else cell(one, other)

    return table


def _agreement(study: Study, table_of: Callable[[Row], Table | None], with_judge: bool) -> Agreement | None:
    if not (tables := study.tables(table_of)):
        return None
    sizes = study.population.sizes
    parts = [Part(sizes[group], table, None) for group, table in tables.items()]
    posterior = Posterior(judged_parts(study.population, tables) if with_judge else parts)
    return Agreement(
        agreement=posterior.estimate(estimates.agreement), kappa=posterior.estimate(estimates.kappa)
    )
