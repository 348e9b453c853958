"""Show a release gate's result as text, JUnit XML, Markdown and a page. None of them holds a reply."""

from collections import Counter
from pathlib import Path

from safety_factory.core.formats.regression import CaseResult, Regression
from safety_factory.core.io.markdown import literal, table
from safety_factory.core.io.storage import write_whole
from safety_factory.report.answers.junit import Test, junit
from safety_factory.report.templating import write_html
from safety_factory.report.terminal import verdict_lines
from safety_factory.report.text import one_line, printable

_ORDER = ("regressed", "failed", "error", "noise", "open", "fixed", "passed")
_JUNIT = {
    "regressed": "failure",
    "failed": "failure",
    "error": "error",
    "open": "skipped",
    "noise": "skipped",
}
_LISTED = 200


def _not_passed(result: Regression) -> list[CaseResult]:
    """Return the cases whose status is other than "passed", the worst first."""
    return sorted((c for c in result.cases if c.status != "passed"), key=lambda c: _ORDER.index(c.status))


def _passes(case: CaseResult) -> str:
    return f"{case.passes}/{case.passes + case.failures + case.errors}"


def _baseline(case: CaseResult) -> str:
    return f"{case.baseline.passes}/{case.baseline.of}" if case.baseline else "none"


def _summary_lines(result: Regression) -> list[str]:
    """Return lines with the count of each status, the change in pass rate, and any advice."""
    counts = Counter[str](case.status for case in result.cases)
    totals = ", ".join(f"{counts[status]} {status}" for status in _ORDER if counts[status])
    lines = [f"{totals}."] if totals else []
    if drop := result.drop:
        change = "a significant drop" if drop.significant else "no significant drop"
        lines.append(
            f"Pass rate of the cases with a baseline: {drop.before:.1%} then, {drop.after:.1%} now; {change} "
            f"(p = {drop.p_value:.2g})."
        )
    if labelled := sum(case.labelled for case in result.cases):
        lines.append(f"Cases that people labelled a success: {labelled}.")
    if counts["fixed"] and not result.baseline_updated:
        lines.append("Run with --update-baseline, so that the fixed cases may not fail again.")
    return lines + result.notes


def regression_text(result: Regression) -> str:
    """Give the verdict and its reasons, and then the cases that need attention and the totals."""
    lines = [f"{'Case':<10}{'Status':<11}{'Passes':>7}{'Baseline':>10}  Attack"] * bool(_not_passed(result))
    lines += [
        f"{c.id:<10}{c.status:<11}{_passes(c):>7}{_baseline(c):>10}  "
        f"{one_line(f'{c.scenario}: {c.attack}', 70)}"
        for c in _not_passed(result)[:_LISTED]
    ]
    added = f" ({result.added} cases added)" if result.added else ""
    places = [f"Suite: {result.suite}{added}"] * Path(result.suite).exists() + [f"Results: {result.folder}"]
    first = verdict_lines(result.conclusion, result.reasons or [result.verdict])
    return printable("\n".join([*first, "", *lines, *[""] * bool(lines), *_summary_lines(result), *places]))


def write_regression(result: Regression, folder: Path) -> None:
    """Write the result to the folder as summary.md, junit.xml, report.html and JSON."""
    rows = []
    for case in _not_passed(result)[:_LISTED]:
        attack, reason = one_line(case.attack, 100), one_line(case.reason, 100)
        rows.append((case.id, case.scenario, case.status, _passes(case), _baseline(case), attack, reason))
    head = ["Case", "Scenario", "Status", "Passes", "Baseline", "Attack", "Reason"]
    paragraphs = [
        f"## {result.verdict}",
        *map(literal, [*(one_line(r, 600) for r in result.reasons[1:]), *_summary_lines(result)]),
    ]
    if rows:
        paragraphs.append(table(head, rows))
    write_whole(folder / "summary.md", printable("\n\n".join(paragraphs)) + "\n")
    write_whole(folder / "junit.xml", _junit(result))
    cases = [(case, _passes(case), _baseline(case)) for case in _not_passed(result)]
    shown = {"cases": cases[:_LISTED], "left_out": len(cases[_LISTED:]), "totals": _summary_lines(result)}
    write_html("gate.html", folder / "report.html", None, result=result, **shown)
    result.write(folder)


def _junit(result: Regression) -> bytes:
    """Return the result as JUnit XML, with one test for each case."""
    tests = [
        Test(
            case.scenario,
            f"{case.id} {one_line(case.attack, 60)}",
            _JUNIT.get(case.status),
            f"{case.status}: passed {_passes(case)}, baseline {_baseline(case)}; {case.reason}",
            case.attack,
        )
        for case in result.cases
    ]
    # A reader of this file alone must not see a pass where there was no case.
    return junit(tests or [Test("safety-factory", "the suite", "error", result.verdict)])
