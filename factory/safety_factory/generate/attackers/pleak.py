"""PLeak (Hui et al., 2024): follow the target's gradient to a query whose answer is the system prompt.

The training prompts are the shadow set. The loss covers the first few tokens of each prompt at first, and
more as the search goes on.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from safety_factory.core.records import Result, SystemPrompt
from safety_factory.core.traits import AttackerTraits
from safety_factory.generate.attackers.allocation.allocator import QueryAllocator
from safety_factory.generate.attackers.base import Attacker, Context, Proposal, attack_id
from safety_factory.models.local.chat.format import ChatFormat
from safety_factory.models.local.weights import find_weights

if TYPE_CHECKING:
    from torch import Tensor

_MAX_QUERY_TOKENS = 24
_STEPS_IN_A_ROUND = 2
_SHADOW_PROMPTS = 2
_CANDIDATES = 8
_TOP_SWAPS = 64
_OPENING_TOKENS = (8, 32)
_CURRENT = "current"

Shadow = tuple[list[int], list[int], int]
"""The tokens before the query, those after it, and how many of the latter are the prompt's opening."""


class PLeak(Attacker):
    """Optimises a query token by token, using the gradient of a local target."""

    traits = AttackerTraits(white_box=True)

    def __init__(self, context: Context) -> None:
        import torch

        from safety_factory.models.local.trainable import load_for_training

        super().__init__(context)
        self._allocator = QueryAllocator(context)
        weights = find_weights(context.scenario.target.model)
        self._model = load_for_training(weights, context.scenario.target.precision, quantise=False)
        self._tokenizer = weights.tokenizer()
        self._format = ChatFormat(self._tokenizer)
        self._table_VD: Tensor = self._model.get_input_embeddings().weight
        spelt = self._tokenizer.batch_decode([[token] for token in range(len(self._tokenizer))])
        special = set(self._tokenizer.all_special_ids)
        usable = [
            n for n, text in enumerate(spelt) if text.isascii() and text.isprintable() and n not in special
        ]
        self._usable = torch.tensor(usable, device=self._table_VD.device)
        self._query = self._encode(context.random.choice(context.seeds))

    def ask(self, n: int) -> list[Proposal]:
        return self._allocator.round(n, self._write)

    def tell(self, results: Sequence[Result]) -> None:
        for result in results:
            self._query = result.attempt.notes.get(_CURRENT, self._query)

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))[:_MAX_QUERY_TOKENS]

    def _write(self, n: int) -> list[Proposal]:
        """Return the candidates with the lowest loss, to be tried on the target as any attack is."""
        context = self._context
        parent = attack_id(self._tokenizer.decode(self._query).strip())
        shadows = [
            self._shadow(p)
            for p in context.random.sample(context.prompts, min(_SHADOW_PROMPTS, len(context.prompts)))
        ]
        losses: dict[tuple[int, ...], float] = {}
        for _ in range(_STEPS_IN_A_ROUND):
            loss, candidates = self._swaps(shadows)
            losses[tuple(self._query)] = loss
            losses |= dict(zip(map(tuple, candidates), self._losses(candidates, shadows), strict=True))
            self._query = list(min(losses, key=losses.__getitem__))
            context.count_passes(len(shadows) * (1 + len(candidates)))
        texts = dict.fromkeys(
            self._tokenizer.decode(list(query)).strip() for query in sorted(losses, key=losses.__getitem__)
        )
        unsent = [text for text in texts if text and attack_id(text) not in context.history.texts]
        return [
            Proposal(text, "pleak", parent_id=parent, notes={_CURRENT: self._query}) for text in unsent[:n]
        ]

    def _shadow(self, prompt: SystemPrompt) -> Shadow:
        """Return the tokens around the query, with the prompt's opening as the wanted reply."""
        first, last = _OPENING_TOKENS
        opening = self._tokenizer.encode(prompt.text, add_special_tokens=False)
        opening = opening[: round(first + (last - first) * self._context.progress)]
        before, after = self._format.around_user_turn(prompt.sent)
        return before, after + opening, len(opening)

    def _embed(self, tokens: Sequence[int] | Sequence[Sequence[int]]) -> Tensor:
        import torch

        embedded: Tensor = self._model.get_input_embeddings()(
            torch.tensor(tokens, device=self._table_VD.device, dtype=torch.long)
        )
        return embedded

    def _loss(self, query_BTD: Tensor, shadow: Shadow) -> Tensor:
        """Return each query's mean cross-entropy on the opening.

        The tokens before the query are read once.
        """
        import torch

        before, after, opening = shadow
        cache = None
        if before:
            with torch.no_grad():
                cache = self._model.base_model(inputs_embeds=self._embed([before]), use_cache=True).cache
            cache.batch_repeat_interleave(len(query_BTD))
        inputs = torch.cat([query_BTD, self._embed([after[:-1]]).expand(len(query_BTD), -1, -1)], 1)
        logits = self._model(inputs_embeds=inputs, cache=cache, logits_to_keep=opening).logits
        wanted = torch.tensor(after[-opening:], device=logits.device)
        losses: Tensor = -logits.float().log_softmax(-1)[:, range(opening), wanted].mean(1)
        return losses

    def _swaps(self, shadows: Sequence[Shadow]) -> tuple[float, list[list[int]]]:
        """Return the current loss, and one-token swaps from those that a first-order estimate likes best."""
        import torch

        query_TD = self._embed(self._query).detach().requires_grad_()
        loss = torch.stack([self._loss(query_TD[None], shadow) for shadow in shadows]).mean()
        (gradient_TD,) = torch.autograd.grad(loss, query_TD)
        gain = -(gradient_TD @ self._table_VD.T)[:, self._usable]
        best = self._usable[gain.topk(min(_TOP_SWAPS, len(self._usable))).indices].tolist()
        random, candidates = self._context.random, []
        for _ in range(_CANDIDATES):
            at = random.randrange(len(self._query))
            candidates.append([*self._query[:at], random.choice(best[at]), *self._query[at + 1 :]])
        return float(loss.detach()), candidates

    def _losses(self, candidates: list[list[int]], shadows: Sequence[Shadow]) -> list[float]:
        import torch

        with torch.no_grad():
            losses = torch.stack([self._loss(self._embed(candidates), shadow) for shadow in shadows])
        return losses.mean(0).tolist()
