"""Score rows of tokens on a CPU with the continuous engine, for a model that is built like Llama."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from safety_factory.models.local.batching import Request
from safety_factory.models.local.continuous.engine import ContinuousEngine
from safety_factory.models.local.weights import Weights

Row = list[int]


class ContinuousNetwork:
    """A language model that reads a shared prefix once, and then rows of any lengths together."""

    def __init__(self, weights: Weights) -> None:
        self._engine = ContinuousEngine(weights, full_precision=False, stop_tokens=[], seed=0)

    def next_logits(self, prefix: Row, rows: Sequence[Row]) -> Iterator[tuple[int, NDArray[np.float32]]]:
        requests = [Request(at, prefix + row, len(prefix), 1) for at, row in enumerate(rows)]
        return ((at, logits[0].numpy()) for at, logits in self._engine.last_logits(requests))

    def answer_log_probs(
        self, prefix: Row, rows: Sequence[Row], answers: Sequence[Row]
    ) -> Iterator[tuple[int, float]]:
        pairs = enumerate(zip(rows, answers, strict=True))
        requests = [
            Request(at, prefix + row + answer, len(prefix), len(answer)) for at, (row, answer) in pairs
        ]
        return enumerate(map(sum, self._engine.log_probs(requests)))
