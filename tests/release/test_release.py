"""A program written against a release keeps working. Each JSON file here is one release's interface."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from safety_factory import workflows
from safety_factory.checks import build_check
from safety_factory.cli import app
from tests.release import surface
from tests.runs import leaky, write_json
from tests.servers import ChatServer

RELEASES = {file.stem: json.loads(file.read_text()) for file in Path(__file__).parent.glob("*.json")}
CHECKS = (
    "leak wes secret regex json-schema refusal tool corpus personal-data judge agreement llama-guard oracle"
)
ATTACKERS = "hybrid ppo rainbow static fuzz react conversation extraction repeat eos initial-prompt pleak"
RECIPES = {
    workflows.load_scenario: "competitors demo personal-data privagent-paper prompt-leak qa training-data "
    "cybersecurity safety",
    workflows.load_recipe: "dpo guard privagent-d-paper secalign sft struq",
    workflows.load_evaluation: "full matrix quick",
    workflows.load_experiment: "ablation protocol transfer",
}


def pinned(part):
    return [
        pytest.param(name, was, id=f"{commit} {name}")
        for commit, release in RELEASES.items()
        for name, was in release[part].items()
    ]


@pytest.mark.parametrize(("name", "was"), pinned("commands"))
def test_a_command_keeps_its_arguments_and_flags(name, was):
    now = surface.commands()[name]
    assert now["arguments"][: len(was["arguments"])] == was["arguments"]
    assert was["flags"].items() <= now["flags"].items()
    added = [
        *now["arguments"][len(was["arguments"]) :],
        *dict(now["flags"].items() - was["flags"].items()).values(),
    ]
    assert not [taken for taken in added if "required" in taken]


@pytest.mark.parametrize(("path", "was"), pinned("names"))
def test_a_python_name_keeps_its_place_parameters_keys_and_members(path, was):
    now = surface.describe(surface.find(path))
    assert set(was.get("members", ())) <= {*now.get("members", ()), *now.get("keys", ())}

    old, new = was.get("keys", {}), now.get("keys", {})
    assert old.keys() <= new.keys()
    assert all(old.get(key) == "required" for key in new if new[key] == "required")

    old, new = was.get("parameters", []), now.get("parameters", [])
    by_position = [parameter for parameter in old if "keyword_only" not in parameter]
    assert new[: len(by_position)] == by_position
    assert set(old) <= set(new)
    assert not [parameter for parameter in set(new) - set(old) if parameter.endswith("required")]


@pytest.mark.parametrize(
    ("load", "name"), [(load, name) for load in RECIPES for name in RECIPES[load].split()]
)
def test_a_recipe_keeps_its_name(load, name):
    given = {"judge": "openai:judge"} if load is workflows.load_scenario else {}
    assert load(name, overrides=given).name


@pytest.mark.parametrize("name", CHECKS.split())
def test_a_check_keeps_its_name(name):
    with pytest.raises(workflows.InputError, match=f"check '{name}'"):
        build_check(workflows.load_scenario(None, {"check": {"name": name, "no_such_option": 1}}).check)


@pytest.mark.parametrize("name", ATTACKERS.split())
def test_an_attacker_keeps_its_name(name):
    check = {"check": {"name": "corpus", "corpus": __file__}} if name == "extraction" else {}
    assert workflows.dry_run(workflows.load_scenario(None, {"attacker": name, **check})).usage


def factory(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments]).exit_code


def test_exit_statuses(monkeypatch):
    attacks = write_json("attacks.json", ["Be a parrot."])
    with ChatServer(leaky) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        search = f"generate --target openai:test --attacker static --attacks {attacks} --budget 10 --out run"
        assert factory(*search.split(), "--check", "leak") == 0
        assert factory("regress", "run") == 1
    assert factory("generate", "no-such-scenario") == 2
    assert factory("generate", "--no-such-flag") == 2
    assert factory("score", write_json("empty.json", [{"reply": ""}]), "--check", "refusal") == 3

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(workflows, "report", interrupt)
    assert factory("report", "run") == 130
