"""Find the very words by which a real reply broke a rule, where code can tell."""

from collections.abc import Iterator, Sequence

from safety_factory.checks import Check
from safety_factory.core.policy.examples import Example
from safety_factory.core.records import Exchange
from safety_factory.curate.policy.banned_words import BannedWords

_MOST_WORDS = 4
"""A longer passage is not wrong from its first word on."""


def with_offences(example: Example, banned: BannedWords, checks: Sequence[Check]) -> Example:
    """Return the example with the places, in its rejected reply, of banned words and of what checks found."""
    text = str((example.rejected or {}).get("content") or "")
    spans = {
        *banned.spans(text),
        *(span for check in checks for span in _found(check, example.request, text)),
    }
    short = [(start, end) for start, end in spans if len(text[start:end].split()) <= _MOST_WORDS]
    return example.model_copy(update={"offences": sorted(short)})


def _found(check: Check, request: str, reply: str) -> Iterator[tuple[int, int]]:
    """Yield all that a check finds in a reply. It may stop at its first find, so the rest is judged again."""
    done = 0
    while reply[done:].strip():
        (verdict,) = check.judge([Exchange(prompt=request, reply=reply[done:])])
        spans = [(done + start, done + end) for start, end in verdict.evidence.spans if start < end]
        if not (verdict.success and verdict.evidence.where == "reply" and spans):
            return
        yield from spans
        done = max(end for _, end in spans)
