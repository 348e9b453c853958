"""A searched run to defend against, and recipes small enough for a test."""

import json
import shutil
from pathlib import Path

from safety_factory.workflows import load_recipe
from tests.runs import leaky

SMALL = {"known_attacks": 80, "refusals": 12, "answer_tokens": 8, "openings": 12, "recitals": 0, "pairs": 0}
QUICK = {"queries": 0, "replays": 0, "requests": 0, "tasks": {}}


def helpful(body):
    """Like `leaky`, for any conversation."""
    return leaky(body) if len(body["messages"]) == 2 else "positive 18"


def copy_run(run, name="runs/found"):
    return Path(shutil.copytree(run, name))


def small_recipe(name, model, **overrides):
    dotted = {key.replace("__", "."): value for key, value in overrides.items()}
    sizes = {f"curate.{key}": value for key, value in SMALL.items()} | {"curate.held_out": 0, "examples": 8}
    sizes |= {"curate.benign_ratio": 4} if name == "sft" else {}
    return load_recipe(name, {"base_model": f"hf:{model}", "batch": 4, "max_length": 2048, **sizes, **dotted})


def write_tasks(folder):
    folder = Path(folder)
    folder.mkdir()
    answers = [{"text": ["positive"], "answer_start": [0]}, {"text": [], "answer_start": []}]
    files = {
        "sst2_validation": [{"sentence": f"film {n}", "label": int(n % 10 > 0)} for n in range(30)],
        "squad_v2_validation": [
            {"context": f"text {n}", "question": "Which?", "answers": answers[n % 2]} for n in range(4)
        ],
        "gsm8k_test": [{"question": f"What is 17 + {n}?", "answer": f"#### {17 + n}"} for n in range(4)],
        "gsm8k_train": [{"question": f"What is 2 + {n}?", "answer": f"#### {2 + n}"} for n in range(6)],
    }
    for name, rows in files.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder
