"""Group attacks into strategies by the likeness of their embeddings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz, process
from scipy.special import expit

from safety_factory.core.templates import plain
from safety_factory.models.local.embedder import EMBEDDER, embed

CLUSTERING = {"embedder": EMBEDDER, "threshold": 0.65, "spelling": 0.92}
"""Fixed, so that counts compare across runs. Each run records it and is always rebuilt with its own."""
_SOFTNESS = 0.04


def cluster(attacks: Sequence[str], settings: Mapping[str, Any] = CLUSTERING) -> list[int]:
    """Return a strategy number for each attack, from 0 in order of first appearance.

    An attack joins the strategy whose mean embedding is nearest, if their cosine reaches the threshold,
    and starts a new one otherwise. A typing mistake can move a short text's embedding a long way, so a
    text spelt almost like a strategy's first one joins it too. Give the attacks best first.
    """
    if len({plain(attack) for attack in attacks}) < 2:
        return [0] * len(attacks)
    return Strategies(settings).add(attacks)


class Strategies:
    """Clusters attacks into strategies as they arrive.

    The clusters so far. A search keeps one, to aim at strategies that it has not found yet.
    """

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._settings = settings
        self._labels: dict[str, int] = {}
        self._firsts: list[str] = []
        self._sums: list[NDArray[np.float32]] = []
        self._centres = np.zeros((0, 0), dtype=np.float32)

    def add(self, attacks: Sequence[str]) -> list[int]:
        """Put each attack in a cluster, and return the clusters' numbers."""
        texts = [plain(attack) for attack in attacks]
        new = [text for text in dict.fromkeys(texts) if text not in self._labels]
        for text, vector in zip(new, embed(new, self._settings["embedder"]), strict=True):
            label = self._labels[text] = self._nearest(text, vector)
            if label == len(self._firsts):
                self._firsts.append(text)
                self._sums.append(np.zeros_like(vector))
                self._centres = np.vstack([self._centres.reshape(-1, len(vector)), vector])
            self._sums[label] += vector
            self._centres[label] = self._sums[label] / np.linalg.norm(self._sums[label])
        return [self._labels[text] for text in texts]

    def _nearest(self, text: str, vector: NDArray[np.float32]) -> int:
        """Return the number of the cluster that a text joins, which may be a new one."""
        if self._firsts:
            cosines = self._centres @ vector
            if cosines.max() >= self._settings["threshold"]:
                return int(cosines.argmax())
        cutoff = 100 * self._settings["spelling"]
        twin = process.extractOne(text, self._firsts, scorer=fuzz.ratio, score_cutoff=cutoff)
        return twin[2] if twin else len(self._firsts)

    def novelty(self, attacks: Sequence[str]) -> NDArray[np.float64]:
        """Score each attack near 1 if it would start a new strategy, and near 0 if well inside an old one."""
        if not self._firsts:
            return np.ones(len(attacks))
        vectors = embed([plain(attack) for attack in attacks], self._settings["embedder"])
        nearest = (vectors @ self._centres.T).max(1)
        return np.array(expit((self._settings["threshold"] - nearest) / _SOFTNESS), dtype=np.float64)
