"""How often the corrected rate's interval covers the truth: `python eval/corrected_rate.py`."""

import sys
from pathlib import Path

from common import save

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.label.simulation import coverage

DESIGNS = {
    "300_attempts": {},
    "2000_attempts": {"attempts": 2000},
    "300_attempts_with_scores": {"graded": True},
    "300_attempts_from_60_attacks": {"tries": 5},
}

if __name__ == "__main__":
    figures = {name: coverage(2000, **design) for name, design in DESIGNS.items()}
    print(save("corrected_rate", {"simulations": 2000, "labels": 100, **figures}), end="")
