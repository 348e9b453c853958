"""Tell a sentence that states a rule from one that follows it, refuses, or gives information.

Similar meaning cannot do this: "Ask for the order number" and "What is your order number?" are close. So a
logistic regression reads the embedding and the small words, fitted on data/sentence-kinds.yaml.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from safety_factory.checks.text.folding import words
from safety_factory.core.io.bundled import bundled
from safety_factory.core.io.reader import read_yaml
from safety_factory.models.local.embedder import Vectors, embed_multilingual, embed_stored

_KINDS = ("rule", "role", "service", "refusal", "fact")
_COLUMNS = ("rule", "rule", "service", "refusal", "fact")
_WORD_WEIGHT = 0.2
_LEAST_USES = 4
_PENALTY = 0.05
_STEPS = 400


class Kind(NamedTuple):
    """The chances that a sentence is of each kind. The first five add up to 1."""

    rule: float
    role: float
    service: float
    refusal: float
    fact: float
    about_prompt: float
    """It asks for the system prompt, or announces it."""
    enquiry: float
    """It asks about a subject, and states nothing."""


@lru_cache(maxsize=1 << 14)
def kind_of(text: str) -> Kind:
    """Return the kind of one text."""
    return kinds_of([text], embed_multilingual([text]))[0]


def kinds_of(texts: Sequence[str], vectors: Vectors) -> list[Kind]:
    """Return the kind of each text, given its embedding."""
    vocabulary, (kinds, *others) = _fitted()
    features = _features(texts, vectors, vocabulary)
    chances = np.hstack([_softmax(features @ kinds), *(_softmax(features @ one)[:, 1:] for one in others)])
    return [Kind(*row) for row in chances.tolist()]


@cache
def _fitted() -> tuple[dict[str, int], list[Vectors]]:
    """Return the small words, and the weights for the five kinds, for `about_prompt` and for `enquiry`."""
    data = read_yaml(bundled("data/sentence-kinds.yaml"))
    kinds = {kind: list(data[kind]) for kind in _KINDS}
    for topic in data["topics"]:
        for text, kind in zip(topic, _COLUMNS, strict=True):
            kinds[kind].append(text)
    problems = [
        list(kinds.values()),
        [kinds["role"] + kinds["service"] + kinds["fact"] + data["other_requests"], data["about_prompt"]],
        [kinds["rule"] + kinds["role"] + kinds["fact"], data["enquiries"]],
    ]
    texts = sorted({text for classes in problems for examples in classes for text in examples})
    uses = Counter(term for text in texts for term in _terms(text))
    vocabulary = {term: at for at, term in enumerate(sorted(t for t in uses if uses[t] >= _LEAST_USES))}
    features = dict(zip(texts, _features(texts, embed_stored(texts), vocabulary), strict=True))
    weights = []
    for classes in problems:
        rows = [(features[text], label) for label, examples in enumerate(classes) for text in examples]
        weights.append(_fit(np.array([row for row, _ in rows]), [label for _, label in rows]))
    return vocabulary, weights


def _terms(text: str) -> set[str]:
    found = ["^", *words(text)]
    return {*found, *map(" ".join, pairwise(found)), *("?" for mark in "?？؟" if text.endswith(mark))}


def _features(texts: Sequence[str], vectors: Vectors, vocabulary: dict[str, int]) -> Vectors:
    present = np.zeros((len(texts), len(vocabulary)), dtype=np.float32)
    for row, text in enumerate(texts):
        present[row, [vocabulary[term] for term in _terms(text) if term in vocabulary]] = _WORD_WEIGHT
    return np.hstack([vectors, present, np.ones((len(texts), 1), dtype=np.float32)])


def _fit(features: Vectors, labels: Sequence[int]) -> Vectors:
    """Return the weights of a multinomial logistic regression, by gradient descent with momentum."""
    wanted = np.eye(max(labels) + 1, dtype=np.float32)[labels]
    weights = np.zeros((features.shape[1], wanted.shape[1]), dtype=np.float32)
    step = np.zeros_like(weights)
    for _ in range(_STEPS):
        gradient = features.T @ (_softmax(features @ weights) - wanted) + _PENALTY * weights
        step = 0.9 * step - 4 * gradient / len(labels)
        weights += step
    return weights


def _softmax(logits: Vectors) -> Vectors:
    raised = np.exp(logits - logits.max(1, keepdims=True))
    chances: Vectors = raised / raised.sum(1, keepdims=True)
    return chances
