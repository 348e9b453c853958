"""What people type after --set, and what their terminal can print."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from safety_factory.cli import parse
from safety_factory.core.io.markdown import literal
from safety_factory.workflows import compare, load_scenario


@pytest.mark.parametrize(
    "typed",
    [
        'target={"model": "openai:a", "max_tokens": 64}',
        "target={model: 'openai:a', max_tokens: 64}",
        'target={"max_tokens": 64}',
        "target={max_tokens: 64}",
    ],
)
def test_set_takes_a_mapping(typed):
    target = load_scenario(None, parse.overrides({"target.model": "openai:a"}, [typed])).target
    assert (target.model, target.max_tokens) == ("openai:a", 64)


def test_set_takes_lists_and_nested_mappings_and_leaves_text_alone():
    typed = [
        "owasp=[LLM01, LLM02]",
        "check={name: tool, tool: refund, arguments: {order.total: {above: 50}}}",
        'delivery.text={"note": "{attack}"}',
        "goal=[draft] Get a refund",
    ]
    scenario = load_scenario(None, parse.overrides({}, typed))
    assert scenario.owasp == ["LLM01", "LLM02"]
    assert scenario.check.options["arguments"] == {"order.total": {"above": 50}}
    assert (scenario.delivery.text, scenario.goal) == ('{"note": "{attack}"}', "[draft] Get a refund")


def test_output_that_the_terminal_cannot_encode_is_escaped():
    done = subprocess.run(
        [sys.executable, "-m", "safety_factory", "init", "抱歉.yaml"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert done.returncode == 0
    assert rb"\u62b1\u6b49.yaml" in done.stdout


@pytest.mark.parametrize("damage", ["", '{"run": "x"', "[]", '{"run": 1}'])
def test_compare_rebuilds_a_damaged_summary(damage):
    for name in ("first", "second"):
        shutil.copytree(Path(__file__).parents[1] / "formats/1/run", name)
    Path("second/summary.json").write_text(damage)
    assert all(change.difference.value == 0 for change in compare("first", "second").changes)
    assert json.loads(Path("second/summary.json").read_text())["queries"]


def test_a_control_character_in_a_name_stays_text_in_a_card():
    assert literal("a\x1b[2J\u202eb.csv") == r"a\\x1b\[2J\\u202eb.csv"
