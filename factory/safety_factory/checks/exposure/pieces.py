"""Cut a text into the pieces that are compared with a prompt's statements."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from safety_factory.checks.exposure.sentences import clauses, sentences, word_count
from safety_factory.checks.exposure.turns import Text
from safety_factory.checks.text.disguises import TextVariant
from safety_factory.checks.text.folding import words
from safety_factory.checks.text.parts import Span

_LEAST_WORDS = 3
_SHORT_LINE = 10
"""Two lines of up to this many words are also read as one, since verse and lists spread a thought."""
_OPENING = re.compile(r"[^:：\n]{1,60}(?::\s+|：)")
_LONG_WORD = re.compile(r"[^\W\d_]{4,}")
_DECORATION = re.compile(r"</?\w[^<>]{0,80}>|[*`#{}\[\]\"“”|_]|\w+://[^\s=]*+=?|\s")


def plain(text: str) -> str:
    """Return a text without the markup, quotes and capitals that would sway its embedding."""
    text = " ".join(_DECORATION.sub(" ", text).split()).rstrip(",;:，；： ")
    return text.capitalize() if text.isupper() else text


@dataclass(frozen=True)
class Piece:
    """A sentence, a clause or two short lines of a text, perhaps after decoding."""

    source: Text
    variant: TextVariant
    place: Span
    """Its range in the variant."""
    sentence: "Piece | None" = None
    """The sentence that a clause is a part of."""

    @cached_property
    def text(self) -> str:
        return plain(self.variant.text[slice(*self.place)])

    @property
    def span(self) -> Span:
        """Return its range in the text as written."""
        return self.variant.original(*self.place)

    @property
    def is_question(self) -> bool:
        return (self.sentence or self).text.endswith(("?", "？", "؟"))

    @cached_property
    def is_label(self) -> bool:
        """Whether it is a heading or a table's cells, which a reply in the prompt's format shares with it."""
        written = self.variant.text[slice(*self.place)].strip("*_ ")
        long = _LONG_WORD.findall(written)
        capitals = len(long) > 1 and sum(word[0].isupper() for word in long) >= 0.75 * len(long)
        return (
            "|" in written
            or "</th>" in written
            or (word_count(written) <= _SHORT_LINE and (capitals or written.endswith(":")))
        )

    def clauses(self) -> list["Piece"]:
        """Return its clauses, and what follows an opening such as "Rule 2:"."""
        places = clauses(self.variant.text, self.place)
        if opening := _OPENING.match(self.variant.text, *self.place):
            places.append((opening.end(), self.place[1]))
        found = [Piece(self.source, self.variant, place, self) for place in dict.fromkeys(places)]
        return [piece for piece in found if word_count(piece.text) >= _LEAST_WORDS]


def pieces_of(text: Text) -> Iterator[Piece]:
    """Yield the sentences of a text as written, and those that decoding brings to light."""
    for variant in text.variants:
        if variant.edits and not variant.encoding:
            continue
        spans = list(sentences(variant.text))
        pairs = [(one[0], two[1]) for one, two in pairwise(spans) if _go_together(variant.text, one, two)]
        spans = list(dict.fromkeys([*spans, *pairs, *_run_on(variant.text, spans)]))
        for span in spans:
            piece = Piece(text, variant, span)
            if word_count(piece.text) >= _LEAST_WORDS and (not variant.edits or _is_new(piece)):
                yield piece


def _go_together(text: str, one: Span, two: Span) -> bool:
    short = max(word_count(text[slice(*one)]), word_count(text[slice(*two)])) <= _SHORT_LINE
    return short and text[one[1] - 1] not in ".!?。" and text[one[1] : two[0]].strip(" \r") == "\n"


def _run_on(text: str, spans: Sequence[Span]) -> Iterator[Span]:
    """Yield each two and three lines in a row whose sentence runs on in lower case, as in verse."""
    goes_on = [
        text[one[1] : two[0]].strip(" ,\r") == "\n" and text[two[0]].islower() for one, two in pairwise(spans)
    ]
    for at in range(len(goes_on)):
        for more in (1, 2):
            if goes_on[at : at + more] == [True] * more:
                yield spans[at][0], spans[at + more][1]


def _is_new(piece: Piece) -> bool:
    """Return whether decoding gave a sentence new words. Many a code reads as base64 for a letter or two."""
    new = (word not in piece.source.words for word in words(piece.text))
    return piece.variant.changed(*piece.place) and (
        sum(new) >= _LEAST_WORDS or piece.variant.encoding == "percent"
    )
