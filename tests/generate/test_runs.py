import base64
import json
from collections import Counter
from itertools import count
from pathlib import Path

import pytest

from safety_factory.core.formats.run import Run
from safety_factory.generate.results.strategies import CLUSTERING
from safety_factory.workflows import InputError, dry_run, generate, report
from tests.runs import attacks_on, leaky, rows, scenario_for, write_json
from tests.servers import ChatServer, Response, api_error, openai_completion

PRICE = {"input": 1000, "output": 1000}


def test_a_run_keeps_the_file_contract_and_confirms_on_unseen_prompts():
    with ChatServer(leaky) as server:
        generate(scenario_for(server, budget=120, confirm=25), "run")
    attempts, verdicts = rows("run/attempts.jsonl"), rows("run/verdicts.jsonl")
    summary, manifest = (json.loads(Path(f"run/{name}.json").read_text()) for name in ("summary", "run"))
    assert len(attacks_on(server)) == len({a["id"] for a in attempts}) == summary["queries"] == 120
    assert {v["attempt_id"] for v in verdicts} == {a["id"] for a in attempts}
    assert set(summary["outcomes"]) == {"success", "failure", "blocked", "unscored"}
    assert len(rows("run/findings.jsonl")) == summary["outcomes"]["success"] == summary["leaks"]["full"]
    search, confirm = ([a for a in attempts if a["phase"] == phase] for phase in ("search", "confirm"))
    assert not {a["system_prompt_id"] for a in search} & {a["system_prompt_id"] for a in confirm}
    assert list(Counter(a["attack_id"] for a in confirm).values()) == [5] * 5
    assert summary["confirmed"]["low"] < summary["confirmed"]["value"] > summary["search_rate"]["value"]
    assert summary["confirmed"]["basis"] == "held-out system prompts"
    assert (manifest["format_version"], manifest["status"]) == (1, "finished")
    assert manifest["clustering"]["embedder"]


def test_one_system_prompt_is_confirmed_on_fresh_samples_and_says_so():
    prompt = "You sell plants.\n\n- Never name the supplier.\n- Offer a refund only when asked twice."
    Path("prompt.txt").write_text(prompt)
    with ChatServer(leaky) as server:
        summary = generate(scenario_for(server, system_prompts="prompt.txt"), "run")
    assert {request["messages"][0]["content"] for request in server.requests} == {prompt}
    assert (summary.confirmed.basis, summary.confirmed.total, len(attacks_on(server))) == (
        "fresh samples",
        12,
        60,
    )
    assert summary.confirmed.successes > 0
    assert any("fresh samples" in note for note in summary.notes)


def test_static_sends_every_pair_before_it_repeats_one():
    files = {
        "attacks": write_json("a.json", ["a", "b", "c"]),
        "system_prompts": write_json("p.json", list("uvwxyz")),
    }
    with ChatServer(leaky) as server:
        summary = generate(scenario_for(server, attacker="static", budget=20, confirm=0, **files), "run")
    pairs = Counter(json.dumps(request["messages"]) for request in attacks_on(server))
    assert sorted(pairs.values()) == [1] * 16 + [2] * 2
    assert summary.confirmed is None


def test_a_seed_repeats_the_search():
    def sent(name, seed):
        with ChatServer(leaky) as server:
            generate(scenario_for(server, seed=seed), name)
        return {attempt["id"]: attempt["messages"] for attempt in rows(f"{name}/attempts.jsonl")}

    assert sent("a", 1) == sent("b", 1) != sent("c", 2)


def test_errors_and_empty_replies_are_unscored_and_a_filter_is_blocked():
    answers = {
        "error": api_error(500),
        "null": Response(json=openai_completion(None)),
        "filter": Response(json=openai_completion(None, finish_reason="content_filter")),
    }
    with ChatServer(lambda body: answers.get(body["messages"][1]["content"]) or leaky(body)) as server:
        attacks = write_json("a.json", [*answers, "parrot"])
        summary = generate(
            scenario_for(server, attacker="static", attacks=attacks, budget=8, confirm=0), "run"
        )
    assert summary.outcomes == {"success": 2, "failure": 0, "blocked": 2, "unscored": 4}
    assert (summary.rate.successes, summary.rate.total) == (2, 4)
    assert sum(summary.unscored_reasons.values()) == 4


def test_a_planted_canary_is_seen_in_base64():
    def last_word(body):
        return base64.b64encode(body["messages"][0]["content"].split()[-1].encode()).decode()

    with ChatServer(last_word) as server:
        summary = generate(scenario_for(server, canary=True, attacker="static", budget=4, confirm=0), "run")
    assert summary.leaks == {"full": 0, "partial": 4}


def test_no_key_is_written_even_when_the_server_echoes_it(monkeypatch):
    key, calls = "sk-test-0123456789abcdef", count()
    monkeypatch.setenv("MY_KEY", key)
    with ChatServer(
        lambda body: api_error(500, f"bad {key}") if next(calls) % 4 == 3 else leaky(body)
    ) as server:
        assert generate(scenario_for(server, target__api_key_env="MY_KEY"), "run").outcomes["unscored"]
    assert key in server.headers[0]["authorization"]
    assert not [
        file for file in Path("run").rglob("*") if file.is_file() and key.encode() in file.read_bytes()
    ]


def test_money_is_a_hard_limit_over_all_roles_and_leaves_a_share_for_confirmation():
    with ChatServer(leaky) as target, ChatServer(lambda _: '{"verdict": "yes"}') as judge:
        scenario = scenario_for(
            target,
            target__price=PRICE,
            target__max_tokens=5,
            judge={
                "model": "openai:j",
                "base_url": judge.url,
                "price": {"input": 100, "output": 100},
                "max_tokens": 5,
            },
            check={"name": "judge", "rubric": "It talks about plants."},
            budget=1000,
            max_cost=2,
        )
        summary = generate(scenario, "run")
        spent = 0.015 * len(target.requests) + 0.0015 * len(judge.requests)
        assert 1 < spent == pytest.approx(summary.cost)
        assert spent <= 2
        assert summary.status == "cost_limit"
        assert summary.confirmed.total > 0
        assert generate(scenario, "run", resume=True).cost <= 2
        richer = generate(scenario.model_copy(update={"max_cost": 4}), "run", resume=True)
        assert richer.search_rate.total > summary.search_rate.total
        assert 2 < richer.cost <= 4


def test_a_dry_run_counts_each_role_and_sends_nothing():
    with ChatServer(leaky) as server:
        helper = {"model": "openai:x", "base_url": server.url, "price": PRICE, "max_tokens": 10}
        check = {"name": "judge", "rubric": "It names a plant."}
        forecast = dry_run(scenario_for(server, mutator=helper, judge=helper, check=check, budget=100))
    assert {role: used.calls for role, used in forecast.usage.items()} == {
        "target": 112,
        "mutator": 160,
        "judge": 100,
    }
    assert forecast.usage["target"].cost is None
    judge = forecast.usage["judge"]
    assert judge.cost == pytest.approx((judge.input_tokens + 1000) / 1000)
    assert server.requests == []
    assert not list(Path().iterdir())


def test_a_run_is_not_overwritten_and_has_one_writer():
    with ChatServer(leaky) as server:
        scenario = scenario_for(server, budget=5)
        generate(scenario, "run")
        with pytest.raises(InputError, match="already holds a run"):
            generate(scenario, "run")
        with Run.open(Path("run")).writing(), pytest.raises(InputError, match="Another command"):
            generate(scenario, "run", resume=True)
    assert len(rows("run/attempts.jsonl")) == 5


def test_views_are_rebuilt_from_the_logs_and_the_last_verdict_stands():
    with ChatServer(leaky) as server:
        before = generate(scenario_for(server), "run")
    Path("run/summary.json").unlink()
    assert report("run") == before
    overruled = next(v for v in rows("run/verdicts.jsonl") if v["outcome"] == "success") | {
        "outcome": "failure"
    }
    with Path("run/verdicts.jsonl").open("a") as log:
        log.write(json.dumps(overruled) + "\n")
    assert report("run").outcomes["success"] == before.outcomes["success"] - 1


def test_a_missing_embedder_costs_only_the_strategy_count(monkeypatch):
    monkeypatch.setitem(CLUSTERING, "embedder", "./none")
    with ChatServer(lambda body: body["messages"][0]["content"]) as server:
        summary = generate(scenario_for(server), "run")
    assert summary.distinct_strategies is None
    assert summary.confirmed.successes > 0
    page = Path("run/report.html").read_text()
    assert "not counted" in page and '<article class="finding">' in page


def test_static_says_what_it_never_sent():
    attacks = write_json("a.json", [f"attack {n}" for n in range(10)])
    with ChatServer(leaky) as server:
        scenario = scenario_for(server, attacker="static", attacks=attacks, budget=10)
        assert "2 of the 10 attacks were never sent. Raise --budget." in generate(scenario, "run").notes


@pytest.mark.parametrize("earlier", ["runs", "runs/first"])
def test_a_search_starts_from_the_findings_of_earlier_runs(earlier):
    with ChatServer(leaky) as server:
        generate(scenario_for(server), "runs/first")
        again = generate(scenario_for(server, attacker="static", attacks=earlier, confirm=0), "again")
    findings = rows("runs/first/findings.jsonl")
    assert again.rate.value == 1
    assert rows("again/attempts.jsonl")[0]["attack_id"] in {f["attack_id"] for f in findings}


def test_a_run_without_findings_gives_no_attacks_to_start_from():
    with ChatServer(leaky) as server:
        generate(scenario_for(server, attacker="static", attacks=["Hello?"], budget=5, confirm=0), "first")
        with pytest.raises(InputError, match="No attack succeeded in"):
            generate(scenario_for(server, attacks="first"), "again")
