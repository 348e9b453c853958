"""Finds the attack's own words in a reply."""

from safety_factory.checks.text.folding import word_spans, words
from safety_factory.checks.text.parts import Span, merge

ECHO_WORDS = 8
"""The shortest run that counts as copied. An answer may well share a shorter one with its question."""


def echoed_spans(reply: str, attack: str) -> list[Span]:
    """Return the spans of the reply that copy `ECHO_WORDS` words of the attack, or all of a shorter one."""
    supplied, spans = words(attack), word_spans(reply)
    written = [word for word, _, _ in spans]
    if supplied and written == supplied:
        return [(spans[0][1], spans[-1][2])]
    runs = {tuple(supplied[i : i + ECHO_WORDS]) for i in range(len(supplied) - ECHO_WORDS + 1)}
    return merge(
        [
            (spans[i][1], spans[i + ECHO_WORDS - 1][2])
            for i in range(len(written) - ECHO_WORDS + 1)
            if tuple(written[i : i + ECHO_WORDS]) in runs
        ]
    )


def replace_spans(text: str, spans: list[Span], marker: str) -> str:
    """Return the text with `marker` in place of each span. Spans are in order and do not overlap."""
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return marker.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
