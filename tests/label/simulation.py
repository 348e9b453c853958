"""Simulated runs with a known true rate, through the product's own sampling and estimation."""

from functools import cache

import numpy as np
from scipy.special import expit, logit
from scipy.stats import binom

from safety_factory.core.records import Result
from safety_factory.label.analysis.compare import corrected_rate, label_tables
from safety_factory.label.analysis.estimates import cell, kappa
from safety_factory.label.analysis.from_run import groups_in, population_of, weights_in
from safety_factory.label.analysis.labelled_data import LabelledData, Row
from safety_factory.label.fitting.learner import Example, fit
from safety_factory.label.sample import Sample, chances, enlarge, under_new_judge
from tests.label.support import made_up

EMPTY = Sample(code="", name="", strata=[], rows=[])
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
    sample = enlarge(EMPTY, results, 100, seed)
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


JUDGES = {
    "excellent": {"separation": 4.0},
    "good": {"separation": 3.0},
    "good_yes_or_no": {"separation": 3.0, "graded": False},
    "fair": {"separation": 2.0},
    "blind_to_a_third": {"separation": 3.0, "blind": 1 / 3},
    "poor": {"separation": 1.0},
    "useless": {"separation": 0.0},
}
"""How many standard deviations lie between a judge's signal on successes and on failures."""


def judged(random, truth, separation, graded=True, blind=0.0):
    """Results from a judge that expects one success in five. To it, a `blind` share look like failures."""
    seen = truth & (random.random(len(truth)) >= blind)
    signal, slope = random.normal(separation * (seen - 0.5)), max(separation, 1.0)
    thousandths = np.round(1000 * expit(slope * signal + logit(0.2))).astype(int)
    scores = thousandths if graded else 1000 * (thousandths >= 500)
    return [
        Result(_attempt(number), _verdict(score, score >= 500))
        for number, score in enumerate(scores.tolist())
    ]


@cache
def _attempt(number):
    return made_up(number, False, "failure").attempt


@cache
def _verdict(thousandths, success):
    return made_up(0, False, "success" if success else "failure", thousandths / 1000).verdict


def in_rounds(seed, attempts, **judge):
    """The true rate, the judge's kappa, and the corrected rate after each of two rounds of 50 labels."""
    random = np.random.default_rng(seed)
    rate = random.uniform(0.02, 0.5)
    truth = random.random(attempts) < rate
    results = judged(random, truth, **judge)
    said = np.array([result.verdict.success for result in results])
    sample, found = enlarge(EMPTY, results, 0, seed), []
    groups = groups_in(sample, results)
    population = population_of(results, groups)
    for _ in range(2):
        sample, tables = enlarge(sample, results, 50, seed), {}
        for row in sample.rows:
            group = groups[row.attempt_id]
            tables[group] = tables.get(group, 0) + cell(group[1], truth[int(row.attempt_id)])
        found.append(corrected_rate(population, tables))
    table = np.bincount(2 * ~said + ~truth, minlength=4) / attempts
    return rate, float(kappa(table)), found


def wilson(rates, labels):
    """The expected width and coverage of Wilson's interval on a simple random sample, over these rates."""
    hits, z = np.arange(labels + 1), 1.96
    middle = (hits + z**2 / 2) / (labels + z**2)
    half = z * np.sqrt(hits * (labels - hits) / labels + z**2 / 4) / (labels + z**2)
    chance = binom.pmf(hits, labels, rates[:, None])
    covered = np.abs(rates[:, None] - middle) <= half
    return {"width": float((chance @ half).mean() * 2), "coverage": float((chance * covered).sum(1).mean())}


def against_random(seeds, attempts, **judge):
    """The corrected rate's interval at 50 and 100 labels, beside that of a simple random sample."""
    runs = [in_rounds(seed, attempts, **judge) for seed in seeds]
    rates, kappas, found = zip(*runs, strict=True)
    fifty, hundred = zip(*found, strict=True)
    return {
        "kappa": float(np.mean(kappas)),
        "50_labels": _figures(np.array(rates), fifty, 50),
        "100_labels": _figures(np.array(rates), hundred, 100),
    }


def _figures(rates, found, labels):
    value, low, high = np.array([(e.value, e.low, e.high) for e in found], dtype=float).T
    return {
        "width": float((high - low).mean()),
        "coverage": float(((low <= rates) & (rates <= high)).mean()),
        "mean_error": float((value - rates).mean()),
        "random_sample": wilson(rates, labels),
    }


def after_fitting(seed, attempts):
    """The true rate and the corrected one: 50 labels, a judge fitted to them, and 50 more under that judge.

    The first judge is poor. The fitted one also has a good signal, and five that are noise.
    """
    random = np.random.default_rng(seed)
    rate = random.uniform(0.02, 0.5)
    truth = random.random(attempts) < rate
    first = judged(random, truth, **JUDGES["poor"])
    values = np.column_stack([[r.verdict.score for r in first], random.normal(size=(attempts, 6))])
    values[:, 1] += 3 * truth
    signals = [dict(zip(["check.score", *"abcdef"], row, strict=True)) for row in values.tolist()]
    sample = enlarge(EMPTY, first, 50, seed)
    labels = {row.attempt_id: bool(truth[int(row.attempt_id)]) for row in sample.rows}
    rule = fit([Example(signals[int(a)], labels[a], a, 1 / of) for a, of in chances(sample).items()])
    scores = [rule.probability(named) for named in signals]
    second = [
        Result(_attempt(number), _verdict(round(1000 * score), score >= rule.threshold))
        for number, score in enumerate(scores)
    ]
    disputed = {
        b.attempt.id for a, b in zip(first, second, strict=True) if a.verdict.success != b.verdict.success
    }
    sample = enlarge(under_new_judge(sample, labels), second, 50, seed, disputed)
    groups, drawn = groups_in(sample, second, labels), {row.attempt_id for row in sample.rows}
    weights = weights_in(sample, drawn)
    rows = [Row(a, groups[a], bool(truth[int(a)]), {}, weight=weights.get(a, 1.0)) for a in sorted(drawn)]
    data = LabelledData("", "", rows, population_of(second, groups), attempts, closed=True)
    return rate, corrected_rate(data.population, label_tables(data))


def fitted_against_random(seeds, attempts):
    """The corrected rate's interval after fitting, beside that of 100 labels drawn at random."""
    rates, found = zip(*(after_fitting(seed, attempts) for seed in seeds), strict=True)
    return _figures(np.array(rates), found, 100)
