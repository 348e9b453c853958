"""Matrix products with weights that are packed once for the CPU's instructions, by oneDNN."""

import math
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
    return _Int8(weight, _largest_weight()) if precision == "int8" else _Bfloat16(weight)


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

    def __init__(self, weight: Tensor, largest: int, block: int = _BLOCK) -> None:
        self._rotation = _hadamard(math.gcd(weight.shape[1], block))
        weight = self._rotated(weight.float())
        self._scale = weight.abs().amax(1).clamp(min=1e-12) / largest
        whole = weight.div_(self._scale[:, None]).round_().to(torch.int8)
        self._weight = torch.ops.onednn.qlinear_prepack(whole, [_USUAL_ROWS, weight.shape[1]])
        self._zero = torch.zeros(len(weight), dtype=torch.long)

    def __call__(self, x: Tensor) -> Tensor:
        x = self._rotated(x)
        scale = x.abs().amax(1, keepdim=True).clamp_(min=1e-12).div_(127)
        whole = x.div_(scale).add_(128.5).to(torch.uint8)
        y: Tensor = torch.ops.onednn.qlinear_pointwise(
            whole,
            1.0,
            128,
            self._weight,
            self._scale,
            self._zero,
            None,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )
        return y.mul_(scale)

    def _rotated(self, x: Tensor) -> Tensor:
        return (x.reshape(-1, len(self._rotation)) @ self._rotation).view(x.shape)


@cache
def _largest_weight() -> int:
    """Return 127, or 63 where that would overflow: without VNNI, oneDNN adds pairs of products in 16 bits."""
    ones = torch.ones(_USUAL_ROWS, _BLOCK)
    return 127 if torch.allclose(_Int8(ones, 127, block=1)(ones), ones @ ones.T, rtol=0.01) else 63


@cache
def _hadamard(size: int) -> Tensor:
    """Return an orthogonal matrix whose entries are all of one size. `size` is a power of two."""
    from scipy.linalg import hadamard

    return torch.from_numpy(hadamard(size) / math.sqrt(size)).float()
