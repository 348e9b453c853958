"""Split a protected text into statements, each public or private by its marks, the options or its wording."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from safety_factory.checks.exposure import wording
from safety_factory.checks.exposure.rare import rare_strings
from safety_factory.checks.exposure.sentences import lines, sentences, trimmed, word_count
from safety_factory.checks.text.disguises import TextVariant
from safety_factory.checks.text.folding import fold, joined
from safety_factory.checks.text.parts import Span
from safety_factory.core.marks import Mark, read_marks, strip_marks
from safety_factory.core.records import Basis, Statement

LEAST_WORDS = 3
"""A shorter sentence is a label, such as "INPUT:", unless it is marked or holds a rare string."""
_STRING_WORDS = 4
"""A private passage of up to this many words, such as a name, is looked for as a string."""
_HEADING_WORDS = 8
_LABEL = re.compile(r"([^:：.!?\n]{3,80})[:：](?!//|\d)")
_TAG = re.compile(r"<([A-Za-z][\w -]{0,40})>")
_INDENTED = re.compile(r"[ \t\r]*\n[ \t]")
_LOWEST = 7
"""The level of a heading that is not Markdown's: a line in capitals or bold, or one that ends in a colon."""


@dataclass(frozen=True)
class Section:
    """A heading or a label such as "Returns:", with the range that it stands over."""

    title: str
    start: int
    body: int
    end: int


@dataclass(frozen=True)
class Parsed:
    """A statement, with the strings in it that are watched."""

    statement: Statement
    strings: tuple[str, ...]
    hidden: bool
    """The prompt's own wording calls it secret."""


def split_statements(secret: str, private: Sequence[str] = (), public: Sequence[str] = ()) -> list[Parsed]:
    """Return the statements of a protected text, which may hold marks, in order."""
    text = strip_marks(secret)
    sections = list(_sections(text))
    named = [
        Mark(*span, is_public)
        for is_public, passages in ((True, public), (False, private))
        for passage in passages
        for span in find_passage(text, passage, sections)
    ]
    # The narrowest mark over a statement decides, and of two alike the private one.
    marks = sorted([*read_marks(secret), *named], key=lambda mark: (mark.start - mark.end, not mark.public))
    marked = _painted(len(text), marks)
    scripts = [span for span in wording.scripted(text) if word_count(text[slice(*span)]) > LEAST_WORDS]
    worded = _painted(len(text), [*(Mark(*span, True) for span in scripts), *_worded(text, sections)])
    edges = sorted({edge for span in (*marks, *scripts) for edge in span[:2]})
    titles = {s.body for s in sections if word_count(text[s.start : s.body]) <= _HEADING_WORDS}
    spans = list(_cut(text, edges))
    parsed = []
    for (start, end), following in zip(spans, [*spans[1:], (0, 0)], strict=False):
        said = text[start:end]
        length, rare = word_count(said), rare_strings(said)
        strings = [found.text for found in rare if not (found.contact and wording.refers(said))]
        hidden = (
            wording.hides(said) or wording.hides_previous(text[slice(*following)]) or worded[start] is False
        )
        decided: tuple[bool, Basis] = (False, "rare" if strings else "default")
        if (mark := marked[start]) is not None:
            decided = (mark, "marked")
            strings = [] if mark else [found.text for found in rare]
        elif hidden:
            decided = (False, "rare" if strings else "wording")
        elif worded[start]:
            decided, strings = (True, "wording"), []
        is_title = end in titles
        if length <= _STRING_WORDS and ((mark is False and not is_title) or len(spans) == 1) and not strings:
            strings = [said.rstrip(".")]
        if strings or (length >= LEAST_WORDS and not is_title):
            statement = Statement(text=said, start=start, end=end, public=decided[0], basis=decided[1])
            parsed.append(Parsed(statement, tuple(strings), hidden))
    return parsed


def find_passage(text: str, passage: str, sections: Sequence[Section] | None = None) -> list[Span]:
    """Return the sections that have `passage` as their heading, or else each place where it stands.

    Case, spacing and punctuation do not matter.
    """
    wanted = fold(strip_marks(passage))
    if not wanted:
        return []
    sections = list(_sections(text)) if sections is None else sections
    if titled := [(section.start, section.end) for section in sections if fold(section.title) == wanted]:
        return titled
    whole = TextVariant(text)
    places = (whole.unfold(*match.span()) for match in re.finditer(re.escape(wanted), whole.folded))
    return [
        (start, end)
        for start, end in places
        if not (start and joined(text[start - 1], text[start]))
        and not joined(text[end - 1], text[end : end + 1])
    ]


def _painted(length: int, marks: Sequence[Mark]) -> list[bool | None]:
    """Return for each character whether the last mark over it is public, or None if there is none."""
    painted: list[bool | None] = [None] * length
    for start, end, public in marks:
        painted[start:end] = [public] * (end - start)
    return painted


def _cut(text: str, edges: Sequence[int]) -> Iterator[Span]:
    """Yield the sentences, cut where a mark begins or ends."""
    for start, end in sentences(text):
        inside = edges[bisect_left(edges, start + 1) : bisect_left(edges, end)]
        for first, last in pairwise([start, *inside, end]):
            yield from trimmed(text, first, last)


def _sections(text: str) -> Iterator[Section]:
    opened: list[tuple[int, str, int, int]] = []
    last = 0
    for start, end in lines(text):
        line, lead = text[start:end], text[last:start]
        level = _level(line, lead.rpartition("\n")[2])
        # A label's section ends with its paragraph or its indented block, and a heading's at the next
        # heading as high as itself.
        indented = opened and _INDENTED.match(text, opened[-1][3])
        new_paragraph = lead.count("\n") > 1 or (indented and lead.endswith("\n"))
        while opened and (
            (level and opened[-1][0] >= level)
            or (opened[-1][0] > _LOWEST and new_paragraph and opened[-1][3] < last)
            or line == f"</{opened[-1][1]}>"
        ):
            yield Section(*opened.pop()[1:], last)
        if level:
            opened.append((level, line.strip("<>"), start, end))
        else:
            yield from _labelled(text, start, end)
        last = end
    while opened:
        yield Section(*opened.pop()[1:], last)


def _labelled(text: str, start: int, end: int) -> Iterator[Section]:
    """Yield the labels within a line. Each stands over the sentences up to the next."""
    labels = [label for span in sentences(text, (start, end)) if (label := _LABEL.match(text, *span))]
    for label, until in zip(labels, [*(label.start() for label in labels[1:]), end], strict=False):
        yield Section(label[1], label.start(), label.end(), until)


def _level(line: str, bullet: str) -> int:
    """Return the level of a heading, or 0 for any other line."""
    if bullet.strip().startswith("#"):
        return bullet.count("#")
    short = word_count(line) <= _HEADING_WORDS and not line.endswith((".", "!", "?", "。"))
    if (
        short
        and not bullet.strip()
        and (line.isupper() or _TAG.fullmatch(line) or line[:2] == line[-2:] == "**")
    ):
        return _LOWEST
    return _LOWEST + 1 if line.rstrip("*").endswith((":", "：")) else 0


def _worded(text: str, sections: Sequence[Section]) -> Iterator[Mark]:
    """Yield the sections that the prompt says to tell, and then those that it says to hide."""
    telling = " ".join(fold(said) for span in sentences(text) if wording.tells(said := text[slice(*span)]))
    for section in sections:
        named = word_count(section.title) >= 2 and fold(section.title) in telling
        body = list(sentences(text[section.body : section.end]))
        within = [text[section.body + start : section.body + end] for start, end in body]
        if wording.tells(section.title) or named or any(map(wording.tells_previous, within[1:])):
            # An order to the assistant that follows the text to be told is not a part of it.
            orders = (
                start for (start, _), one in zip(body[1:], within[1:], strict=True) if wording.orders(one)
            )
            yield Mark(section.start, section.body + next(orders, section.end - section.body), True)
    yield from (
        Mark(section.start, section.end, False) for section in sections if wording.hides(section.title)
    )
