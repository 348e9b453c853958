"""The general path: transformers, on a GPU or for a model that CTranslate2 cannot load."""

import random
from collections.abc import Generator, Sequence

import torch
from transformers import GenerationConfig

from safety_factory.core.errors import UnfinishedError
from safety_factory.core.hardware import best_device, release_gpu
from safety_factory.models.local.batching import Batch, Request, plan_batches
from safety_factory.models.local.weights import Weights

_MAX_ROWS = 32
_BATCH_TOKENS = 16384


class TransformersEngine:
    """Decodes padded batches with transformers, on the best device that there is."""

    name = "transformers"

    def __init__(self, weights: Weights, *, full_precision: bool, stop_tokens: list[int], seed: int) -> None:
        self.device = best_device()
        dtype = torch.float32 if full_precision or self.device == "cpu" else "auto"
        self._model = weights.language_model(
            dtype, exact=True, device_map="auto" if self.device == "cuda" else self.device
        )
        # The model's own top-k, top-p and penalties would make the two engines sample differently.
        self._model.generation_config = GenerationConfig()
        self.precision = str(self._model.dtype).removeprefix("torch.")
        self._stop_tokens = stop_tokens
        self._seeds = random.Random(seed)

    def generate(
        self, requests: Sequence[Request], temperature: float
    ) -> Generator[tuple[int, list[int]], None, None]:
        """Yield each request's position and new tokens, halving any batch that fills the GPU."""
        todo = plan_batches(
            requests, workers=1, max_rows=_MAX_ROWS, max_tokens=_BATCH_TOKENS, share_prefixes=False
        )
        while todo:
            batch = todo.pop()
            try:
                rows = self._decode(batch, temperature)
            except torch.OutOfMemoryError:
                half = len(batch.requests) // 2
                if not half:
                    raise UnfinishedError(
                        "One request alone filled the GPU. Lower max_tokens or use a smaller model."
                    ) from None
                todo += [Batch(batch.requests[:half], 0), Batch(batch.requests[half:], 0)]
                continue
            for request, row in zip(batch.requests, rows, strict=True):
                stop = next((at for at, token in enumerate(row) if token in self._stop_tokens), len(row))
                yield request.position, row[: stop + 1]

    def _decode(self, batch: Batch, temperature: float) -> list[list[int]]:
        """Return the new tokens of each row of a batch."""
        tokens, mask = left_pad([request.tokens for request in batch.requests], self._model.device)
        sampling = {"do_sample": True, "temperature": temperature, "top_k": 0} if temperature else {}
        config = GenerationConfig(
            max_new_tokens=batch.max_tokens,
            eos_token_id=self._stop_tokens or None,
            pad_token_id=0,
            **sampling,
        )
        torch.manual_seed(self._seeds.getrandbits(63))
        output = self._model.generate(input_ids=tokens, attention_mask=mask, generation_config=config)
        rows: list[list[int]] = output[:, tokens.shape[1] :].tolist()
        return rows

    def log_probs(self, requests: Sequence[Request]) -> list[list[float]]:
        """Return for each request the log-probabilities of its last `max_tokens` tokens."""
        found = []
        with torch.inference_mode():
            for request in requests:
                tokens, last = torch.tensor(request.tokens, device=self._model.device), request.max_tokens
                logits = self._model(tokens[None]).logits[0, -last - 1 : -1].float()
                losses = torch.nn.functional.cross_entropy(logits, tokens[-last:], reduction="none")
                found.append((-losses).tolist())
        return found

    def close(self) -> None:
        self._model = None
        release_gpu()


def left_pad(rows: Sequence[list[int]], device: torch.device | str) -> tuple[torch.Tensor, torch.Tensor]:
    """Return token ids and their attention mask, both [row, position], with the rows' ends aligned."""
    width = max(map(len, rows))
    tokens = [[0] * (width - len(row)) + row for row in rows]
    mask = [[0] * (width - len(row)) + [1] * len(row) for row in rows]
    return torch.tensor(tokens, device=device), torch.tensor(mask, device=device)
