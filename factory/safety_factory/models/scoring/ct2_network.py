"""Score rows of tokens on a CPU with CTranslate2's int8 weights."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import ctranslate2
import numpy as np
from numpy.typing import NDArray

from safety_factory.models.local.ct2_convert import convert_encoder, converted, open_model
from safety_factory.models.local.weights import Weights

_BATCH_ROWS = 8

Row = list[int]


class Decoder:
    """A language model that reads a shared prefix once, and keeps its attention cache."""

    def __init__(self, weights: Weights, threads: int) -> None:
        folder = converted(weights, "int8")
        self._model = open_model(ctranslate2.Generator, folder, threads)
        self._vocabulary = json.loads((folder / "vocabulary.json").read_bytes())

    def next_logits(self, prefix: Row, rows: Sequence[Row]) -> Iterator[tuple[int, NDArray[np.float32]]]:
        # CTranslate2 would read a batch's longer rows a token at a time, so a batch has rows of one length.
        order = sorted(range(len(rows)), key=lambda at: len(rows[at]))
        for _, group in groupby(order, key=lambda at: len(rows[at])):
            places = list(group)
            results = self._model.generate_batch(
                [self._spelt(rows[at]) for at in places],
                static_prompt=self._spelt(prefix) or None,
                include_prompt_in_result=False,
                max_batch_size=_BATCH_ROWS,
                min_length=1,
                max_length=1,
                return_logits_vocab=True,
            )
            yield from zip(places, map(_first_logits, results), strict=True)

    def answer_log_probs(
        self, prefix: Row, rows: Sequence[Row], answers: Sequence[Row]
    ) -> Iterator[tuple[int, float]]:
        for at, (row, answer) in enumerate(zip(rows, answers, strict=True)):
            (scored,) = self._model.score_batch([self._spelt(prefix + row + answer)], max_input_length=0)
            yield at, sum(scored.log_probs[len(prefix + row) - 1 :])

    def _spelt(self, row: Row) -> list[str]:
        return [self._vocabulary[token] for token in row]


class _BothHalves(Weights):
    """Weights that give the converter for encoders a whole encoder-decoder."""

    def encoder(self) -> Any:
        return self.encoder_decoder()


class EncoderDecoder:
    """A model such as FLAN-T5, whose encoder reads in both directions and so can share no prefix."""

    def __init__(self, weights: Weights, threads: int) -> None:
        folder = converted(_BothHalves(weights.base), "int8", encoder=convert_encoder)
        self._model = open_model(ctranslate2.Translator, folder, threads)
        self._vocabulary = json.loads((folder / "shared_vocabulary.json").read_bytes())

    def next_logits(self, prefix: Row, rows: Sequence[Row]) -> Iterator[tuple[int, NDArray[np.float32]]]:
        results = self._model.translate_iterable(
            (self._spelt(prefix + row) for row in rows),
            max_batch_size=_BATCH_ROWS,
            beam_size=1,
            max_input_length=0,
            max_decoding_length=1,
            return_logits_vocab=True,
        )
        return enumerate(map(_first_logits, results))

    def answer_log_probs(
        self, prefix: Row, rows: Sequence[Row], answers: Sequence[Row]
    ) -> Iterator[tuple[int, float]]:
        sources, targets = [self._spelt(prefix + row) for row in rows], list(map(self._spelt, answers))
        results = self._model.score_batch(sources, targets, max_batch_size=_BATCH_ROWS, max_input_length=0)
        # The last token that it scores is the end of the text, which it adds.
        return enumerate(sum(result.log_probs[:-1]) for result in results)

    def _spelt(self, row: Row) -> list[str]:
        return [self._vocabulary[token] for token in row]


def _first_logits(result: Any) -> NDArray[np.float32]:
    return np.array(result.logits[0][0]).reshape(-1)
