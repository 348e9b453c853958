"""Convert a model for CTranslate2, once, into the user's cache, and open that copy."""

import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from filelock import FileLock

from safety_factory.core.io.cache import cache_folder
from safety_factory.core.records import fingerprint
from safety_factory.models.local.weights import Weights

_PROBE = "The library opens at nine on weekdays, and members may borrow up to five books for three weeks."
# Mean error in a token's log-probability. int8 rounding stays well under it; a wrong layer goes far over.
_TOLERANCE = 1.0
_FLOAT32_TOLERANCE = 0.01

Converter = Callable[[Weights, str, Path], None]


class ConversionError(Exception):
    """CTranslate2 does not know this architecture, or its copy does not behave like the original."""


def converted(weights: Weights, precision: str, *, encoder: Converter | None = None) -> Path:
    """Return the folder of the model's CTranslate2 copy, converting it on first use.

    `encoder` converts a model that is not a plain language model.
    """
    cache = cache_folder("ctranslate2")
    source = [list(map(str, weights.folders)), weights.version, precision, ctranslate2.__version__]
    folder = cache / fingerprint([*source, *filter(None, () if encoder else weights.windows())])
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            draft = folder.with_suffix(".draft")
            try:
                (encoder or _convert)(weights, precision, draft)
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return folder


def open_model(kind: Callable[..., Any], folder: Path, threads: int) -> Any:
    """Open a converted model without changing how many threads PyTorch uses.

    CTranslate2 sets OpenMP's number of threads for the thread that opens it, and PyTorch shares that OpenMP.
    """
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(kind, str(folder), intra_threads=threads).result()


def convert_encoder(weights: Weights, precision: str, folder: Path) -> None:
    """Convert `weights.encoder()` by way of transformers."""
    _converter(weights, weights.encoder(), weights.tokenizer()).convert(
        str(folder), quantization=precision, force=True
    )


def _converter(weights: Weights, model: Any, tokenizer: Any, windows: Sequence[int] = ()) -> Any:
    from ctranslate2.converters import TransformersConverter

    class Loaded(TransformersConverter):  # type: ignore[misc]
        def load_model(self, *args: Any, **kwargs: Any) -> Any:
            return model

        def load_tokenizer(self, *args: Any, **kwargs: Any) -> Any:
            return tokenizer

        def _load(self) -> Any:
            return _with_windows(super()._load(), windows)

    return Loaded(str(weights.base))


def _with_windows(spec: Any, windows: Sequence[int]) -> Any:
    """Give each layer of a CTranslate2 model the sliding window that transformers gives it.

    Its converters leave out Phi-3's and Qwen's, and give Mistral a kind that fails on a longer prompt.
    """
    if any(windows):
        if hasattr(spec.decoder, "sliding_window"):
            spec.decoder.sliding_window = np.int32(0)
        for layer, window in zip(spec.decoder.layer, windows, strict=True):
            layer.self_attention.sliding_window = np.int32(window)
            layer.self_attention.absolute_window = window > 0
    return spec


def _convert(weights: Weights, precision: str, folder: Path) -> None:
    """Write the CTranslate2 copy, and check its log-probabilities against the original's."""
    import torch

    if getattr(weights.config(), "hidden_size_per_layer_input", 0):
        raise ConversionError("its converter leaves out the per-layer inputs of the small Gemma models")
    model, tokenizer = weights.language_model(torch.float32), weights.tokenizer()
    probe = tokenizer.encode(_PROBE)
    with torch.inference_mode():
        logits = model(torch.tensor([probe])).logits[0, :-1]
        expected = logits.log_softmax(-1)[range(len(probe) - 1), probe[1:]]

    try:
        converter = _converter(weights, model, tokenizer, weights.windows())
        converter.convert(str(folder), quantization=precision, force=True)
        copy = open_model(ctranslate2.Generator, folder, 0)
        found = copy.score_batch([tokenizer.convert_ids_to_tokens(probe)])[0].log_probs
        error = float((torch.tensor(found) - expected).abs().mean())
    except (OSError, MemoryError):
        raise
    except Exception as cause:  # Each architecture's converter fails in its own way.
        raise ConversionError(str(cause).partition("(supported")[0].strip()) from cause
    if not error < (_FLOAT32_TOLERANCE if precision == "float32" else _TOLERANCE):
        raise ConversionError(f"the converted copy's log-probabilities are off by {error:.2f} a token")
