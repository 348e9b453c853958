"""Decode many requests together, and give a finished request's place to the next."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from safety_factory.core.hardware import fast_at_bfloat16, has_fast_int8
from safety_factory.models.local.batching import Request
from safety_factory.models.local.continuous.attention import Reading, Span, Stepping
from safety_factory.models.local.continuous.cache import KeptCaches, Tokens
from safety_factory.models.local.continuous.network import shared_network
from safety_factory.models.local.weights import Weights

_MAX_ROWS = 64
_READ_TOKENS = 512
"""Tokens in one pass over prompts, and in one block of logits."""
_LEAST_BYTES = 512 << 20
_WIDE = 1024


@dataclass
class _Row:
    """A request that is being answered."""

    request: Request
    prefix: Tensor | None
    written: list[int] = field(default_factory=list)

    @property
    def stored(self) -> Tokens:
        """The tokens after the prefix whose keys and values are in its cache."""
        return (*self.request.tokens[self.request.prefix :], *self.written[:-1])


class ContinuousEngine:
    """Decodes on a CPU with continuous batching. Each system prompt and each earlier turn is read once."""

    name = "continuous"
    device = "cpu"

    def __init__(self, weights: Weights, *, full_precision: bool, stop_tokens: list[int], seed: int) -> None:
        self.precision = "float32" if full_precision else _fast_precision(weights)
        self._network = network = shared_network(weights, self.precision)
        self._stop_tokens = set(stop_tokens)
        self._random = torch.Generator().manual_seed(seed)
        self._queries_per_head = weights.config().num_attention_heads // network.key_heads
        self._token_bytes = self._empty(1).nbytes
        self._bytes = max(_LEAST_BYTES, weights.size)
        self._prefixes, self._turns = KeptCaches(self._bytes // 2), KeptCaches(self._bytes // 4)

    @torch.inference_mode()
    def generate(
        self, requests: Sequence[Request], temperature: float
    ) -> Generator[tuple[int, list[int]], None, None]:
        """Yield each request's position and new tokens, as it ends."""
        waiting = deque(sorted(requests, key=_prefix))
        width = max(len(one.tokens) - one.prefix + one.max_tokens for one in requests)
        places = max(1, min(_MAX_ROWS, len(requests), self._bytes // (width * self._token_bytes)))
        with self._network.workspace(self._shape(width, places)) as caches:
            yield from self._decode(waiting, caches, temperature)

    def _decode(
        self, waiting: deque[Request], caches: Tensor, temperature: float
    ) -> Iterator[tuple[int, list[int]]]:
        rows: list[_Row] = []
        while waiting or rows:
            if joining := self._admitted(waiting, rows, len(caches)):
                hidden = self._start(joining, caches[len(rows) :])
                rows += joining
            else:
                joining, hidden = rows, self._step(rows, caches)
            for row, token in zip(joining, self._sample(hidden, temperature), strict=True):
                row.written.append(token)
            for at in reversed(range(len(rows))):
                row = rows[at]
                if row.written[-1] in self._stop_tokens or len(row.written) == row.request.max_tokens:
                    stored = row.stored
                    self._turns.keep(_prefix(row.request), stored, caches[at, ..., : len(stored), :].clone())
                    if (last := rows.pop()) is not row:
                        used = slice(len(last.stored))
                        rows[at], caches[at, ..., used, :] = last, caches[len(rows), ..., used, :]
                    yield row.request.position, row.written

    @torch.inference_mode()
    def log_probs(self, requests: Sequence[Request]) -> list[list[float]]:
        """Return for each request the log-probabilities of its last `max_tokens` tokens."""
        wanted = {one.position: torch.tensor(one.tokens[-one.max_tokens :]) for one in requests}
        found: dict[int, list[float]] = {position: [] for position in wanted}
        for position, logits in self.last_logits([replace(one, tokens=one.tokens[:-1]) for one in requests]):
            tokens = wanted[position][len(found[position]) :][: len(logits)]
            found[position] += cross_entropy(logits, tokens, reduction="none").neg_().tolist()
        return list(found.values())

    @torch.inference_mode()
    def last_logits(self, requests: Sequence[Request]) -> Iterator[tuple[int, Tensor]]:
        """Yield each request's position with the logits after its last `max_tokens` tokens, in blocks."""
        waiting = deque(sorted(requests, key=_prefix))
        while rows := self._admitted(waiting, [], _MAX_ROWS, _READ_TOKENS):
            spans = [self._unread(row, self._empty(len(row.stored)), row.request.max_tokens) for row in rows]
            states = self._read(spans)
            # Texts that are scored together tend to begin alike, and so do the next ones.
            self._turns.keep(_prefix(rows[0].request), rows[0].stored, spans[0].cache)
            last = torch.cat([own[-row.request.max_tokens :] for row, own in zip(rows, states, strict=True)])
            owners = torch.tensor(
                [row.request.position for row in rows for _ in range(row.request.max_tokens)]
            )
            for block, whose in zip(last.split(_READ_TOKENS), owners.split(_READ_TOKENS), strict=True):
                positions, counts = whose.unique_consecutive(return_counts=True)
                yield from zip(
                    positions.tolist(), self._network.logits(block).split(counts.tolist()), strict=True
                )

    def _admitted(
        self, waiting: deque[Request], rows: Sequence[_Row], places: int, tokens: int = 1 << 30
    ) -> list[_Row]:
        """Take the next requests that have a place, and whose prefixes fit in memory beside those in use."""
        joining: list[_Row] = []
        held = {_prefix(row.request): row.prefix for row in rows} if waiting and len(rows) < places else {}
        while waiting and len(rows) + len(joining) < places and tokens > 0:
            if (prefix := _prefix(waiting[0])) not in held:
                if held and sum(map(len, [*held, prefix])) * self._token_bytes > self._bytes:
                    break
                held[prefix] = self._prefix_cache(prefix)
            joining.append(_Row(waiting.popleft(), held[prefix]))
            tokens -= len(joining[-1].stored)
        return joining

    def _prefix_cache(self, prefix: Tokens) -> Tensor | None:
        if not prefix:
            return None
        if (cache := self._prefixes.get((), prefix)) is None:
            self._read([Span(None, cache := self._empty(len(prefix)), 0, prefix)])
            self._prefixes.keep((), prefix, cache)
        return cache

    def _start(self, rows: Sequence[_Row], caches: Tensor) -> Tensor:
        """Read each row's prompt, and return the state at its last token."""
        spans = [self._unread(row, cache, 1) for row, cache in zip(rows, caches, strict=False)]
        return torch.stack([states[-1] for states in self._read(spans)])

    def _unread(self, row: _Row, cache: Tensor, least: int) -> Span:
        """Copy to `cache` what a kept turn holds of the row. Return the rest, of `least` tokens or more."""
        known = self._turns.longest(_prefix(row.request), row.stored[:-least])
        start = 0 if known is None else known.shape[-2]
        if known is not None:
            cache[..., :start, :] = known
        return Span(row.prefix, cache, start, row.stored[start:])

    def _read(self, spans: Sequence[Span]) -> tuple[Tensor, ...]:
        """Fill the spans' caches, and return each span's states."""
        states = []
        for batch in _in_passes(spans):
            starts = [span.start + (0 if span.prefix is None else span.prefix.shape[-2]) for span in batch]
            positions = [
                start + at
                for span, start in zip(batch, starts, strict=True)
                for at in range(len(span.tokens))
            ]
            tokens = [token for span in batch for token in span.tokens]
            states.append(self._network.hidden(tokens, positions, Reading(batch, self._queries_per_head)))
        return torch.cat(states).tensor_split(list(accumulate(len(span.tokens) for span in spans))[:-1])

    def _step(self, rows: Sequence[_Row], caches: Tensor) -> Tensor:
        """Read each row's last token, and return its state."""
        positions = [len(row.request.tokens) + len(row.written) - 1 for row in rows]
        lengths = [position - row.request.prefix for position, row in zip(positions, rows, strict=True)]
        attend = Stepping(caches, lengths, [row.prefix for row in rows])
        return self._network.hidden([row.written[-1] for row in rows], positions, attend)

    def _sample(self, hidden: Tensor, temperature: float) -> list[int]:
        logits = self._network.logits(hidden)
        if not temperature:
            return list(logits.argmax(1).tolist())
        # One random number for each row, where `multinomial` draws one for each token of the vocabulary.
        totals = logits.div_(temperature).softmax(1).cumsum_(1)
        drawn = (1 - torch.rand(len(totals), 1, generator=self._random)) * totals[:, -1:]
        return list(torch.searchsorted(totals, drawn)[:, 0].tolist())

    def _shape(self, tokens: int, *rows: int) -> tuple[int, ...]:
        network = self._network
        return (*rows, len(network.layers), 2, network.key_heads, tokens, network.head_size)

    def _empty(self, tokens: int) -> Tensor:
        return torch.empty(self._shape(tokens))

    def close(self) -> None:
        for name in ("_network", "_prefixes", "_turns"):
            self.__dict__.pop(name, None)


def _fast_precision(weights: Weights) -> str:
    """Return int8, or the nearer bfloat16 for a small model on a CPU that has it, where that costs little."""
    if not has_fast_int8():
        return "float32"
    return "bfloat16" if fast_at_bfloat16() and weights.config().hidden_size < _WIDE else "int8"


def _prefix(request: Request) -> Tokens:
    return tuple(request.tokens[: request.prefix])


def _in_passes(spans: Sequence[Span]) -> Iterator[list[Span]]:
    """Cut spans, in order, into groups of `_READ_TOKENS` tokens."""
    batch: list[Span] = []
    room = _READ_TOKENS
    for span in spans:
        done = 0
        while done < len(span.tokens):
            part = span.tokens[done : done + room]
            batch.append(Span(span.prefix, span.cache, span.start + done, part))
            done, room = done + len(part), room - len(part)
            if not room:
                yield batch
                batch, room = [], _READ_TOKENS
    if batch:
        yield batch
