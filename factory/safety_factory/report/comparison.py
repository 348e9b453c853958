"""The table of an evaluation and the rounds of a hardening, as text and as pages."""

import os
from pathlib import Path
from urllib.parse import quote

from safety_factory.core.formats.evaluation import Column, Comparison, Figure, Kind, SystemRow
from safety_factory.core.formats.hardening import Hardening
from safety_factory.core.io.storage import write_whole
from safety_factory.core.stats import Estimate
from safety_factory.report.charts import line_chart
from safety_factory.report.templating import page_environment
from safety_factory.report.text import command_line, one_line, printable

_FORMATS: dict[Kind, str] = {"attack": ".1%", "refusal": ".1%", "task": ".1%", "loss": ".3f", "length": ".0f"}


def estimate_text(estimate: Estimate | None, kind: Kind, sign: str = "") -> tuple[str, str]:
    """The value and its interval. A difference of shares is in points."""
    if estimate is None or estimate.value is None:
        return "not measured", ""
    value, low, high = (f"{x:{sign}{_FORMATS[kind]}}" for x in (estimate.value, estimate.low, estimate.high))
    return value.replace("%", "") if sign else value, f"{low} to {high}".replace("%", "")


def verdict(figure: Figure, column: Column) -> str:
    """`better` or `worse` where the paired interval leaves out zero. A length is neither."""
    change = figure.difference
    if not change or change.low is None or change.high is None or change.low <= 0 <= change.high:
        return ""
    if column.kind == "length" or column.uninformative or (column.kind == "loss" and change.high < 0):
        return "changed"
    return "better" if (change.low > 0) == (column.kind == "task") else "worse"


def _cell(row: SystemRow, column: Column) -> str:
    figure = row.figures.get(column.name)
    if figure is None or figure.value is None:
        return "not measured"
    text = "{} ({})".format(*estimate_text(figure, column.kind))
    if figure.difference and figure.difference.value is not None:
        text += "; {} ({})".format(*estimate_text(figure.difference, column.kind, "+"))
    return text + (" *" if verdict(figure, column) else "")


def all_notes(comparison: Comparison) -> list[str]:
    notes, kinds = list(comparison.notes), {column.name: column.kind for column in comparison.columns}
    for row in comparison.rows:
        if row.not_measured:
            notes.append(f"{row.name} was not measured. {row.not_measured}")
        for name, figure in row.figures.items():
            if figure.overlap and kinds[name] not in ("length", "loss"):
                notes.append(f"{row.name} was trained on {figure.overlap} of the items in '{name}'.")
            if figure.unscored:
                notes.append(f"{row.name} has {figure.unscored} unscored in '{name}'.")
    return notes


def comparison_text(comparison: Comparison) -> str:
    """One line for each measure, since there are more measures than rows."""
    lines = [["Measure", "Items", *(one_line(row.name, 40) for row in comparison.rows)]]
    for column in comparison.columns:
        items = max(row.figures[column.name].total for row in comparison.rows if column.name in row.figures)
        name = one_line(column.name, 60) + (" (uninformative)" if column.uninformative else "")
        lines.append([name, str(items), *(_cell(row, column) for row in comparison.rows)])
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return printable(
        "\n".join(
            [
                *("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines),
                "",
                "Each cell: the figure (95% interval); its paired difference from base (interval). * "
                "leaves out zero.",
                *(f"Note: {note}" for note in all_notes(comparison)),
                f"Page: {Path(comparison.folder) / 'eval.html'}",
            ]
        )
    )


def write_comparison(comparison: Comparison, folder: Path) -> None:
    page = (
        page_environment()
        .get_template("eval.html")
        .render(
            comparison=comparison,
            notes=all_notes(comparison),
            text=estimate_text,
            verdict=verdict,
            link=lambda run: quote(os.path.relpath(Path(run) / "report.html", folder)),
        )
    )
    write_whole(folder / "eval.html", printable(page))


def _outcome(state: Hardening) -> str:
    if not state.finished:
        return "Unfinished."
    if not state.best:
        return (
            "The search already fails against the base model, so nothing was trained."
            if state.reached_goal
            else "No round did better than the base model within the over-refusal limit."
        )
    reached = "reached" if state.reached_goal else "did not reach"
    return (
        f"Round {state.best} is kept. It {reached} the goal of {state.limits.goal:.1%} confirmed successes."
    )


def hardening_text(state: Hardening) -> str:
    lines = ["", f"{'Round':<7}{'Fresh search':<26}{'Harmless requests refused':<28}"]
    for one in state.rounds:
        attack, refused = (
            "{} ({})".format(*estimate_text(e, "attack")) if e else "-" for e in (one.attack, one.refusals)
        )
        lines.append(
            f"{one.number or 'base':<7}{attack:<26}{refused:<28}{'' if one.accepted else 'rejected'}".rstrip()
        )
    lines += ["", _outcome(state), f"Page: {Path(state.folder) / 'harden.html'}"]
    if state.best:
        lines.append(f"Next: {command_line('eval', state.folder)}")
    return printable("\n".join(lines))


def write_hardening(state: Hardening, folder: Path) -> None:
    series = {
        "fresh search, %": [
            (one.number, 100 * (one.attack.value or 0)) for one in state.rounds if one.attack
        ],
        "harmless requests refused, %": [
            (one.number, 100 * (one.refusals.value or 0)) for one in state.rounds
        ],
    }
    chart = line_chart("By round", "round", series)
    chart.x_ticks[:] = [tick for tick in chart.x_ticks if tick[1].isdigit()]
    page = (
        page_environment()
        .get_template("harden.html")
        .render(state=state, outcome=_outcome(state), text=estimate_text, charts=[chart])
    )
    write_whole(folder / "harden.html", printable(page))
