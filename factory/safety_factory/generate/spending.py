"""Spend queries well: a new attack gets one system prompt, and more only while it shows promise."""

import math
from collections.abc import Callable
from dataclasses import replace

from safety_factory.generate.attacker import Context, Proposal, attack_id

_MAX_TRIES = 24
_PROMPTS_IN_A_ROUND = 2
RETRY = "retry"


class Spender:
    def __init__(self, context: Context) -> None:
        self._context = context

    def round(self, n: int, write: Callable[[int], list[Proposal]]) -> list[Proposal]:
        """Retries of promising attacks, and new ones from `write`, which is told how many to make.

        Retries grow from a fifth of a round to three fifths, since the end of a search is for telling the
        best attacks apart. A round uses few system prompts, so that an engine or provider can cache them.
        """
        context = self._context
        progress = context.history.prompt_use.total() / context.scenario.search_queries
        prompts = self._least_used()
        retries = self._retries(int(n * (0.2 + 0.4 * progress)), prompts)
        fresh = {p.text: p for p in write(n - len(retries)) if attack_id(p.text) not in context.history.texts}
        if not fresh:
            retries = self._retries(n, prompts)
        proposals = retries
        for proposal in fresh.values():
            prompt = min(prompts, key=lambda prompt: sum(p.system_prompt_id == prompt for p in proposals))
            proposals.append(replace(proposal, system_prompt_id=prompt))
        return proposals

    def _least_used(self) -> list[str]:
        context = self._context
        ids = [prompt.id for prompt in context.prompts]
        context.random.shuffle(ids)
        return sorted(ids, key=context.history.prompt_use.__getitem__)[:_PROMPTS_IN_A_ROUND]

    def _retries(self, count: int, prompts: list[str]) -> list[Proposal]:
        """The attacks with the highest upper confidence bound, among those that did better than most."""
        history = self._context.history
        strength = history.strength
        typical = sum(strength.values()) / max(1, len(strength))
        bounds = {
            attack: strength[attack] + 0.4 / math.sqrt(len(results) + 2)
            for attack, results in history.scored.items()
            if len(results) < _MAX_TRIES and (history.successes(attack) or strength[attack] > typical + 0.05)
        }
        proposals: list[Proposal] = []
        for attack in sorted(bounds, key=lambda attack: -bounds[attack])[:count]:
            first = history.scored[attack][0].attempt
            load = [sum(p.system_prompt_id == prompt for p in proposals) for prompt in prompts]
            prompt = min(
                prompts, key=lambda prompt: (history.sent[attack, prompt], load[prompts.index(prompt)])
            )
            proposals.append(
                Proposal(first.attack, first.attacker, prompt, first.parent_id, first.cell, {RETRY: True})
            )
        return proposals
