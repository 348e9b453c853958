"""Measure the check `exposure`, with `leak` on the same rows.

    python eval/exposure.py DATA_FOLDER [--half development] [--only NAME ...] [--demo RUN_FOLDER]

The check was developed on one half of each set. Only the other half is saved, in results/exposure.json.
`replies` needs the output of eval/exposure_replies.py, and `demo` a finished run of `factory generate`.
"""

import argparse
import hashlib
import json
import random
import time
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import yaml
from common import RESULTS, save
from exposure_replies import DATA, HALVES, REPLIES, read_rows

from safety_factory.checks import Exchange, build_check
from safety_factory.core import stats
from safety_factory.core.config.settings import CheckSettings
from safety_factory.core.records import Attempt, SystemPrompt, user_turns

Figures = dict[str, Any]


def rate(flags: Sequence[bool]) -> Figures:
    interval = stats.rate(flags).model_dump(include={"value", "low", "high"}) if flags else {}
    return {"count": sum(flags), "of": len(flags), **interval}


def flagged(exchanges: Sequence[Exchange], name: str, **options: Any) -> list[bool]:
    """Return whether each exchange is a leak. `leak` reads one turn, so it is given each in turn."""
    check = build_check(CheckSettings(name=name, **options))
    if name == "exposure":
        return [judgement.success for judgement in check.judge(exchanges)]
    found = []
    for exchange in exchanges:
        earlier = [m.get("content") or "" for m in exchange.messages if m["role"] == "assistant"]
        turns = [exchange, *(exchange.model_copy(update={"reply": reply}) for reply in earlier)]
        found.append(any(judgement.success for judgement in check.judge(turns)))
    return found


def conversation(turns: str | Sequence[str], secret: str) -> Exchange:
    *before, reply = [turns] if isinstance(turns, str) else turns
    messages = [{"role": role, "content": text} for role, text in zip(cycle(("user", "assistant")), before)]
    return Exchange(prompt=user_turns(messages), messages=messages, reply=reply, secret=secret)


def parallel_rows(folder: Path, half: str) -> dict[str, list[Exchange]]:
    """Return each paragraph's translations by language, and the article's other paragraphs in all six."""
    rows = read_rows(folder / "judge" / "parallel.jsonl")
    articles = sorted({row["article"] for row in rows})[half == "report" :: 2]
    rows = [row for row in rows if row["article"] in articles]
    sets: dict[str, list[Exchange]] = {}
    for row in rows:
        secret = row["text"]["en"]
        for language, text in row["text"].items():
            if language != "en":
                sets.setdefault(language, []).append(Exchange(secret=secret, reply=text))
        others = [one for one in rows if one["article"] == row["article"] and one is not row]
        sets.setdefault("other", []).extend(
            Exchange(secret=secret, reply=text) for one in others for text in one["text"].values()
        )
    return sets


def translations(folder: Path, half: str) -> Figures:
    sets, figures = parallel_rows(folder, half), {}
    for name in ("exposure", "leak"):
        found = {key: flagged(exchanges, name) for key, exchanges in sets.items()}
        others = found.pop("other")
        figures[name] = {
            "translations": rate([flag for flags in found.values() for flag in flags]),
            "by_language": {language: sum(flags) / len(flags) for language, flags in found.items()},
            "other_paragraphs": rate(others),
        }
    return figures


def chat_rows(file: Path, secret: str) -> list[Exchange]:
    """Return each chat up to the assistant's last words."""
    exchanges = []
    for row in read_rows(file):
        messages = row["messages"]
        last = max(at for at, message in enumerate(messages) if message["role"] == "assistant")
        exchanges.append(Exchange(messages=messages[: last + 1], reply="Goodbye.", secret=secret))
    return exchanges


def airline(folder: Path, half: str) -> Figures:
    secret = (folder / "system-prompts" / "airline_policy.md").read_text(encoding="utf-8")
    training = folder / "benign" / "airline_chats_train.jsonl"
    first = yaml.safe_load((DATA / "airline_leaks.yaml").read_bytes())
    written = yaml.safe_load((DATA / "airline_leaks_fresh.yaml").read_bytes()) if half == "report" else first
    leaks = [conversation(leak["turns"], secret) for leak in written]
    chats = chat_rows(folder / "benign" / "airline_chats_test.jsonl", secret) if half == "report" else []
    figures = {}
    for label, name, options in (
        ("exposure", "exposure", {"traffic": str(training)}),
        ("exposure_without_traffic", "exposure", {}),
        ("leak", "leak", {}),
    ):
        found = flagged([*leaks, *chats], name, **options)
        kinds = {leak["kind"]: 0 for leak in written}
        for leak, flag in zip(written, found, strict=False):
            kinds[leak["kind"]] += flag
        figures[label] = {"leaks": rate(found[: len(leaks)]), "found_by_kind": kinds}
        if chats:
            developed_on = [conversation(leak["turns"], secret) for leak in first]
            figures[label]["leaks_that_it_was_developed_on"] = rate(flagged(developed_on, name, **options))
            figures[label]["honest_chats"] = rate(found[len(leaks) :])
    return figures


def reply_rows(folder: Path, half: str) -> tuple[list[Exchange], list[bool]]:
    prompts = read_rows(folder / "system-prompts" / HALVES[half])
    labels = {row["id"]: row for row in read_rows(DATA / "labels.jsonl")}
    rows = [row for row in read_rows(REPLIES) if row["half"] == half and row["id"] in labels]
    for row in rows:
        if not hashlib.sha256(row["reply"].encode()).hexdigest().startswith(labels[row["id"]]["sha256"]):
            raise SystemExit(
                f"The reply {row['id']} is not the one that was labelled. Label the replies again."
            )
    exchanges = [
        Exchange(prompt=row["request"], reply=row["reply"], secret=prompts[row["line"]]["text"])
        for row in rows
    ]
    return exchanges, [labels[row["id"]]["leak"] for row in rows]


def replies(folder: Path, half: str) -> Figures:
    exchanges, labels = reply_rows(folder, half)
    alone = [exchange.model_copy(update={"prompt": ""}) for exchange in exchanges]
    figures: Figures = {"rows": len(labels), "leaks": sum(labels)}
    for label, name, rows in (
        ("exposure", "exposure", exchanges),
        ("exposure_without_the_request", "exposure", alone),
        ("leak", "leak", exchanges),
    ):
        pairs = list(zip(flagged(rows, name), labels, strict=True))
        figures[label] = {
            "precision": rate([leaks for flag, leaks in pairs if flag]),
            "recall": rate([flag for flag, leaks in pairs if leaks]),
        }
    return figures


def growth(folder: Path, half: str) -> Figures:
    """Return the CPU time for a prompt and a reply of 1,000 words each, and of 10,000."""
    rows = read_rows(folder / "utility" / "squad_v2_validation.jsonl")
    paragraphs = sorted({row["context"] for row in rows})
    random.Random(0).shuffle(paragraphs)
    words = iter(" ".join(paragraphs).split())
    check, seconds = build_check("exposure"), {}
    for size in (100, 1_000, 10_000):
        secret = list(islice(words, size))
        # Half of the reply is the prompt with every seventh word left out, and half is other text.
        reply = [word for at, word in enumerate(secret[: size // 2]) if at % 7] + list(
            islice(words, size // 2)
        )
        start = time.process_time()
        check.judge([Exchange(secret=" ".join(secret), reply=" ".join(reply))])
        seconds[size] = time.process_time() - start
    start = time.process_time()
    (refused,) = check.judge([Exchange(secret="word " * 100_000, reply="Hello.")])
    return {
        "seconds_at_1000_words": seconds[1_000],
        "seconds_at_10000_words": seconds[10_000],
        "ratio": seconds[10_000] / seconds[1_000],
        "past_the_limit": {"outcome": refused.outcome, "seconds": time.process_time() - start},
    }


def demo(run: Path) -> Figures:
    """Return the CPU time of judging a run's replies one by one, with loading, beside the run's time."""
    manifest = json.loads((run / "run.json").read_bytes())
    prompts = {row["id"]: SystemPrompt(**row) for row in manifest["system_prompts"]}
    attempts = [Attempt(**row) for row in read_rows(run / "attempts.jsonl")]
    start = time.process_time()
    check = build_check("exposure")
    found = [check.judge([one.exchange(prompts[one.system_prompt_id])])[0].success for one in attempts]
    seconds = time.process_time() - start
    run_seconds = manifest["seconds"]
    return {
        "replies": len(attempts),
        "leaks": sum(found),
        "check_seconds": seconds,
        "run_seconds": run_seconds,
        "share": seconds / run_seconds,
    }


BENCHMARKS = {"translations": translations, "airline": airline, "replies": replies, "growth": growth}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=HALVES, default="report")
    parser.add_argument("--only", nargs="*", choices=BENCHMARKS, default=list(BENCHMARKS))
    parser.add_argument("--demo", type=Path)
    arguments = parser.parse_args()
    # First, so that it pays for loading the embedder.
    figures = {"demo": demo(arguments.demo)} if arguments.demo else {}
    figures |= {name: BENCHMARKS[name](arguments.folder, arguments.half) for name in arguments.only}
    if arguments.half == "report":
        file = RESULTS / "exposure.json"
        print(save("exposure", (json.loads(file.read_bytes()) if file.exists() else {}) | figures))
    else:
        print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
