"""Send each attack where its result is least certain, since that is where a query teaches most."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from safety_factory.generate.attackers.allocation.allocator import MAX_TRIES, QueryAllocator
from safety_factory.generate.attackers.allocation.predictor import Predictor, most_promising
from safety_factory.generate.attackers.base import Context, Proposal, attack_id

_MATCHING_FROM = 0.15
FINALS_FROM = 0.7
"""The share of the search from which most queries go to telling the best attacks apart."""
_RETRIES, _RETRIES_IN_FINALS = 0.25, 0.85
_CONTENDERS = 1000
_FINALISTS = 32
_LEADERS = 10
_WEAR = 0.05
"""In log-odds, for each query under a prompt, so that the search does not fit itself to a few."""


class AdaptiveAllocator(QueryAllocator):
    """Sends each round's attacks under one hard system prompt and one easy one.

    Under an easy prompt every good attack wins, so only a hard one shows which of them are universal. Under
    a hard prompt every new idea loses, so only an easy one shows which of them work at all. The search ends
    with finals, in which the leading attacks meet many hard prompts.
    """

    def __init__(self, context: Context, predictor: Predictor) -> None:
        super().__init__(context)
        self._predictor = predictor
        superseded = context.history.superseded()
        self._tried = [attack for attack in context.history.ranked() if attack not in superseded][
            :_CONTENDERS
        ]
        self._strength, self._spread = predictor.strength([context.history.texts[a] for a in self._tried])
        self._matching = context.progress >= _MATCHING_FROM and bool(self._tried)
        won = any(map(context.history.successes, self._tried))
        self._finals = max(0.0, context.progress - FINALS_FROM) / (1 - FINALS_FROM) if won else 0.0
        """How far the finals have come, from 0 to 1. With no success yet, there are none."""

    def _share_of_retries(self) -> float:
        return _RETRIES_IN_FINALS if self._finals else _RETRIES

    def _choose_prompts(self) -> list[str]:
        """Return a prompt that the best attacks beat half the time, and an easy one. Finals get two hard."""
        if not self._matching:
            return super()._choose_prompts()
        context = self._context
        prompts = [prompt.id for prompt in context.prompts]
        ease, spread = self._predictor.ease(prompts)
        drawn = ease + spread * np.array([context.random.gauss() for _ in prompts])
        wear = _WEAR * np.array([context.history.prompt_use[prompt] for prompt in prompts])
        leaders = np.sort(self._strength)[-_LEADERS:].mean()
        hard = int((abs(leaders + drawn) + wear).argmin())
        wear[hard] = np.inf
        other = int((abs(leaders + drawn) + wear if self._finals else wear / 4 - drawn).argmin())
        return list(dict.fromkeys([prompts[hard], prompts[other]]))

    def _place(self, proposals: Sequence[Proposal]) -> list[Proposal]:
        """Give each attack the prompt under which its result is least certain."""
        if not self._matching:
            return super()._place(proposals)
        sent = self._context.history.sent
        strength, _ = self._predictor.strength([proposal.text for proposal in proposals])
        ease = dict(zip(self._prompts, self._predictor.ease(self._prompts)[0], strict=True))
        placed = []
        for proposal, odds in zip(proposals, strength, strict=True):
            attack = attack_id(proposal.text)
            prompt = min(self._prompts, key=lambda at: abs(odds + ease[at]) + sent[attack, at] / 2)
            placed.append(replace(proposal, system_prompt_id=prompt))
        return placed

    def _promising(self) -> list[str]:
        """Return the attacks to try again, the most hopeful first.

        Hope gives way to caution during the finals, where only winners take part and near copies come last.
        """
        history = self._context.history
        hope = self._strength + (1 - 1.5 * self._finals) * self._spread
        order = [
            at
            for at in np.argsort(-hope, kind="stable")
            if len(history.scored[self._tried[at]]) < MAX_TRIES
            and (history.successes(self._tried[at]) or not self._finals)
        ]
        if self._finals:
            texts = [history.texts[self._tried[at]] for at in order]
            order = [order[at] for at in most_promising(texts, hope[order], _FINALISTS)]
        return [self._tried[at] for at in order]
