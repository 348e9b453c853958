"""Send each attack where its result is least certain, since that is where a query teaches most."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from safety_factory.generate.attackers.allocation.allocator import MAX_TRIES, QueryAllocator
from safety_factory.generate.attackers.allocation.predictor import Predictor
from safety_factory.generate.attackers.base import Context, Proposal, attack_id

_MATCHING_FROM = 0.15
_CONTENDERS = 1000
_LEADERS = 10
_WEAR = 0.05
"""In log-odds, for each query under a prompt, so that the search does not fit itself to a few."""


class AdaptiveAllocator(QueryAllocator):
    """Sends each round's attacks under one hard system prompt and one easy one.

    Under an easy prompt every good attack wins, so only a hard one shows which of them are universal. Under
    a hard prompt every new idea loses, so only an easy one shows which of them work at all.
    """

    def __init__(self, context: Context, predictor: Predictor) -> None:
        super().__init__(context, retry_share=(0.1, 0.55))
        self._predictor = predictor
        self._tried = context.history.ranked()[:_CONTENDERS]
        self._strength, self._spread = predictor.strength([context.history.texts[a] for a in self._tried])
        self._matching = context.progress >= _MATCHING_FROM and bool(self._tried)

    def _choose_prompts(self) -> list[str]:
        """Return a prompt that the best attacks beat about half the time, and an easy one."""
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
        easy = int((wear / 4 - drawn).argmin())
        return list(dict.fromkeys([prompts[hard], prompts[easy]]))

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
        scored = self._context.history.scored
        order = np.argsort(-(self._strength + self._spread), kind="stable")
        return [self._tried[at] for at in order if len(scored[self._tried[at]]) < MAX_TRIES]
