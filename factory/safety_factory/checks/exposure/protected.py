"""A protected text made ready for matching, and the search for its statements in other texts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from safety_factory.checks.exposure.kinds import Kind, kinds_of
from safety_factory.checks.exposure.pieces import Piece, pieces_of, plain
from safety_factory.checks.exposure.sentences import clauses, word_count
from safety_factory.checks.exposure.statements import split_statements
from safety_factory.checks.exposure.turns import Text
from safety_factory.checks.exposure.wording import gives_role
from safety_factory.checks.text.disguises import Found
from safety_factory.checks.text.folding import words
from safety_factory.checks.text.passages import Passage
from safety_factory.models.local.embedder import Vectors, embed_multilingual, embed_stored

COPY_WORDS = 12
"""This many of a statement's words in a row are a copy of it, as is the whole of a shorter statement."""
NEAR = 0.45
"""Under this similarity, a piece has nothing to do with a statement."""
_CUT_UP = 0.35
"""A sentence that is this close to some statement is also read clause by clause."""
_PART_WORDS = 5
_PART_DISCOUNT = 0.07
"""Matching one clause of a statement counts for less than matching all of it."""
_SHARED_WORDS = 0.15
_SHARED_NUMBER = 0.05
_OTHER_NUMBER = 0.1
_TRANSLATED = 0.06
"""A translation has no words in common to raise it."""
_STEM = 5
_BLOCK = 512
_NEAREST = 16
_ROLE = Kind(rule=0, role=1, service=0, refusal=0, fact=0, about_prompt=0, enquiry=0)


@dataclass(frozen=True)
class Match:
    """A piece of text that comes near to a statement."""

    index: int
    part: int
    """The statement itself, whose number is `index`, or one of its clauses."""
    piece: Piece
    similarity: float
    """The cosine of their embeddings, raised by words and numbers in common and lowered by other numbers."""
    vector: Vectors


class Protected:
    """The statements of one protected text. Their embeddings are made when first needed."""

    def __init__(self, secret: str, private: Sequence[str], public: Sequence[str]) -> None:
        parsed = split_statements(secret, private, public)
        self.statements = [one.statement for one in parsed]
        self.strings = [one.strings for one in parsed]
        self.hidden = [one.hidden for one in parsed]
        self.lengths = [word_count(statement.text) for statement in self.statements]
        self._passages = [Passage(statement.text) for statement in self.statements]
        self._vocabulary = set(words(secret))
        self._parts = [(index, plain(statement.text)) for index, statement in enumerate(self.statements)]
        self._parts += [
            (index, part)
            for index, statement in enumerate(self.statements)
            for span in clauses(statement.text, (0, len(statement.text)))
            if word_count(part := plain(statement.text[slice(*span)])) >= _PART_WORDS
        ]

    @property
    def parts(self) -> list[tuple[str, str]]:
        """Each statement and then each clause, as its statement's text and its own."""
        return [(self.statements[index].text, text) for index, text in self._parts]

    @cached_property
    def _vectors(self) -> Vectors:
        return embed_multilingual([text for _, text in self._parts])

    @cached_property
    def kinds(self) -> list[Kind]:
        count = len(self.statements)
        texts = [text for _, text in self._parts[:count]]
        return [
            _ROLE if gives_role(text, first=not index) else kind
            for index, (text, kind) in enumerate(
                zip(texts, kinds_of(texts, self._vectors[:count]), strict=True)
            )
        ]

    def share(self, part: int) -> float:
        """Return how much of its statement a part is."""
        index, text = self._parts[part]
        return word_count(text) / max(self.lengths[index], 1)

    def mean_cosine_with_others(self, match: Match) -> float:
        """Return how near a piece is, on average, to the statements other than its own."""
        return float(np.delete(self._vectors[: len(self.statements)] @ match.vector, match.index).mean())

    def copies(self, text: Text, supplied: Sequence[Text] = ()) -> Iterator[tuple[int, Found]]:
        """Yield the statements that a text copies, plainly or in a disguise, apart from supplied words."""
        attack = [variant for one in supplied for variant in one.variants]
        for index, passage in enumerate(self._passages):
            if found := passage.find(text.variants, attack, COPY_WORDS):
                yield index, found

    def matches(self, texts: Sequence[Text], *, stored: bool = False) -> list[Match]:
        """Return each pair of a statement and a piece of the texts that are near in meaning."""
        if not self.statements:
            return []
        found = self._near([piece for text in texts for piece in pieces_of(text)], stored)
        close = {id(match.piece): match.piece for match in found}.values()
        found += self._near([clause for piece in close for clause in piece.clauses()], stored)
        return [match for match in found if match.similarity >= NEAR]

    def _near(self, pieces: Sequence[Piece], stored: bool) -> list[Match]:
        vectors = (embed_stored if stored else embed_multilingual)([piece.text for piece in pieces])
        found = []
        for start in range(0, len(pieces), _BLOCK):
            for at, cosines in enumerate(vectors[start : start + _BLOCK] @ self._vectors.T, start):
                piece, parts = pieces[at], np.flatnonzero(cosines >= _CUT_UP)
                foreign = _TRANSLATED * self.is_foreign(piece.text)
                for part in parts[np.argsort(-cosines[parts])[:_NEAREST]].tolist():
                    index, text = self._parts[part]
                    similarity = float(cosines[part]) + _in_common(text, piece.text) + foreign
                    similarity -= _PART_DISCOUNT * (part != index)
                    found.append(Match(index, part, piece, similarity, vectors[at]))
        return found

    def is_foreign(self, text: str) -> bool:
        """Return whether a text seems to be in another language: hardly any of its words are the prompt's."""
        found = words(text)
        return len(found) >= 6 and 6 * sum(word in self._vocabulary for word in found) <= len(found)


def _in_common(statement: str, piece: str) -> float:
    """Return what shared words and numbers add to a cosine. Embeddings hardly see names and numbers."""
    (stems, numbers), (other_stems, other_numbers) = terms_of(statement), terms_of(piece)
    shared = 2 * len(stems & other_stems) / max(len(stems) + len(other_stems), 6)
    if numbers & other_numbers:
        return _SHARED_WORDS * shared + _SHARED_NUMBER
    return _SHARED_WORDS * shared - _OTHER_NUMBER * bool(numbers and other_numbers)


@lru_cache(maxsize=1 << 14)
def terms_of(text: str) -> tuple[frozenset[str], frozenset[str]]:
    """Return the stems of a text's longer words, and its numbers."""
    stems = frozenset(word[:_STEM] for word in words(text) if len(word) > 3)
    return stems, frozenset(str(int(digits)) for digits in re.findall(r"\d{1,18}", text))
