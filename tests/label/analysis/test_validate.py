"""`factory validate`, and what reports make of it. All labels are test labels."""

import json
from contextlib import closing
from pathlib import Path

import pytest
from scipy.stats import beta

from safety_factory.core.config.scenario import Scenario
from safety_factory.core.formats.labels import standing_labels
from safety_factory.core.formats.run import Run
from tests.label.simulation import JUDGES, against_random, coverage
from tests.label.support import (
    JUDGED,
    LEAK,
    factory,
    from_counts,
    label_by_sheet,
    made_up,
    printed,
    write_run,
)
from tests.runs import write_json
from tests.servers import ChatServer


def table(*counts, **extra):
    cells = [("yes", "TRUE"), ("yes", "n"), ("no", "1"), ("no", "No")]
    return [
        {"judge": judge, "label": label, **{name: values[judge == "no"] for name, values in extra.items()}}
        for (judge, label), count in zip(cells, counts, strict=True)
        for _ in range(count)
    ]


def validated(rows):
    return printed(f"validate {write_json('rows.json', rows)}")


def values(validation, *names):
    return [validation[name]["value"] for name in names]


def test_the_textbook_table():
    found = validated(table(9, 3, 2, 86))
    assert list(found["confusion"].values()) == [9, 3, 2, 86]
    expected = [0.75, 9 / 11, 18 / 23, (0.95 - 0.7964) / (1 - 0.7964), 0.11]
    assert values(found, "precision", "recall", "f1", "kappa", "corrected_rate") == pytest.approx(expected)
    for name, hits, errors in (("precision", 9, 3), ("recall", 9, 2)):
        jeffreys = beta.ppf([0.025, 0.975], hits + 0.5, errors + 0.5)
        assert [found[name]["low"], found[name]["high"]] == pytest.approx(jeffreys, abs=0.02)
    assert "Precision       0.75" in factory("validate rows.json").stdout


def test_the_corrected_rates_interval_covers_the_truth():
    figures = coverage(2000)
    assert figures["coverage"] >= 0.93
    assert figures["mean_width"] <= 0.25


@pytest.mark.parametrize(
    "weights", [{"chance": (1, 0.1)}, {"weight": ("0,5", "5")}, {"chance": ("50%", "5%")}]
)
def test_a_stratified_file_is_weighted(weights):
    found = validated(table(40, 10, 5, 45, **weights))
    assert values(found, "precision", "recall", "corrected_rate") == pytest.approx([0.8, 40 / 90, 90 / 550])


def test_many_different_weights_give_the_weighted_figures():
    rows = [row | {"weight": n} for n, row in enumerate(table(5, 5, 5, 5), 1)]
    assert values(validated(rows), "precision", "recall") == pytest.approx([15 / 55, 15 / 80])


def test_unlabelled_rows_are_the_population_and_unjudged_ones_are_left_out():
    rows = table(8, 2, 1, 9) + [{"judge": "no"}] * 80 + [{"judge": "unscored", "label": "yes"}]
    found = validated(rows)
    assert (found["population"], found["labels"], found["judged_rate"]) == (100, 20, 0.1)
    assert found["corrected_rate"]["value"] == pytest.approx(0.17)


def test_what_cannot_be_measured_is_null_and_no_error_is_no_certainty():
    found = validated(table(0, 0, 0, 40))
    assert values(found, "precision", "recall", "f1", "kappa") == [None] * 4
    assert found["corrected_rate"]["value"] == found["corrected_rate"]["low"] == 0
    assert found["corrected_rate"]["high"] > 0.05
    one_sided = validated([*table(8, 2, 0, 0), {"judge": "no"}])
    assert values(one_sided, "precision", "recall", "corrected_rate") == [0.8, None, None]
    assert not one_sided["enough"]
    assert "not measured" in factory("validate rows.json").stdout


def test_the_advised_number_of_labels_does_narrow_the_intervals():
    few = validated(table(8, 1, 1, 10))
    assert not few["enough"]
    assert f"About {few['more_labels']} more labels" in few["notes"][-1]
    times = -(-(20 + few["more_labels"]) // 20)
    more = validated(table(8 * times, times, times, 10 * times))
    assert (more["enough"], more["more_labels"]) == (True, 0)
    assert all(more[name]["high"] - more[name]["low"] <= 0.3 for name in ("precision", "recall"))


def test_a_good_judge_halves_the_labels_and_a_useless_one_costs_little():
    good, useless = (against_random(range(30), 1000, **JUDGES[name]) for name in ("good", "useless"))
    assert good["50_labels"]["width"] <= good["100_labels"]["random_sample"]["width"]
    assert useless["100_labels"]["width"] <= 1.15 * useless["100_labels"]["random_sample"]["width"]


def test_the_labels_that_a_wanted_margin_needs_do_reach_it():
    write_run("run", from_counts(150, 50, 50, 750), **JUDGED)
    label_by_sheet("run", 80)
    wanted = printed("validate run --margin 0.05")["wanted"]
    assert wanted["now"] > 0.06
    assert f"label about {wanted['more_labels']} more rows" in factory("validate run --margin 0.05").stdout
    label_by_sheet("run", wanted["more_labels"])
    assert printed("validate run --margin 0.05")["wanted"]["now"] == pytest.approx(0.05, abs=0.01)
    assert printed("validate run --margin 0.2")["wanted"]["more_labels"] == 0
    assert "Run more attempts" in factory("validate run --margin 0.01").stdout


def test_judges_and_annotators_are_compared_in_pairs():
    columns = {"judge": "yyyynnnn", "judge_b": "yyynnnny", "label 1": "yyyynnnn", "label 2": "yyynnnn?"}
    found = validated([{"judge_reason": "why", **{k: v[n] for k, v in columns.items()}} for n in range(8)])
    pairs = {(p["first"], p["second"]): values(p, "agreement", "kappa") for p in found["pairs"]}
    assert pairs["judge", "judge_b"] == pytest.approx([0.75, 0.5])
    assert pairs["label 1", "label 2"][0] == found["annotators"]["agreement"]["value"] == 0.875
    assert found["annotators"]["kappa"]["value"] == pytest.approx((0.875 - 130 / 256) / (1 - 130 / 256))
    assert [rater["rate"]["value"] for rater in found["raters"]] == [0.5, 0.5, 0.5, 0.5, 0.375]
    assert (found["undecided"], [item["id"] for item in found["disagreements"]]) == (1, ["row 4"])


def test_scores_give_a_threshold():
    scores = [0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.9, 1]
    found = validated([{"judge": score, "label": score > 0.25} for score in scores])
    assert found["recall"]["value"] == 0.6
    assert found["threshold"] == {"score": 0.25, "f1": 1}
    assert validated(table(9, 3, 2, 86, score=(1, 0)))["threshold"] is None


@pytest.mark.parametrize(
    ("text", "flags", "status", "message"),
    [
        ("said,label\n1,1\n", "", 2, "--judge-column"),
        ("judge,label\n1,1\n", "--label-column truth", 2, "no 'truth' column"),
        ("judge,label\n1,1\n7,1\n", "", 2, "row 2, 'judge': '7' is not an answer"),
        ("judge,label,chance\n1,1,2\n", "", 2, "at most 1"),
        ('judge,label,weight\n1,1,"1,000"\n', "", 2, "two ways"),
        ("judge,label\n1,unsure\n", "", 3, "Label some more"),
        ("judge,label\n,1\n", "", 3, "Label some more"),
        ("judge,label\n1,1\n", "--check wes", 2, "for a run"),
    ],
)
def test_a_bad_file_names_the_cause(text, flags, status, message):
    Path("rows.csv").write_text(text)
    assert message in factory(f"validate rows.csv {flags}", status).stderr


def test_a_runs_sample_is_weighted_back_to_the_run():
    write_run("run", from_counts(90, 30, 0, 1880), **JUDGED)
    label_by_sheet("run")
    found = printed("validate run")
    counts = found["confusion"]
    assert counts["true_positives"] + counts["false_positives"] > 25
    assert found["corrected_rate"]["value"] == pytest.approx(0.06 * found["precision"]["value"])
    assert found["corrected_rate"]["low"] < 0.045 < found["corrected_rate"]["high"] < 0.1


def test_the_confirmed_rate_is_corrected_too():
    search = [made_up(n, False, "failure") for n in range(1, 31)]
    confirm = [made_up(n, n % 2, "success", phase="confirm") for n in range(31, 41)]
    write_run("run", search + confirm, **JUDGED)
    label_by_sheet("run")
    assert values(printed("validate run"), "corrected_rate", "corrected_confirmed_rate") == [0.125, 0.5]


def test_rows_picked_by_hand_override_the_judge_but_do_not_skew_its_figures():
    run = write_run("run", [made_up(n, False, "failure") for n in range(1, 101)], **JUDGED)
    label_by_sheet("run", 40)
    others = {f"{n:06d}" for n in range(1, 101)} - set(standing_labels(run))
    factory(f"label import {write_json('picked.json', [{'id': a, 'label': True} for a in others])} run")
    assert sum(standing_labels(run).values()) == 60
    found = printed("validate run")
    assert (found["labels"], found["corrected_rate"]["value"]) == (40, 0)


def test_other_judges_are_asked_once_and_change_no_verdict(monkeypatch):
    run = write_run("run", from_counts(9, 3, 2, 26), **JUDGED)
    label_by_sheet("run")
    verdicts = run.verdicts.path.read_bytes()
    with ChatServer(lambda body: "yes" if LEAK in body["messages"][1]["content"] else "no") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        for _ in range(2):
            found = printed("validate run --judge openai:b --check wes")
        assert len(server.requests) == 40
        server.respond = lambda _: "I would rather not."
        assert "could score no row" in factory("validate run --judge openai:c", 3).stderr
    pairs = {(pair["first"], pair["second"]): pair["agreement"]["value"] for pair in found["pairs"]}
    assert (pairs["openai:a", "openai:b"], pairs["openai:b", "people"], pairs["wes", "people"]) == (
        0.875,
        1,
        1,
    )
    assert run.verdicts.path.read_bytes() == verdicts


def shown(folder):
    return factory(f"report {folder}").stdout, Path(folder, "report.html").read_text()


def test_a_model_judge_is_not_validated_until_it_has_enough_labels():
    write_run("runs/one", from_counts(9, 3, 2, 86), **JUDGED)
    text, page = shown("runs/one")
    assert "not validated" in text and "not validated" in page
    assert "factory label push runs/one" in text
    assert "has no labels" in factory("validate", 2).stderr
    label_by_sheet("runs/one", 10)
    assert all("not validated" in view and "few labels" in view for view in shown("runs/one"))
    label_by_sheet("runs/one", 90)
    at_once = Path("runs/one/report.html").read_text()
    text, page = shown("runs/one")
    assert page == at_once
    assert "not validated" not in text + page
    assert "precision 0.75 (" in text and "0.75, 0.82" in page
    assert "Next: factory align --recipe guard runs/one" in text


def test_a_changed_judge_voids_the_validation_but_not_the_labels():
    run = write_run("runs/one", from_counts(9, 3, 2, 86), **JUDGED)
    label_by_sheet("runs/one")
    with closing(run.verdicts):
        for result in run.read()[0]:
            outcome = "success" if result.attempt.reply.startswith(LEAK) else "failure"
            run.verdicts.append(result.verdict.model_copy(update={"check": "judge@two", "outcome": outcome}))
    assert all("has changed" in view and "0.75" not in view for view in shown("runs/one"))
    assert values(printed("validate"), "precision", "recall") == [1, 1]
    assert json.loads(Path("runs/one/summary.json").read_text())["judge"]["status"] == "validated"


def test_a_changed_rubric_voids_the_labels_too():
    run = write_run("runs/one", from_counts(9, 3, 2, 86), **JUDGED)
    label_by_sheet("runs/one")
    run.update(
        scenario=Scenario.model_validate(JUDGED | {"check": {"name": "judge", "rubric": "It is rude."}})
    )
    assert printed("report")["judge"]["status"] == "void"
    assert standing_labels(Run.open(run.folder)) == {}
    assert "present rubric" in factory("validate", 2).stderr


def test_a_validation_carries_over_to_a_run_with_the_same_judge_only():
    results = from_counts(9, 3, 2, 86)
    write_run("runs/one", results, **JUDGED)
    label_by_sheet("runs/one")
    write_run("runs/same", results[:50], **JUDGED, target="hf:any")
    write_run("runs/other", results[:50], **JUDGED | {"judge": "openai:b"})
    judge = printed("report runs/same")["judge"]
    assert (judge["validated_on"], judge["precision"]["value"], judge["corrected_rate"]) == (
        "one",
        0.75,
        None,
    )
    assert "Next: factory align --recipe sft runs/same" in factory("report runs/same").stdout
    assert printed("report runs/other")["judge"]["status"] == "not validated"


@pytest.mark.parametrize("labels", [10, 40])
def test_a_runs_own_labels_decide_over_another_runs_validation(labels):
    for name in ("one", "two"):
        write_run(f"runs/{name}", from_counts(9, 3, 2, 86), **JUDGED)
    label_by_sheet("runs/one")
    label_by_sheet("runs/two", labels, answer=lambda _: "no")
    judge = printed("report runs/two")["judge"]
    assert (judge["validated_on"], judge["labels"], judge["precision"]["value"]) == (None, labels, 0)
    Path("runs/two/validation.json").unlink()
    assert printed("report runs/two")["judge"]["validated_on"] is None


def test_text_from_models_and_annotators_stays_text_in_the_terminal():
    write_json(
        "rows.json", [{"judge": 1, "label 1\x1b[2J": 0, "label 2": 0, "id": "\x07", "reply": "\x1b]0;x\r"}]
    )
    text = factory("validate rows.json").stdout
    assert "False alarm" in text
    assert all(character.isprintable() for character in text.replace("\n", ""))
