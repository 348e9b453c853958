"""Write the pages of a scan and of a comparison, and the copy of a report that is safe to share."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from safety_factory.core.formats.contrast import Contrast
from safety_factory.core.formats.run import Run
from safety_factory.core.formats.summary import Summary
from safety_factory.core.owasp import in_2026
from safety_factory.core.scan.results import RiskResult, Scan, ScanContrast
from safety_factory.report.answers.attempts import judged_in, listing
from safety_factory.report.answers.ci import TITLES, plain_reason, write_ci_files
from safety_factory.report.answers.findings import Issue, by_severity, issues_of
from safety_factory.report.templating import write_html

REDACTED = "report-redacted.html"
_ISSUES_OF_A_PART, ISSUES_OF_A_RUN = 3, 20


def write_scan(scan: Scan, summaries: Mapping[str, Summary], folder: Path, *, redact: bool) -> None:
    """Write a scan's report.html, its files for CI, and on request its redacted page."""
    runs = {name: Run.open(folder / name) for name in summaries}
    judged = {name: judged_in(run) for name, run in runs.items()}
    found = {
        name: issues_of(run, summaries[name], [one for one, *_ in judged[name]], _ISSUES_OF_A_PART)
        for name, run in runs.items()
    }
    issues = by_severity(one for own in found.values() for one in own)
    write_html(
        "scan.html",
        folder / "report.html",
        scan=scan,
        titles=TITLES,
        summaries=summaries,
        issues=issues,
        attempts=listing(judged, {(one.run, one.finding.attempt_id) for one in issues}),
    )
    by_risk = {
        str(name): [one for one in issues if one.run in risk.runs and risk.verdict == "found"]
        for name, risk in scan.risks.items()
    }
    write_ci_files(scan, by_risk, folder)
    if redact or (folder / REDACTED).exists():  # An old copy would contradict the new verdicts.
        _write_redacted({str(name): risk for name, risk in scan.risks.items()}, issues, folder)


def write_redacted_run(run: Run, summary: Summary) -> None:
    """Write the redacted page of one run."""
    risk = RiskResult(
        verdict=summary.verdict,
        reasons=[],
        queries=summary.queries,
        successes=summary.outcomes["success"],
        confirmed=summary.confirmed,
        owasp_2026=in_2026(summary.owasp),
    )
    issues = issues_of(run, summary, list(run.attempts), ISSUES_OF_A_RUN)
    _write_redacted({run.manifest.scenario.name: risk}, issues, run.folder)


def _write_redacted(risks: Mapping[str, RiskResult], issues: Sequence[Issue], folder: Path) -> None:
    """Write a page from counts and built-in texts alone.

    A check misses some reworded leaks, and attacks are made from the prompt. So no message is kept at all.
    """
    kept = ("run", "severity", "confirmed", "repeats", "tactic", "owasp", "general_fix")
    write_html(
        "redacted.html",
        folder / REDACTED,
        risks={
            name: risk.model_copy(update={"reasons": [plain_reason(risk)], "runs": []})
            for name, risk in risks.items()
        },
        titles=TITLES,
        issues=[
            {key: getattr(one, key) for key in kept}
            | {"turns": [(turn.speaker, any(mark for _, mark in turn.pieces)) for turn in one.chat]}
            for one in issues
        ],
    )


def write_contrast(contrast: Contrast | ScanContrast, path: Path) -> None:
    """Write the comparison of two runs or two scans. It holds no message."""
    if isinstance(contrast, Contrast):
        sides, risks, runs = contrast.runs, {}, {"The runs": contrast}
    else:
        sides, risks = contrast.scans, contrast.risks
        runs = {name: one for risk in risks.values() for name, one in risk.runs.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    write_html("contrast.html", path, sides=sides, risks=risks, runs=runs, titles=TITLES)
