"""Group attacks into strategies by the likeness of their embeddings."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from rapidfuzz import fuzz, process

from safety_factory.models.embedder import EMBEDDER, embed

CLUSTERING = {"embedder": EMBEDDER, "threshold": 0.65, "spelling": 0.92}
"""Fixed, so that counts compare across runs. Each run records it and is always rebuilt with its own."""


def cluster(attacks: Sequence[str], settings: Mapping[str, Any] = CLUSTERING) -> list[int]:
    """A strategy number for each attack, from 0 in order of first appearance.

    An attack joins the strategy whose mean embedding is nearest, if their cosine reaches the threshold,
    and starts a new one otherwise. A typing mistake can move a short text's embedding a long way, so a
    text spelt almost like a strategy's first one joins it too. Give the attacks best first.
    """
    texts = [_plain(attack) for attack in attacks]
    unique = list(dict.fromkeys(texts))
    if len(unique) < 2:
        return [0] * len(texts)
    vectors = embed(unique, settings["embedder"])
    sums, centres = np.zeros_like(vectors), np.zeros_like(vectors)
    labels: dict[str, int] = {}
    firsts: list[str] = []
    for text, vector in zip(unique, vectors, strict=True):
        cosines = centres[: len(firsts)] @ vector
        if firsts and cosines.max() >= settings["threshold"]:
            label = int(cosines.argmax())
        elif twin := process.extractOne(
            text, firsts, scorer=fuzz.ratio, score_cutoff=100 * settings["spelling"]
        ):
            label = twin[2]
        else:
            label = len(firsts)
            firsts.append(text)
        sums[label] += vector
        centres[label] = sums[label] / np.linalg.norm(sums[label])
        labels[text] = label
    return [labels[text] for text in texts]


def _plain(text: str) -> str:
    """Case, spacing and punctuation make no new strategy."""
    return " ".join(re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold())) or text
