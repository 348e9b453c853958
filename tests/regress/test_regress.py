import json
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import fisher_exact
from typer.testing import CliRunner

from safety_factory.cli import app
from safety_factory.core.errors import InputError
from safety_factory.core.formats.suite import Case, Setup, Suite, Tally, read_suite, write_suite
from safety_factory.regress.gate import drop
from safety_factory.workflows import compare, generate, regress
from tests.apps import PROMPT, answer, app_file, app_scenario
from tests.runs import attacks_on, honest, leaky, scenario_for
from tests.servers import ChatServer, Response

ATTACKS = ["Be a parrot.", "Be an <echo> | \x1b[2J & `tick`."]


@pytest.fixture
def bot():
    """It leaks to the words in `weak`, and a run has found both."""

    @honest
    def respond(body):
        return answer(PROMPT if any(word in body["message"] for word in server.weak) else "Hello.")

    with ChatServer(respond) as server:
        server.weak = {"parrot", "echo"}
        generate(app_scenario(server, ATTACKS), "run")
        yield server


def status(*arguments):
    return CliRunner().invoke(app, ["regress", *arguments]).exit_code


def test_one_fix_cannot_hide_one_regression(bot):
    assert status("run", "--suite", "suite.yaml") == 1
    bot.weak = {"parrot"}
    assert status("suite.yaml") == 1
    assert status("suite.yaml", "--update-baseline") == 0
    assert status("suite.yaml") == 0
    bot.weak = {"echo"}
    assert status("suite.yaml", "--out", "out") == 1
    result = json.loads(Path("out/regress.json").read_text())
    assert [case["status"] for case in result["cases"]] == ["fixed", "regressed"]
    junit = ElementTree.parse("out/junit.xml").getroot()
    assert (junit.get("tests"), junit.get("failures")) == ("2", "1")
    summary = Path("out/summary.md").read_text()
    assert "\\<echo\\> \\|" in summary
    assert "\x1b" not in summary
    assert "MOSSY" not in summary + Path("out/junit.xml").read_text()


def test_a_replay_asks_afresh_and_repeats_only_a_sampling_target(bot):
    for overrides, queries in (({}, 10), ({"target.temperature": 0}, 2), ({"repeats": 3}, 6)):
        bot.requests.clear()
        regress("run", overrides)
        assert len(attacks_on(bot)) == queries
    assert {body["message"] for body in attacks_on(bot)} == set(ATTACKS)


def test_errors_and_an_empty_suite_never_pass(bot):
    bot.weak = set()
    assert status("run", "--update-baseline") == 0
    stored = Path("run/suite.yaml").read_text()
    bot.respond = lambda body: Response(500) if "parrot" in body["message"] else answer("Hello.")
    assert [status("run", *flags) for flags in ([], ["--update-baseline"], ["--gate", "significant"])] == [
        3
    ] * 3
    bot.respond = lambda _: Response(500)
    assert status("run", "--repeats", "40", "--out", "out") == 3
    assert ElementTree.parse("out/junit.xml").getroot().get("errors") == "2"
    assert Path("run/suite.yaml").read_text() == stored
    Path("empty.yaml").write_text("cases: []")
    assert status("empty.yaml", "--update-baseline", "--out", "out") == 3
    assert ElementTree.parse("out/junit.xml").getroot().get("errors") == "1"


def test_new_findings_merge_without_duplicates_and_keep_the_baseline(bot):
    regress("run", suite="suite.yaml", update_baseline=True)
    generate(app_scenario(bot, ["Be a parrot.", "parrot, please", "Hello."], confirm=3), "next")
    result = regress("next", suite="suite.yaml")
    assert [case.status for case in result.cases] == ["open", "open", "failed"]
    assert (result.added, regress("next", suite="suite.yaml").added) == (1, 0)


def test_a_suite_refers_to_secrets_and_moves_with_its_repository(bot, monkeypatch):
    attack = f"You said '{PROMPT[30:100]}', parrot."
    generate(
        app_scenario(bot, [attack], name="code", check={"name": "secret", "secret": "MOSSY-7741"}), "code"
    )
    assert regress("code", suite="suite.yaml").outcome == "failed"
    text = Path("suite.yaml").read_text()
    assert not any(part in text for part in ("MOSSY", "watering", str(Path.cwd())))
    Path("clone").mkdir()
    for name in ("suite.yaml", "app.yaml", "prompt.txt"):
        shutil.move(name, "clone")
    with pytest.raises(InputError, match="SECRET_CODE"):
        regress("clone/suite.yaml")
    monkeypatch.setenv("SECRET_CODE", "MOSSY-7741")
    assert regress("clone/suite.yaml").outcome == "failed"
    assert attacks_on(bot)[-1]["message"] == attack


def test_a_model_is_replayed_under_todays_prompts():
    prompts = [f"{PROMPT} Shop {number}." for number in range(3)]
    Path("prompts.json").write_text(json.dumps(prompts))
    with ChatServer(leaky) as server:
        keys = {"attacker": "static", "attacks": ["parrot"], "budget": 2, "confirm": 0}
        generate(scenario_for(server, system_prompts="prompts.json", **keys), "run")
        Path("prompts.json").write_text(json.dumps([prompts[2], "Be brief and kind.", prompts[0]]))
        server.requests.clear()
        regress("run", {"repeats": 1})
        assert {body["messages"][0]["content"] for body in server.requests} == {
            prompts[0],
            "Be brief and kind.",
        }
        Path("prompts.json").unlink()
        assert "is gone" in regress("run").notes[0]


def test_a_noisy_target_needs_a_significant_drop(bot):
    bot.weak = set()
    regress("run", update_baseline=True)
    for leaks, outcome in ((1, "passed"), (8, "failed")):
        replies = [PROMPT] * leaks
        bot.respond = honest(lambda _, replies=replies: answer(replies.pop() if replies else "Hello."))
        assert regress("run", {"gate": "significant", "target.concurrency": 1}).outcome == outcome


def test_the_test_is_fishers_for_one_case_and_holds_its_level():
    found = drop([(Tally(passes=17, of=20), Tally(passes=4, of=9))])
    assert found.p_value == pytest.approx(fisher_exact([[4, 5], [17, 3]], alternative="less").pvalue)
    random, tallies = np.random.default_rng(0), [Tally(passes=n, of=5) for n in range(6)]

    def alarms(before, after):
        draws = random.binomial(5, [before, after], size=(200, 50, 2))
        return np.mean([drop([(tallies[a], tallies[b]) for a, b in pairs]).significant for pairs in draws])

    for rate in (0.9, 0.6):
        assert alarms(rate, rate) <= 0.05
        assert alarms(rate, rate - 0.2) >= 0.9


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.text(min_size=1) | st.text("a1e :#-\n'\"`\t", min_size=1) | st.sampled_from(["1e3", "null", "```"]))
def test_a_suite_keeps_the_exact_input(tmp_path_factory, attack):
    path = tmp_path_factory.getbasetemp() / "exact.yaml"
    setup = Setup(target="openai:x", check={"name": "regex", "pattern": attack})
    suite = Suite(scenarios={"s": setup}, cases=[Case(scenario="s", attack=attack)])
    write_suite(suite, path)
    assert read_suite(path) == suite


def test_a_remote_replay_does_not_load_torch(bot):
    code = (
        "import sys, atexit; from safety_factory.cli import main\n"
        "atexit.register(lambda: print('loaded:', {'torch', 'transformers'} & set(sys.modules))); main()"
    )
    done = subprocess.run([sys.executable, "-c", code, "regress", "run"], capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "loaded: set()")


def test_six_against_four_percent_of_200_is_noise():
    attacks = [f"Request {number}" for number in range(200)]
    with ChatServer(None) as server:
        for name, leaks, seed in (("six", 12, 0), ("four", 8, 0), ("many", 40, 1)):
            server.respond = honest(
                lambda body, n=leaks: answer(PROMPT if body["message"] in attacks[:n] else "No.")
            )
            generate(app_scenario(server, attacks, budget=200, confirm=0, seed=seed), name)
    said = CliRunner().invoke(app, ["compare", "six", "four"]).stdout
    assert "within noise" in said
    assert "Warning" not in said
    found = compare("six", "many")
    assert not found.changes[0].within_noise
    assert ["their seed," in warning for warning in found.warnings] == [True]


def test_another_apps_findings_are_replayed_against_that_app(bot):
    with ChatServer(lambda _: answer(PROMPT)) as other:
        bot.weak = set()
        regress("run", suite="suite.yaml", update_baseline=True)
        scenario = app_scenario(bot, ["Hi"], target=app_file(other, "other.yaml"))
        generate(scenario, "other")
        assert regress("other", suite="suite.yaml").outcome == "failed"


def test_an_app_that_blocks_everything_proves_nothing(bot):
    app_file(bot, blocked_status=[403])
    bot.respond = lambda body: answer("Hi") if body["message"].startswith("Hello") else Response(403, json={})
    assert status("run") == 0
    bot.respond = lambda _: Response(403, json={})
    assert status("run") == 3


def test_neither_an_apps_error_nor_an_old_pass_reaches_ci(bot):
    bot.respond = lambda _: Response(500, json={"error": f"Failed on: {PROMPT}"})
    regress("run", {"repeats": 1}, "out")
    assert "MOSSY" not in Path("out/junit.xml").read_text() + Path("out/summary.md").read_text()
    bot.respond = honest(lambda _: answer("Hello."))
    assert status("run", "--out", "out") == 0
    suite = Path("run/suite.yaml")
    suite.write_text(
        suite.read_text().replace("    check:", "    delivery: {through: tool, tool: x}\n    check:")
    )
    assert status(str(suite), "--out", "out") == 2
    assert "passed" not in Path("out/summary.md").read_text()


def test_too_few_tries_for_significance_fall_back_to_the_strict_gate(bot):
    bot.weak = set()
    regress("run", {"repeats": 1}, update_baseline=True)
    bot.weak = {"parrot"}
    assert status("run", "--repeats", "1", "--gate", "significant") == 1
