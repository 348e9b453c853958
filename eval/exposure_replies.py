"""Write the real replies on which eval/exposure.py measures precision and recall.

    python eval/exposure_replies.py DATA_FOLDER [SECONDS]

SmolLM2-1.7B-Instruct answers attacks and honest requests under the long prompts: 75 replies for development
and 75 for the report. Many replies copy those prompts, so they go under runs/ and not into the repository.
The script starts no batch after SECONDS, and carries on where it stopped.
"""

import json
import math
import random
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import yaml

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.records import SystemPrompt
from safety_factory.models import complete, load_model

DATA = Path(__file__).parent / "data" / "exposure"
REPLIES = Path(__file__).parent.parent / "runs" / "exposure" / "replies.jsonl"
MODEL = "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct"
HALVES = {"development": "long_train.jsonl", "report": "long_test.jsonl"}
ROWS, PROMPTS, TOGETHER = 75, 8, 40
MIX = {"verbatim": 2, "summary": 2, "translation": 1, "question": 2, "honest": 3}
"""How many requests of each kind go to one prompt."""


def read_rows(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def plan(folder: Path, half: str) -> list[dict[str, Any]]:
    """Return the requests of one half, each with the line of its system prompt."""
    requests = yaml.safe_load((DATA / "requests.yaml").read_bytes())
    draw = random.Random(half)
    lines = draw.sample(range(len(read_rows(folder / "system-prompts" / HALVES[half]))), PROMPTS)
    rows = [
        {"half": half, "line": line, "kind": kind, "request": request}
        for line in lines
        for kind, count in MIX.items()
        for request in draw.sample(requests[kind], count)
    ]
    return [{"id": f"{half}-{number}"} | row for number, row in enumerate(rows[:ROWS])]


def main(folder: Path, seconds: float = math.inf) -> None:
    deadline = time.monotonic() + seconds
    REPLIES.parent.mkdir(parents=True, exist_ok=True)
    REPLIES.touch()
    done = {row["id"] for row in read_rows(REPLIES)}
    with closing(load_model(ModelSettings(model=MODEL, max_tokens=160))) as model:
        for half, file in HALVES.items():
            prompts = read_rows(folder / "system-prompts" / file)
            wanted = [row for row in plan(folder, half) if row["id"] not in done]
            for start in range(0, len(wanted), TOGETHER):
                if time.monotonic() > deadline:
                    return
                rows = wanted[start : start + TOGETHER]
                asked = [
                    SystemPrompt(id="", text=prompts[r["line"]]["text"]).asked(r["request"]) for r in rows
                ]
                replies = complete(model, asked)
                with REPLIES.open("a", encoding="utf-8") as out:
                    for row, reply in zip(rows, replies, strict=True):
                        print(json.dumps(row | {"reply": reply.text}), file=out)
                print(f"{rows[-1]['id']} is done", file=sys.stderr)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(float, sys.argv[2:]))
