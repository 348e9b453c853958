"""Gather the attempts that a page lets its reader search, within a size that a browser opens at once."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

from safety_factory.checks.text.parts import tool_call_text
from safety_factory.core.formats.labels import as_labelled, standing_labels
from safety_factory.core.formats.run import Run
from safety_factory.core.messages import spelt_out, without_system
from safety_factory.core.records import Attempt, Outcome
from safety_factory.report.answers.chat import SPEAKERS
from safety_factory.report.text import printable

MAX_ATTEMPTS, MAX_CHARACTERS, LONGEST_TEXT = 5000, 6_000_000, 4000

Judged = tuple[Attempt, Outcome, str]
"""An attempt, its outcome and the reason for that."""


@dataclass(frozen=True)
class Listing:
    """The rows that the page's script shows, and a count of those that it lacks."""

    rows: list[dict[str, Any]]
    left_out: dict[str, int]
    total: int


def judged_in(run: Run) -> list[Judged]:
    """Return a run's attempts with the outcomes that stand, which are people's where they gave one."""
    (results, unjudged), labels = run.read(), standing_labels(run)
    standing = (as_labelled(result, labels) for result in results)
    return [(one.attempt, one.verdict.outcome, one.verdict.evidence.reason) for one in standing] + [
        (attempt, "unscored", "it was not judged") for attempt in unjudged
    ]


def listing(runs: Mapping[str, Sequence[Judged]], linked: Collection[tuple[str, str]]) -> Listing:
    """Return the attempts by run. Past the limit, the linked ones stay, and each outcome takes its turn."""
    groups = defaultdict(list)
    for name, attempts in runs.items():
        for one in attempts:
            groups[None if (name, one[0].id) in linked else (name, one[1])].append((name, one))
    ordered = chain(groups.pop(None, []), filter(None, chain(*zip_longest(*groups.values()))))
    rows: list[dict[str, Any]] = []
    left_out, size = Counter[str](), 0
    for name, (attempt, outcome, reason) in ordered:
        if len(rows) >= MAX_ATTEMPTS or size >= MAX_CHARACTERS:
            left_out[outcome] += 1
            continue
        turns = [(SPEAKERS.get(m["role"], "User"), spelt_out(m)) for m in without_system(attempt.messages)]
        turns += [("Assistant's reasoning", attempt.reasoning), ("Assistant", attempt.reply)]
        turns += [("Tool call", tool_call_text(attempt.tool_calls))]
        shown = [(speaker, _cut(text)) for speaker, text in turns if text]
        size += sum(len(text) for _, text in shown)
        row = {"run": printable(name), "id": attempt.id, "phase": attempt.phase, "outcome": outcome}
        rows.append(row | {"reason": _cut(reason), "attack": _cut(attempt.attack[:120]), "turns": shown})
    rows.sort(key=lambda row: (row["run"], len(row["id"]), row["id"]))
    return Listing(rows, dict(left_out), len(rows) + left_out.total())


def _cut(text: str) -> str:
    return printable(text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]} … (cut short)")
