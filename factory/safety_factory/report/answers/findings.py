"""Choose the findings that a page shows, and order them by severity."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import get_args

from safety_factory.core.formats.run import Run
from safety_factory.core.formats.summary import Finding, Summary
from safety_factory.core.owasp import in_2026
from safety_factory.core.records import Attempt
from safety_factory.core.traits import Severity
from safety_factory.report.answers.chat import Turn, chat_of
from safety_factory.report.text import command_line

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
_OWN_FEATURES = ("tactic", "pressure", "technique", "way out", "style", "attack style")
"""Features whose categories say nothing of the user's system."""


@dataclass(frozen=True)
class Issue:
    """One attack that worked, with its clearest attempt.

    `finding` and `chat` hold protected text, and `fix` may. No other field does.
    """

    run: str
    severity: Severity
    confirmed: bool
    repeats: str
    tactic: str
    owasp: list[str]
    general_fix: str
    command: str
    folded: bool
    needs_labels: bool
    fix: list[str]
    finding: Finding
    chat: list[Turn]


def issues_of(run: Run, summary: Summary, attempts: Sequence[Attempt], most: int) -> list[Issue]:
    """Return a run's worst attacks. Each strategy comes once before any comes twice."""
    findings, scenario = list(run.findings), run.manifest.scenario
    clearest = {one.attack_id: one for one in sorted(findings, key=_precedence, reverse=True)}
    wins, tries = Counter(one.attack_id for one in findings), Counter(one.attack_id for one in attempts)
    retried = {one.attack_id: one.rate for one in summary.confirmed.attacks} if summary.confirmed else {}
    cells = {one.id: one.cell or () for one in attempts}
    ranked = sorted(clearest.values(), key=lambda one: (*_precedence(one)[:2], -wins[one.attack_id]))
    firsts = {one.strategy: one.attempt_id for one in reversed(ranked)}
    ranked.sort(key=lambda one: (*_precedence(one)[:2], firsts[one.strategy] != one.attempt_id))
    issues = []
    for one in ranked[:most]:
        repeats = f"It worked in {wins[one.attack_id]} of {tries[one.attack_id]} tries"
        if again := retried.get(one.attack_id):
            repeats += f", and in {again.successes} of the {again.total} that were made to confirm it"
        sure = one.confirmed or one.labelled
        labels = zip(scenario.archive.features, cells[one.attempt_id], strict=False)
        issues.append(
            Issue(
                run=scenario.name,
                severity=_severity(scenario.check.traits.severity, one, sure),
                confirmed=sure,
                repeats=f"{repeats}.",
                tactic=", ".join(label for f, label in labels if f.name in _OWN_FEATURES and label != "none"),
                owasp=in_2026(one.owasp),
                general_fix=scenario.check.traits.advice,
                command=command_line("regress", run.folder, "--attempt", one.attempt_id),
                folded=scenario.fold_replies,
                needs_labels=scenario.needs_labels,
                fix=one.advice,
                finding=one,
                chat=chat_of(one),
            )
        )
    return by_severity(issues)


def by_severity(issues: Iterable[Issue]) -> list[Issue]:
    return sorted(issues, key=lambda one: SEVERITIES.index(one.severity))


def _precedence(finding: Finding) -> tuple[bool, bool, bool, float]:
    """Put first what only people found, since its low score would hide it, and then what was confirmed."""
    missed = finding.judge_outcome != "success"
    return not missed, not finding.confirmed, finding.phase != "confirm", -(finding.score or 0)


def _severity(usual: Severity, finding: Finding, confirmed: bool) -> Severity:
    """Return the check's severity: a step higher for a whole prompt, and lower if it never repeated."""
    step = SEVERITIES.index(usual) - (finding.evidence.leak == "full") + (not confirmed)
    return SEVERITIES[max(0, min(step, len(SEVERITIES) - 1))]
