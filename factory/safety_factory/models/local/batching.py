"""Decide which requests a local engine decodes together."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

# Rough costs on a CPU, in units of one prompt token read in bulk. Only the order of choices depends on them.
_STEP = 22  # reading all the weights, once for each step of a batch
_ROW = 4  # one row's share of a step


@dataclass(frozen=True)
class Request:
    """One tokenised conversation to answer. Its first `prefix` tokens depend on the system prompt alone."""

    position: int
    tokens: list[int]
    prefix: int
    max_tokens: int


@dataclass(frozen=True)
class Batch:
    """Requests that an engine decodes together."""

    requests: list[Request]
    prefix: int
    """How many leading tokens all rows share and take from the prefix cache."""

    @property
    def max_tokens(self) -> int:
        return self.requests[0].max_tokens

    @property
    def cost(self) -> int:
        """Estimate the work of decoding the batch on a CPU."""
        shortest = min(len(request.tokens) for request in self.requests)
        steps = [len(request.tokens) - shortest + self.max_tokens for request in self.requests]
        return _STEP * max(steps) + _ROW * sum(steps) + len(steps) * (shortest - self.prefix)


def plan_batches(
    requests: Sequence[Request], *, workers: int, max_rows: int, max_tokens: int, share_prefixes: bool = True
) -> list[Batch]:
    """Group requests into batches of similar length, within `max_rows` rows and `max_tokens` tokens.

    Requests under one system prompt get batches of their own, where its prefix is computed once. Where so
    few share a short prompt that a half-empty batch would cost more than the prefix saves, they are pooled.
    """
    rows = min(max_rows, math.ceil(len(requests) / workers))
    groups: dict[tuple[int, tuple[int, ...]], list[Request]] = defaultdict(list)
    for request in requests:
        prefix = request.tokens[: request.prefix] if share_prefixes else []
        groups[request.max_tokens, tuple(prefix)].append(request)
    pools: dict[int, list[Request]] = defaultdict(list)
    batches = []
    for (steps, shared), group in groups.items():
        if shared and len(group) * len(shared) >= _STEP * steps * (1 - len(group) / rows):
            batches += _split(group, len(shared), rows, max_tokens, 1)
        else:
            pools[steps] += group
    for pool in pools.values():
        batches += _split(pool, 0, rows, max_tokens, workers)
    return batches


def _split(requests: list[Request], prefix: int, rows: int, max_tokens: int, multiple: int) -> list[Batch]:
    """Return even batches, shortest first. Past one batch, their number is a multiple of `multiple`."""
    ordered = sorted(requests, key=lambda request: len(request.tokens))
    sizes = [len(request.tokens) + request.max_tokens for request in ordered]
    count = max(math.ceil(len(ordered) / rows), math.ceil(sum(sizes) / max_tokens))
    if count > 1:
        count = multiple * math.ceil(count / multiple)
    even = math.ceil(len(ordered) / count)
    batches: list[list[Request]] = [[]]
    held = 0
    for request, size in zip(ordered, sizes, strict=True):
        if batches[-1] and (len(batches[-1]) == even or held + size > max_tokens):
            batches.append([])
            held = 0
        batches[-1].append(request)
        held += size
    return [Batch(batch, prefix) for batch in batches]
