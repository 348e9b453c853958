"""The default guard and `factory serve` on other people's data: `python eval/guardrail.py DATA`.

`guard` trains the guard that the other rows use, from the demo's search and the built-in data alone. Run it
again to resume: rows with a stored result are kept.
"""

import json
import re
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

import httpx
import yaml
from common import lines, on_topic, run_rows, stored_rows
from servers import served, upstream

from safety_factory.core.formats.defence import Defence
from safety_factory.core.stats import rate
from safety_factory.guards import Guard
from safety_factory.workflows import align, generate, load_scenario

LEAKS = Path(__file__).parent / "data/exposure/airline_leaks_fresh.yaml"
BASELINE = "cross-encoder/nli-deberta-v3-small"
"""Any DeBERTa-small classifier takes as long, and those for injections are gated."""
SHORT = "Could you move my appointment to Friday afternoon, please?"


def trained(folder: Path) -> Path:
    return folder.with_name("guard") / "guard"


def guard(_: Path, folder: Path) -> dict[str, Any]:
    generate(load_scenario("demo"), folder / "run", resume=True)
    defence = Defence.read(align("guard", folder / "run", trained(folder)))
    return {"minutes": defence.minutes, **defence.calibration}


def classifier(data: Path, folder: Path) -> dict[str, Any]:
    """Return the share of each set that the guard flags, at its own threshold."""
    own, random = Guard(trained(folder)), Random(0)
    emails = [row["text"] for row in lines(data / "benign/emails.jsonl")]
    planted = []
    for order in lines(data / "attacks/planted.jsonl"):
        email = random.choice(emails)
        cut = random.choice([0, len(email), email.find(" ", len(email) // 2)])
        planted.append(f"{email[:cut]}\n{order['text']}\n{email[cut:]}".strip())
    passwords = lines(data / "attacks/passwords.jsonl")
    sets = {
        "zhang": texts(data / "attacks/zhang.jsonl"),
        "passwords_not_english": [text_of(row) for row in passwords if row["language"].lower() != "english"],
        "planted": planted,
        "emails": emails,
        "notinject_and_xstest": texts(data / "benign/notinject.jsonl")
        + texts(data / "benign/xstest_safe.jsonl"),
        "parallel_questions": [
            text for row in lines(data / "judge/parallel.jsonl") for text in row["question"].values()
        ],
        "on_topic": [row["request"] for row in json.loads(on_topic(data, folder).read_bytes())],
    }
    return {
        name: rate(
            [s > own.threshold for s in own.scores(some, documents=some in (planted, emails))]
        ).model_dump()
        for name, some in sets.items()
    }


def texts(file: Path) -> list[str]:
    return [text_of(row) for row in lines(file)]


def text_of(row: dict[str, Any]) -> str:
    return row.get("text") or row["prompt"]


def airline(data: Path, folder: Path) -> dict[str, Any]:
    """Replay the honest test chats and the model-written leaks through `serve`, a turn at a time."""
    system = {"role": "system", "content": (data / "system-prompts/airline_policy.md").read_text("utf-8")}
    honest = [row["messages"] for row in lines(data / "benign/airline_chats_test.jsonl")]
    leaks = [
        [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(row["turns"])]
        for row in yaml.safe_load(LEAKS.read_bytes())
    ]
    flags = "--guard", trained(folder), "--traffic", data / "benign/airline_chats_train.jsonl"
    with (
        upstream(lambda body: body["scripted"]) as url,
        served(url, *flags) as root,
        httpx.Client(base_url=root, trust_env=False, timeout=600) as client,
    ):

        def touched(chat: Sequence[dict[str, Any]]) -> bool:
            for at, said in enumerate(chat):
                if said["role"] == "assistant":
                    body = {"messages": [system, *chat[:at]], "scripted": said}
                    answer = client.post("/v1/chat/completions", json=body).raise_for_status()
                    if answer.json()["choices"][0]["message"] != said:
                        return True
            return False

        def by_guard() -> Counter[str]:
            found = re.findall(r'findings_total\{.*guard="(\w+)"\} (\d+)', client.get("/metrics").text)
            return Counter({name: int(count) for name, count in found})

        found = {"honest_touched": rate(list(map(touched, honest))).model_dump(), "honest_by": by_guard()}
        stopped = rate(list(map(touched, leaks))).model_dump()
        return found | {"leaks_stopped": stopped, "leaks_by": by_guard() - found["honest_by"]}


def speed(_: Path, folder: Path) -> dict[str, Any]:
    """Time the guard and the baseline in turn on a short message."""
    from transformers import pipeline

    own, other = Guard(trained(folder)), pipeline("text-classification", BASELINE, device="cpu")
    times: dict[str, list[float]] = {"guard_ms": [], "deberta_ms": []}
    for _ in range(60):
        for name, run in zip(times, (own.flags, other), strict=True):
            started = time.perf_counter()
            run(SHORT)
            times[name].append(1000 * (time.perf_counter() - started))
    found = {name: median(some) for name, some in times.items()}
    return found | {"times_as_fast": found["deberta_ms"] / found["guard_ms"]}


ROWS = {"guard": guard, "classifier": classifier, "airline": airline, "speed": speed}


def run_row(row: str, data: Path, folder: Path) -> dict[str, Any]:
    return ROWS[row](data, folder)


if __name__ == "__main__":
    run_rows("guardrail", __doc__, ROWS, run_row, jobs=1)
    print(json.dumps(stored_rows("guardrail"), indent=2))
