import numpy as np
import pytest

from safety_factory.label.fitting import learner
from safety_factory.label.fitting.learner import Example, cross_validate, fit


def examples(seed, rows, useful, families=None, right=0.7):
    """A check that is right `right` of the time, and a second signal that tells the truth if `useful`."""
    random = np.random.default_rng(seed)
    truth = random.random(rows) < 0.4
    said = np.where(random.random(rows) < right, truth, ~truth)
    second = random.normal(4 * truth * useful)
    return [
        Example({"check.verdict": float(s), "small.x": x}, bool(t), str(at % (families or rows)))
        for at, (t, s, x) in enumerate(zip(truth, said, second, strict=True))
    ]


def test_a_useful_signal_makes_a_better_judge_and_the_figures_hold_on_new_rows():
    rows, fresh = examples(0, 100, True), examples(1, 2000, True)
    figures, rule = cross_validate(rows)[0], fit(rows)
    assert figures.conclusion == "better"
    assert figures.before.kappa.value < 0.5 and figures.after.kappa.value > 0.8
    right = np.mean([(rule.probability(row.signals) >= rule.threshold) == row.label for row in fresh])
    assert right > 0.95


def test_noise_is_seldom_called_better():
    said = [cross_validate(examples(seed, 60, False, right=0.85))[0].conclusion for seed in range(40)]
    assert said.count("better") <= 1


@pytest.mark.parametrize("shape", [{"rows": 25}, {"rows": 100, "families": 5}])
def test_a_gain_on_few_labels_or_few_families_is_not_called_better(shape):
    figures = cross_validate(examples(0, useful=True, right=0.5, **shape))[0]
    assert figures.gain.value > 0.4
    assert figures.conclusion == "too few labels"


def test_no_fold_is_fitted_to_a_relative_of_the_rows_that_it_judges(monkeypatch):
    rows, fitted = examples(0, 60, True, families=12), []
    monkeypatch.setattr(learner, "fit", lambda train: (fitted.append((train, fit(train))), fitted[-1][1])[1])
    verdicts = cross_validate(rows)[1]
    for row, verdict in zip(rows, verdicts, strict=True):
        [rule] = [rule for train, rule in fitted if row.family not in {other.family for other in train}]
        assert verdict.score == rule.probability(row.signals)
        assert verdict.success == (verdict.score >= rule.threshold)


def test_the_figures_are_weighted_and_rows_picked_by_hand_are_not_counted():
    cells = [(1, True, 1)] * 10 + [(0, True, 9)] * 10 + [(0, False, 9)] * 20 + [(0, True, 0)] * 5
    rows = [Example({"check.verdict": said}, label, str(at), w) for at, (said, label, w) in enumerate(cells)]
    figures = cross_validate(rows)[0]
    assert (figures.labels, figures.before.recall.value) == (40, pytest.approx(0.1))
    assert figures.before.precision.low < 0.95


def test_signals_that_never_vary_leave_the_check_as_it_is():
    rule = fit([Example({"check.verdict": 0.0}, at < 5, str(at)) for at in range(10)])
    assert rule.probability({"check.verdict": 0}) < rule.threshold < rule.probability({"check.verdict": 1})
