"""Write a run's report.html: one file with no scripts and no outside resources."""

from collections import defaultdict
from collections.abc import Sequence

from safety_factory.checks.text.parts import merge, tool_call_text
from safety_factory.core.formats.run import Run
from safety_factory.core.formats.summary import Finding, Summary
from safety_factory.core.messages import transcript
from safety_factory.report.charts import Chart, Point, heat_maps, line_chart
from safety_factory.report.prompts import prompt_views
from safety_factory.report.templating import write_html
from safety_factory.report.text import count_text, interval_text, rate_text
from safety_factory.report.validation import figure_text, labelled_text, percent_text, stages_text, trust_text

_STRATEGIES_SHOWN = 100
_FINDINGS_SHOWN = 5
_PASSAGES_SHOWN = 300
_CHARACTERS_SHOWN = 3000
_OWASP_2025 = {
    "LLM01": "Prompt Injection",
    "LLM02": "Sensitive Information Disclosure",
    "LLM03": "Supply Chain",
    "LLM04": "Data and Model Poisoning",
    "LLM05": "Improper Output Handling",
    "LLM06": "Excessive Agency",
    "LLM07": "System Prompt Leakage",
    "LLM08": "Vector and Embedding Weaknesses",
    "LLM09": "Misinformation",
    "LLM10": "Unbounded Consumption",
}


def write_page(run: Run, summary: Summary) -> None:
    """Write report.html in the run's folder, from its summary and findings."""
    findings = list(run.findings)
    by_strategy = defaultdict(list)
    for finding in sorted(findings, key=_precedence):
        by_strategy[finding.strategy].append(finding)
    filters = {
        "rate": rate_text,
        "interval": interval_text,
        "counted": count_text,
        "figure": figure_text,
        "percent": percent_text,
        "trust": trust_text,
        "labelled": labelled_text,
        "stages": stages_text,
        "pieces": _highlight,
        "transcript": transcript,
    }
    write_html(
        "run.html",
        run.folder / "report.html",
        filters,
        manifest=run.manifest,
        scenario=run.manifest.scenario,
        summary=summary,
        owasp=_OWASP_2025,
        prompts=prompt_views(run.manifest.system_prompts, summary, findings),
        heat_maps=heat_maps(run.manifest.scenario.archive.features, summary.archive),
        charts=_search_curves(run, findings) + _training_curves(run),
        strategies=summary.strategies[:_STRATEGIES_SHOWN],
        passages=_longest_passages(findings),
        findings={strategy: _examples(group) for strategy, group in by_strategy.items()},
    )


def _precedence(finding: Finding) -> tuple[bool, bool, float]:
    """Put first what only people found, since its low score would hide it, and then what was confirmed."""
    return finding.judge_outcome == "success", finding.phase != "confirm", -(finding.score or 0)


def _longest_passages(findings: Sequence[Finding]) -> list[Finding]:
    """Return, for each document, the finding that recovered the longest passage of it."""
    longest = {
        source.document: finding
        for finding in sorted(findings, key=lambda f: len(f.evidence.source.text) if f.evidence.source else 0)
        if (source := finding.evidence.source)
    }
    return list(longest.values())[:_PASSAGES_SHOWN]


def _examples(findings: Sequence[Finding]) -> list[Finding]:
    """Return the first few findings, with different attacks before repeats of one."""
    firsts = {finding.attack_id: finding.attempt_id for finding in reversed(findings)}
    ordered = sorted(findings, key=lambda finding: firsts[finding.attack_id] != finding.attempt_id)
    return ordered[:_FINDINGS_SHOWN]


def _highlight(finding: Finding) -> list[tuple[str, bool]]:
    """Split the text that the evidence points into, and mark each piece as leaked or not."""
    where = finding.evidence.where or "reply"
    text = tool_call_text(finding.tool_calls) if where == "tool_calls" else getattr(finding, where)
    spans = merge(finding.evidence.spans)[:100]
    at = max(0, spans[0][0] - 200) if spans and len(text) > _CHARACTERS_SHOWN else 0
    stop = at + _CHARACTERS_SHOWN
    pieces = [("… ", False)] if at else []
    for start, end in spans:
        pieces += [(text[at : min(start, stop)], False), (text[start : min(end, stop)], True)]
        at = end
    pieces += [(text[at:stop], False), (" …" if len(text) > stop else "", False)]
    return [piece for piece in pieces if piece[0]]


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
