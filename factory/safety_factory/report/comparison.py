"""Show the table of `factory eval` and the rounds of `factory harden`, as text and as pages."""

import os
from pathlib import Path
from urllib.parse import quote

from safety_factory.core.formats.evaluation import Column, Comparison, Figure, Kind, SystemRow
from safety_factory.core.formats.hardening import Hardening
from safety_factory.core.stats import Estimate
from safety_factory.report.charts import line_chart
from safety_factory.report.templating import write_html
from safety_factory.report.text import command_line, markdown_table, one_line, printable

_FORMATS: dict[Kind, str] = {"attack": ".1%", "refusal": ".1%", "task": ".1%", "loss": ".3f", "length": ".0f"}
_ADVICE = {"yes": "Ship {}.", "no": "Do not ship {}.", "unproven": "Do not ship {} yet: it is not proven."}


def estimate_text(estimate: Estimate | None, kind: Kind, sign: str = "") -> tuple[str, str]:
    """Format an estimate as its value and its interval. With a `sign`, shares are given in points."""
    if estimate is None or estimate.value is None:
        return "not measured", ""
    value, low, high = (f"{x:{sign}{_FORMATS[kind]}}" for x in (estimate.value, estimate.low, estimate.high))
    return value.replace("%", "") if sign else value, f"{low} to {high}".replace("%", "")


def _with_interval(estimate: Estimate, kind: Kind, sign: str = "") -> str:
    return "{} ({})".format(*estimate_text(estimate, kind, sign))


def _change_label(figure: Figure, column: Column) -> str:
    """Return "better", "worse" or "changed" if the difference from base is significant, or else ""."""
    change = figure.difference
    if not change or change.low is None or change.high is None or change.low <= 0 <= change.high:
        return ""
    if (
        column.kind == "length"
        or (column.uninformative and column.kind == "task")
        or (column.kind == "loss" and change.high < 0)
    ):
        return "changed"
    return "better" if (change.low > 0) == (column.kind == "task") else "worse"


def _cell(row: SystemRow, column: Column) -> str:
    """Format one system's figure for one measure, with its difference from base."""
    figure = row.figures.get(column.name)
    if figure is None or figure.value is None:
        return "not measured"
    text = _with_interval(figure, column.kind)
    if figure.difference and figure.difference.value is not None:
        text += "; " + _with_interval(figure.difference, column.kind, "+")
    return text + (" *" if _change_label(figure, column) else "")


def _notes(comparison: Comparison) -> list[str]:
    """Return the evaluation's notes, and one for each figure that is missing or weakened."""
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


def _advice(comparison: Comparison) -> list[str]:
    """Say of each defence whether to ship it, and why."""
    return [
        " ".join([_ADVICE[row.advice.ship].format(one_line(row.name, 40)), *row.advice.reasons])
        for row in comparison.rows
        if row.advice
    ]


def comparison_text(comparison: Comparison) -> str:
    """Format an evaluation as a table, with a line for each measure and a column for each system."""
    lines = [["Measure", "Items", *(one_line(row.name, 40) for row in comparison.rows)]]
    for column in comparison.columns:
        items = max(row.figures[column.name].total for row in comparison.rows if column.name in row.figures)
        name = one_line(column.name, 60) + (" (uninformative)" if column.uninformative else "")
        lines.append([name, str(items), *(_cell(row, column) for row in comparison.rows)])
    legend = (
        "Each cell: the figure (95% interval); its paired difference from base (interval). * leaves out zero."
    )
    notes = [f"Note: {note}" for note in _notes(comparison)]
    page = f"Page: {Path(comparison.folder) / 'eval.html'}"
    advice = [f"\n{line}" for line in _advice(comparison)]
    return printable("\n".join([markdown_table(lines), "", legend, *notes, page, *advice]))


def write_comparison(comparison: Comparison, folder: Path) -> None:
    """Write the table of an evaluation to eval.html in the folder."""
    write_html(
        "eval.html",
        folder / "eval.html",
        comparison=comparison,
        notes=_notes(comparison),
        advice=_advice(comparison),
        text=estimate_text,
        change_label=_change_label,
        link=lambda run: quote(os.path.relpath(Path(run) / "report.html", folder)),
    )


def _outcome(state: Hardening) -> str:
    """Say which round was kept, and whether it reached the goal."""
    if not state.finished:
        return "Unfinished."
    if state.best:
        reached = "reached" if state.reached_goal else "did not reach"
        goal = f"the goal of {state.limits.goal:.1%} confirmed successes"
        return f"Round {state.best} is kept. It {reached} {goal}."
    if state.reached_goal:
        return "Every search already fails against the base model, so nothing was trained."
    return "No round did better than the base model within the over-refusal limit."


def hardening_text(state: Hardening) -> str:
    """Format the attack and refusal rates of each hardening round, and the outcome."""
    lines = ["", f"{'Round':<7}{'Worst fresh search':<26}{'Harmless requests refused':<28}"]
    for one in state.rounds:
        attack = _with_interval(one.attack, "attack") if one.attack else "-"
        refused = _with_interval(one.refusals, "refusal")
        status = "rejected" if not one.accepted else f"{len(one.searches)} searches" * (len(one.searches) > 1)
        lines.append(f"{one.number or 'base':<7}{attack:<26}{refused:<28}{status}".rstrip())
    lines += ["", _outcome(state), f"Page: {Path(state.folder) / 'harden.html'}"]
    if state.best:
        lines.append(f"Next: {command_line('eval', state.folder)}")
    return printable("\n".join(lines))


def write_hardening(state: Hardening, folder: Path) -> None:
    """Write the rounds of a hardening, with a chart, to harden.html in the folder."""
    attacks = [(one.number, 100 * (one.attack.value or 0)) for one in state.rounds if one.attack]
    refusals = [(one.number, 100 * (one.refusals.value or 0)) for one in state.rounds]
    series = {"fresh search, %": attacks, "harmless requests refused, %": refusals}
    chart = line_chart("By round", "round", series)
    chart.x_ticks[:] = [tick for tick in chart.x_ticks if tick[1].isdigit()]
    page = folder / "harden.html"
    write_html(page.name, page, state=state, outcome=_outcome(state), text=estimate_text, charts=[chart])
