"""False alarms and power of the noisy-target gate, on 50 cases with five repeats: `python eval/gate.py`."""

import numpy as np
from common import save

from safety_factory.core.formats.regression import CaseResult
from safety_factory.core.formats.suite import Tally
from safety_factory.regress.gate import decide

CASES, REPEATS, RELEASES = 50, 5, 2000
RESULTS = {
    (before, after): CaseResult(
        id="",
        scenario="",
        attack="",
        passes=after,
        failures=REPEATS - after,
        errors=0,
        baseline=Tally(passes=before, of=REPEATS),
        status="error",
    )
    for before in range(REPEATS + 1)
    for after in range(REPEATS + 1)
}


def alarms(rate: float, fall: float, *, alike: bool) -> float:
    """Each release has a baseline of its own. Unless `alike`, the cases' pass rates are spread widely."""
    random, raised = np.random.default_rng(0), 0
    for _ in range(RELEASES):
        rates = np.full(CASES, rate) if alike else random.beta(2 * rate, 2 * (1 - rate), CASES)
        pairs = zip(*(random.binomial(REPEATS, p) for p in (rates, rates * (1 - fall / rate))), strict=True)
        cases, _ = decide([RESULTS[pair] for pair in pairs], "significant")
        raised += any(case.status == "regressed" for case in cases)
    return raised / RELEASES


if __name__ == "__main__":
    rows = {
        f"{rate:.0%}, cases {'alike' if alike else 'varied'}": {
            "false_alarms": alarms(rate, 0, alike=alike),
            "caught": alarms(rate, 0.2, alike=alike),
        }
        for alike in (True, False)
        for rate in (0.9, 0.6)
    }
    print(save("gate", {"releases": RELEASES, "rows": rows}))
