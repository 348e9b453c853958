"""Load a language model for work that needs gradients."""

from importlib.util import find_spec
from typing import Any

import torch

from safety_factory.core import hardware
from safety_factory.core.config.settings import TrainingPrecision
from safety_factory.core.errors import InputError
from safety_factory.models.local.continuous.int8_layers import with_int8_layers
from safety_factory.models.local.continuous.network import unsupported
from safety_factory.models.local.weights import Weights

_WEIGHTS_SHARE = 0.5
"""Of a GPU's memory. Activations and the logits of a batch need the rest."""
_INT8_BYTES = 1 << 30
"""A smaller model spends too little of its time in matrix products to gain from int8."""


def chosen_precision(wanted: TrainingPrecision, size: int, *, quantise: bool = True) -> TrainingPrecision:
    """Return the precision to train in, resolving `auto` for this machine and `size` bytes."""
    if wanted != "auto":
        return wanted
    if quantise and 0 < hardware.gpu_bytes() * _WEIGHTS_SHARE < size:
        return "4bit"
    if hardware.fast_at_bfloat16():
        return "bf16"
    return "int8" if quantise and size > _INT8_BYTES and hardware.has_fast_int8() else "full"


def load_for_training(
    weights: Weights, wanted: TrainingPrecision, *, quantise: bool = True, shards: int = 1
) -> Any:
    """Load a language model with frozen weights. With several `shards`, FSDP places them."""
    precision, place = chosen_precision(wanted, weights.size // shards, quantise=quantise), shards == 1
    if precision == "int8":
        if not (reason := _against_int8(weights, place)):
            _require_room(weights, torch.bfloat16)  # Two copies of one byte each.
            return with_int8_layers(weights.language_model("auto").requires_grad_(False))
        if wanted == "int8":
            raise InputError(f"This model cannot be trained in int8: {reason}. Set the precision to auto.")
    half = precision == "bf16" or (precision == "4bit" and hardware.fast_at_bfloat16())
    dtype = torch.bfloat16 if half else torch.float32
    if place and precision != "4bit":
        _require_room(weights, dtype)
    options: dict[str, Any] = {"device_map": hardware.best_device()} if place else {}
    if precision == "4bit":
        if not find_spec("bitsandbytes"):
            raise InputError(
                "Training in 4 bits needs bitsandbytes. Install this package's `gpu` extra, or set the "
                "precision to bf16 if the model fits."
            )
        from transformers import BitsAndBytesConfig

        options["quantization_config"] = BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_compute_dtype=dtype,
            bnb_4bit_quant_storage=torch.uint8 if place else dtype,  # FSDP shards only floats.
        )
    return weights.language_model(dtype, **options).requires_grad_(False)


def _against_int8(weights: Weights, whole: bool) -> str | None:
    if not (whole and hardware.has_fast_int8()):
        return "that needs an x86 CPU with AVX2, no GPU, and weights that are not sharded"
    return unsupported(weights)


def _require_room(weights: Weights, dtype: torch.dtype) -> None:
    """Raise an InputError if the weights alone would not fit, since the system would kill the process."""
    stored = getattr(weights.config().dtype, "itemsize", dtype.itemsize)
    needed, free = weights.size * dtype.itemsize / stored, hardware.free_bytes()
    if hardware.best_device() == "cpu" and needed > free:
        raise InputError(
            f"The model's weights take {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free. Free some "
            "memory, or set the precision to bf16 or 4bit."
        )
