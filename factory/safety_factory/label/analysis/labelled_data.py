"""Hold labelled rows with the strata that they stand for, whether from a run or from a file."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field

import numpy as np

from safety_factory.core.formats.labels import Answer
from safety_factory.label.analysis.estimates import Part, Table

Group = tuple[Hashable, bool]
"""A stratum, and the judge's verdict within it."""
FITTED = ("fitted, no", "fitted, yes")
"""The strata of the rows that the judge was fitted to, by their label. Each row stands only for itself."""


@dataclass(frozen=True)
class Row:
    """One attempt with the judge's verdict and people's answers."""

    id: str
    group: Group
    label: bool | None
    """The people's verdict."""
    answers: Mapping[str, Answer]
    other_judges: Mapping[str, bool] = field(default_factory=dict)
    weight: float = 1.0
    """Beside the other rows of its group."""
    score: float | None = None
    notes: Mapping[str, str] = field(default_factory=dict)
    reason: str = ""
    attack: str = ""
    reply: str = ""

    @property
    def verdict(self) -> bool:
        return self.group[1]

    @property
    def fitted(self) -> bool:
        return self.group[0] in FITTED


@dataclass(frozen=True)
class Population:
    """The rows that a rate is about."""

    sizes: Mapping[Group, float]
    certain: int = 0
    """Further rows that are failures beyond doubt, and were never offered for labelling."""
    independent: float | None = None
    """For a run, its effective size over its size."""


@dataclass(frozen=True)
class LabelledData:
    """A labelled sample, and the population that it was drawn from."""

    source: str
    judge: str
    rows: list[Row]
    population: Population
    size: int
    closed: bool
    """There are no more rows to label than the population has, as in a run."""
    confirmation: Population | None = None
    judge_id: str | None = None
    notes: list[str] = field(default_factory=list)

    def tables(self, table_of: Callable[[Row], Table | None]) -> dict[Group, Table]:
        """Return each group's 2×2 table. Unequal weights shrink its count to Kish's effective size."""
        found = defaultdict(list)
        for row in self.rows:
            if (table := table_of(row)) is not None:
                found[row.group].append((row.weight, table))
        tables = {}
        for group, items in found.items():
            weights = np.array([weight for weight, _ in items])
            tables[group] = weights @ np.array([t for _, t in items]) * weights.sum() / (weights**2).sum()
        return tables


def judged_parts(population: Population, tables: Mapping[Group, Table]) -> list[Part]:
    """Return the strata for tables whose first verdict is the judge's, known for unlabelled rows too."""
    return [
        Part(size, tables.get(group, np.zeros(4)), group[1], group[0] in FITTED and group in tables)
        for group, size in population.sizes.items()
    ]
