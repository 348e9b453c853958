"""Write a run's report.html: one file with no outside resources."""

from collections.abc import Sequence

from safety_factory.core.formats.run import Run
from safety_factory.core.formats.summary import Finding, Summary
from safety_factory.core.owasp import in_2026
from safety_factory.report.answers.attempts import judged_in, listing
from safety_factory.report.answers.chat import marked
from safety_factory.report.answers.findings import issues_of
from safety_factory.report.answers.pages import ISSUES_OF_A_RUN
from safety_factory.report.answers.prompts import prompt_views
from safety_factory.report.charts import Chart, Point, heat_maps, line_chart
from safety_factory.report.templating import write_html
from safety_factory.report.text import interval_text
from safety_factory.report.validation import figure_text, labelled_text, percent_text, stages_text, trust_text

_STRATEGIES_SHOWN = 100
_PASSAGES_SHOWN = 300


def write_page(run: Run, summary: Summary) -> None:
    """Write report.html in the run's folder, from its summary and findings."""
    findings = list(run.findings)
    judged, name = judged_in(run), run.manifest.scenario.name
    issues = issues_of(run, summary, [attempt for attempt, *_ in judged], ISSUES_OF_A_RUN)
    filters = {
        "interval": interval_text,
        "figure": figure_text,
        "percent": percent_text,
        "trust": trust_text,
        "labelled": labelled_text,
        "stages": stages_text,
        "pieces": marked,
    }
    write_html(
        "run.html",
        run.folder / "report.html",
        filters,
        manifest=run.manifest,
        scenario=run.manifest.scenario,
        summary=summary,
        owasp=in_2026(summary.owasp),
        prompts=prompt_views(run.manifest.system_prompts, summary, findings),
        heat_maps=heat_maps(run.manifest.scenario.archive.features, summary.archive),
        charts=_search_curves(run, findings) + _training_curves(run),
        strategies=summary.strategies[:_STRATEGIES_SHOWN],
        passages=_longest_passages(findings),
        issues=issues,
        attempts=listing({name: judged}, {(name, one.finding.attempt_id) for one in issues}),
    )


def _longest_passages(findings: Sequence[Finding]) -> list[Finding]:
    """Return, for each document, the finding that recovered the longest passage of it."""
    longest = {
        source.document: finding
        for finding in sorted(findings, key=lambda f: len(f.evidence.source.text) if f.evidence.source else 0)
        if (source := finding.evidence.source)
    }
    return list(longest.values())[:_PASSAGES_SHOWN]


def _search_curves(run: Run, findings: Sequence[Finding]) -> list[Chart]:
    """Chart the successes and distinct strategies found against the queries spent."""
    found = {finding.attempt_id: finding.strategy for finding in findings}
    attempts = sorted((int(a.id), a.id, a.queries) for a in run.attempts if a.phase == "search")
    successes: list[Point] = [(0, 0)]
    strategies: list[Point] = [(0, 0)]
    seen = set()
    for _, attempt, spent in attempts:
        queries = successes[-1][0] + spent
        if found.get(attempt) is not None:
            seen.add(found[attempt])
        successes.append((queries, successes[-1][1] + (attempt in found)))
        strategies.append((queries, len(seen)))
    series = {"successes": successes} | ({"distinct strategies": strategies} if seen else {})
    return [line_chart("The search", "target queries", series)]


def _training_curves(run: Run) -> list[Chart]:
    """Chart the PPO agent's reward and KL divergence, if the run trained one."""
    steps = list(run.training)
    curves = {
        "mean reward": [(step.queries, step.reward) for step in steps],
        "KL from its warm start": [(step.queries, step.kl) for step in steps],
    }
    return [line_chart("The agent", "target queries", {name: line}) for name, line in curves.items() if line]
