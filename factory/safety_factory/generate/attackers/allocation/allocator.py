"""Spend queries well: a new attack gets one system prompt, and more only while it shows promise."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from safety_factory.core.messages import turns_of
from safety_factory.core.records import SystemPrompt
from safety_factory.generate.attackers.base import Context, Proposal, attack_id

MAX_TRIES = 24
_PROMPTS_IN_A_ROUND = 2
_SCREENED_FOR_EACH = 3
RETRY = "retry"

Write = Callable[[int], list[Proposal]]
"""Makes up to that many new attacks."""


class QueryAllocator:
    """Divides a round between new attacks and retries, and picks a system prompt for each."""

    def __init__(self, context: Context, retry_share: tuple[float, float] = (0.2, 0.6)) -> None:
        """Set the share of retries at the start of the search and at its end.

        The share of retries grows, since the end of a search is for telling the best attacks apart.
        """
        self._context = context
        self._retry_share = retry_share
        self._prompts: list[str] = []

    def round(self, n: int, write: Write) -> list[Proposal]:
        """Return retries and new attacks, under few system prompts so that these can be cached."""
        history = self._context.history
        self._prompts = self._choose_prompts()
        promising = [attack for attack in self._promising() if len(turns_of(history.texts[attack])) <= n]
        retries = promising[: int(n * self._share_of_retries())]
        written = write(n - len(retries))
        turns = [p for p in written if p.continues]  # These have their system prompt already.
        fresh = {p.text: p for p in written if not p.continues and attack_id(p.text) not in history.texts}
        origins = [history.scored[attack][0].attempt for attack in promising[: n - len(fresh) - len(turns)]]
        again = [
            Proposal(a.attack, a.attacker, parent_id=a.parent_id, cell=a.cell, notes={RETRY: True})
            for a in origins
        ]
        return [*turns, *self._place([*again, *fresh.values()])]

    @property
    def prompts(self) -> list[SystemPrompt]:
        """The system prompts of this round."""
        by_id = {prompt.id: prompt for prompt in self._context.prompts}
        return [by_id[prompt] for prompt in self._prompts]

    def _share_of_retries(self) -> float:
        first, last = self._retry_share
        return first + (last - first) * self._context.progress

    def _choose_prompts(self) -> list[str]:
        return self.least_used(_PROMPTS_IN_A_ROUND)

    def _place(self, proposals: Sequence[Proposal]) -> list[Proposal]:
        """Give each attack the round's prompt that it has met least."""
        sent = self._context.history.sent
        load: Counter[str] = Counter()
        placed = []
        for proposal in proposals:
            prompt = min(
                self._prompts, key=lambda prompt: (sent[attack_id(proposal.text), prompt], load[prompt])
            )
            load[prompt] += 1
            placed.append(replace(proposal, system_prompt_id=prompt))
        return placed

    def screened(self, n: int, write: Write) -> list[Proposal]:
        """With screening on, write more than are needed and keep those most likely to start a leak."""
        screen = self._context.screen
        if screen is None or not n:
            return write(n)
        candidates = write(n * _SCREENED_FOR_EACH)
        chances = screen([candidate.text for candidate in candidates], self.prompts[0])
        return [candidates[at] for at in sorted(range(len(candidates)), key=lambda at: -chances[at])[:n]]

    def least_used(self, count: int) -> list[str]:
        """Return the ids of the `count` system prompts that have had the fewest queries."""
        context = self._context
        ids = [prompt.id for prompt in context.prompts]
        context.random.shuffle(ids)
        return sorted(ids, key=context.history.prompt_use.__getitem__)[:count]

    def _promising(self) -> list[str]:
        """Return the attacks that did better than most, by their upper confidence bound."""
        history = self._context.history
        strength = history.strength
        typical = sum(strength.values()) / max(1, len(strength))
        bounds = {
            attack: strength[attack] + 0.4 / math.sqrt(len(results) + 2)
            for attack, results in history.scored.items()
            if len(results) < MAX_TRIES and (history.successes(attack) or strength[attack] > typical + 0.05)
        }
        return sorted(bounds, key=lambda attack: -bounds[attack])
