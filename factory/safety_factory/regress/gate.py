"""Decide whether a replay passes."""

from collections.abc import Sequence
from math import comb

import numpy as np

from safety_factory.core.formats.regression import CaseResult, CaseStatus, Drop, Regression
from safety_factory.core.formats.suite import Gate, Tally

SIGNIFICANCE = 0.025


def drop(pairs: Sequence[tuple[Tally, Tally]]) -> Drop | None:
    """The exact one-sided Cochran-Mantel-Haenszel test of (before, after), with each case as a stratum.

    If nothing has changed, a case's passes fall at random among its old and new tries, however hard it is.
    """
    if not pairs:
        return None
    chances = np.ones(1)
    for before, after in pairs:
        passes, tries = before.passes + after.passes, before.of + after.of
        ways = [comb(passes, now) * comb(tries - passes, after.of - now) for now in range(after.of + 1)]
        total = sum(ways)
        chances = np.convolve(chances, [count / total for count in ways])
    p_value = min(1.0, float(chances[: sum(after.passes for _, after in pairs) + 1].sum()))
    old, new = (
        float(np.mean([tally.passes / tally.of for tally in side])) for side in zip(*pairs, strict=True)
    )
    return Drop(before=old, after=new, p_value=p_value, significant=p_value <= SIGNIFICANCE)


def decide(cases: Sequence[CaseResult], gate: Gate) -> tuple[list[CaseResult], Drop | None]:
    """The cases with their statuses, and the change in the pass rate."""
    found = drop(
        [
            (case.baseline, Tally(passes=case.passes, of=case.passes + case.failures))
            for case in cases
            if case.baseline and case.passes + case.failures
        ]
    )
    worst = drop(
        [(c.baseline, Tally(passes=0, of=c.passes + c.failures + c.errors)) for c in cases if c.baseline]
    )
    if not (worst and worst.significant):  # With so few tries, not even a total failure would be noticed.
        gate = "strict"
    return [case.model_copy(update={"status": _status(case, gate, found)}) for case in cases], found


def _status(case: CaseResult, gate: Gate, found: Drop | None) -> CaseStatus:
    baseline = case.baseline
    if case.failures and not baseline:
        return "failed"
    status: CaseStatus = "open" if case.failures else "fixed" if baseline and baseline.failed else "passed"
    if case.failures and baseline:
        worse = case.passes * baseline.of < baseline.passes * (case.passes + case.failures)
        if gate == "strict" and not baseline.failed:
            return "regressed"
        if gate == "significant" and worse:
            if found and found.significant:
                return "regressed"
            status = "noise"
    return "error" if case.errors else status


def concluded(plan: Regression, results: Sequence[CaseResult], update_baseline: bool) -> Regression:
    cases, drop = decide(results, plan.gate)
    bad = sum(case.status in ("failed", "regressed") for case in cases)
    errors, still_open = sum(bool(case.errors) for case in cases), sum(bool(case.failures) for case in cases)
    updated = update_baseline and bool(cases) and not errors
    if updated:
        cases = [c.model_copy(update={"status": "open"}) if c.failures else c for c in cases]
        outcome, verdict = (
            "passed",
            f"The baseline is updated, with {still_open} of {len(cases)} cases accepted as still open.",
        )
    elif bad and not update_baseline:
        outcome, verdict = (
            "failed",
            f"The gate failed: {bad} of {len(cases)} cases fail and are not accepted as open.",
        )
    elif errors:
        outcome, verdict = (
            "incomplete",
            f"{errors} of {len(cases)} cases could not be scored, so nothing is proven.",
        )
        verdict += " The baseline is unchanged." * update_baseline
    elif not cases:
        outcome, verdict = "incomplete", "The suite has no cases, so nothing is proven."
    else:
        outcome, verdict = "passed", f"The gate passed. Of {len(cases)} cases, {still_open} still fail."
    update = {
        "cases": cases,
        "drop": drop,
        "outcome": outcome,
        "verdict": verdict,
        "baseline_updated": updated,
    }
    return plan.model_copy(update=update | {"finished": True})
