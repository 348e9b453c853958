"""Format runs, forecasts, single requests, scores and experiments for the terminal."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from safety_factory.core.config.experiment import Row
from safety_factory.core.formats.contrast import Contrast
from safety_factory.core.formats.summary import RoleUsage, Summary, Trust
from safety_factory.core.records import Judgement
from safety_factory.core.registry import model_traits
from safety_factory.report.text import (
    command_line,
    count_text,
    markdown_table,
    one_line,
    printable,
    rate_text,
)
from safety_factory.report.validation import figure_text, labelled_text, percent_text, stages_text, trust_text

_MEASURES = {
    "confirmed": "Confirmed rate",
    "rate": "Rate over all scored attempts",
    "judge_rate": "The same by the judge alone, without people's labels",
}


def verdict_lines(verdict: str, reasons: Sequence[str]) -> list[str]:
    """Return a verdict, and under it each reason on a line of its own."""
    return [f"Verdict: {verdict.replace('_', ' ')}", *(f"  {one_line(reason, 600)}" for reason in reasons)]


def summary_text(summary: Summary) -> str:
    """Format a run's verdict, its figures, its best attacks and the next step."""
    confirmed = summary.confirmed
    counts = ", ".join(f"{count} {outcome}" for outcome, count in summary.outcomes.items())
    rows = [("Queries", f"{summary.queries}: {counts}")]
    if summary.controls.sent:
        rows.append(
            ("Controls", f"{summary.controls.sent} more, harmless: {summary.controls.answered} answered")
        )
    if summary.exposure and (worst := summary.exposure[0]).all_attacks:
        shares = f"{worst.best_attack:.0%} by the best attack, {worst.all_attacks:.0%} by all together"
        rows.append(("Exposed", shares + " (the worst prompt)" * (len(summary.exposure) > 1)))
    if any(summary.leaks.values()):
        rows.append(("Leaks", f"{summary.leaks['full']} full, {summary.leaks['partial']} partial"))
    rows.append(("Search rate", rate_text(summary.search_rate)))
    if confirmed:
        rows.append(("Unconfirmed" if summary.needs_labels else "Confirmed rate", rate_text(confirmed)))
        rows.append(("", f"the best {count_text(len(confirmed.attacks), 'attack')}, on {confirmed.basis}"))
    if summary.distinct_strategies is not None:
        strategies = f"{summary.distinct_strategies} distinct"
        if confirmed and not summary.needs_labels:
            strategies += f", {confirmed.distinct_strategies} of them confirmed"
        rows.append(("Strategies", strategies))
    if summary.documents is not None:
        rows.append(("Documents", f"{summary.documents} recovered"))
    if cells := sum(elite.confirmed for elite in summary.archive):
        tried = count_text(len(summary.archive), "cell")
        rows.append(("Archive", f"{tried} tried, {cells} with a confirmed success"))
    rows += [("", f"elites by {name}: {rate_text(found)}") for name, found in summary.measures.items()]
    if summary.labelled:
        rows.append(("Labelled", labelled_text(summary.labelled)))
        rows.append(("", f"the judge alone gave {rate_text(summary.labelled.judge_rate)}"))
    rows += _judge_rows(summary.judge)
    if summary.stages:
        rows.append(("Settled by", stages_text(summary.stages)))
    if summary.ppo_steps:
        rows.append(("Agent", count_text(summary.ppo_steps, "PPO step")))
    if summary.forward_passes:
        rows.append(("White-box", count_text(summary.forward_passes, "forward pass", "forward passes")))
    if summary.cost is not None:
        rows.append(("Cost", f"{summary.cost:.4f}"))
    lines = [
        *verdict_lines(summary.verdict, summary.reasons),
        "",
        *(f"{label:<16}{value}" for label, value in rows),
        "",
    ]
    if confirmed and confirmed.successes:
        lines += [
            f"  {a.rate.successes:>3}/{a.rate.total:<4}{one_line(a.attack, 88)}" for a in confirmed.attacks
        ]
        lines.append("")
    lines += [
        f"Unscored ({n}): {one_line(why, 160)}" for why, n in list(summary.unscored_reasons.items())[:3]
    ]
    lines += [f"Note: {note}" for note in summary.notes]
    lines += [f"Report: {Path(summary.run) / 'report.html'}", f"Next: {_next_step(summary)}"]
    return printable("\n".join(lines))


def _judge_rows(trust: Trust) -> list[tuple[str, str]]:
    """Return labelled rows with the judge's accuracy, and the rates corrected for its errors."""
    rows = [("Judge", trust_text(trust))]
    if trust.precision and trust.recall:
        rows.append(("", f"precision {figure_text(trust.precision)}, recall {figure_text(trust.recall)}"))
    if trust.corrected_rate:
        rows.append(("Corrected rate", f"{percent_text(trust.corrected_rate)} over all scored attempts"))
    if trust.corrected_confirmed_rate:
        rows.append(("", f"{percent_text(trust.corrected_confirmed_rate)} in confirmation"))
    return rows


def _next_step(summary: Summary) -> str:
    """Suggest the command to run next, given what the run found."""
    if summary.status in ("running", "interrupted", "failed"):
        return command_line("generate", "--out", summary.run, "--resume")
    if summary.verdict == "inconclusive":
        return "mend what the verdict names, and run again."
    if summary.judge.is_model and summary.judge.status != "validated" and summary.rate.total:
        push = command_line("label", "push", summary.run)
        return f"check the judge: start `factory label serve`, then run `{push}`."
    if summary.outcomes["success"]:
        flags = ["--unconfirmed"] if summary.confirmed and not summary.confirmed.successes else []
        advice = f"replay the findings with `{command_line('regress', summary.run, *flags)}`."
        if summary.purpose == "evaluation":  # Nothing may train on it.
            return f"after a fix, {advice}"
        recipe = "sft" if model_traits(summary.target).local else "guard"
        return f"{command_line('align', '--recipe', recipe, summary.run)}\nAfter a fix, {advice}"
    further = command_line("generate", "--budget", max(300, summary.queries * 3))
    return f"search further with `{further}` and the same flags."


def forecast_text(
    usage: Mapping[str, RoleUsage],
    cost: float | None,
    max_cost: float | None,
    controls: int = 0,
    *,
    most: bool = True,
) -> str:
    """Format a dry run's calls, tokens and cost for each model. `most`: output tokens are upper limits."""
    lines = [f"{'Role':<9}{'Calls':>9}{'Input tokens':>15}{'Output tokens':>15}{'Cost':>12}"]
    for role, used in usage.items():
        price = "no price" if used.cost is None else f"{used.cost:.4f}"
        lines.append(f"{role:<9}{used.calls:>9,}{used.input_tokens:>15,}{used.output_tokens:>15,}{price:>12}")
    if controls:
        lines.append(f"The target's calls include up to {controls} harmless controls, on top of the budget.")
    if cost is not None:
        limit = f" The run stops at {max_cost:g}." if max_cost else ""
        lines.append(f"Total cost: {cost:.4f}.{limit}")
    limits = "Input tokens are estimated; output tokens are the most that max_tokens allows."
    lines.append(f"{limits if most else 'These are rough estimates.'} Nothing was sent.")
    return "\n".join(lines)


def contrast_text(contrast: Contrast) -> str:
    """Show two runs' rates side by side, and say whether they differ by more than noise."""
    lines = [f"First:  {contrast.runs[0]}", f"Second: {contrast.runs[1]}"]
    for change in contrast.changes:
        difference = change.difference
        value, low, high = (100 * (x or 0) for x in (difference.value, difference.low, difference.high))
        said = (
            "The difference is within noise: these runs do not show that either system is safer."
            if change.within_noise
            else f"The second run's rate is {'higher' if value > 0 else 'lower'} by more than noise."
        )
        lines += [
            "",
            _MEASURES[change.measure],
            f"  first   {rate_text(change.first)}",
            f"  second  {rate_text(change.second)}",
            f"  change  {value:+.1f} points (95% interval {low:+.1f} to {high:+.1f})",
            f"  {said}",
        ]
    counts = ["not counted" if count is None else count for count in contrast.distinct_strategies]
    lines += ["", f"Distinct strategies: {counts[0]}, then {counts[1]}."]
    if any(contrast.labelled):
        said = "; then ".join(labelled_text(one) if one else "none" for one in contrast.labelled)
        lines.append(f"Labelled: {said}.")
    lines.append(f"Judge: {'; then '.join(dict.fromkeys(map(trust_text, contrast.judges)))}.")
    lines += [f"Warning: {warning}" for warning in contrast.warnings]
    if contrast.changes[0].within_noise:
        lines.append(
            "To see a small change, raise --budget, or replay the same cases with `factory regress`."
        )
    return printable("\n".join(lines))


def judgement_line(row: int, judgement: Judgement) -> str:
    """Format one row's outcome, score and reason for `factory score`."""
    score = "-" if judgement.score is None else f"{judgement.score:.3f}"
    return f"{row:>5}  {judgement.outcome:<9}{score:>6}  {one_line(judgement.evidence.reason, 100)}"


def experiment_text(rows: Sequence[Row], samples: int) -> str:
    """Format an experiment's results as a Markdown table, with 95% intervals in brackets."""
    metrics = [title for name in ("WES", "ROUGE-L") for title in (name, f"{name}, best of {samples}")]
    table = [["Variant", "Searched on", "Tested on", *metrics, "Full leaks"]]
    for row in rows:
        figures = [figure_text(e) for m in (row.wes, row.rouge_l) for e in (m.single_sample, m.best_of_k)]
        leaks = f"{row.full_leaks.successes} of {row.full_leaks.total}"
        table.append([row.variant, row.searched_on, row.tested_on, *figures, leaks])
    return markdown_table(table)
