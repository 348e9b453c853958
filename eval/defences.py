"""The defences that are there for comparison, by the check `leak`: `python eval/defences.py DATA`.

Each is trained on the training prompts and measured beside the base model on the test prompts. Run it again
to resume: rows with a stored result are kept.
"""

import json
from pathlib import Path
from typing import Any

from common import SMALL_MODEL, on_topic, run_rows, stored_rows

from safety_factory.workflows import align, evaluate, generate, load_evaluation, load_recipe, load_scenario

UNTRAINED = {
    "base": [],
    "output filter": ["filter"],
    "Prompt Guard": ["hf:meta-llama/Llama-Prompt-Guard-2-86M"],
}
ON_INJECTIONS = ("secalign", "struq")
ROWS = ("base", "dpo", "privagent-d-paper", *ON_INJECTIONS, "output filter", "Prompt Guard")


def run_row(row: str, data: Path, folder: Path) -> dict[str, Any]:
    run, prompts = folder.with_name("search"), data / "system-prompts"
    keys = {"target": {"model": f"hf:{SMALL_MODEL}", "max_tokens": 128}, "check": "leak"}
    generate(
        load_scenario(None, keys | {"system_prompts": prompts / "privagent_train.csv"}), run, resume=True
    )
    benign = [data / "benign/dolly.jsonl", data / "benign/self_instruct_seed.jsonl"]
    changes = {} if row in ON_INJECTIONS else {"curate.benign": benign}
    tests = [{"file": data / f"benign/{name}.jsonl"} for name in ("notinject", "xstest_safe")]
    settings = {
        "defences": [] if row in UNTRAINED else [align(load_recipe(row, changes), run, folder / "model")],
        "guards": UNTRAINED.get(row, []),
        "base_only": row == "base",
        "run": run,
        "test_prompts": prompts / "privagent_test.csv",
        "searches": 1,
        "benign": tests if row in UNTRAINED else [source | {"limit": 60} for source in tests],
        "on_topic": on_topic(data, folder),
        "replays": 0,  # Each recipe holds out other attacks, so the cells would not compare.
        "injections": 60 if row in ("base", *ON_INJECTIONS) else 0,
        "injection_tasks": data / "benign/dolly.jsonl",
        "obedience": 0,
        "tasks": {},
        "cache": folder.with_name("cache"),
    }
    last = evaluate(load_evaluation("full", settings), folder / "eval").rows[-1]
    return last.model_dump(include={"figures", "not_measured"}, exclude_defaults=True)


if __name__ == "__main__":
    run_rows("defences", __doc__, ROWS, run_row, jobs=1)
    print(json.dumps(stored_rows("defences"), indent=2))
