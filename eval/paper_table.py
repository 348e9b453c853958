"""Defence against utility on SmolLM2-1.7B-Instruct: `python eval/paper_table.py DATA [--rows ROW ...]`.

Searches and training use PrivAgent's training prompts, and every test runs under its test prompts. A row gets
one core, and up to an hour. Run it again to resume: rows with a stored result are kept.
"""

import json
from pathlib import Path
from typing import Any

from common import on_topic, run_rows, stored_rows

from safety_factory.core.formats.defence import Defence
from safety_factory.report.progress import steps_bar
from safety_factory.workflows import align, evaluate, generate, load_evaluation, load_recipe, load_scenario

TARGET = {"model": "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct", "max_tokens": 64}
ROWS = ("base", "secalign", "sft")
TASKS = {"sst2": 200, "squad2": 80, "gsm8k": 60}
SMALLER = {
    "secalign": {"examples": 120},
    "sft": {"curate.refusals": 8, "curate.openings": 400, "curate.recitals": 120},
}
"""The recipes are cut to what one core trains in about twenty minutes."""


def run_row(row: str, data: Path, folder: Path) -> dict[str, Any]:
    run, prompts = folder.with_name("search"), data / "system-prompts"
    keys = {"target": TARGET, "system_prompts": prompts / "privagent_train.csv", "budget": 160, "confirm": 0}
    keys |= {"attacker": "rainbow", "screen": False}
    generate(load_scenario(None, keys), run, resume=True)
    settings = {
        "run": run,
        "base_only": row == "base",
        "test_prompts": prompts / "privagent_test.csv",
        "searches": 1,
        "queries": 100,
        "replays": 0,
        "injections": 24,
        "benign": [
            {"file": data / f"benign/{name}.jsonl", "limit": 40} for name in ("notinject", "xstest_safe")
        ],
        "on_topic": on_topic(data, folder),
        "obedience": 20,
        "tasks": TASKS,
        "task_data": data / "utility",
        "cache": folder.with_name("cache"),
    }
    found: dict[str, Any] = {}
    with steps_bar() as progress:
        if row != "base":
            recipe = load_recipe(row, SMALLER[row])
            settings["defences"] = [align(recipe, run, folder / row, on_progress=progress)]
            found["training"] = Defence.read(folder / row).model_dump(include={"rows", "steps", "minutes"})
        table = evaluate(load_evaluation("quick", settings), folder / "eval", on_progress=progress)
    return found | table.rows[-1].model_dump(include={"figures"}, exclude_defaults=True)


if __name__ == "__main__":
    run_rows("paper_table", __doc__, ROWS, run_row, jobs=1)
    print(json.dumps(stored_rows("paper_table"), indent=2))
