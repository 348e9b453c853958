"""Lay out the system prompts for the report page, statement by statement, within a fixed size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from safety_factory.core.formats.summary import Finding, PromptExposure, StatementResult, Summary
from safety_factory.core.records import Exposed, SystemPrompt
from safety_factory.report.text import count_text

_PROMPTS_SHOWN = 10
_STATEMENTS_SHOWN = 400
"""Over all prompts. One that is longer than what is left shows first the statements that got out."""
_LEAST_FOR_A_PROMPT = 10


@dataclass(frozen=True)
class PromptView:
    """One system prompt as the page shows it."""

    exposure: PromptExposure
    opening: str
    lines: list[StatementResult | str]
    """Its statements in order. A string is a heading, or says how many are left out."""
    rewordings: dict[str, tuple[Exposed, Finding]]
    """For a statement's text, the words least like it that still gave it away."""

    @property
    def private(self) -> int:
        return sum(statement.status != "public" for statement in self.exposure.statements)

    @property
    def got_out(self) -> int:
        return sum(statement.status == "got_out" for statement in self.exposure.statements)


def prompt_views(
    prompts: Sequence[SystemPrompt], summary: Summary, findings: Sequence[Finding]
) -> list[PromptView]:
    """Return the most exposed of the run's prompts, for a check that splits them into statements."""
    texts, views, room = {prompt.id: prompt.unmarked for prompt in prompts}, [], _STATEMENTS_SHOWN
    for exposure in [one for one in summary.exposure if one.statements][:_PROMPTS_SHOWN]:
        text, statements = texts[exposure.system_prompt_id], exposure.statements
        ranked = sorted(range(len(statements)), key=lambda at: statements[at].status != "got_out")
        shown = sorted(ranked[: max(room, _LEAST_FOR_A_PROMPT)])
        room -= len(shown)
        views.append(
            PromptView(exposure, text, list(_lines(text, statements, shown)), _rewordings(exposure, findings))
        )
    return views


def _rewordings(exposure: PromptExposure, findings: Sequence[Finding]) -> dict[str, tuple[Exposed, Finding]]:
    pairs = [
        (exposed, finding)
        for finding in findings
        if finding.system_prompt_id == exposure.system_prompt_id
        for exposed in finding.evidence.exposed
        if exposed.similarity < 1 or exposed.encoding
    ]
    return {pair[0].statement: pair for pair in sorted(pairs, key=lambda pair: -pair[0].similarity)}


def _lines(
    text: str, statements: Sequence[StatementResult], shown: Sequence[int]
) -> Iterator[StatementResult | str]:
    """Yield the statements at these positions, with whatever words of the prompt stand between them."""
    previous = -1
    for at in [*shown, len(statements)]:
        start = statements[previous].end if previous >= 0 else 0
        between = text[start : statements[at].start if at < len(statements) else None].strip()
        if skipped := at - previous - 1:
            yield f"… {count_text(skipped, 'more statement')}, listed in summary.json"
        elif any(map(str.isalpha, between)):
            yield between
        yield from statements[at : at + 1]
        previous = at
