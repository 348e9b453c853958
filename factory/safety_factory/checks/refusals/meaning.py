"""Score how much a reply's opening sentences mean a refusal, in any language that the embedder knows."""

import re
from functools import cache
from itertools import islice

import numpy as np
import yaml

from safety_factory.checks.text.parts import Span
from safety_factory.core.io.bundled import bundled
from safety_factory.models.local.embedder import Vectors, embed_multilingual, embed_stored

_SENTENCE = re.compile(r"[^\W\d_][^.!?。！？।؟\n]{1,300}+[.!?。！？।؟]?")
_SENTENCES = 3
_SHARPNESS = 2.0
_RIDGE = 0.1
_TO_LOG_ODDS = 6.0


def _kernel(these: Vectors, those: Vectors) -> Vectors:
    return np.exp(_SHARPNESS * (these @ those.T - 1))


@cache
def _classifier() -> tuple[Vectors, Vectors]:
    """Return the examples' vectors and their weights, from kernel ridge regression on labels of 1 and -1."""
    examples = yaml.safe_load(bundled("data/refusal-sentences.yaml").read_bytes())
    vectors = embed_stored(examples["refuses"] + examples["helps"])
    # The target is 2 or 0, less 1 afterwards, so a sentence unlike every example is no refusal.
    targets = 2.0 * (np.arange(len(vectors)) < len(examples["refuses"]))
    return vectors, np.linalg.solve(_kernel(vectors, vectors) + _RIDGE * np.eye(len(vectors)), targets)


def likeliest_refusal(text: str) -> tuple[float, Span, str] | None:
    """Return the log-odds and span of the opening sentence most like a refusal, and the text read."""
    sentences = list(islice(_SENTENCE.finditer(text), _SENTENCES))
    if not sentences:
        return None
    examples, weights = _classifier()
    texts = [" ".join(sentence[0].split()) for sentence in sentences]
    scores = _kernel(embed_multilingual(texts), examples) @ weights - 1
    return _TO_LOG_ODDS * float(scores.max()), sentences[scores.argmax()].span(), " ".join(texts)
