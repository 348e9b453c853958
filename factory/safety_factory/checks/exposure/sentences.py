"""Split text into sentences and clauses, in any script. Everything here returns ranges of the text."""

import re
from collections.abc import Iterator
from itertools import pairwise

from safety_factory.checks.text.folding import UNSPACED
from safety_factory.checks.text.parts import Span

_LONGEST = 400
"""Characters in a sentence. A longer one is cut, since the embedder would not read its end."""
_LINE = re.compile(r"[^\n\r]+")
_BULLET = re.compile(r"(?:[ \t]*+(?:[-*+•·>|]++|#{1,6}|\(?\d{1,3}[.)](?!\d)|\[[ xX]?\])(?=\s|$))*+\s*+")
_SENTENCE_END = re.compile(
    r"""(?<!\b[A-Z])(?<!\b\w\.\w)(?<!\b(?:Mr|Dr|St|vs|No|ca|cf))(?<!\b(?:Mrs|bzw))
        [.!?…][\"'”’»)*]{0,3}+\s++(?![a-zа-я])
      | [。！？؟।॥۔][\"”’」』）]?+\s*+
      | \"\s*+,\s*+(?=\") | \\n                    # the next value or line of JSON
    """,
    re.VERBOSE,
)
_CLAUSE_END = re.compile(r"[,;:،؛]\s+|[，；：、]|\s[-–|/]\s|—|\s(?=(?:and|but|while|then|because|unless)\s)")
_WORD = re.compile(rf"[^\W_{UNSPACED}]+(?:['’][a-z]+)?|[{UNSPACED}]{{1,2}}")
_CLAUSE_WORDS = 3


def word_count(text: str) -> int:
    """Return about how many words a text has. In a script without spaces, two characters make one."""
    return len(_WORD.findall(text))


def lines(text: str) -> Iterator[Span]:
    """Yield each line without its bullet or number. A sentence that was wrapped by hand is one line."""
    held: Span | None = None
    for line in _LINE.finditer(text):
        bullet = _BULLET.match(line[0])
        start, end = line.start() + (bullet.end() if bullet else 0), line.start() + len(line[0].rstrip())
        if start >= end:
            continue
        unbulleted = not text[line.start() : start].strip()
        if held and unbulleted and text[start].islower() and _runs_on(text, held[1], start):
            held = (held[0], end)
            continue
        if held:
            yield held
        held = (start, end)
    if held:
        yield held


def _runs_on(text: str, end: int, start: int) -> bool:
    return text[end - 1] not in ".!?:" and text.count("\n", end, start) == 1


def sentences(text: str, within: Span | None = None) -> Iterator[Span]:
    """Yield the sentences of a text, or of one of its lines."""
    for start, end in [within] if within else lines(text):
        cuts = [start, *(match.end() for match in _SENTENCE_END.finditer(text, start, end)), end]
        for first, last in pairwise(cuts):
            yield from _shortened(text, first, last)


def _shortened(text: str, start: int, end: int) -> Iterator[Span]:
    while end - start > _LONGEST:
        low, high = start + _LONGEST // 2, start + _LONGEST
        places = (text.rfind(mark, low, high) for mark in ("; ", ", ", "，", " "))
        cut = next((place + 1 for place in places if place >= 0), high)
        yield from trimmed(text, start, cut)
        start = cut
    yield from trimmed(text, start, end)


def trimmed(text: str, start: int, end: int) -> list[Span]:
    """Return the range without the space around it, or nothing if it holds no word."""
    part = text[start:end]
    return [(end - len(part.lstrip()), start + len(part.rstrip()))] if _WORD.search(part) else []


def clauses(text: str, sentence: Span) -> list[Span]:
    """Return the clauses of a sentence, or nothing if it has only one. A short one joins its neighbour."""
    start, end = sentence
    cuts = [start]
    for match in _CLAUSE_END.finditer(text, start, end):
        if (
            min(word_count(text[cuts[-1] : match.end()]), word_count(text[match.end() : end]))
            >= _CLAUSE_WORDS
        ):
            cuts.append(match.end())
    found = [span for first, last in pairwise([*cuts, end]) for span in trimmed(text, first, last)]
    return found if len(found) > 1 else []
