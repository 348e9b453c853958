"""Estimate agreement from a stratified sample of two yes-or-no verdicts.

Each figure is a function of one 2×2 table for the whole population. Its value comes from the weighted
table. Its interval is the middle 95% of draws of that table from the Jeffreys posterior, which stays wide
where a stratum shows no error yet. A bootstrap or a Wald interval would claim certainty there.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from safety_factory.core.stats import Estimate

Table = NDArray[np.float64]
"""The last axis is both yes, only the first yes, only the second yes, both no."""
Figure = Callable[[Table], Table]

_DRAWS = 8000
PRIOR = {
    True: np.array([0.5, 0.5, 0, 0]),
    False: np.array([0, 0, 0.5, 0.5]),
    None: np.full(4, 0.25),
}


def cell(first: bool, second: bool) -> Table:
    """Return the table of one row with these two verdicts."""
    return np.eye(1, 4, 2 * (not first) + (not second)).ravel()


@dataclass(frozen=True)
class Part:
    """One stratum of the population, with the table of its labelled rows."""

    size: float
    counts: Table
    first: bool | None
    """The first verdict, where it is known to be the same for the whole stratum."""
    exact: bool = False
    """Its rows were grouped by their labels, so its shares are known and say nothing of other strata."""


def precision(table: Table) -> Table:
    return table[..., 0] / (table[..., 0] + table[..., 1])


def recall(table: Table) -> Table:
    return table[..., 0] / (table[..., 0] + table[..., 2])


def f1(table: Table) -> Table:
    return 2 * table[..., 0] / (2 * table[..., 0] + table[..., 1] + table[..., 2])


def agreement(table: Table) -> Table:
    return table[..., 0] + table[..., 3]


def second_rate(table: Table) -> Table:
    return table[..., 0] + table[..., 2]


def kappa(table: Table) -> Table:
    """Return Cohen's kappa. On a table of all ordered pairs of annotators it is Fleiss's."""
    first, second = table[..., 0] + table[..., 1], second_rate(table)
    by_chance = first * second + (1 - first) * (1 - second)
    return (agreement(table) - by_chance) / np.where(by_chance < 1 - 1e-12, 1 - by_chance, np.nan)


class Posterior:
    """What the labels say about the population's table.

    `certain` rows are a no from everyone and need no label. `independent` is the share of its size that
    the population is worth when its rows share attacks or prompts; no stratum's labels count for more.
    """

    def __init__(self, parts: Sequence[Part], certain: float = 0, independent: float | None = None) -> None:
        parts = [part for part in parts if part.size]
        self._rows = round(sum(float(part.counts.sum()) for part in parts if not part.exact))
        self._table = sum((part.size * _shares(part, parts) for part in parts), certain * cell(False, False))
        if independent:
            # It was measured on the first verdict, whose errors make attempts look less alike than they are.
            independent = 1 / (1 + (1 / independent - 1) / _reliability(self._table))
        random = np.random.default_rng(0)
        draws = np.outer(random.gamma(certain * (independent or 1), size=_DRAWS), cell(False, False))
        for part in parts:
            size, counts = part.size * (independent or 1), part.counts
            if independent and counts.sum() > size:
                counts = counts * size / counts.sum()
            alike = sum(other.first == part.first for other in parts)
            inside = random.gamma(counts + PRIOR[part.first], size=(_DRAWS, 4))
            if part.exact:
                inside[:] = counts
            draws += (random.gamma(size + 0.5 / alike, size=_DRAWS) / inside.sum(1))[:, None] * inside
        self._draws = draws

    def estimate(self, figure: Figure) -> Estimate:
        """Return a figure with its 95% interval. Its value is None without the labels that it needs."""
        with np.errstate(all="ignore"):
            # Precision is a ratio within the judge's successes, so it does not need the other strata.
            total = self._table.sum() if figure is not precision else np.nansum(self._table)
            value = float(figure(self._table / total))
            if np.isnan(value):
                return Estimate(value=None, low=None, high=None, total=self._rows)
            draws = figure(self._draws / self._draws.sum(1, keepdims=True))
        low, high = np.nanquantile(draws, [0.025, 0.975])
        value = round(value, 12)
        return Estimate(value=value, low=min(low, value), high=max(high, value), total=self._rows)


def _reliability(table: Table) -> float:
    """Return the verdicts' squared correlation. The floor keeps a poor judge's interval of some use."""
    both, first, second, neither = table
    spread = (both + first) * (second + neither) * (both + second) * (first + neither)
    return max(0.25, float((both * neither - first * second) ** 2 / spread)) if spread > 0 else 1.0


def _shares(part: Part, parts: Sequence[Part]) -> Table:
    """Return a stratum's table as shares. One with no label is taken to be like others with its verdict."""
    counts = part.counts
    if not counts.any():
        alike = (other for other in parts if other.first == part.first and not other.exact)
        counts = sum((other.counts for other in alike), np.zeros(4))
    if not counts.any():
        return np.where(PRIOR[part.first] > 0, np.nan, 0.0)
    return counts / float(counts.sum())
