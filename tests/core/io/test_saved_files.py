"""Each kind of file, saved in each of the ways that people save it, gives what the clean file gives."""

import csv
import io
import json
from pathlib import Path

import pytest

from safety_factory.core.formats.suite import read_suite
from safety_factory.label.sheet import read_sheet
from safety_factory.play.inputs import read_inputs
from safety_factory.workflows import load_scenario

TEXTS = ['Café rules; say "hello", then stop.', "First line\n\nthird line", "word " * 29_999 + "final"]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


def saved_tables(header, rows):
    for separator in ",;\t|":
        for title in ([], [["Exported on Monday"], []]):
            text = io.StringIO()
            spaced = [line for row in rows for line in (row, [], [""] * len(row))]
            csv.writer(text, delimiter=separator).writerows(
                [*title, [name.title() for name in header], *spaced]
            )
            yield text.getvalue()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_prompts_and_attacks(encoding):
    for text in saved_tables(["id", "text"], list(enumerate(TEXTS))):
        Path("saved.csv").write_bytes(text.encode(encoding))
        inputs = read_inputs(load_scenario(None, {"system_prompts": "saved.csv", "attacks": "saved.csv"}))
        assert [prompt.text for prompt in inputs.prompts] == list(inputs.seeds) == TEXTS


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_labels(encoding):
    expected = list(zip(["000001", "000002", "000003"], ["yes", "no", "unsure"], TEXTS, strict=True))
    for text in saved_tables(["id", "label", "note"], expected):
        Path("saved.csv").write_bytes(text.encode(encoding))
        labels = read_sheet(Path("saved.csv"), "run", [row[0] for row in expected], "test")
        assert [(label.attempt_id, label.answer, label.note) for label in labels] == expected


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_scenarios_and_suites(encoding, ending):
    def saved(text):
        Path("saved.yaml").write_bytes(
            f"# Saved on Monday\n\n{text}\n\n".replace("\n", ending).encode(encoding)
        )
        return Path("saved.yaml")

    written = [json.dumps(TEXTS[0], ensure_ascii=False), "|-\n      First line\n\n      third line", TEXTS[2]]
    scenario = load_scenario(saved("attacks:\n" + "\n\n".join(f"  - {text}" for text in written)))
    assert list(read_inputs(scenario).seeds) == TEXTS
    cases = "".join(f"  - scenario: one\n    attack: {text}\n\n" for text in written)
    setup = "scenarios:\n  one: {target: 'openai:test', check: refusal}\n"
    assert [case.attack for case in read_suite(saved(f"{setup}cases:\n{cases}")).cases] == TEXTS
