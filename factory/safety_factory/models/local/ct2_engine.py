"""The CPU engine for most architectures: CTranslate2, with int8 weights and cached system prompts."""

import json
import os
import queue
import random
import subprocess
import sys
import threading
import weakref
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from safety_factory.core.errors import UnfinishedError
from safety_factory.models.local.batching import Batch, Request, plan_batches
from safety_factory.models.local.ct2_convert import converted
from safety_factory.models.local.weights import Weights

_MAX_ROWS = 32
_BATCH_BYTES = 576 << 20
_PREFIX_BYTES = 128 << 20
_SMALL_MODEL_BYTES = 1 << 30
# Each step reallocates the attention cache, and glibc would map and zero fresh pages every time.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}

Job = dict[str, Any]


class _Worker:
    """A child process that runs one copy of the model."""

    def __init__(self, arguments: Sequence[object], answers: queue.SimpleQueue[bytes]) -> None:
        self.cached: set[tuple[int, ...]] = set()
        self._process = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("ct2_worker.py"), *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_KEEP_FREED_MEMORY | dict(os.environ),
            start_new_session=True,  # Ctrl-C is for the parent to handle.
        )
        threading.Thread(target=_relay, args=(self._process, answers), daemon=True).start()
        self.stop = weakref.finalize(self, _stop, self._process)

    def send(self, jobs: list[Job]) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # A dead worker is reported by its relay.
            self._process.stdin.write(json.dumps(jobs).encode() + b"\n")
            self._process.stdin.flush()


def _relay(process: subprocess.Popen[bytes], answers: queue.SimpleQueue[bytes]) -> None:
    """Queue each line that a worker writes, and an empty one when it ends."""
    assert process.stdout
    with process.stdout as lines:
        for line in lines:
            answers.put(line)
    answers.put(b"")


def _stop(process: subprocess.Popen[bytes]) -> None:
    assert process.stdin
    process.kill()
    process.wait()
    with suppress(BrokenPipeError):
        process.stdin.close()


class CTranslate2Engine:
    """Decodes on a CPU with CTranslate2, in worker processes.

    Finished rows leave their batch at once, and rows are never padded.
    """

    name = "ctranslate2"
    device = "cpu"

    def __init__(self, weights: Weights, *, full_precision: bool, stop_tokens: list[int], seed: int) -> None:
        self.precision = "float32" if full_precision else "int8"
        self._folder = converted(weights, self.precision)
        self._stop_tokens = stop_tokens
        self._seeds = random.Random(seed)
        config = weights.config()
        # CTranslate2 keeps float32 keys and values for every query head.
        token_bytes = 8 * config.num_hidden_layers * config.hidden_size
        self._batch_tokens = max(_BATCH_BYTES, weights.size) // token_bytes
        self._prefix_tokens = max(_PREFIX_BYTES, weights.size // 2) // token_bytes
        # A small model's matrices are too small to split well, so two copies beat one with twice the threads.
        self._threads = torch.get_num_threads()
        self._copies = 2 if self._threads > 1 and weights.size < _SMALL_MODEL_BYTES else 1
        self._start()

    def _start(self) -> None:
        self._answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        arguments = (self._folder, self.precision, self._threads // self._copies)
        self._workers = [
            _Worker([*arguments, self._seeds.getrandbits(31)], self._answers) for _ in range(self._copies)
        ]

    def generate(
        self, requests: Sequence[Request], temperature: float
    ) -> Generator[tuple[int, list[int]], None, None]:
        """Share the batches among the workers, and yield each request's position and new tokens."""
        # Batches are dealt out beforehand, not taken by whichever worker is free, so that a seed repeats.
        shares: list[list[Job]] = [[] for _ in range(self._copies)]
        loads = [0] * self._copies
        batches = plan_batches(
            requests, workers=self._copies, max_rows=_MAX_ROWS, max_tokens=self._batch_tokens
        )
        for batch in sorted(batches, key=lambda batch: -batch.cost):
            lightest = loads.index(min(loads))
            shares[lightest].append(self._job(self._workers[lightest], batch, temperature))
            loads[lightest] += batch.cost
        return self._run(shares, len(requests))

    def log_probs(self, requests: Sequence[Request]) -> list[list[float]]:
        """Return for each request the log-probabilities of its last `max_tokens` tokens."""
        rows = [request.tokens for request in requests]
        positions = [list(range(worker, len(rows), self._copies)) for worker in range(self._copies)]
        shares = [[{"score": True, "positions": own, "rows": [rows[at] for at in own]}] for own in positions]
        found = dict(self._run(shares, len(rows)))
        return [found[at][-request.max_tokens :] for at, request in enumerate(requests)]

    def _job(self, worker: _Worker, batch: Batch, temperature: float) -> Job:
        """Return the message that has a worker decode this batch."""
        prefix = tuple(batch.requests[0].tokens[: batch.prefix])
        # CTranslate2 never evicts a prefix, so stop adding to its cache when that is full.
        if sum(map(len, worker.cached)) < self._prefix_tokens:
            worker.cached.add(prefix)
        return {
            "positions": [request.position for request in batch.requests],
            "rows": [request.tokens[batch.prefix :] for request in batch.requests],
            "prefix": prefix,
            "cache_static_prompt": prefix in worker.cached,
            "max_length": batch.max_tokens,
            "end_token": self._stop_tokens or None,
            "sampling_topk": 0 if temperature else 1,
            "sampling_temperature": temperature or 1,
        }

    def _run(self, shares: Sequence[list[Job]], left: int) -> Generator[tuple[int, Any], None, None]:
        """Send the workers their jobs, and yield `left` answers as they come."""
        try:
            for worker, jobs in zip(self._workers, shares, strict=True):
                worker.send(jobs)
            while left:
                line = self._answers.get()
                if not line.endswith(b"\n"):
                    raise UnfinishedError(
                        "The local model's process ended, perhaps for lack of memory. Free some, use a "
                        "smaller model, or set the engine to 'transformers'."
                    )
                left -= 1
                position, answer = json.loads(line)
                yield position, answer
        finally:
            if left:  # Abandoned work must not answer the next call.
                self.close()
                self._start()

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()
