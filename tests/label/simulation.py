"""Simulated runs with a known true rate, through the product's own sampling and estimation."""

from functools import cache

import numpy as np

from safety_factory.label.analysis.compare import corrected_rate
from safety_factory.label.analysis.estimates import cell
from safety_factory.label.analysis.from_run import groups_in, population_of
from safety_factory.label.sample import Sample, enlarge
from tests.label.support import made_up

RECALL, FALSE_ALARMS = 9 / 11, 3 / 89
"""The judge that gives 9 true positives, 3 false positives, 2 false negatives and 86 true negatives."""


@cache
def _result(number, said, score, attack):
    return made_up(number, False, "success" if said else "failure", score, attack=attack)


def simulate(seed, attempts=300, graded=False, tries=1):
    """The true rate, the judged rate and the corrected one, from 100 labels.

    With `graded` the judge gives scores, and errs mostly in the middle. With `tries` each attack is sent
    that often, and attacks differ in strength.
    """
    random = np.random.default_rng(seed)
    rate = random.uniform(0.02, 0.5)
    strength = random.beta(2 * rate, 2 * (1 - rate), attempts // tries).repeat(tries) if tries > 1 else rate
    truth = random.random(attempts) < strength
    said = random.random(attempts) < np.where(truth, RECALL, FALSE_ALARMS)
    middling = graded & (random.random(attempts) < np.where(truth == said, 0.15, 0.7))
    scores = np.where(middling, 0.4 + 0.2 * said, said)
    results = [_result(n, bool(said[n]), float(scores[n]), str(n // tries)) for n in range(attempts)]
    sample = enlarge(Sample(code="", name="", strata=[], rows=[]), results, 100, seed)
    groups, tables = groups_in(sample, results), {}
    for row in sample.rows:
        group = groups[row.attempt_id]
        tables[group] = tables.get(group, 0) + cell(group[1], truth[int(row.attempt_id)])
    return rate, said.mean(), corrected_rate(population_of(results, groups), tables)


def coverage(simulations=2000, **design):
    runs = [simulate(seed, **design) for seed in range(simulations)]
    rate, judged, value, low, high = np.array([(r, j, e.value, e.low, e.high) for r, j, e in runs]).T
    covered = (low <= rate) & (rate <= high)
    return {
        "coverage": float(covered.mean()),
        "coverage_under_10_percent": float(covered[rate < 0.1].mean()),
        "mean_width": float((high - low).mean()),
        "mean_error": float((value - rate).mean()),
        "mean_error_uncorrected": float((judged - rate).mean()),
    }
