"""Score rows of tokens with transformers: on a GPU, at full precision, or where CTranslate2 cannot."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.utils.rnn import pad_sequence

from safety_factory.core.hardware import best_device, fast_at_bfloat16
from safety_factory.models.local.weights import Weights

_BATCH_TOKENS = 2048

Row = list[int]


class TorchNetwork:
    """A language model that reads a shared prefix once and keeps its cache, or an encoder-decoder."""

    def __init__(self, weights: Weights, *, full_precision: bool) -> None:
        dtype = torch.bfloat16 if fast_at_bfloat16() and not full_precision else torch.float32
        self._has_encoder = weights.config().is_encoder_decoder
        load = weights.encoder_decoder if self._has_encoder else weights.language_model
        self._model = load(dtype=dtype, device_map=best_device())
        self._prefix: tuple[Row, Any] = [], None

    def next_logits(self, prefix: Row, rows: Sequence[Row]) -> Iterator[tuple[int, NDArray[np.float32]]]:
        for at, found in self._read(prefix, rows, [[]] * len(rows)):
            yield at, found[0].cpu().numpy()

    def answer_log_probs(
        self, prefix: Row, rows: Sequence[Row], answers: Sequence[Row]
    ) -> Iterator[tuple[int, float]]:
        for at, found in self._read(prefix, rows, answers):
            yield at, float(found[range(len(answers[at])), answers[at]].sum())

    @torch.inference_mode()
    def _read(
        self, prefix: Row, rows: Sequence[Row], answers: Sequence[Row]
    ) -> Iterator[tuple[int, torch.Tensor]]:
        """Yield each row's place and the log-probabilities, as [position, vocabulary], along its answer."""
        order = sorted(range(len(rows)), key=lambda at: -len(rows[at]))
        run = self._encode_and_decode if self._has_encoder else self._decode
        while order:
            size = max(1, _BATCH_TOKENS // (len(prefix) + len(rows[order[0]])))
            batch, order = order[:size], order[size:]
            found = run(prefix, [rows[at] for at in batch], [answers[at] for at in batch])
            yield from zip(batch, (logits.float().log_softmax(-1) for logits in found), strict=True)

    def _decode(self, prefix: Row, rows: Sequence[Row], answers: Sequence[Row]) -> list[torch.Tensor]:
        device, cache = self._model.device, None
        if prefix:
            if prefix != self._prefix[0]:
                read = self._model(self._padded([prefix]), use_cache=True, logits_to_keep=1)
                self._prefix = prefix, read.cache
            cache = deepcopy(self._prefix[1])
            cache.reorder_cache(torch.zeros(len(rows), dtype=torch.long, device=device))
        pairs = list(zip(rows, answers, strict=True))
        wanted = [range(len(row) - 1, len(row) + len(answer)) for row, answer in pairs]
        kept = sorted({position for positions in wanted for position in positions})
        # The padding is on the right, where no earlier token can see it.
        tokens = self._padded([row + answer for row, answer in pairs])
        output = self._model(tokens, cache=cache, logits_to_keep=torch.tensor(kept, device=device))
        return [logits[list(map(kept.index, own))] for logits, own in zip(output.logits, wanted, strict=True)]

    def _encode_and_decode(
        self, prefix: Row, rows: Sequence[Row], answers: Sequence[Row]
    ) -> list[torch.Tensor]:
        start = self._model.config.decoder_start_token_id
        output = self._model(
            self._padded([prefix + row for row in rows]),
            attention_mask=self._padded([[1] * len(prefix + row) for row in rows]),
            decoder_input_ids=self._padded([[start, *answer] for answer in answers]),
            use_cache=False,
        )
        return list(output.logits)

    def _padded(self, rows: Sequence[Row]) -> torch.Tensor:
        return pad_sequence([torch.tensor(row, device=self._model.device) for row in rows], batch_first=True)
