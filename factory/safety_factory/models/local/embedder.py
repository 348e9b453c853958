"""Sentence embeddings, to tell strategies apart and to match texts by their meaning."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from safety_factory.core.io.cache import cache_folder
from safety_factory.core.records import fingerprint
from safety_factory.models.local.weights import find_weights, read_config

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_BATCH = 32
_REMEMBERED = 50_000
_MAX_TOKENS = 256
_MULTILINGUAL_TOKENS = 128
"""The length that the multilingual model was trained on."""

Vectors = NDArray[np.float32]


def embed(texts: Sequence[str], name: str = EMBEDDER) -> NDArray[np.float32]:
    """Return a mean-pooled embedding of unit length for each text, as [text, dimension].

    They are cached, since a search asks for many a text again.
    """
    return _remembered(texts, _known(name), lambda new: _encode(new, name))


def embed_multilingual(texts: Sequence[str]) -> Vectors:
    """Return unit vectors, as [text, dimension], that are alike for one meaning in any of 50 languages.

    An int8 copy of the model runs on one thread of the CPU. It needs no torch.

    Raises:
        InputError: The model is not on this machine and cannot be downloaded.
    """
    return _remembered(texts, _known(f"{MULTILINGUAL} int8"), _encode_multilingual)


def embed_stored(texts: Sequence[str]) -> Vectors:
    """Return what `embed_multilingual` does, and keep it in the user's cache for the next process."""
    folder = cache_folder("embeddings")
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"{fingerprint([find_weights(MULTILINGUAL).version, list(texts)])}.npy"
    with FileLock(file.with_suffix(".lock")):
        if not file.exists():
            draft = file.with_suffix(".draft.npy")
            np.save(draft, embed_multilingual(texts))
            draft.replace(file)
    vectors: Vectors = np.load(file)
    return vectors


def _remembered(
    texts: Sequence[str], known: dict[str, Vectors], encode: Callable[[list[str]], Vectors]
) -> Vectors:
    if len(known) > _REMEMBERED:
        known.clear()
    new = [text for text in dict.fromkeys(texts) if text not in known]
    vectors = encode(new)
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


def _encode_multilingual(texts: Sequence[str]) -> Vectors:
    tokenizer, encoder, size = _load_multilingual(MULTILINGUAL)
    # A lone surrogate, which JSON can hold, is no text to the tokenizer.
    rows = [tokenizer.encode(text.encode(errors="replace").decode()).ids for text in texts]
    vectors = np.zeros((len(texts), size), dtype=np.float32)
    # Only rows of one length share a batch. With padding, a text's vector would depend on its neighbours.
    order = sorted(range(len(rows)), key=lambda at: len(rows[at]))
    for _, group in groupby(order, key=lambda at: len(rows[at])):
        places = list(group)
        for start in range(0, len(places), _BATCH):
            batch = places[start : start + _BATCH]
            states = encoder.forward_batch([rows[at] for at in batch]).last_hidden_state
            vectors[batch] = np.asarray(states).sum(1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


@cache
def _load_multilingual(name: str) -> tuple[Any, Any, int]:
    import ctranslate2
    from tokenizers import Tokenizer

    from safety_factory.models.local.ct2_bert import convert_bert
    from safety_factory.models.local.ct2_convert import converted, open_model

    weights = find_weights(name)
    tokenizer = Tokenizer.from_file(str(weights.base / "tokenizer.json"))
    tokenizer.enable_truncation(_MULTILINGUAL_TOKENS)
    encoder = open_model(ctranslate2.Encoder, converted(weights, "int8", encoder=convert_bert), 1)
    return tokenizer, encoder, read_config(weights.base / "config.json")["hidden_size"]
