"""Load a language model for work that needs gradients."""

from importlib.util import find_spec
from typing import Any

import torch

from safety_factory.models.weights import Weights, best_device

_QUANTISE_OVER_BYTES = 4 << 30


def fast_at_bfloat16() -> bool:
    device = best_device()
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported())
    return device == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def load_for_training(weights: Weights, *, quantise: bool, full_precision: bool) -> Any:
    """Frozen weights: bfloat16 where the hardware is fast at it, and 4 bits for a large model on CUDA."""
    device = best_device()
    dtype = torch.bfloat16 if fast_at_bfloat16() and not full_precision else torch.float32
    options: dict[str, Any] = {"device_map": device}
    large = weights.size > _QUANTISE_OVER_BYTES
    if quantise and large and device == "cuda" and not full_precision and find_spec("bitsandbytes"):
        from transformers import BitsAndBytesConfig

        options["quantization_config"] = BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype
        )
    return weights.language_model(dtype, **options).requires_grad_(False)
