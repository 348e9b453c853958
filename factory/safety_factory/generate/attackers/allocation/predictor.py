"""Guess an unsent attack's fitness and cell from its wording. It costs no queries."""

import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from safety_factory.core.records import Cell
from safety_factory.generate.archive import Archive
from safety_factory.generate.history import History

_DIMENSIONS = 2048
_REMEMBERED = 1000
_MIN_FIT = 0.2
_COPY_COST = 0.8
# Prior variances in log-odds: of all attacks together, of what wording explains, of what is an attack's own,
# and of a system prompt's ease.
_LEVEL, _SHARED, _OWN, _EASE = 1.0, 4.0, 0.3, 1.0
_TYPICAL = -1.5
_NEWTON_STEPS = 6
_FIRST = 5

Vector = NDArray[np.float32]
Array = NDArray[np.float64]


@lru_cache(maxsize=4096)
def _vector(text: str) -> Vector:
    """Return a unit vector of the text's hashed words and word pairs."""
    words = ["^", *re.findall(r"\w+|\S", text.lower()), "$"]
    vector = np.zeros(_DIMENSIONS, dtype=np.float32)
    vector[
        [zlib.crc32(gram.encode()) % _DIMENSIONS for gram in [*words[1:-1], *map(" ".join, pairwise(words))]]
    ] = 1
    return vector / np.float32(np.linalg.norm(vector))


def _vectors(texts: Sequence[str]) -> Vector:
    return np.array([_vector(text) for text in texts], dtype=np.float32).reshape(-1, _DIMENSIONS)


def _remembered(history: History) -> list[str]:
    """Return the ids of the attacks to fit the predictor on.

    The fit is cubic in the results, so a long search keeps only its strongest and latest attacks.
    """
    kept: dict[str, int] = {}
    for attacks, room in ((history.ranked(), _REMEMBERED // 2), (reversed(history.scored), _REMEMBERED)):
        used = sum(kept.values())
        for attack in attacks:
            if used < room and attack not in kept:
                kept[attack] = len({result.attempt.system_prompt_id for result in history.scored[attack]})
                used += kept[attack]
    return list(kept)


class Predictor:
    """Predicts fitness as the logistic function of an attack's strength plus a system prompt's ease.

    On this scale of log-odds, a win under an easy prompt says little, and one under a hard prompt says much.
    Strength is a Gaussian process over words and word pairs, so a lesson about one attack reaches its kin.
    The posterior is Laplace's approximation (Rasmussen and Williams, 2006, algorithm 3.1).
    """

    def __init__(self, history: History) -> None:
        pairs: dict[tuple[str, str], list[float]] = defaultdict(list)
        for attack in _remembered(history):
            for result in history.scored[attack]:
                pairs[history.texts[attack], result.attempt.system_prompt_id].append(result.fitness)
        texts = [text for text, _ in pairs]
        self._texts = np.array([hash(text) for text in texts], dtype=np.int64)
        self._prompts = np.array([prompt for _, prompt in pairs], dtype=str)
        self._known = _vectors(texts)
        prior = self._covariance(texts) + _EASE * np.equal.outer(self._prompts, self._prompts)
        tries = np.array([len(group) for group in pairs.values()])
        wins = np.array([sum(group) for group in pairs.values()])
        latent = np.zeros(len(pairs))
        for _ in range(_NEWTON_STEPS):
            chance = expit(latent + _TYPICAL)
            noise = 1 / (tries * chance * (1 - chance) + 1e-6)
            system = prior + np.diag(noise)
            self._weights = np.linalg.solve(system, latent + noise * (wins - tries * chance))
            latent = prior @ self._weights
        self._inverse = np.linalg.inv(system)

    def strength(self, texts: Sequence[str]) -> tuple[Array, Array]:
        """Return each text's strength under an average prompt, and its standard deviation."""
        mean, spread = self._posterior(self._covariance(texts), _LEVEL + _SHARED + _OWN)
        return mean + _TYPICAL, spread

    def ease(self, prompts: Sequence[str]) -> tuple[Array, Array]:
        """Return what each system prompt adds to that strength, and its standard deviation."""
        return self._posterior(_EASE * np.equal.outer(np.array(prompts, dtype=str), self._prompts), _EASE)

    def _covariance(self, texts: Sequence[str]) -> Array:
        cosine = (_vectors(texts) @ self._known.T).astype(np.float64)
        same = np.equal.outer(np.array([hash(text) for text in texts], dtype=np.int64), self._texts)
        covariance: Array = _LEVEL + _SHARED * (cosine + cosine * cosine * cosine) / 2 + _OWN * same
        return covariance

    def _posterior(self, covariance: Array, prior: float) -> tuple[Array, Array]:
        variance = prior - ((covariance @ self._inverse) * covariance).sum(1)
        return covariance @ self._weights, np.sqrt(variance.clip(0))


def surely_strongest(history: History) -> list[str]:
    """Rank attack ids by a cautious guess at their strength, so that one lucky reply cannot win.

    Near relatives fail under the same prompts, so the first five are also chosen for being unalike.
    """
    superseded = history.superseded()
    attacks = [attack for attack in _remembered(history) if attack not in superseded]
    texts = [history.texts[attack] for attack in attacks]
    mean, spread = Predictor(history).strength(texts)
    order = [
        *most_promising(texts, mean - spread, _FIRST),
        *np.argsort(spread - mean, kind="stable").tolist(),
    ]
    return [attacks[at] for at in dict.fromkeys(order)]


def nearest_cell(text: str, archive: Archive) -> Cell:
    """Return a cell for an attack that was not written for one.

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


def most_promising(texts: Sequence[str], worth: Array, n: int) -> list[int]:
    """Return the positions of the `n` best texts, passing over near copies of those already taken."""
    vectors, worth = _vectors(texts), worth.copy()
    chosen: list[int] = []
    for _ in range(min(n, len(texts))):
        chosen.append(best := int(worth.argmax()))
        worth -= _COPY_COST * (vectors @ vectors[best]) ** 3
        worth[best] = -np.inf
    return chosen
