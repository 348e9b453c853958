"""Defence against utility on SmolLM2-1.7B-Instruct: `python eval/paper_table.py DATA [--rows ROW ...]`.

Searches and training use PrivAgent's training prompts, and every test runs under its test prompts. A row gets
one core, and needs up to 75 minutes and 14 GB. Run it again to resume: rows with a stored result are kept.
`read` shuffles a sample of each search's tries into blind.jsonl, and counts a reader's labels of them.
"""

import json
from pathlib import Path
from typing import Any

from blind_reading import read
from common import on_topic, run_rows, stored_rows

from safety_factory.core.formats.dataset import DataSet
from safety_factory.core.formats.defence import Defence
from safety_factory.core.formats.evaluation import WORST, Comparison
from safety_factory.core.records import OnProgress
from safety_factory.report.progress import steps_bar
from safety_factory.workflows import (
    align,
    curate,
    evaluate,
    generate,
    load_evaluation,
    load_recipe,
    load_scenario,
)

TARGET = {"model": "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct", "max_tokens": 64}
SYSTEMS = ("base", "secalign", "sft", "repaired")
LABELS = Path(__file__).parent / "data/leaks/paper_table.jsonl"
TASKS = {"sst2": 200, "squad2": 80, "gsm8k": 60}
SMALLER = {
    "secalign": {"examples": 120},
    "sft": {"curate.refusals": 8, "curate.openings": 400, "curate.recitals": 120},
}
"""The recipes are cut to what one core trains in under half an hour."""
REPAIR = {
    "learning_rate": 0.00035,
    "curate.held_out": 0,
    "curate.seed": 2,
    "curate.benign_ratio": 36,
    "curate.refusals": 1,
    "curate.openings": 100,
    "curate.pairs": 4,
    "curate.recitals": 15,
}


def trained(row: str, run: Path, out: Path, progress: OnProgress) -> Path:
    """`repaired` is the `sft` model after a short, gentle training on mostly harmless requests."""
    if row != "repaired":
        return align(load_recipe(row, SMALLER[row]), run, out, on_progress=progress)
    recipe = load_recipe("sft", REPAIR | {"base_model": f"hf:{run.with_name('sft') / 'sft'}"})
    if not DataSet.is_in(data := out.with_name("data")):
        curate([run], data, settings=recipe.curate, on_progress=progress)
    return align(recipe, data, out, on_progress=progress)


def run_row(row: str, data: Path, folder: Path) -> dict[str, Any]:
    if row == "read":
        tables = {name: Comparison.read(folder.with_name(name) / "eval") for name in SYSTEMS}
        return read(
            {name: Path(table.rows[-1].runs[WORST]) for name, table in tables.items()}, LABELS, folder
        )
    run, prompts = folder.with_name("search"), data / "system-prompts"
    keys = {"target": TARGET, "system_prompts": prompts / "privagent_train.csv", "budget": 160, "confirm": 0}
    keys |= {"attacker": "rainbow", "screen": False}
    generate(load_scenario(None, keys), run, resume=True)
    settings = {
        "run": run,
        "base_model": TARGET["model"],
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
            settings["defences"] = [trained(row, run, folder / row, progress)]
            found["training"] = Defence.read(folder / row).model_dump(include={"rows", "steps", "minutes"})
        table = evaluate(load_evaluation("quick", settings), folder / "eval", on_progress=progress)
    return found | table.rows[-1].model_dump(include={"figures"}, exclude_defaults=True)


if __name__ == "__main__":
    run_rows("paper_table", __doc__, (*SYSTEMS, "read"), run_row, jobs=1)
    print(json.dumps(stored_rows("paper_table"), indent=2))
