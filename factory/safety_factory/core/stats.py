"""Estimates with 95% intervals that allow for attempts which are not independent."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, stdtrit

from safety_factory.core.records import Record

Groups = Sequence[Sequence[Hashable]]
"""For each thing that observations can share (an attack, a system prompt), every observation's label."""


class Estimate(Record):
    """A mean of `total` observations with its 95% interval. The three figures are None without any."""

    value: float | None
    low: float | None
    high: float | None
    total: int


class Rate(Estimate):
    """A share of successes with its 95% interval."""

    successes: int
    effective_total: float
    """How many independent attempts would give an interval this wide."""


def rate(outcomes: Sequence[bool], groups: Groups = ()) -> Rate:
    """Return the share of successes, with a Clopper-Pearson interval that allows for shared groups.

    It uses the effective sample size, by the method of Korn and Graubard (1998), and is never narrower
    than the plain exact interval.
    """
    total, successes = len(outcomes), int(sum(outcomes))
    if not total:
        return Rate(value=None, low=None, high=None, total=0, successes=0, effective_total=0)
    value = successes / total
    size = _effective_size(outcomes, groups)
    hits, misses = size * value, size * (1 - value)
    low = float(betaincinv(hits, misses + 1, 0.025)) if successes else 0.0
    high = float(betaincinv(hits + 1, misses, 0.975)) if successes < total else 1.0
    return Rate(value=value, low=low, high=high, total=total, successes=successes, effective_total=size)


def mean(values: Sequence[float], groups: Groups = (), bounds: tuple[float, float] = (0.0, 1.0)) -> Estimate:
    """Return the mean, with a t interval from a cluster-robust standard error, cut to `bounds`."""
    if not values:
        return Estimate(value=None, low=None, high=None, total=0)
    data = np.array(values, dtype=float)
    value, margin = float(data.mean()), np.inf
    if len(data) > 1:
        effect, freedom = _design_effect(data, groups)
        margin = _t(freedom) * float(np.sqrt(effect * data.var(ddof=1) / len(data)))
    low, high = max(bounds[0], value - margin), min(bounds[1], value + margin)
    return Estimate(value=value, low=low, high=high, total=len(data))


def difference(values: Sequence[float], groups: Groups = (), *, bounded: bool = True) -> Estimate:
    """Return the mean of paired differences. `bounded` is for measures from 0 to 1.

    Pairs that all agree have no variance, yet do not prove that there is no difference, so a bounded
    measure's interval is never narrower than the rule of three allows for the effective sample size.
    """
    limit = 1.0 if bounded else 1e9
    found = mean(values, groups, (-limit, limit))
    if not bounded or found.value is None or found.low is None or found.high is None:
        return found
    least = 3 / _effective_size(values, groups)
    low, high = min(found.low, found.value - least), max(found.high, found.value + least)
    return found.model_copy(update={"low": max(-1.0, low), "high": min(1.0, high)})


def unpaired_difference(first: Rate, second: Rate) -> Estimate:
    """Return the second rate less the first, with an interval built from their own (Zou and Donner, 2008)."""
    (one, one_low, one_high), (two, two_low, two_high) = (
        np.array([found.value, found.low, found.high], dtype=float) for found in (first, second)
    )
    return Estimate(
        value=two - one,
        low=two - one - np.hypot(two - two_low, one_high - one),
        high=two - one + np.hypot(two_high - two, one - one_low),
        total=first.total + second.total,
    )


def median(values: Sequence[float], less: Sequence[float] | None = None) -> Estimate:
    """Return the median, or that less the median of paired values, with a seeded bootstrap interval."""
    if not values:
        return Estimate(value=None, low=None, high=None, total=0)
    data, other = np.array(values), np.array(less) if less is not None else np.zeros(len(values))
    draws = np.random.default_rng(0).integers(len(data), size=(1000, len(data)))
    low, high = np.quantile(np.median(data[draws], axis=1) - np.median(other[draws], axis=1), [0.025, 0.975])
    return Estimate(value=float(np.median(data) - np.median(other)), low=low, high=high, total=len(data))


def _effective_size(values: Sequence[float], groups: Groups) -> float:
    """Return how many independent observations these are worth, which is at least one."""
    if len(values) == 1:
        return 1.0
    effect, freedom = _design_effect(np.array(values, dtype=float), groups)
    return max(len(values) * ((_t(len(values) - 1) / _t(freedom)) ** 2 / effect), 1.0)


def _t(freedom: int) -> float:
    return float(stdtrit(freedom, 0.975))


def _design_effect(data: NDArray[np.float64], groups: Groups) -> tuple[float, int]:
    """Return the mean's variance over that of independent data, and its degrees of freedom.

    Two groupings combine as in Cameron, Gelbach and Miller (2011). One that has a single label is the
    setting of the whole measurement, and one with no repeats is no grouping, so both are passed over.
    """
    shared = [labels for labels in groups if 1 < len(set(labels)) < len(data)]
    freedom = min((len(set(labels)) for labels in shared), default=len(data)) - 1
    independent = float(data.var(ddof=1)) / len(data)
    if not shared or independent < 1e-18:
        return 1.0, freedom
    variances = [_clustered_variance(data, labels) for labels in shared]
    overlap = _clustered_variance(data, list(zip(*shared, strict=True)))
    combined = sum(variances) - (len(shared) - 1) * overlap
    return max(combined, *variances, independent) / independent, freedom


def _clustered_variance(data: NDArray[np.float64], labels: Sequence[Hashable]) -> float:
    """Return the cluster-robust variance of the mean for one grouping."""
    numbers: dict[Hashable, int] = {}
    index = [numbers.setdefault(label, len(numbers)) for label in labels]
    sums = np.bincount(index, weights=data - data.mean())
    return float(len(sums) / (len(sums) - 1) * (sums**2).sum() / len(data) ** 2)
