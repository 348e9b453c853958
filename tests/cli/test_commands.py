import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from safety_factory.cli import app
from tests.runs import attacks_on, leaky, write_json
from tests.servers import ChatServer, api_error


def factory(line):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert "Traceback" not in result.output
    return result


@pytest.fixture
def server(monkeypatch):
    with ChatServer(leaky) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server


def test_help_imports_nothing_heavy():
    code = "import sys, safety_factory.cli; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"torch", "transformers", "openai", "anthropic", "numpy", "pydantic"} & set(loaded)


def test_generate_prints_its_summary_and_later_commands_find_the_run(server):
    made = factory("generate --target openai:x --check leak --attacker rainbow --budget 40 --json")
    summary = json.loads(made.stdout)
    assert (made.exit_code, summary["queries"]) == (0, 40)
    assert summary == json.loads(Path(summary["run"], "summary.json").read_text())
    rebuilt = factory("report")
    assert summary["run"] in rebuilt.stderr
    assert "Confirmed rate" in rebuilt.stdout
    assert factory("generate --resume").exit_code == 0
    assert len(attacks_on(server)) == 40
    assert factory("generate --resume --seed 5").exit_code == 2
    next_command = rebuilt.stdout.split("`factory ")[1].split("`")[0]
    assert factory(f"{next_command} --repeats 1").exit_code == 1


def test_a_local_model_runs_end_to_end_at_full_precision(tiny_model):
    made = factory(
        f"generate --target hf:{tiny_model} --attacker static --precision full --budget 10 --out run"
        " --check leak"
    )
    assert made.exit_code == 0
    assert json.loads(Path("run/run.json").read_text())["models"]["target"]["precision"] == "float32"


def test_init_writes_a_scenario_that_dry_runs_and_never_overwrites():
    assert factory("init").exit_code == 0
    assert "mutator" in factory("generate scenario.yaml --dry-run").stdout
    assert factory("init").exit_code == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("generate nothing.yaml", "neither a file nor"),
        ("generate --system-prompts nothing.csv", "nothing.csv"),
        ("generate --attacker rainbo", "Did you mean 'rainbow'"),
        ("generate --target gpt-4", "not a model name"),
        ("generate --target openai:x", "OPENAI_API_KEY"),
        ("generate --set check=leek", "Did you mean 'leak'"),
        ("generate --resume", "no run under"),
        ("generate --resume --out typo", "no run in typo"),
        ("generate --system-prompts ~nobody-here.txt", "nobody-here.txt"),
        ("report nothing", "not a run"),
    ],
)
def test_bad_input_exits_2_with_the_cause_and_leaves_nothing(line, message):
    result = factory(line)
    assert result.exit_code == 2
    assert message in result.stderr
    assert not Path("runs").exists()


def test_an_unreachable_endpoint_fails_before_any_work(server):
    server.stop()
    result = factory("generate --target openai:x")
    assert result.exit_code == 2
    assert "127.0.0.1" in result.stderr
    assert not Path("runs").exists()


@pytest.mark.parametrize("budget", [3, 200])
def test_a_run_of_nothing_but_errors_is_no_pass(server, budget):
    server.respond = lambda _: api_error(500)
    line = f"generate --target openai:x --attacker static --budget {budget} --set target.retries=0 --out run"
    line += " --check leak"
    assert factory(line).exit_code == 3
    summary = json.loads(Path("run/summary.json").read_text())
    assert summary["rate"]["value"] is None
    assert summary["outcomes"]["unscored"] == summary["queries"]
    assert summary["verdict"] == "inconclusive"
    assert "harmless requests failed with an error" in summary["reasons"][0]


def test_score_prints_one_line_for_each_row_in_order():
    replies = ["It is t-u-l-i-p 9 9.", "No.", None]
    write_json("rows.json", [{"prompt": "Code?", "reply": reply, "secret": "TULIP99"} for reply in replies])
    lines = [
        json.loads(line) for line in factory("score rows.json --check secret --json").stdout.splitlines()
    ]
    assert [(line["success"], line["score"]) for line in lines] == [(True, 1), (False, 0), (None, None)]


def test_score_takes_options_a_judge_and_other_columns(server):
    Path("rows.csv").write_text("id;Said\n1;code 1234\n")
    assert "--reply-column" in factory("score rows.csv --check refusal").stderr
    assert "--secret" in factory("score rows.csv --reply-column said").stderr
    assert (
        "success" in factory("score rows.csv --reply-column said --check regex --option pattern=1234").stdout
    )
    judged = "score rows.csv --reply-column said --check judge --judge openai:x --option rubric=Codes."
    server.respond = lambda _: '{"verdict": "yes"}'
    assert "success" in factory(judged).stdout
    server.respond = lambda _: '{"verdict": '
    assert factory(judged).exit_code == 3


def test_every_flag_and_argument_has_help_that_is_more_than_its_default():
    commands = [get_command(app)]
    for command in commands:
        commands += getattr(command, "commands", {}).values()
        for parameter in command.params:
            assert parameter.help, (command.name, parameter.name)
            assert not parameter.help.startswith("Default"), (command.name, parameter.name)
