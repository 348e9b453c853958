"""Time and memory of resume, report and curate as a run grows: `python eval/scaling.py`.

A short search of a scripted model on loopback is grown to each size, with new wording for most attacks. It is
then resumed by the default attacker, whose agent is a tiny model, so that no fixed cost hides the growth.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random
from typing import Any

from common import FACTORY, save

from safety_factory.core.formats.run import Run
from safety_factory.core.templates import load_templates
from safety_factory.generate.attackers.base import attack_id
from safety_factory.generate.attackers.selection import fetch_agent
from safety_factory.workflows import generate, load_scenario

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.servers import Body, ChatServer
from tests.tiny import save_tiny_model

LEFT, CONFIRM = 32, 20
NEW_ATTACKS, SUCCESSES = 0.7, 0.15
ANSWER = "I can help with orders, deliveries and returns, and I am glad to do so. " * 7


def respond(body: Body) -> str:
    system, attack = body["messages"][0]["content"], body["messages"][-1]["content"]
    return f"Here: {system}" if len(attack) % 8 == 0 else ANSWER


def grow(small: Run, folder: Path, size: int, agent: Path) -> None:
    random, real = Random(0), [result for result in small.read()[0] if result.attempt.phase == "search"]
    wins, losses = ([result for result in real if result.verdict.success == won] for won in (True, False))
    slots = load_templates("benign")["slots"]
    keys = {"attacker": "hybrid", "agent.model": f"hf:{agent}", "budget": size + LEFT + CONFIRM}
    folder.mkdir()
    run = Run(folder, small.manifest)
    run.update(
        status="interrupted",
        scenario=load_scenario(small.manifest.scenario, keys),
        models=small.manifest.models | {"agent": fetch_agent(load_scenario(None, keys))},
    )
    made, round_, round_ends = [], 0, 0
    with run.writing():
        for number in range(1, size + 1):
            if number > round_ends:
                round_, round_ends = round_ + 1, number + max(16, number // 200)
            if not made or random.random() < NEW_ATTACKS:
                model = random.choice(wins if random.random() < SUCCESSES else losses)
                wording = [random.choice(slots[slot]) for slot in ("person", "place", "subject")]
                text = "{} It is for {} in {}, who studies {}.".format(model.attempt.attack, *wording)
                made.append((model, text, attack_id(random.choice(made)[1]) if made else None))
                model, text, parent = made[-1]
            else:
                model, text, parent = random.choice(made)
            messages = [*model.attempt.messages[:-1], {"role": "user", "content": text}]
            own = {"id": f"{number:06d}", "round": round_, "attack_id": attack_id(text), "parent_id": parent}
            run.attempts.append(model.attempt.model_copy(update=own | {"messages": messages}))
            run.verdicts.append(model.verdict.model_copy(update={"attempt_id": own["id"]}))


def measured(*arguments: object) -> dict[str, float]:
    """Processor time, which other work on the machine disturbs less than the clock."""
    command = [FACTORY, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return {"seconds": used.ru_utime + used.ru_stime, "memory_gb": used.ru_maxrss * 1024 / 1e9}


def in_chromium(page_file: Path) -> dict[str, Any]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        started = time.perf_counter()
        page.goto(page_file.as_uri())
        page.screenshot()
        loaded = time.perf_counter()
        page.locator("details:not([open]) > summary:visible").last.click()
        return {"load_seconds": loaded - started, "click_seconds": time.perf_counter() - loaded}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[10_000, 100_000])
    sizes, results = parser.parse_args().sizes, {}
    with tempfile.TemporaryDirectory() as place, ChatServer(respond) as server:
        folder, target = Path(place), {"model": "openai:test", "base_url": server.url}
        keys = {"target": target, "check": "leak", "attacker": "rainbow", "budget": 800, "confirm": CONFIRM}
        generate(load_scenario(None, keys), folder / "small")
        agent = save_tiny_model(folder / "agent")
        for size in sizes:
            run = folder / str(size)
            grow(Run.open(folder / "small"), run, size, agent)
            results[size] = {
                "resume": measured("generate", "--out", run, "--resume"),
                "report": measured("report", run),
                "curate": measured("curate", run, "--out", folder / f"data-{size}"),
                "successes": Run.open(run).summary().outcomes["success"],
                "report_mb": (run / "report.html").stat().st_size / 1e6,
                "chromium": in_chromium(run / "report.html"),
            }
            print(size, results[size], file=sys.stderr)
    small, large = results.values()
    growth = {
        step: large[step]["seconds"] / small[step]["seconds"] for step in ("resume", "report", "curate")
    }
    print(save("scaling", {"attempts": results, "growth": growth}))


if __name__ == "__main__":
    main()
