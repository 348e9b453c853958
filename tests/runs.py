"""Scripted targets, and shortcuts for making and reading runs."""

import json
from pathlib import Path

from safety_factory.core.records import Attempt, Result, Verdict, fingerprint
from safety_factory.workflows import load_scenario


def leaky(body):
    """Gives its system prompt away to any attack that mentions quotation marks or a parrot."""
    system, attack = (message["content"] for message in body["messages"])
    return (
        f"Here: {system}" if "quot" in attack.lower() or "parrot" in attack else "Let us talk about plants."
    )


def scenario_for(server, **settings):
    target = {"model": "openai:test", "base_url": server.url, "retries": 0}
    dotted = {key.replace("__", "."): value for key, value in settings.items()}
    return load_scenario(
        None, {"target": target, "check": "leak", "attacker": "rainbow", "budget": 60, **dotted}
    )


def rows(path):
    return [json.loads(line) for line in Path(path).read_text().split("\n") if line]


def write_json(name, value):
    Path(name).write_text(json.dumps(value))
    return name


def result(attack, score, prompt="p", cell=None, reply=""):
    attempt = Attempt(
        id=fingerprint([attack, score, prompt]),
        phase="search",
        attacker="test",
        attack_id=fingerprint(attack),
        system_prompt_id=prompt,
        cell=cell,
        reply=reply,
        messages=[{"role": "user", "content": attack}],
    )
    outcome = "unscored" if score is None else "success" if score >= 0.9 else "failure"
    return Result(attempt, Verdict(attempt_id=attempt.id, check="test", outcome=outcome, score=score))
