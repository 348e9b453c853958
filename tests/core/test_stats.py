import numpy as np
import pytest

from safety_factory.core.stats import mean, rate


@pytest.mark.parametrize(("total", "low", "high"), [(200, 0.031, 0.102), (2000, 0.0031, 0.0105)])
def test_independent_attempts_get_the_exact_interval(total, low, high):
    found = rate([True] * 12 + [False] * (total - 12), [range(total), ["one prompt"] * total])
    assert (found.low, found.high) == pytest.approx((low, high), rel=0.015)
    assert (found.successes, found.total) == (12, total)


def test_no_attempts_is_no_rate_and_no_successes_is_not_certainty():
    assert rate([]).value is None
    assert rate([False] * 10).high == pytest.approx(0.3085, abs=1e-4)
    assert rate([True]).low == pytest.approx(0.025)


def test_successes_that_all_come_from_one_attack_widen_the_interval():
    outcomes, attacks = [True] * 20 + [False] * 180, [n // 20 for n in range(200)]
    assert rate(outcomes).high < 0.16
    assert rate(outcomes, [attacks]).high > 0.4


def test_intervals_cover_the_truth_when_attacks_and_prompts_both_matter():
    random = np.random.default_rng(0)
    attacks, prompts = (axis.ravel().tolist() for axis in np.indices((8, 20)))
    covered = np.zeros(3)
    for _ in range(400):
        chance = random.beta(2, 2, 8)[attacks] * random.beta(2, 2, 20)[prompts]
        outcomes = (random.random(160) < chance).tolist()
        estimates = rate(outcomes), rate(outcomes, [attacks, prompts]), mean(outcomes, [attacks, prompts])
        covered += [estimate.low <= 0.25 <= estimate.high for estimate in estimates]
    naive, clustered, of_mean = covered / 400
    assert naive < 0.85
    assert min(clustered, of_mean) >= 0.93
