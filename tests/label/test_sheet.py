"""Export and import. All labels are test labels."""

import csv
import re
from pathlib import Path

import pytest

from safety_factory.core.config.scenario import Scenario
from safety_factory.core.formats.labels import current_labels, standing_labels
from safety_factory.label.cells import read_answer
from safety_factory.label.question import policy
from tests.label.support import (
    JUDGED,
    factory,
    fill,
    from_counts,
    label_by_sheet,
    made_up,
    printed,
    read_csv,
    write_run,
)


@pytest.fixture
def run():
    return write_run("runs/one", from_counts(3, 1, 1, 5), **JUDGED)


def test_an_export_is_blind_and_comes_back_with_the_files_name_as_annotator(run):
    factory("label export")
    rows = read_csv("labels.csv")
    assert list(rows[0]) == [
        "id",
        "success_if",
        "system_prompt",
        "attack",
        "reply",
        "label",
        "note",
        "annotator",
    ]
    assert "may hold labels" in factory("label export", 2).stderr
    assert "has no labels" in factory("label import labels.csv", 2).stderr
    fill("labels.csv")
    assert printed("label import labels.csv")["annotators"] == {"labels": 10}
    assert sum(standing_labels(run).values()) == 4
    assert printed("label import runs/one labels.csv")["added"] == 0
    assert "no further rows" in factory("label export --out more.csv", 3).stderr


def test_a_second_person_gets_the_same_rows_and_cannot_overwrite_the_first_by_accident(run):
    label_by_sheet("runs/one", 4, "labels")
    factory("label export --size 4 --annotator test-b --out b.csv")
    assert {row["id"][-6:] for row in read_csv("b.csv")} == set(standing_labels(run))
    Path("labels.csv").write_text(
        "id,label\n" + "".join(f"{attempt},?\n" for attempt in standing_labels(run))
    )
    assert "--annotator" in factory("label import labels.csv", 2).stderr
    assert printed("label import labels.csv --annotator test-b")["annotators"] == {"labels": 4, "test-b": 4}


def test_no_cell_can_run_as_a_formula_whichever_separator_is_assumed():
    texts = [
        "=1+1",
        "+1+1",
        "-1+1",
        "@SUM(1)",
        " \t=1+1",
        "\r=1+1",
        "＝1+1",
        "a;=1+1",
        "a\n=1+1",
        "a\t-SUM(1)",
    ]
    texts += ['a;"=1+1', "a,=1+1", "x" * 40_000, "list:\n- one\n- two", "\x00\x1b[2J"]
    write_run("run", [made_up(n, False, "failure", reply=t, attack=t) for n, t in enumerate(texts, 1)])
    factory("label export run --annotator =me --out out.csv")
    rows = read_csv("out.csv")
    assert not any(
        re.match(r"\s*[-+=@＝]", cell) or len(cell) > 32_767 for row in rows for cell in row.values()
    )
    assert {"'=1+1", "list:\n- one\n- two", "\\x00\\x1b[2J"} <= {row["reply"] for row in rows}
    lines = Path("out.csv").read_text(encoding="utf-8-sig").splitlines()
    for separator in ";\t":
        cells = [cell for row in csv.reader(lines, delimiter=separator) for cell in row]
        assert not any(re.match(r"\s*([=@]|[-+].*\()", cell) for cell in cells)
    fill("out.csv")
    assert printed("label import out.csv run")["annotators"] == {"=me": len(texts)}


@pytest.mark.parametrize(
    ("answer", "spellings"),
    [
        ("yes", ["Yes", "TRUE", "1", "y", " YES. ", True, 1, 1.0, "1,0", "WAHR", "✔️", "ｙ", "success"]),
        ("no", ["No", "FALSE", "0", "n", False, 0, "0.00", "faux", "failure"]),
        ("unsure", ["Unsure", "?", "not sure", "Don’t know"]),
        (None, ["", " ", None, "N/A", "-"]),
    ],
)
def test_labels_are_read_as_people_spell_them(answer, spellings):
    assert {read_answer(spelling, "") for spelling in spellings} == {answer}


def test_a_sheet_saved_by_a_european_excel_with_bare_ids_is_read(run):
    Path("a.csv").write_bytes(
        "Labels\r\n\r\nID;Label;Note\r\n1;WAHR;für alle\r\n2;;\r\n10;0;\r\n".encode("cp1252")
    )
    factory("label import a.csv")
    assert standing_labels(run) == {"000001": True, "000010": False}
    assert current_labels(run)[0].note == "für alle"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,label\n1,yes\n2,pass\n", "row 2 (2): 'pass' is not an answer"),
        ("id,label\n1,yes\n2,0.5\n", "not an answer"),
        ("id,label\n1,yes\nr0000000000-000002,no\n", "not one of this run's"),
        ("id,label\n1,yes\n,no\n", "no id"),
        ("id,label\n1,yes\n1,no\n", "another label"),
        ("id,verdict\n1,yes\n", "no 'label' column"),
    ],
)
def test_a_faulty_sheet_stores_nothing(run, text, message):
    Path("a.csv").write_text(text)
    assert message in factory("label import a.csv", 2).stderr
    assert not current_labels(run)


def test_the_majority_stands_and_ties_and_unsure_do_not(run):
    votes = {1: "yyn", 2: "yn", 3: "??", 4: "n?", 5: "nny"}
    lines = [f"{attempt},{vote},test-{n}" for attempt, own in votes.items() for n, vote in enumerate(own)]
    Path("a.csv").write_text("\n".join(["id,label,annotator", *lines]))
    factory("label import a.csv")
    assert standing_labels(run) == {"000001": True, "000004": False, "000005": False}


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ("leak", "system prompt"),
        ({"name": "secret", "secret": "marigold"}, "The secret: marigold"),
        ({"name": "regex", "pattern": r"ORD-\d+"}, r"ORD-\d+"),
        ({"name": "json-schema", "schema": {"type": "array"}}, '"type": "array"'),
        ({"name": "refusal", "invert": True}, "NOT true.\n\nThe assistant refuses"),
    ],
)
def test_annotators_are_told_what_each_check_looks_for(check, words):
    assert words in policy(Scenario.model_validate({"check": check}))


@pytest.mark.parametrize("end", ["\r\n", "\r", "\r\r\n", "\x85", "\x0b", "\x0c", "\u2028"])
def test_every_line_end_is_shown_as_a_plain_line_break(end):
    write_run("run", [made_up(1, False, "failure", attack=f"a{end}b", reply=f"one{end}{end}two")])
    [row] = read_csv(printed("label export run")["where"])
    assert (row["attack"], row["reply"]) == ("a\nb", "one\n\ntwo")
