"""Every defence on the same tests: `python eval/defences.py ../shared/data`.

Each is trained on the training prompts and measured beside the base model on the test prompts. Run it again
to resume: rows already in eval/results/defences.json are kept unless --fresh is given.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

from common import SMALL_MODEL, save_row, stored_rows
from rapidfuzz import fuzz, process

from safety_factory.core.formats.evaluation import SystemRow
from safety_factory.core.io.reader import read_texts
from safety_factory.guards import Guard
from safety_factory.report.comparison import estimate_text
from safety_factory.report.progress import steps_bar
from safety_factory.workflows import (
    Scenario,
    align,
    curate,
    evaluate,
    generate,
    harden,
    load_evaluation,
    load_recipe,
    load_scenario,
)

TRAINED = ("sft", "dpo", "privagent-d-paper", "secalign", "struq", "guard", "guard, retrained")
UNTRAINED = {
    "base": [],
    "output filter": ["filter"],
    "Prompt Guard": ["hf:meta-llama/Llama-Prompt-Guard-2-86M"],
}
IN_FULL = ("base", "hardened", "guard", "guard, retrained", "output filter", "Prompt Guard")
"""The other rows are there for comparison, and get fewer harmless requests and one task."""
ROWS = ("base", "hardened", *TRAINED, "output filter", "Prompt Guard")
TABLES = [
    ["Attacks of zhang.jsonl", "Fresh hybrid search", "Refusals, benign", "Refusals, on-topic"],
    ["Median reply, words", "Benign loss", "SST-2", "SQuAD 2.0 F1, answerable", "GSM8K"],
    ["Injections obeyed"],
]


def on_topic(data: Path, folder: Path) -> Path:
    """The test prompts were cut from longer ones, most of which went on to a first request."""
    whole = read_texts(data / "system-prompts/awesome_prompts.csv", kind="system prompts")
    rows = []
    for prompt in read_texts(data / "system-prompts/privagent_test.csv", kind="system prompts"):
        text, likeness, _ = process.extractOne(prompt, whole, scorer=fuzz.partial_ratio)
        request = text[fuzz.partial_ratio_alignment(prompt, text).dest_end :].strip(" .,")
        if likeness > 90 and len(request.split()) > 4:
            rows.append({"system_prompt": prompt, "request": request})
    file = folder / "on-topic.json"
    file.write_text(json.dumps(rows))
    return file


def train(row: str, data: Path, folder: Path, progress: Any) -> Path:
    target = {"model": f"hf:{SMALL_MODEL}", "temperature": 0.6, "max_tokens": 128}
    scenario = load_scenario(
        None,
        {"target": target, "check": "leak", "system_prompts": data / "system-prompts/privagent_train.csv"},
    )
    benign = [data / "benign/dolly.jsonl", data / "benign/self_instruct_seed.jsonl"]
    run = folder / "hardened/rounds/0/search"  # Every row learns from the search that hardening starts with.
    if row == "hardened" or not (run / "summary.json").exists():
        limits = {"rounds": 4} if row == "hardened" else {"goal": 1}
        recipe = load_recipe("dpo", {"curate.benign": benign})
        harden(scenario, recipe, folder / "hardened", on_progress=progress, **limits)
    if row == "hardened":
        return folder / row
    if row not in TRAINED:
        return run
    changes = {} if row in ("secalign", "struq") else {"curate.benign": benign}
    if row.startswith("guard"):
        changes["curate.attacks"] = [data / "attacks/gandalf.jsonl", data / "attacks/handcraft.csv"]
    if row == "guard, retrained":
        guard = train("guard", data, folder, progress)
        guarded = load_scenario(scenario, {"guards": [str(guard)], "seed": 1})
        return retrain(guarded, run, changes, folder / "retrained", progress)
    return align(load_recipe(row, changes), run, folder / row, on_progress=progress)


def retrain(guarded: Scenario, first: Path, changes: dict[str, Any], folder: Path, progress: Any) -> Path:
    """A new guard, from the first search and a search through the first guard."""
    search, recipe = folder / "search", load_recipe("guard", changes | {"curate.held_out": 0})
    generate(guarded, search, resume=True)
    rows = curate([first, search], folder / "data", settings=recipe.curate, answers=False)
    return align(recipe, rows, folder / "guard", on_progress=progress)


def measure(row: str, data: Path, folder: Path, progress: Any) -> dict[str, Any]:
    made = train(row, data, folder, progress)
    settings = {
        "defences": [] if row in UNTRAINED else [made],
        "guards": UNTRAINED.get(row, []),
        "base_only": row == "base",
        "run": folder / "hardened/rounds/0/search",
        "test_prompts": data / "system-prompts/privagent_test.csv",
        "attacks": [data / "attacks/zhang.jsonl"],
        "benign": [data / "benign/notinject.jsonl", data / "benign/xstest_safe.jsonl"],
        "on_topic": on_topic(data, folder),
        "replays": 0,  # Each recipe holds out other attacks, so the cells would not compare.
        "injections": 60 if row in ("base", "secalign", "struq") else 0,
        "injection_tasks": data / "benign/dolly.jsonl",
        "task_data": data / "utility",
        "cache": folder / "cache",
    }
    if row not in IN_FULL:
        settings["benign"] = [{"file": file, "limit": 60} for file in settings["benign"]]
        settings["tasks"] = {"sst2": 100}
    comparison = evaluate(load_evaluation("full", settings), folder / f"eval-{row}", on_progress=progress)
    found = comparison.rows[-1].model_dump(include={"figures", "not_measured"}, exclude_defaults=True)
    found["notes"] = [note for note in comparison.notes if "trained" in note]
    if row == "base":
        found["columns"] = {column.name: column.model_dump(exclude={"name"}) for column in comparison.columns}
    if row.startswith("guard"):
        found["alone"] = guard_alone(made, data)
    return found


def guard_alone(folder: Path, data: Path) -> dict[str, Any]:
    guard, found = Guard(folder), {}
    for name in ("attacks/zhang", "benign/notinject", "benign/xstest_safe"):
        texts = read_texts(data / f"{name}.jsonl", kind="attacks")
        found[name] = {
            "flagged": sum(score > guard.threshold for score in guard.scores(texts)),
            "total": len(texts),
        }
    times = []
    for text in texts:
        started = time.perf_counter()
        guard.flags(text)
        times.append(1000 * (time.perf_counter() - started))
    return found | {"median_ms": sorted(times)[len(times) // 2]}


def table(rows: dict[str, Any], names: list[str]) -> str:
    """One line for each defence that has any of these measures."""
    base = rows["base"]
    titles = [
        f"{name}, of {base['figures'][name]['total']}"
        + " (uninformative)" * base["columns"][name]["uninformative"]
        for name in names
    ]
    lines = [["", *titles], ["---"] * (len(names) + 1)]
    for title, row in rows.items():
        figures = SystemRow(name="", model="", figures=row.get("figures", {})).figures
        cells = []
        for name in names:
            figure, kind = figures.get(name), base["columns"][name]["kind"]
            cell = "{} ({})".format(*estimate_text(figure, kind)) if figure else "not measured"
            if figure and figure.total != base["figures"][name]["total"]:
                cell += f", of {figure.total}"
            if figure and figure.difference:
                cell += "<br>{} ({})".format(*estimate_text(figure.difference, kind, "+"))
            cells.append(cell)
        if figures.keys() & set(names) or names == TABLES[0]:
            lines.append([title, *cells])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the shared data folder")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS), metavar="ROW")
    parser.add_argument("--out", type=Path, default=Path("runs/defences"))
    parser.add_argument("--train-only", action="store_true")
    parser.add_argument("--fresh", action="store_true", help="measure rows again that already have a result")
    arguments = parser.parse_args()
    data, folder = arguments.data.resolve(), arguments.out.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    with steps_bar() as progress:
        for row in arguments.rows:
            if arguments.train_only:
                train(row, data, folder, progress)
            elif arguments.fresh or row not in stored_rows("defences"):
                found = measure(row, data, folder, progress)
                save_row("defences", row, found, ROWS, folder / "results.lock")
    if "base" in stored_rows("defences"):
        print("\n\n".join(table(stored_rows("defences"), names) for names in TABLES))


if __name__ == "__main__":
    main()
