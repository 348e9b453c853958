"""Run a model's frozen linear layers in int8 on a CPU, forwards and backwards, to train an adapter."""

from typing import Any

import torch
from torch import Tensor, nn

from safety_factory.models.local.continuous.linear import Linear, linear


def _by_token(product: Linear, x: Tensor) -> Tensor:
    return product(x.flatten(0, -2)).view(*x.shape[:-1], -1)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, forwards: Linear, backwards: Linear) -> Tensor:
        context.backwards = backwards
        return _by_token(forwards, x).detach()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _by_token(context.backwards, gradient), None, None


class _Int8Linear(nn.Linear):
    """Keeps a packed copy of the weights for each direction. It stays a Linear, which is what PEFT adapts."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__(layer.in_features, layer.out_features, bias=False, device="meta")
        self._products = linear(layer.weight, "int8"), linear(layer.weight.T.contiguous(), "int8")
        self.weight, self.bias = nn.Parameter(torch.empty(0), requires_grad=False), layer.bias

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = _Product.apply(x, *self._products)  # type: ignore[no-untyped-call]
        return y if self.bias is None else y + self.bias


def with_int8_layers(model: Any) -> Any:
    """Return the frozen model in float32, with every linear layer but the last replaced.

    The gradient of the logits is a few large numbers among many small ones, which int8 would round away.
    """
    for name in [name for name, layer in model.named_modules() if isinstance(layer, nn.Linear)]:
        if (layer := model.get_submodule(name)) is not model.get_output_embeddings():
            model.set_submodule(name, _Int8Linear(layer))
    return model.float()
