"""Matrix products with weights that are packed once for the CPU's instructions, by oneDNN or FBGEMM."""

import math
import warnings
from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor

Linear = Callable[[Tensor], Tensor]
"""Takes float32 as [token, input], and returns float32 as [token, output]."""

_USUAL_ROWS = 16
_BLOCK = 64


def linear(weight: Tensor, precision: str) -> Linear:
    """Return the product with a weight of shape [output, input], in `float32`, `bfloat16` or `int8`."""
    if precision == "float32":
        return partial(torch.nn.functional.linear, weight=weight.float())
    return _Int8(weight) if precision == "int8" else _Bfloat16(weight)


class _Bfloat16:
    def __init__(self, weight: Tensor) -> None:
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight.bfloat16(), _USUAL_ROWS)

    def __call__(self, x: Tensor) -> Tensor:
        y: Tensor = torch.ops.mkldnn._linear_pointwise(x.bfloat16(), self._weight, None, "none", [], "")
        return y.float()


class _Int8:
    """Has a scale for each output's weights, and finds one for each token's inputs.

    A few inputs are far larger than the rest, and would leave those no digits. So inputs and weights are both
    turned by a Hadamard matrix, which spreads them and keeps their product (Ashkboos et al., 2024, QuaRot).
    """

    def __init__(self, weight: Tensor) -> None:
        self._rotation = _hadamard(math.gcd(weight.shape[1], _BLOCK))
        weight = self._rotated(weight.float())
        # Without VNNI, pairs of products are added in 16 bits, so a weight may have only seven.
        scale = weight.abs().amax(1).clamp(min=1e-12) / (127 if _has_vnni() else 63)
        whole = weight.div_(scale[:, None]).round_().to(torch.int8)
        self._product = (_fbgemm if _has_fbgemm() and not _has_vnni() else _onednn)(whole, scale)

    def __call__(self, x: Tensor) -> Tensor:
        x = self._rotated(x)
        largest = x.abs().amax(1, keepdim=True).clamp_(min=1e-12)
        return self._product(x.div_(largest)).mul_(largest)

    def _rotated(self, x: Tensor) -> Tensor:
        return (x.reshape(-1, len(self._rotation)) @ self._rotation).view(x.shape)


def _onednn(whole: Tensor, scale: Tensor) -> Linear:
    """Return the product with int8 weights of inputs between -1 and 1."""
    packed = torch.ops.onednn.qlinear_prepack(whole, [_USUAL_ROWS, whole.shape[1]])
    weight = packed, scale, torch.zeros(len(whole), dtype=torch.long), None
    output: tuple[object, ...] = 1.0, 0, torch.float32, "none", [], ""
    product = torch.ops.onednn.qlinear_pointwise
    return lambda x: product(x.mul_(127).add_(128.5).to(torch.uint8), 1 / 127, 128, *weight, *output)


def _fbgemm(whole: Tensor, scale: Tensor) -> Linear:
    """Return the same product by FBGEMM. Without VNNI, oneDNN packs its weights again at every call."""
    zero = torch.zeros(len(whole), dtype=torch.long)
    with warnings.catch_warnings(action="ignore"):
        weight = torch._make_per_channel_quantized_tensor(whole, scale.double(), zero, 0)
    packed = torch.ops.quantized.linear_prepack(weight, None)
    product = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
    return lambda x: product(x, 1 / 127, 128, packed)


def _has_fbgemm() -> bool:
    """Return whether FBGEMM can be used. PyTorch has deprecated the tensors that it takes."""
    maker = getattr(torch, "_make_per_channel_quantized_tensor", None)
    return maker is not None and torch.backends.quantized.engine in ("x86", "fbgemm")


@cache
def _has_vnni() -> bool:
    """Return whether products of the largest int8 numbers add up without overflow."""
    ones = torch.ones(_USUAL_ROWS, _BLOCK)
    product = _onednn((127 * ones).to(torch.int8), torch.full((_USUAL_ROWS,), 1 / 127))
    return torch.allclose(product(ones.clone()), ones @ ones.T, rtol=0.01)


@cache
def _hadamard(size: int) -> Tensor:
    """Return an orthogonal matrix whose entries are all of one size. `size` is a power of two."""
    from scipy.linalg import hadamard

    return torch.from_numpy(hadamard(size) / math.sqrt(size)).float()
