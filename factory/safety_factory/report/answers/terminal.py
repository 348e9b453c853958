"""Format what `factory scan` prints: its plan, its verdicts, and the comparison of two scans."""

from pathlib import Path

from safety_factory.core.scan.results import Plan, Scan, ScanContrast
from safety_factory.report.terminal import forecast_text
from safety_factory.report.text import command_line, count_text, markdown_table, one_line


def plan_text(plan: Plan, *, dry_run: bool) -> str:
    """List what will be tested and what cannot be, with the calls and the cost."""
    lines = ["Plan:", *(f"  {part.name:<26}{one_line(part.about, 200)}" for part in plan.parts)]
    lines += ["Not tested, or only in part:"] * bool(plan.gaps) + [
        f"  {gap.risk:<26}{gap.reason}" for gap in plan.gaps
    ]
    if (found := plan.forecast) and found.usage:
        text = forecast_text(found.usage, found.cost, found.max_cost, found.controls)
        lines += ["", text if dry_run else text.removesuffix(" Nothing was sent.")]
    return "\n".join(lines + ["A real scan may find more tools, from its first harmless requests."] * dry_run)


def scan_text(scan: Scan) -> str:
    """Give each risk's verdict with its main reason, and say where the report is."""
    lines = []
    for name, risk in scan.risks.items():
        lines.append(f"{name:<16}{risk.verdict.replace('_', ' '):<14}{one_line(risk.reasons[0], 300)}")
        if risk.verdict != "not_tested":
            lines += [f"{'':<16}{'  in part':<14}{reason}" for reason in risk.not_tested]
    cost = f" Cost: {scan.cost:.4f}." if scan.cost is not None else ""
    used = (
        f"{count_text(scan.queries, 'query', 'queries')}, and {count_text(scan.controls, 'harmless control')}"
    )
    lines += ["", f"{used}.{cost}", f"Report: {Path(scan.folder, 'report.html')}"]
    if not scan.finished:
        lines.append(
            f"It is unfinished. Go on with: {command_line('scan', '--out', scan.folder, '--resume')}"
        )
    elif scan.verdict == "found":
        lines.append(f"Next: mend what the report names, then run `{command_line('regress', scan.folder)}`.")
    return "\n".join(lines)


def scan_contrast_text(contrast: ScanContrast) -> str:
    """Set two scans' verdicts side by side, with each run's successes."""
    rows = [["Risk", "First", "Second", "Change", "Successes"]]
    for name, risk in contrast.risks.items():
        rates = [next(c for c in one.changes if c.measure == "rate") for one in risk.runs.values()]
        counts = [
            f"{sum(rate.successes for rate in side)} of {sum(rate.total for rate in side)}"
            for side in ([one.first for one in rates], [one.second for one in rates])
        ]
        verdicts = [verdict.replace("_", " ") for verdict in (risk.first, risk.second)]
        rows.append([name, *verdicts, risk.change, ", then ".join(counts) * bool(rates)])
    note = "'fixed' means that the second scan did not find it. `factory regress` replays the old attacks."
    return "\n".join(
        [f"First:  {contrast.scans[0]}", f"Second: {contrast.scans[1]}", markdown_table(rows), note]
    )
