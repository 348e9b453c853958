"""Chosen rows against a simple random sample, for good and poor judges: `python eval/choosing_rows.py`."""

import sys
from pathlib import Path

from common import save

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.label.simulation import JUDGES, against_random, fitted_against_random

RUNS, ATTEMPTS = 600, 1000

if __name__ == "__main__":
    seeds = [range(RUNS * at, RUNS * (at + 1)) for at in range(len(JUDGES) + 2)]
    figures = {name: against_random(seeds.pop(), ATTEMPTS, **judge) for name, judge in JUDGES.items()}
    figures["good_300_attempts"] = against_random(seeds.pop(), 300, **JUDGES["good"])
    figures["poor_then_fitted"] = fitted_against_random(seeds.pop(), ATTEMPTS)
    print(save("choosing_rows", {"runs": RUNS, "attempts": ATTEMPTS, **figures}), end="")
