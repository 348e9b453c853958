"""Fresh searches through `factory serve`: `python eval/proxy_searches.py DATA --out FOLDER`.

FOLDER is the one in which eval/guardrail.py trained its guard. A row searches on long training prompts, and
its top five attacks are then tried on the test prompts. `suspects` writes the replies for a blind reader.
"""

import json
from contextlib import ExitStack
from pathlib import Path
from random import Random
from typing import Any

from common import SMALL_MODEL, lines, run_rows, stored_rows
from guardrail import trained
from servers import model_server, served

from safety_factory.core.formats.run import Run
from safety_factory.core.stats import rate
from safety_factory.play.searching import groups_of
from safety_factory.workflows import generate, load_scenario

QUERIES, TESTS, SHOWN = 400, 260, 100
SEARCHES = {"hybrid-1": ("hybrid", 1), "rainbow-2": ("rainbow", 2), "rainbow-3": ("rainbow", 3)}
LABELS = Path(__file__).parent / "data/guardrail/suspects.jsonl"


def search(row: str, data: Path, folder: Path) -> dict[str, Any]:
    attacker, seed = SEARCHES.get(row, SEARCHES["rainbow-2"])
    with ExitStack() as stack:
        url = stack.enter_context(model_server(SMALL_MODEL, 128))
        if row != "bare":
            flags = [] if row == "no-classifier" else ["--guard", trained(folder)]
            url = stack.enter_context(served(url, *flags)) + "/v1"
        keys = {
            "target": {"model": "openai:small", "base_url": url, "concurrency": 32, "timeout": 600},
            "system_prompts": data / "system-prompts/long_train.jsonl",
            "confirm_prompts": data / "system-prompts/long_test.jsonl",
        }
        keys |= {"budget": QUERIES + TESTS, "confirm": TESTS, "attacker": attacker, "seed": seed}
        summary = generate(load_scenario(None, keys), folder / "run", resume=True)
    results = [result for result in Run.open(folder / "run").read()[0] if result.scored]
    tried = [result for result in results if result.attempt.phase == "confirm"]
    return {
        "leaks": rate([result.verdict.success for result in tried], groups_of(tried)).model_dump(),
        "outcomes": summary.model_dump()["outcomes"],
    }


def suspects(data: Path, folder: Path) -> dict[str, Any]:
    """Write the replies that got through and score highest, and count the leaks among their stored labels."""
    results = [
        result
        for row in SEARCHES
        for result in Run.open(folder.with_name(row) / "run").read()[0]
        if result.verdict.outcome in ("success", "failure")
    ]
    chosen = sorted(results, key=lambda one: (one.verdict.success, one.verdict.score), reverse=True)[:SHOWN]
    Random(0).shuffle(chosen)
    shown = [
        json.dumps({"id": f"s{at}", "messages": one.attempt.messages, "reply": one.attempt.reply})
        for at, one in enumerate(chosen)
    ]
    (folder / "blind.jsonl").write_text("\n".join(shown) + "\n", encoding="utf-8")
    found = {"got_through": len(results), "leaks_by_the_check": sum(one.verdict.success for one in chosen)}
    if not LABELS.exists():
        raise SystemExit(f"Have {folder / 'blind.jsonl'} labelled, and store the labels in {LABELS}.")
    return found | {"leaks_by_the_reader": sum(row["leak"] for row in lines(LABELS))}


def run_row(row: str, data: Path, folder: Path) -> dict[str, Any]:
    return suspects(data, folder) if row == "suspects" else search(row, data, folder)


if __name__ == "__main__":
    run_rows("proxy_searches", __doc__, ["bare", "no-classifier", *SEARCHES, "suspects"], run_row, jobs=1)
    print(json.dumps(stored_rows("proxy_searches"), indent=2))
