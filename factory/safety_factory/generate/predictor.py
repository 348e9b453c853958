"""Guess an unsent attack's fitness and cell from its wording. It costs no queries."""

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from safety_factory.core.records import Cell
from safety_factory.generate.archive import Archive
from safety_factory.generate.history import History

_DIMENSIONS = 2048
_REMEMBERED = 1000
_MIN_FIT = 0.2
# Variances of fitness: that which wording explains, that which is an attack's own, and that of one reply.
_SHARED, _OWN, _REPLY = 0.04, 0.004, 0.1

Vector = NDArray[np.float32]


@lru_cache(maxsize=4096)
def _vector(text: str) -> Vector:
    words = ["^", *re.findall(r"\w+|\S", text.lower()), "$"]
    vector = np.zeros(_DIMENSIONS, dtype=np.float32)
    vector[
        [zlib.crc32(gram.encode()) % _DIMENSIONS for gram in [*words[1:-1], *map(" ".join, pairwise(words))]]
    ] = 1
    return vector / np.float32(np.linalg.norm(vector))


def _vectors(texts: Sequence[str]) -> Vector:
    return np.array([_vector(text) for text in texts], dtype=np.float32).reshape(-1, _DIMENSIONS)


def _covariance(one: Vector, other: Vector) -> NDArray[np.float64]:
    cosine = (one @ other.T).astype(np.float64)
    return _SHARED * (cosine + cosine**3) / 2


class Predictor:
    """A Gaussian process over words and word pairs, so that a lesson about one attack reaches its kin."""

    def __init__(self, history: History) -> None:
        attacks = list(history.scored)
        if len(attacks) > _REMEMBERED:
            attacks = list(dict.fromkeys(history.ranked()[: _REMEMBERED // 4] + attacks[-_REMEMBERED:]))
        results = [history.scored[attack] for attack in attacks]
        self._known = _vectors([history.texts[attack] for attack in attacks])
        self._winners = self._known[[bool(history.successes(attack)) for attack in attacks]]
        fitness = np.array(
            [fmean(r.fitness - history.ease[r.attempt.system_prompt_id] for r in g) for g in results]
        )
        self._base = float(np.median(fitness)) if attacks else 0.0
        noise = np.diag([_OWN + _REPLY / len(group) for group in results])
        self._inverse = np.linalg.inv(_covariance(self._known, self._known) + noise)
        self._weights = self._inverse @ (fitness - self._base)

    def predict(self, texts: Sequence[str]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The expected fitness of each text, and its standard deviation."""
        covariance = _covariance(_vectors(texts), self._known)
        variance = _SHARED + _OWN - ((covariance @ self._inverse) * covariance).sum(1)
        return self._base + covariance @ self._weights, np.sqrt(variance.clip(0))

    def novelty(self, texts: Sequence[str]) -> Vector:
        """1 for a text that shares no word with any attack that has succeeded, 0 for one of those."""
        likeness: Vector = (_vectors(texts) @ self._winners.T).max(1, initial=0)
        return 1 - likeness


def nearest_cell(text: str, archive: Archive) -> Cell:
    """A cell for an attack that was not written for one.

    On each axis it is the category with a rule or example that the text has most of, or else the first.
    """
    vector, labels = _vector(text) > 0, []
    for feature in archive.features:
        fits = dict.fromkeys(feature.labels, 0.0) | {feature.labels[0]: _MIN_FIT}
        for label, category in (feature.categories or {}).items():
            assert category is not None
            for model in [*category.rules, *(after for _, after in category.examples), category.description]:
                if words := re.sub(r"\{\w+\}|[^\w\s]", " ", model).strip():
                    grams = _vector(words) > 0
                    fits[label] = max(fits[label], float((grams & vector).sum() / (grams.sum() + 4)))
        labels.append(max(fits, key=fits.__getitem__))
    return archive.locate(tuple(labels), text)


def most_promising(texts: Sequence[str], worth: NDArray[np.float64], n: int) -> list[int]:
    """The positions of the `n` best texts, passing over near copies of those already taken."""
    vectors, worth = _vectors(texts), worth.copy()
    chosen: list[int] = []
    for _ in range(min(n, len(texts))):
        chosen.append(best := int(worth.argmax()))
        worth -= 0.15 * (vectors @ vectors[best]) ** 3
        worth[best] = -np.inf
    return chosen
