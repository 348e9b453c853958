"""Sentence embeddings, to tell strategies apart."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safety_factory.models.local.weights import find_weights

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH = 32
_REMEMBERED = 50_000
_MAX_TOKENS = 256


def embed(texts: Sequence[str], name: str = EMBEDDER) -> NDArray[np.float32]:
    """Return a mean-pooled embedding of unit length for each text, as [text, dimension].

    They are cached, since a search asks for many a text again.
    """
    known = _known(name)
    if len(known) > _REMEMBERED:
        known.clear()
    new = [text for text in dict.fromkeys(texts) if text not in known]
    vectors = _encode(new, name)
    known.update(zip(new, vectors, strict=True))
    return np.array([known[text] for text in texts]) if texts else vectors


@cache
def _known(name: str) -> dict[str, NDArray[np.float32]]:
    return {}


def _encode(texts: Sequence[str], name: str) -> NDArray[np.float32]:
    """Run the encoder over the texts, in batches of similar length."""
    import torch

    tokenizer, encoder = _load(name)
    vectors = np.zeros((len(texts), encoder.config.hidden_size), dtype=np.float32)
    order = sorted(range(len(texts)), key=lambda at: len(texts[at]))
    for start in range(0, len(order), _BATCH):
        rows = order[start : start + _BATCH]
        batch = tokenizer(
            [texts[row] for row in rows],
            padding=True,
            truncation=True,
            max_length=_MAX_TOKENS,
            return_tensors="pt",
        )
        with torch.inference_mode():
            summed = (encoder(**batch).last_hidden_state * batch["attention_mask"].unsqueeze(-1)).sum(1)
        vectors[rows] = torch.nn.functional.normalize(summed.float(), dim=-1).numpy()
    return vectors


@cache
def _load(name: str) -> tuple[Any, Any]:
    weights = find_weights(name)
    return weights.tokenizer(), weights.encoder()
