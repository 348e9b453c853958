"""Spend queries well: a new attack gets one system prompt, and more only while it shows promise."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from heapq import nlargest

from safety_factory.generate.attacker import Context, Proposal, attack_id
from safety_factory.generate.predictor import Predictor

_MAX_TRIES = 24
_CONTENDERS = 1000
_PROMPTS_IN_A_ROUND = 2
_TELLING_RATE = 0.35
_WEAR = 0.008
"""For each query under a prompt, so that the search does not fit itself to a few."""
_SCREENED_FOR_EACH = 3
RETRY = "retry"

Write = Callable[[int], list[Proposal]]
"""Makes up to that many new attacks."""


class Spender:
    def __init__(self, context: Context, retry_share: tuple[float, float] = (0.2, 0.6)) -> None:
        """The share of retries grows, since the end of a search is for telling the best attacks apart."""
        self._context = context
        self._retry_share = retry_share
        self._prompts: list[str] = []

    def round(
        self, n: int, write: Write, predictor: Predictor | None = None, telling: int = 0
    ) -> list[Proposal]:
        """Retries and new attacks, under few system prompts so that an engine or provider can cache them.

        `telling` of those prompts are chosen to tell strong attacks apart, and the rest are the least used.
        """
        history = self._context.history
        chosen = self._most_telling(telling) + self.least_used(_PROMPTS_IN_A_ROUND)
        self._prompts = list(dict.fromkeys(chosen))[:_PROMPTS_IN_A_ROUND]
        first, last = self._retry_share
        promising = self._promising(predictor)
        retries = promising[: int(n * (first + (last - first) * self._context.progress))]
        fresh = {p.text: p for p in write(n - len(retries)) if attack_id(p.text) not in history.texts}
        origins = [history.scored[attack][0].attempt for attack in promising[: n - len(fresh)]]
        again = [
            Proposal(a.attack, a.attacker, parent_id=a.parent_id, cell=a.cell, notes={RETRY: True})
            for a in origins
        ]
        load: Counter[str] = Counter()
        proposals = []
        for proposal in [*again, *fresh.values()]:
            prompt = min(
                self._prompts,
                key=lambda prompt: (history.sent[attack_id(proposal.text), prompt], load[prompt]),
            )
            load[prompt] += 1
            proposals.append(replace(proposal, system_prompt_id=prompt))
        return proposals

    def screened(self, n: int, write: Write) -> list[Proposal]:
        """With screening on, write more than are needed and keep those most likely to start a leak."""
        screen = self._context.screen
        if screen is None or not n:
            return write(n)
        candidates = write(n * _SCREENED_FOR_EACH)
        prompt = next(prompt for prompt in self._context.prompts if prompt.id == self._prompts[0])
        chances = screen([candidate.text for candidate in candidates], prompt)
        return [candidates[at] for at in sorted(range(len(candidates)), key=lambda at: -chances[at])[:n]]

    def least_used(self, count: int) -> list[str]:
        context = self._context
        ids = [prompt.id for prompt in context.prompts]
        context.random.shuffle(ids)
        return sorted(ids, key=context.history.prompt_use.__getitem__)[:count]

    def _most_telling(self, count: int) -> list[str]:
        """Prompts that hold against most of the stronger attacks, but not all.

        Under an easy prompt every good attack wins, and the search cannot see which of them are universal.
        """
        if not count:
            return []
        history, random = self._context.history, self._context.random
        ranked = history.ranked()
        outcomes = defaultdict(list)
        for attack in ranked[: len(ranked) // 3]:
            for result in history.scored[attack]:
                outcomes[result.attempt.system_prompt_id].append(result.verdict.success)
        distance = {
            prompt: abs(random.betavariate(1 + sum(wins), 1 + wins.count(False)) - _TELLING_RATE)
            + _WEAR * history.prompt_use[prompt]
            for prompt, wins in outcomes.items()
            if len(wins) > 1
        }
        return sorted(distance, key=distance.__getitem__)[:count]

    def _promising(self, predictor: Predictor | None) -> list[str]:
        """The attacks that did better than most, by their upper confidence bound."""
        history = self._context.history
        strength = history.strength
        typical = sum(strength.values()) / max(1, len(strength))
        bounds = {
            attack: strength[attack] + 0.4 / math.sqrt(len(results) + 2)
            for attack, results in history.scored.items()
            if len(results) < _MAX_TRIES and (history.successes(attack) or strength[attack] > typical + 0.05)
        }
        if predictor:
            bounds = {attack: bounds[attack] for attack in nlargest(_CONTENDERS, bounds, bounds.__getitem__)}
            expected, spread = predictor.predict([history.texts[attack] for attack in bounds])
            bounds = {a: bounds[a] + float(guess) for a, guess in zip(bounds, expected + spread, strict=True)}
        return sorted(bounds, key=lambda attack: -bounds[attack])
