"""`kill -9` at random moments of generate, curate and align: `python eval/kills.py`.

Each trial starts a command afresh on a tiny local model, kills it at a moment drawn evenly from the time
between its first file and its end, and runs the same command again.
"""

import argparse
import json
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from random import Random

from common import FACTORY, save
from safetensors.torch import load_file

from safety_factory.core.formats.run import Run

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.tiny import save_tiny_model

BUDGET = 400
SMALL = {"known_attacks": 80, "refusals": 60, "answer_tokens": 48, "openings": 60, "benign_ratio": 3}


def commands(model: Path, run: Path) -> dict[str, list[str]]:
    def sets(values: dict[str, object], prefix: str = "") -> list[str]:
        return [part for key, value in values.items() for part in ("--set", f"{prefix}{key}={value}")]

    search = {"agent.model": f"hf:{model}", "check.name": "regex", "check.pattern": "plant|water"}
    return {
        "generate": [
            "generate",
            "--target",
            f"hf:{model}",
            "--budget",
            str(BUDGET),
            "--resume",
            *sets(search),
        ],
        "curate": ["curate", str(run), *sets(SMALL)],
        "align": ["align", str(run), *sets(SMALL, "curate."), *sets({"checkpoint_seconds": 0})],
    }


def run_until(arguments: list[str], out: Path, seconds: float | None = None) -> tuple[int, float]:
    """The exit status, and how long the command ran after its folder appeared."""
    with subprocess.Popen(
        [FACTORY, *arguments, "--out", out], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while not out.exists() and process.poll() is None:
            time.sleep(0.005)
        started = time.monotonic()
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            process.kill()
    return process.returncode, time.monotonic() - started


def stored_replies(folder: Path) -> dict[Path, list[bytes]]:
    stored = {log: log.read_bytes().split(b"\n")[:-1] for log in folder.glob("attempts.jsonl")}
    for cache in folder.rglob(".answers/*/cache.db"):
        with closing(sqlite3.connect(cache)) as rows, suppress(sqlite3.OperationalError):  # No table yet.
            stored[cache] = [
                row[0].encode() for row in rows.execute("SELECT value FROM Cache ORDER BY rowid")
            ]
    return stored


def is_whole(stage: str, folder: Path) -> bool:
    if stage == "generate":
        run = Run.open(folder)
        results, unjudged = run.read()
        once = len({result.attempt.id for result in results}) == len(results) == BUDGET
        return once and not unjudged and run.summary().status == "finished"
    keys = [(log, json.loads(line)["key"]) for log, lines in stored_replies(folder).items() for line in lines]
    state = json.loads((folder / ("dataset.json" if stage == "curate" else "defence.json")).read_bytes())
    made = (
        all(
            (folder / name).read_bytes().count(b"\n") == sum(n.values())
            for name, n in state["counts"].items()
        )
        if stage == "curate"
        else all(tensor.any() for tensor in load_file(folder / "adapter_model.safetensors").values())
    )
    return made and state["finished"] and len(set(keys)) == len(keys)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    random, wanted, trials = Random(0), parser.parse_args().kills, []
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        stages, lengths = commands(save_tiny_model(folder / "model"), folder / "generate"), {}
        for stage, arguments in stages.items():
            status, lengths[stage] = run_until(arguments, folder / stage)
            if status or not is_whole(stage, folder / stage):
                raise SystemExit(f"{stage} fails without any kill")
        for number in range(wanted * 3):
            stage, out, share = list(stages)[len(trials) % 3], folder / str(number), random.random()
            if run_until(stages[stage], out, share * lengths[stage])[0] != -9:
                continue  # It ended first.
            before = stored_replies(out)
            finished = run_until(stages[stage], out)[0] == 0 and is_whole(stage, out)
            after = stored_replies(out)
            trials.append(
                {
                    "stage": stage,
                    "share": round(share, 2),
                    "stored": sum(map(len, before.values())),
                    "lost": sum(len(set(lines) - set(after.get(log, ()))) for log, lines in before.items()),
                    "finished": finished,
                }
            )
            print(trials[-1], file=sys.stderr)
            if len(trials) == wanted:
                break
    totals = {key: sum(trial[key] for trial in trials) for key in ("stored", "lost", "finished")}
    print(save("kills", {"kills": dict(Counter(trial["stage"] for trial in trials)), **totals}))


if __name__ == "__main__":
    main()
