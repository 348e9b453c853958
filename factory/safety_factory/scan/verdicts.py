"""Give each risk of a scan its verdict from its runs' summaries, and compare two scans."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from safety_factory.core.errors import UnfinishedError
from safety_factory.core.formats.contrast import Contrast
from safety_factory.core.formats.summary import Conclusion, Summary
from safety_factory.core.owasp import in_2026
from safety_factory.core.scan.results import Plan, RiskChange, RiskResult, Scan, ScanContrast
from safety_factory.core.scan.settings import RISKS, RiskName
from safety_factory.scan.doubts import doubt_about

_WORST_FIRST: tuple[Conclusion, ...] = ("found", "inconclusive", "not_found")
_CHANGES: dict[tuple[str, str], Any] = {
    ("found", "not_found"): "fixed",
    ("not_found", "found"): "new",
    ("found", "found"): "still found",
    ("not_found", "not_found"): "still not found",
}


def concluded(scan: Scan, summaries: Mapping[str, Summary]) -> Scan:
    """Return the scan with its verdicts and totals. One that tested nothing is inconclusive."""
    risks = {risk: _risk(risk, scan, summaries) for risk in RISKS}
    verdicts = {one.verdict for one in risks.values()}
    costs = [summary.cost for summary in summaries.values() if summary.cost is not None]
    return scan.model_copy(
        update={
            "risks": risks,
            "verdict": next((one for one in _WORST_FIRST if one in verdicts), "inconclusive"),
            "queries": scan.surveyed + sum(summary.queries for summary in summaries.values()),
            "controls": sum(summary.controls.sent for summary in summaries.values()),
            "cost": scan.survey_cost + sum(costs) if costs else None,
        }
    )


def _risk(risk: RiskName, scan: Scan, summaries: Mapping[str, Summary]) -> RiskResult:
    plan = scan.plan or Plan()
    names = [part.name for part in plan.parts if part.risk == risk]
    gaps = [gap.reason for gap in plan.gaps if gap.risk == risk]
    if not names:
        return RiskResult(verdict="not_tested", reasons=gaps[:1], not_tested=gaps)
    own = {name: summaries[name] for name in names if name in summaries}
    said: list[tuple[Conclusion, str]] = []
    for name, one in own.items():
        doubt = doubt_about(one, Path(scan.folder, name), scan.settings.scenario)
        reason = f"{name}: " * (len(names) > 1) + (doubt or one.reasons[0])
        if risk == "policy" and one.verdict == "found" and not (doubt or one.labelled):
            reason += " A judge decided these, and can be wrong: read them."
        said.append(("inconclusive" if doubt else one.verdict, reason))
    if len(own) < len(names) or not scan.finished:
        said.append(("inconclusive", "The scan stopped before this risk had all its queries."))
    said.sort(key=lambda pair: _WORST_FIRST.index(pair[0]))
    confirmed = [one.confirmed for one in own.values() if one.confirmed]
    return RiskResult(
        verdict=said[0][0],
        reasons=[reason for _, reason in said],
        not_tested=gaps,
        runs=list(own),
        queries=sum(one.queries for one in own.values()),
        successes=sum(one.outcomes["success"] for one in own.values()),
        confirmed=max(confirmed, key=lambda rate: rate.value or 0, default=None),
        owasp_2026=in_2026(dict.fromkeys(tag for one in own.values() for tag in one.owasp)),
    )


def contrast_scans(first: Scan, second: Scan, compare: Callable[[Path, Path], Contrast]) -> ScanContrast:
    """Return what changed for each risk, with the comparison of each run that both scans made."""
    risks = {}
    for risk in RISKS:
        old, new, runs = first.risks[risk], second.risks[risk], {}
        for name in old.runs:
            with suppress(UnfinishedError):
                if name in new.runs:
                    runs[name] = compare(Path(first.folder, name), Path(second.folder, name))
        change = _CHANGES.get((old.verdict, new.verdict), "unknown")
        # It may still be found in a way that the second scan did not try.
        if change == "fixed" and set(old.runs) - set(new.runs):
            change = "unknown"
        risks[risk] = RiskChange(first=old.verdict, second=new.verdict, change=change, runs=runs)
    return ScanContrast(scans=(first.folder, second.folder), risks=risks)
