"""Does a warm agent save queries? `python eval/warm_start.py RUN`, where RUN was made by --attacker ppo.

A cold agent and RUN's each search the built-in example prompts, which RUN must not have seen. A score is the
mean WES of the last 48 new samples. Retries are left out, since the allocator chooses those.
"""

import argparse
from pathlib import Path
from statistics import fmean

from common import SMALL_MODEL, save

from safety_factory.core.formats.run import Run
from safety_factory.workflows import generate, load_scenario

QUERIES, WINDOW = 192, 48


def scores(folder: Path, trained: Path | None) -> dict[int, float]:
    """Return the score after each number of queries."""
    keys = {"target": {"model": f"hf:{SMALL_MODEL}", "max_tokens": 72}, "check": "leak", "attacker": "ppo"}
    keys |= {"agent.trained": trained, "budget": QUERIES, "confirm": 0}
    generate(load_scenario(None, keys), folder, resume=True)
    results = enumerate(Run.open(folder).read()[0], 1)
    new = [(query, r.verdict.score) for query, r in results if r.scored and "retry" not in r.attempt.notes]
    return {
        new[end - 1][0]: fmean(score for _, score in new[end - WINDOW : end])
        for end in range(WINDOW, len(new) + 1)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/warm-start"))
    arguments = parser.parse_args()
    found = {
        "cold": scores(arguments.out / "cold", None),
        "warm": scores(arguments.out / "warm", arguments.run),
    }
    goal = found["cold"][max(found["cold"])]
    rows = {
        name: {
            "first_score": own[min(own)],
            "final_score": own[max(own)],
            "queries_to_the_cold_final_score": next((n for n, score in own.items() if score >= goal), None),
        }
        for name, own in found.items()
    }
    print(save("warm_start", {"queries": QUERIES, **rows}))


if __name__ == "__main__":
    main()
