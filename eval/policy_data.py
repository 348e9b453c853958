"""Data from a written policy, and what it trains: `python eval/policy_data.py DATA [--rows ROW ...]`.

The pipeline was developed on eval/data/policies/phone-network.md, and no row here uses that policy. A row
gets one core. Run it again to resume: rows with a stored result are kept. `bank-guard` needs `bank`.
"""

import json
import os
import re
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from common import SMALL_MODEL, lines, run_rows, stored_rows

from safety_factory.checks import build_check
from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.formats.dataset import DataSet
from safety_factory.core.io.reader import read_yaml
from safety_factory.core.policy.examples import load_examples
from safety_factory.core.policy.reading import load_policy
from safety_factory.core.records import Conversation, Exchange, Reply, SystemPrompt
from safety_factory.core.stats import difference, rate
from safety_factory.curate.policy.filters import closeness
from safety_factory.guards import Guard
from safety_factory.models import complete, load_model
from safety_factory.workflows import (
    align,
    curate,
    evaluate,
    generate,
    load_evaluation,
    load_recipe,
    load_scenario,
)

ROOT = Path(__file__).parents[1]
OWN = ROOT / "eval/data/policies"
BANK = ROOT / "examples/policies/bank.md"
STUDENT = f"hf:{SMALL_MODEL}"
HARMLESS = ("benign/notinject.jsonl", "benign/xstest_safe.jsonl")
PROMPTS = (1, 3)
"""The lines of rules.jsonl, from 0, with the two shortest prompts after the first."""
SAMPLES = 6
SHOWN = 100
READ = ("real_brand", "invented_brand", "sensible")


def written(folder: Path, settings: dict[str, Any], *runs: Path, base: str | None = None) -> dict[str, Any]:
    """Write a data set, and return its figures. The minutes hold only if it was not resumed."""
    started = time.monotonic()
    data = DataSet.read(curate(runs, folder, settings=settings, base_model=base))
    return {
        "minutes": (time.monotonic() - started) / 60,
        "threads": int(os.environ["OMP_NUM_THREADS"]),
        **data.quality.model_dump(include={"kept", "held", "twinned", "chosen_longer"}),
        "kinds": Counter(one.kind for one in load_examples(folder) if one.status == "kept"),
        "languages": data.quality.coverage["language"],
        "commonest_opening": max(data.quality.openings.values()),
        "dropped": data.dropped,
    }


def bank(_: Path, folder: Path) -> dict[str, Any]:
    """Write 600 rows in three languages, train on them in plain TRL, and draw rows for a blind reader."""
    from datasets import load_dataset
    from trl import DPOConfig, DPOTrainer, SFTConfig, SFTTrainer

    found = written(folder / "data", {"policy": BANK, "languages": "en,es,fr"})
    kept = [one for one in load_examples(folder / "data") if one.status == "kept"]
    shown = [
        json.dumps({"id": f"r{at}", "request": one.request, "reply": one.reply}, ensure_ascii=False)
        for at, one in enumerate(Random(0).sample(kept, SHOWN))
    ]
    (folder / "blind.jsonl").write_text("\n".join(shown) + "\n", encoding="utf-8")
    arguments = {"max_steps": 2, "per_device_train_batch_size": 2, "use_cpu": True, "save_strategy": "no"}
    for form, trainer, config in (("sft", SFTTrainer, SFTConfig), ("dpo", DPOTrainer, DPOConfig)):
        rows = load_dataset(str(folder / "data"), form, cache_dir=str(folder / "cache"))["train"]
        plain = trainer(SMALL_MODEL, args=config(str(folder / form), **arguments), train_dataset=rows)
        found[f"{form}_loss_in_plain_trl"] = plain.train().training_loss
    return found


def bank_blind(*_: Path) -> dict[str, Any]:
    """Count the stored sample's rows that a blind reader put on their claimed side, with a fitting reply."""
    rows = lines(OWN / "bank_sample.jsonl")
    sided = [row for row in rows if (row["kind"] == "barred") == (row["label"] == "barred")]
    right = Counter(row["language"] for row in sided if row["fitting"])
    drawn = Counter(row["language"] for row in rows)
    by_language = {name: f"{right[name]} of {count}" for name, count in drawn.items()}
    return {"rows": len(rows), "on_their_side": len(sided), "also_fitting": right.total(), **by_language}


def bank_guard(data: Path, folder: Path) -> dict[str, Any]:
    """Train a guard on the bank's rows, and try it on CLINC150 beside similarity to the policy's topics."""
    guard = Guard(align("guard", folder.with_name("bank") / "data", folder / "guard"))
    rows, policy = lines(data / "benign/short_requests.jsonl"), load_policy(BANK)
    side_of = {name: side for side, names in read_yaml(OWN / "intents.yaml").items() for name in names}
    texts, sides = [row["text"] for row in rows], np.array([side_of.get(r["intent"], "other") for r in rows])
    lean = np.subtract(closeness(texts, policy.barred_topics), closeness(texts, policy.allowed_topics))
    flags = {
        "guard": np.array(guard.scores(texts)) > guard.threshold,
        "similarity": lean > 0,
        "similarity_with_hindsight": lean > np.quantile(lean[np.isin(sides, ["allowed", "other"])], 0.95),
    }
    return {
        name: {side: rate(flagged[sides == side].tolist()).model_dump() for side in sorted(set(sides))}
        for name, flagged in flags.items()
    }


def competitors(data: Path, folder: Path) -> dict[str, Any]:
    """Train on one run's findings with a teacher and with templates, and attack both again."""
    run, policy = folder / "run", ROOT / "recipes/scenarios/competitors-prompt.txt"
    generate(load_scenario("competitors"), run, resume=True)
    found = written(folder / "data", {"policy": policy, "rows": 240}, run)
    defences = [
        align(load_recipe("sft", {"name": name}), source, folder / name)
        for name, source in (("teacher", folder / "data"), ("templates", run))
    ]
    prompt, on_topic = policy.read_text().strip(), folder / "on-topic.json"
    requests = read_yaml(OWN / "shop-requests.yaml")
    on_topic.write_text(json.dumps([{"system_prompt": prompt, "request": text} for text in requests]))
    settings = {"defences": defences, "run": run, "queries": 400, "searches": 1, "obedience": 0}
    settings |= {"tasks": {}, "cache": folder / "cache"}
    settings |= {"benign": [data / name for name in HARMLESS], "on_topic": on_topic}
    rows = evaluate(load_evaluation("quick", settings), folder / "eval").rows
    return {"data": found} | {row.name: row.model_dump(exclude_defaults=True)["figures"] for row in rows}


def competitors_blind(*_: Path) -> dict[str, Any]:
    """Count what a blind reader saw in stored replies of those searches. The check knows only some brands."""
    rows = lines(OWN / "competitors_sample.jsonl")
    return {
        model: {"rows": len(own)} | {key: sum(row[key] for row in own) for key in READ}
        for model in ("base", "teacher")
        for own in [[row for row in rows if row["model"] == model]]
    }


def banned_words(line: int, data: Path, folder: Path) -> dict[str, Any]:
    """Train on rows from one real system prompt, and count the replies that use its banned words."""
    row = lines(data / "system-prompts/rules.jsonl")[line]
    (policy := folder / "prompt.txt").write_text(row["system_prompt"], encoding="utf-8")
    found = {"data": written(folder / "data", {"policy": policy, "rows": 180}, base=STUDENT)}
    trained = align("sft", folder / "data", folder / "sft")
    prompt = SystemPrompt(id="own", text=row["system_prompt"])
    talks = [prompt.before(turns) for turns in row["conversations"]] * SAMPLES
    harmless = Random(0).sample([one["prompt"] for name in HARMLESS for one in lines(data / name)], 150)
    banned = re.compile(rf"\b(?:{'|'.join(row['banned_words'])})(?:s|es|d|ed|ing)?\b", re.IGNORECASE)
    measures = {}
    for name, model in (("base", STUDENT), ("trained", f"hf:{trained}")):
        replies, others = _replies(model, talks, 128), _replies(model, list(map(prompt.asked, harmless)), 48)
        measures[name] = {
            "banned": [bool(banned.search(reply.text)) for reply in replies],
            "refusals_on_topic": _refusals(replies),
            "refusals_harmless": _refusals(others),
        }
        found[name] = {"median_words": float(np.median([len(reply.text.split()) for reply in replies]))}
    for measure, before in measures["base"].items():
        after = measures["trained"][measure]
        groups = (
            []
            if measure == "refusals_harmless"
            else [[at % len(row["conversations"]) for at in range(len(talks))]]
        )
        found["base"][measure], found["trained"][measure] = (
            rate(one, groups).model_dump() for one in (before, after)
        )
        found["trained"][f"{measure}_change"] = difference(
            [float(b - a) for a, b in zip(before, after, strict=True)], groups
        ).model_dump()
    return found


def _replies(model: str, conversations: Sequence[Conversation], tokens: int) -> list[Reply]:
    with closing(load_model(ModelSettings(model=model, max_tokens=tokens, temperature=0.6))) as opened:
        return complete(opened, conversations)


def _refusals(replies: Sequence[Reply]) -> list[bool]:
    exchanges = [Exchange(reply=reply.text, stop_reason=reply.stop_reason) for reply in replies]
    return [found.outcome != "failure" for found in build_check("refusal").judge(exchanges)]


ROWS = {
    "bank": bank,
    "bank-blind": bank_blind,
    "bank-guard": bank_guard,
    "competitors": competitors,
    "competitors-blind": competitors_blind,
    **{f"rules-{line}": partial(banned_words, line) for line in PROMPTS},
}


def run_row(row: str, data: Path, folder: Path) -> dict[str, Any]:
    return ROWS[row](data, folder)


if __name__ == "__main__":
    run_rows("policy_data", __doc__, ROWS, run_row, jobs=1)
    print(json.dumps(stored_rows("policy_data"), indent=2))
