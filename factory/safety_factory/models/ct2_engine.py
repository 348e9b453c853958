"""The fast path on a CPU: CTranslate2, with int8 weights and cached system prompts."""

import contextlib
import ctypes
import json
import platform
import queue
import random
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import ctranslate2
import torch

from safety_factory.models.batching import Batch, Request, plan_batches
from safety_factory.models.ct2_convert import converted
from safety_factory.models.weights import Weights

_MAX_ROWS = 32
_BATCH_BYTES = 576 << 20
_PREFIX_BYTES = 128 << 20
_SMALL_MODEL_BYTES = 1 << 30

Finished = tuple[int, list[int]]


class CTranslate2Engine:
    """Finished rows leave their batch at once, and rows are never padded."""

    name = "ctranslate2"
    device = "cpu"

    def __init__(self, weights: Weights, *, full_precision: bool, stop_tokens: list[int], seed: int) -> None:
        self.precision = "float32" if full_precision else "int8"
        folder = converted(weights, self.precision)
        self._vocabulary: list[str] = json.loads((folder / "vocabulary.json").read_bytes())
        self._stop_tokens = stop_tokens
        config = weights.config()
        # CTranslate2 keeps float32 keys and values for every query head.
        token_bytes = 8 * config.num_hidden_layers * config.hidden_size
        self._batch_tokens = max(_BATCH_BYTES, weights.size) // token_bytes
        self._prefix_tokens = max(_PREFIX_BYTES, weights.size // 2) // token_bytes
        _keep_freed_memory()

        # A small model's matrices are too small to split well, so two copies beat one with twice the threads.
        threads = torch.get_num_threads()
        copies = 2 if threads > 1 and weights.size < _SMALL_MODEL_BYTES else 1
        seeds = random.Random(seed)
        self._workers = []
        for _ in range(copies):
            worker = ctranslate2.Generator(
                str(folder), compute_type=self.precision, intra_threads=threads // copies
            )
            # A thread takes the global seed at its first sample. Workers that took the same one would give
            # the same replies to the same requests.
            ctranslate2.set_random_seed(seeds.getrandbits(31))
            worker.generate_batch([self._vocabulary[:1]], max_length=2, sampling_topk=0)
            self._workers.append(worker)
        self._cached: list[set[tuple[str, ...]]] = [set() for _ in self._workers]

    def generate(self, requests: Sequence[Request], temperature: float) -> Generator[Finished, None, None]:
        # Batches are dealt out beforehand, not taken by whichever worker is free, so that a seed repeats.
        shares: list[list[Batch]] = [[] for _ in self._workers]
        loads = [0] * len(shares)
        batches = plan_batches(
            requests, workers=len(shares), max_rows=_MAX_ROWS, max_tokens=self._batch_tokens
        )
        for batch in sorted(batches, key=lambda batch: -batch.cost):
            lightest = loads.index(min(loads))
            shares[lightest].append(batch)
            loads[lightest] += batch.cost

        finished: queue.SimpleQueue[Finished | Exception] = queue.SimpleQueue()
        cancelled = threading.Event()

        def work(worker: int) -> None:
            try:
                for batch in shares[worker]:
                    if not cancelled.is_set():
                        self._decode(worker, batch, temperature, finished, cancelled)
            except Exception as error:
                finished.put(error)

        with ThreadPoolExecutor(len(shares)) as pool:
            try:
                for worker in range(len(shares)):
                    pool.submit(work, worker)
                for _ in requests:
                    item = finished.get()
                    if isinstance(item, Exception):
                        raise item
                    yield item
            finally:
                cancelled.set()

    def _decode(
        self,
        worker: int,
        batch: Batch,
        temperature: float,
        finished: queue.SimpleQueue[Finished | Exception],
        cancelled: threading.Event,
    ) -> None:
        open_rows: dict[int, list[int]] = {row: [] for row in range(len(batch.requests))}

        def on_token(step: Any) -> bool:
            open_rows[step.batch_id].append(step.token_id)
            if step.is_last:
                finished.put((batch.requests[step.batch_id].position, open_rows.pop(step.batch_id)))
            return cancelled.is_set()

        prefix = self._spell(batch.requests[0].tokens[: batch.prefix])
        self._workers[worker].generate_batch(
            [self._spell(request.tokens[batch.prefix :]) for request in batch.requests],
            static_prompt=prefix or None,
            cache_static_prompt=self._may_cache(worker, tuple(prefix)),
            include_prompt_in_result=False,
            max_length=batch.max_tokens,
            end_token=self._stop_tokens or None,
            sampling_topk=0 if temperature else 1,
            sampling_temperature=temperature or 1,
            callback=on_token,
        )
        for row, tokens in open_rows.items():
            finished.put((batch.requests[row].position, tokens))

    def _may_cache(self, worker: int, prefix: tuple[str, ...]) -> bool:
        """CTranslate2 never evicts a prefix, so stop adding to its cache when that is full."""
        cached = self._cached[worker]
        if sum(map(len, cached)) < self._prefix_tokens:
            cached.add(prefix)
        return prefix in cached

    def _spell(self, tokens: list[int]) -> list[str]:
        return [self._vocabulary[token] for token in tokens]

    def close(self) -> None:
        self._workers.clear()
        if platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).malloc_trim(0)


def _keep_freed_memory() -> None:
    """Each step reallocates the attention cache, and glibc would map and zero fresh pages every time."""
    if platform.libc_ver()[0] == "glibc":
        with contextlib.suppress(OSError, AttributeError):
            libc = ctypes.CDLL(None)
            libc.mallopt(-3, 32 << 20)  # M_MMAP_THRESHOLD
            libc.mallopt(-1, 256 << 20)  # M_TRIM_THRESHOLD
            libc.mallopt(-2, 64 << 20)  # M_TOP_PAD
