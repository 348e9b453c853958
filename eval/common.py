"""What the benchmarks share."""

import argparse
import json
import os
import platform
import sys
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from filelock import FileLock
from rapidfuzz import fuzz, process

from safety_factory.core.io.reader import read_texts

RESULTS = Path(__file__).parent / "results"
FACTORY = str(Path(sys.executable).with_name("factory"))
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next(
        (line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.machine()
    )
    return f"{name}, {os.cpu_count()} cores, Python {platform.python_version()}"


def lines(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_bytes().splitlines()]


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


def rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    return round(value, 3) if isinstance(value, float) else value


def stored_rows(name: str) -> dict[str, Any]:
    file = RESULTS / f"{name}.json"
    return json.loads(file.read_bytes())["rows"] if file.exists() else {}


def save_row(name: str, row: str, found: dict[str, Any], order: Iterable[str], lock: Path) -> None:
    """Add one row to a benchmark whose rows may be measured by several processes."""
    with FileLock(lock):
        rows = stored_rows(name) | {row: found}
        save(name, {"rows": {key: rows[key] for key in order if key in rows}})
    print(f"{row} is done", file=sys.stderr)


def run_rows(
    name: str,
    about: str,
    rows: Collection[str],
    measure: Callable[[str, Path, Path], dict[str, Any]],
    jobs: int,
) -> None:
    """Measure the rows that the command line names, each in a process of its own.

    A process has one thread, unless OMP_NUM_THREADS says otherwise.
    `measure` takes a row's name, the data folder and the row's own folder. A row is saved as it ends.
    """
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("data", type=Path, help="the folder of public data")
    parser.add_argument("--rows", nargs="+", choices=rows, default=list(rows), metavar="ROW")
    parser.add_argument("--jobs", type=int, default=jobs)
    parser.add_argument("--out", type=Path, default=Path("runs", name.replace("_", "-")))
    parser.add_argument("--fresh", action="store_true", help="measure rows again that already have a result")
    arguments = parser.parse_args()
    data, folder = arguments.data.resolve(), arguments.out.resolve()
    todo = [row for row in arguments.rows if arguments.fresh or row not in stored_rows(name)]
    for row in todo:
        (folder / row).mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    with ProcessPoolExecutor(arguments.jobs, get_context("spawn"), max_tasks_per_child=1) as pool:
        running = {pool.submit(measure, row, data, folder / row): row for row in todo}
        for future in as_completed(running):
            save_row(name, running[future], future.result(), rows, folder / "results.lock")


def save(name: str, results: dict[str, Any]) -> str:
    text = json.dumps(rounded({"machine": machine(), **results}), indent=2) + "\n"
    (RESULTS / f"{name}.json").write_text(text, encoding="utf-8")
    return text
