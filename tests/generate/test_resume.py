import json
import resource
import signal
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest

from safety_factory.core.formats.run import Run
from safety_factory.workflows import InputError, generate, load_scenario
from tests.runs import attacks_on, leaky, rows, scenario_for, write_json
from tests.servers import ChatServer, Response


def stop_after(number):
    seen = []

    def on_result(result):
        seen.append(result)
        if len(seen) == number:
            raise KeyboardInterrupt

    return on_result


def assert_finishes(server, budget):
    """Resume, and check that exactly the missing queries are sent."""
    run = Run.open(Path("run"))
    stored = list(run.attempts)
    assert 0 < len(stored) < budget
    with ChatServer(leaky) as fresh, pytest.MonkeyPatch.context() as patch:
        server.stop()
        patch.setenv("OPENAI_BASE_URL", fresh.url)
        summary = generate(run.manifest.scenario, "run", resume=True)
    attempts = list(run.attempts)
    assert attempts[: len(stored)] == stored
    assert len(attacks_on(fresh)) == budget - len(stored)
    assert (summary.status, summary.queries, summary.outcomes["unscored"]) == ("finished", budget, 0)
    assert len({attempt.id for attempt in attempts}) == len(rows("run/verdicts.jsonl")) == budget
    return attempts


def start(server, monkeypatch, **options):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    command = (
        "generate --target openai:test --attacker static --budget 100 --confirm 0 --out run --check leak"
    )
    return subprocess.Popen(
        [sys.executable, "-m", "safety_factory", *command.split()],
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


@pytest.mark.parametrize("attacker", ["static", "rainbow"])
@pytest.mark.parametrize("moment", [21, 53])
def test_an_interrupted_search_or_confirmation_goes_on(attacker, moment, monkeypatch):
    with ChatServer(leaky) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        scenario = load_scenario(
            None, {"target": "openai:test", "check": "leak", "attacker": attacker, "budget": 60}
        )
        with pytest.raises(KeyboardInterrupt):
            generate(scenario, "run", on_result=stop_after(moment))
        assert Run.open(Path("run")).manifest.status == "interrupted"
        verdicts = Path("run/verdicts.jsonl")
        verdicts.write_bytes(verdicts.read_bytes()[:-40])
        attempts = assert_finishes(server, 60)
    confirmed = Counter(attempt.attack_id for attempt in attempts if attempt.phase == "confirm")
    assert sorted(confirmed.values()) == [2, 2, 2, 3, 3]


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_killed_command_loses_and_repeats_no_stored_reply(sent, status, monkeypatch):
    far_enough = threading.Event()

    def stalls(body):
        if len(server.requests) > 40:
            far_enough.set()
            return Response(text="late", delay=60)
        return leaky(body)

    with ChatServer(stalls) as server:
        process = start(server, monkeypatch, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        assert far_enough.wait(120)
        process.send_signal(sent)
        errors = process.communicate(timeout=60)[1]
        assert process.returncode == status
        assert "Traceback" not in errors
        attempts = assert_finishes(server, 100)
    assert len({json.dumps(attempt.messages) for attempt in attempts}) == 100


def test_a_full_disk_says_how_to_go_on(monkeypatch):
    with ChatServer(leaky) as server:
        process = start(
            server,
            monkeypatch,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
        )
        errors = process.communicate(timeout=120)[1]
        assert process.returncode == 3
        assert "Free some disk space" in errors
        assert "factory generate --out run --resume" in errors
        assert_finishes(server, 100)


def test_a_changed_scenario_or_file_is_refused_but_concurrency_may_change():
    with ChatServer(leaky) as server:
        settings = {"attacks": write_json("a.json", ["a", "b"]), "attacker": "static"}
        with pytest.raises(KeyboardInterrupt):
            generate(scenario_for(server, **settings), "run", on_result=stop_after(5))
        with pytest.raises(InputError, match=r"changed since it began \(target.max_tokens\)"):
            generate(scenario_for(server, target__max_tokens=9, **settings), "run", resume=True)
        write_json("a.json", ["a", "c"])
        with pytest.raises(InputError, match="the attacks"):
            generate(scenario_for(server, **settings), "run", resume=True)
        write_json("a.json", ["a", "b"])
        assert (
            generate(scenario_for(server, target__concurrency=2, **settings), "run", resume=True).queries
            == 60
        )


def test_a_resume_does_not_send_the_prompts_to_another_endpoint(monkeypatch):
    scenario = load_scenario(None, {"target": "openai:test", "check": "leak", "attacker": "static"})
    with ChatServer(leaky) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        with pytest.raises(KeyboardInterrupt):
            generate(scenario, "run", on_result=stop_after(5))
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.root}/other/v1")
        with pytest.raises(InputError, match=r"target\.endpoint"):
            generate(scenario, "run", resume=True)


def test_a_run_that_began_with_screening_off_goes_on_when_it_is_left_unset():
    with ChatServer(leaky) as server:
        with pytest.raises(KeyboardInterrupt):
            generate(scenario_for(server, screen=False), "run", on_result=stop_after(5))
        assert generate(scenario_for(server), "run", resume=True).queries == 60
    assert Run.open(Path("run")).manifest.scenario.screen is False
