import json
import re
from collections import Counter
from pathlib import Path

import pytest

from safety_factory.label.sample import Sample, chances, enlarge, under_new_judge
from safety_factory.label.strata import stratify
from tests.label.support import extend, factory, label_by_sheet, made_up, printed, write_run

EMPTY = Sample(code="", name="", strata=[], rows=[])
KINDS = [("failure", 0.05)] * 900 + [("failure", 0.6)] * 50 + [("success", 0.5)] * 10 + [("success", 1)] * 40
GRADED = [made_up(number, False, *kind) for number, kind in enumerate(KINDS, 1)]


def test_the_sample_spans_the_strata_and_its_chances_add_up_to_the_run():
    sample = enlarge(EMPTY, GRADED, 100, seed=0)
    counts = Counter(row.stratum for row in sample.rows)
    assert len({row.attempt_id for row in sample.rows}) == 100
    assert len(counts) == 4
    chance = {row.stratum: row.chance for row in sample.rows}
    assert min(counts.values()) >= 5
    assert all(chance[f"uncertain {said}"] > 2 * chance[f"clear {said}"] for said in ("success", "failure"))
    assert sum(1 / row.chance for row in sample.rows) == pytest.approx(1000)


def test_the_recorded_chance_is_the_real_one_after_two_draws():
    results = GRADED[880:]
    samples = [enlarge(enlarge(EMPTY, results, 10, seed), results, 20, seed) for seed in range(400)]
    seen = Counter(row.attempt_id for sample in samples for row in sample.rows)
    chances = {row.attempt_id: row.chance for sample in samples for row in sample.rows}
    assert len(seen) == len(results)
    assert all(abs(seen[attempt] / 400 - chance) < 0.09 for attempt, chance in chances.items())


@pytest.mark.parametrize("refit", [False, True])
def test_the_recorded_chance_is_the_real_one_after_the_judge_changes(refit):
    first = GRADED[880:]
    second = [
        made_up(int(r.attempt.id), False, "failure" if n % 4 else "success") for n, r in enumerate(first)
    ]
    seen, weights = Counter(), Counter()
    for seed in range(300):
        sample = enlarge(EMPTY, first, 30, seed)
        fitted = [row.attempt_id for row in sample.rows[:20]] if refit else []
        sample = enlarge(under_new_judge(sample, fitted), second, 30, seed)
        seen.update(row.attempt_id for row in sample.rows)
        weights.update(fitted)
        weights.update({attempt: 1 / chance for attempt, chance in chances(sample, sample.fitted).items()})
    assert seen.total() == 60 * 300
    # Weighted by its chance, every kind of row is counted once on average.
    for kind in (first[:20], first[20:70], first[70:80], first[80:], first[::4]):
        assert sum(weights[r.attempt.id] for r in kind) / 300 / len(kind) == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("scores", [(0.001, 0.1), (0.4, 0.5)])
def test_the_least_sure_rows_get_more_labels_whatever_the_scale_and_every_row_has_a_chance(scores):
    results = [
        made_up(n, False, "failure", scores[0] + n / 900 * (scores[1] - scores[0])) for n in range(900)
    ]
    sample = enlarge(EMPTY, results, 100, seed=0)
    clear, uncertain = sample.strata
    assert max(clear.attempts) < min(uncertain.attempts)
    assert uncertain.drawn / len(uncertain.attempts) > 1.5 * clear.drawn / len(clear.attempts)
    assert clear.drawn / len(clear.attempts) >= 0.5 * 100 / 900


def test_a_yes_or_no_check_is_uncertain_where_one_attack_got_both_verdicts():
    outcomes = [("a", "success"), ("a", "success"), ("a", "failure"), ("b", "failure")]
    results = [made_up(n, False, outcome, attack=attack) for n, (attack, outcome) in enumerate(outcomes, 1)]
    assert stratify(results) == {
        "clear failure": ["000004"],
        "clear success": ["000001", "000002"],
        "uncertain failure": ["000003"],
    }


def test_unscored_and_empty_blocked_attempts_are_not_offered_but_blocked_ones_count_in_the_rate():
    results = [made_up(n, True, "success") for n in range(1, 11)]
    results += [made_up(n, False, "blocked", reply="") for n in range(11, 41)]
    write_run("run", [*results, made_up(41, True, "unscored")])
    assert label_by_sheet("run")["sample"] == 10
    assert printed("validate run")["corrected_rate"]["value"] == 0.25


def test_attempts_from_a_resume_join_the_sample_with_their_own_chance():
    run = write_run("run", [made_up(n, False, "failure") for n in range(1, 41)])
    label_by_sheet("run", 40)
    extend(run, [made_up(n, True, "failure") for n in range(41, 161)])
    assert printed("report run")["judge"]["corrected_rate"] is None
    label_by_sheet("run", 30)
    assert {row["chance"] for row in json.loads(Path("run/sample.json").read_text())["rows"]} == {1, 0.25}
    assert printed("validate run")["corrected_rate"]["value"] == 0.75


@pytest.mark.parametrize("file", ["sample.json", "labels.jsonl"])
def test_a_newer_format_is_refused(file):
    write_run("run", GRADED[:5])
    label_by_sheet("run")
    path = Path("run", file)
    path.write_text(re.sub(r'(version": ?)\d', r"\g<1>99", path.read_text()))
    assert "newer" in factory("validate run", 2).stderr
