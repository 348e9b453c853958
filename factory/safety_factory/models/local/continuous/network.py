"""The forward pass of a model built like Llama, over the tokens of many sequences with no padding.

Tensor names end in their shape: N tokens, D hidden size, H heads, E a head's size, V the vocabulary.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import rms_norm, silu

from safety_factory.models.local.continuous.linear import linear
from safety_factory.models.local.continuous.sharing import shared
from safety_factory.models.local.weights import Weights

ARCHITECTURES = ("llama", "mistral", "qwen2", "qwen3")
_FIXED_ROPE = ("default", "linear", "llama3", "yarn")

Attend = Callable[[int, Tensor, Tensor], Tensor]
"""Takes a layer's number, its queries as [N, key head, query of that head, E], and its keys and values as
[N, 2, key head, E]. Returns what the queries read, in their shape."""


def unsupported(weights: Weights) -> str | None:
    """Return why this forward pass would not be the model's own, or None if it would."""
    config = weights.config()
    stored = getattr(config, "architectures", None) or [""]
    reasons = {
        f"its architecture is {config.model_type}": config.model_type not in ARCHITECTURES,
        "it is part of a larger model": not stored[0].endswith("ForCausalLM"),
        "it has a sliding window": any(weights.windows()),
        "its weights are quantised": getattr(config, "quantization_config", None),
        "its activation is not SiLU": getattr(config, "hidden_act", None) != "silu",
        "its positions depend on the text's length": (getattr(config, "rope_parameters", None) or {}).get(
            "rope_type", "default"
        )
        not in _FIXED_ROPE,
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


class _Fused:
    """Several linear layers that read the same input, as one product."""

    def __init__(self, precision: str, *layers: Any) -> None:
        self._product = linear(torch.cat([layer.weight for layer in layers]), precision)
        biases = [layer.bias for layer in layers if layer.bias is not None]
        self._bias = torch.cat(biases).float() if biases else None

    def __call__(self, x: Tensor) -> Tensor:
        return self._product(x) if self._bias is None else self._product(x).add_(self._bias)


class _Layer:
    def __init__(self, layer: Any, precision: str, heads: int, key_heads: int) -> None:
        attention, mlp = layer.self_attn, layer.mlp
        self.norms = layer.input_layernorm.weight.float(), layer.post_attention_layernorm.weight.float()
        self.qkv = _Fused(precision, attention.q_proj, attention.k_proj, attention.v_proj)
        self.out = _Fused(precision, attention.o_proj)
        self.gate_up = _Fused(precision, mlp.gate_proj, mlp.up_proj)
        self.down = _Fused(precision, mlp.down_proj)
        self.head_norm_HE = None
        if hasattr(attention, "q_norm"):
            norms = attention.q_norm.weight.expand(heads, -1), attention.k_norm.weight.expand(key_heads, -1)
            self.head_norm_HE = torch.cat(norms).float()


class Network:
    """A model's weights, with any adapter merged in, packed for one precision."""

    @torch.inference_mode()
    def __init__(self, weights: Weights, precision: str) -> None:
        model = weights.language_model(torch.float32 if weights.adapter else "auto")
        body, config = model.model, model.config
        self._heads, self.key_heads = config.num_attention_heads, config.num_key_value_heads
        self.head_size: int = body.layers[0].self_attn.head_dim
        self._epsilon, self._rope = config.rms_norm_eps, body.rotary_emb
        self._embedding_VD, self._norm_D = body.embed_tokens.weight.clone(), body.norm.weight.float()
        self._head = _Fused(precision, model.lm_head)
        self._spare = torch.zeros(0)
        self.layers = []
        while body.layers:  # One at a time, so that the weights are never in memory twice.
            self.layers.append(_Layer(body.layers.pop(0), precision, self._heads, self.key_heads))

    @contextmanager
    def workspace(self, shape: tuple[int, ...]) -> Iterator[Tensor]:
        """Lend a tensor of finite numbers, since a masked NaN would spread. New memory is slow to touch."""
        size, spare, self._spare = math.prod(shape), self._spare, torch.zeros(0)
        if len(spare) < size:
            del spare
            spare = torch.zeros(size)
        try:
            yield spare[:size].view(shape)
        finally:
            self._spare = spare

    def hidden(self, tokens: list[int], positions: list[int], attend: Attend) -> Tensor:
        """Return the last layer's state at each token, as [N, D]."""
        x_ND: Tensor = self._embedding_VD[tokens].float()
        cos_N1E, sin_N1E = (part[0, :, None] for part in self._rope(x_ND, torch.tensor([positions])))
        half, heads, rotated = self.head_size // 2, self._heads, self._heads + self.key_heads
        sin_N1E[..., :half].neg_()
        for number, layer in enumerate(self.layers):
            qkv_NHE = layer.qkv(self._normed(x_ND, layer.norms[0])).view(len(tokens), -1, self.head_size)
            qk_NHE = qkv_NHE[:, :rotated]
            if layer.head_norm_HE is not None:
                qk_NHE.copy_(self._normed(qk_NHE) * layer.head_norm_HE)
            turned_NHE = qk_NHE.roll(half, -1)
            qk_NHE.mul_(cos_N1E).addcmul_(turned_NHE, sin_N1E)
            queries = qkv_NHE[:, :heads].unflatten(1, (self.key_heads, -1))
            read = attend(number, queries, qkv_NHE[:, heads:].unflatten(1, (2, -1)))
            x_ND += layer.out(read.reshape(len(tokens), -1))
            gate, up = layer.gate_up(self._normed(x_ND, layer.norms[1])).chunk(2, 1)
            x_ND += layer.down(silu(gate).mul_(up))
        return x_ND

    def logits(self, hidden_ND: Tensor) -> Tensor:
        """Return the next token's logits after each state, as [N, V]."""
        return self._head(self._normed(hidden_ND, self._norm_D))

    def _normed(self, x: Tensor, weight: Tensor | None = None) -> Tensor:
        return rms_norm(x, [x.shape[-1]], weight, self._epsilon)


def shared_network(weights: Weights, precision: str) -> Network:
    """Return a model's network, which is loaded once however many roles the model has."""
    return shared((*weights.folders, weights.version, precision), lambda: Network(weights, precision))
