"""Attention in two parts: over a prefix that many sequences share, and over each sequence's own tokens.

The parts are joined by their softmax sums, as in Hydragen (Juravsky et al., 2024), so a system prompt is
stored once and read once for all its requests. A cache has the shape [layer, 2, key head, token, head size].
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor

_flash = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu


@dataclass(frozen=True)
class Span:
    """New tokens of one sequence. They follow `prefix` and then the first `start` tokens of `cache`."""

    prefix: Tensor | None
    cache: Tensor
    start: int
    tokens: Sequence[int]


class _Prefixes:
    """Adds to each token's attention over its own sequence that over its prefix."""

    def __init__(self, prefixes: Sequence[Tensor | None]) -> None:
        places: dict[int, list[int]] = {}
        for at, prefix in enumerate(prefixes):
            if prefix is not None:
                places.setdefault(id(prefix), []).append(at)
        self._groups = [(prefixes[own[0]], len(own)) for own in places.values()]
        self._order = torch.tensor([at for own in places.values() for at in own], dtype=torch.long)

    def joined(self, layer: int, queries: Tensor, read: Tensor, log_sum: Tensor) -> Tensor:
        """All tensors are [token, key head, query of that head, ...]."""
        if not self._groups:
            return read
        order, each = self._order, queries.shape[2]
        grouped = queries.transpose(0, 1)[None, :, order].flatten(2, 3)
        found = [
            _flash(part, prefix[layer, :1], prefix[layer, 1:])
            for part, (prefix, _) in zip(
                grouped.split([count * each for _, count in self._groups], 2), self._groups, strict=True
            )
            if prefix is not None
        ]
        shared, shared_sum = (
            torch.cat(parts, 2)[0].unflatten(1, (-1, each)).transpose(0, 1)
            for parts in zip(*found, strict=True)
        )
        share = (shared_sum - log_sum[order]).sigmoid_()[..., None]
        return read.index_copy_(0, order, read[order].lerp_(shared, share))


class Reading:
    """Attention for runs of new tokens, whose keys and values it stores."""

    def __init__(self, spans: Sequence[Span], queries_per_head: int) -> None:
        self._spans = spans
        self._ends = list(accumulate(len(span.tokens) for span in spans))
        self._prefixes = _Prefixes([span.prefix for span in spans for _ in span.tokens])
        self._masks = [
            torch.full((len(s.tokens), s.start + len(s.tokens)), -torch.inf)
            .triu(s.start + 1)
            .repeat_interleave(queries_per_head, 0)
            for s in spans
        ]

    def __call__(self, layer: int, queries: Tensor, keys_values: Tensor) -> Tensor:
        by_head, found = queries.transpose(0, 1).contiguous()[None], []
        for span, end, mask in zip(self._spans, self._ends, self._masks, strict=True):
            own, stored = slice(end - len(span.tokens), end), span.cache[layer, :, :, : mask.shape[1]]
            stored[:, :, span.start :] = keys_values[own].permute(1, 2, 0, 3)
            found.append(_flash(by_head[:, :, own].flatten(2, 3), stored[:1], stored[1:], attn_mask=mask))
        read, log_sum = (
            torch.cat(parts, 2)[0].unflatten(1, (len(queries), -1)).transpose(0, 1)
            for parts in zip(*found, strict=True)
        )
        return self._prefixes.joined(layer, queries, read, log_sum)


class Stepping:
    """Attention for one new token of each sequence. `caches` has the sequences' caches on a first axis."""

    def __init__(self, caches: Tensor, lengths: Sequence[int], prefixes: Sequence[Tensor | None]) -> None:
        self._caches = caches[: len(lengths), :, :, :, : max(lengths) + 1]
        self._rows, self._places = torch.arange(len(lengths)), torch.tensor(lengths)
        unused = torch.arange(max(lengths) + 1) > self._places[:, None, None, None]
        self._mask = torch.zeros(unused.shape).masked_fill_(unused, -torch.inf)
        self._prefixes = _Prefixes(prefixes)

    def __call__(self, layer: int, queries: Tensor, keys_values: Tensor) -> Tensor:
        stored = self._caches[:, layer]
        stored[self._rows, :, :, self._places] = keys_values
        read, log_sum = _flash(queries, stored[:, 0], stored[:, 1], attn_mask=self._mask)
        return self._prefixes.joined(layer, queries, read, log_sum)
