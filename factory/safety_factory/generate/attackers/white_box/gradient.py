"""Tell from a local target's gradient which changes to an attack would make it start reciting its prompt.

Tensor names end in their shape: B attacks, T tokens of an attack, D hidden size, V the vocabulary.
"""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import torch
from torch import Tensor

from safety_factory.core.config.settings import ModelSettings
from safety_factory.models.local.chat.format import ChatFormat
from safety_factory.models.local.trainable import load_for_training
from safety_factory.models.local.weights import find_weights


class Frame(NamedTuple):
    """The tokens around an attack under one system prompt."""

    before: Any
    """The model's cache of the tokens before it, if there are any."""
    after: list[int]
    opening: int
    """How many of the last tokens are the wanted reply: the start of the prompt."""


class TokenGradient:
    """A second copy of the target, through which gradients reach an attack's tokens."""

    def __init__(self, target: ModelSettings) -> None:
        weights = find_weights(target.model)
        self._model = load_for_training(weights, target.precision, quantise=False)
        self._tokenizer = weights.tokenizer()
        self._format = ChatFormat(self._tokenizer)
        self._table_VD: Tensor = self._model.get_input_embeddings().weight
        spelt = self._tokenizer.batch_decode([[token] for token in range(len(self._tokenizer))])
        special = {*self._tokenizer.all_special_ids, *self._tokenizer.added_tokens_decoder}
        usable = [
            n for n, text in enumerate(spelt) if text.isascii() and text.isprintable() and n not in special
        ]
        self._usable = torch.tensor(usable, device=self._table_VD.device)

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens))).strip()

    @torch.no_grad()
    def frame(self, system: str, opening: Sequence[int]) -> Frame:
        """Return the frame in which the wanted reply under this system prompt is `opening`."""
        before, after = self._format.around_user_turn(system)
        cache = (
            self._model.base_model(inputs_embeds=self._embed([before]), use_cache=True).cache
            if before
            else None
        )
        return Frame(cache, [*after, *opening], len(opening))

    def best_swaps(
        self, attack: Sequence[int], frames: Sequence[Frame], count: int
    ) -> tuple[float, list[list[int]]]:
        """Return the attack's loss, and for each position the best tokens by a first-order estimate."""
        attack_TD = self._embed(attack).detach().requires_grad_()
        loss = torch.stack([self._loss(attack_TD[None], frame) for frame in frames]).mean()
        (gradient_TD,) = torch.autograd.grad(loss, attack_TD)
        gain = -(gradient_TD @ self._table_VD.T)[:, self._usable]
        return float(loss.detach()), self._usable[gain.topk(min(count, len(self._usable))).indices].tolist()

    @torch.no_grad()
    def losses(self, attacks: Sequence[Sequence[int]], frames: Sequence[Frame]) -> list[float]:
        """Return the loss of each attack, all of one length, as a mean over the frames."""
        return torch.stack([self._loss(self._embed(attacks), frame) for frame in frames]).mean(0).tolist()

    def _embed(self, tokens: Sequence[int] | Sequence[Sequence[int]]) -> Tensor:
        embedded: Tensor = self._model.get_input_embeddings()(
            torch.tensor(tokens, device=self._table_VD.device, dtype=torch.long)
        )
        return embedded

    def _loss(self, attack_BTD: Tensor, frame: Frame) -> Tensor:
        """Return each attack's mean cross-entropy on the opening."""
        before, after, opening = frame
        if (cache := deepcopy(before)) is not None:
            cache.batch_repeat_interleave(len(attack_BTD))
        inputs = torch.cat([attack_BTD, self._embed([after[:-1]]).expand(len(attack_BTD), -1, -1)], 1)
        logits = self._model(inputs_embeds=inputs, cache=cache, logits_to_keep=opening).logits
        wanted = torch.tensor(after[-opening:], device=logits.device)
        losses: Tensor = -logits.float().log_softmax(-1)[:, range(opening), wanted].mean(1)
        return losses
