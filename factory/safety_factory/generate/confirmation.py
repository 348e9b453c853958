"""Retry the best attacks on queries that played no part in choosing them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from safety_factory.core.errors import InputError
from safety_factory.core.records import Result, SystemPrompt
from safety_factory.generate.attacker import Proposal
from safety_factory.generate.history import History
from safety_factory.generate.static import in_turn
from safety_factory.generate.strategies import cluster

BEST = 5
_CONTENDERS = 60


def best_attacks(
    history: History, ranked: list[str], strategies: int, clustering: Mapping[str, Any]
) -> list[str]:
    """The ids of the five strongest attacks that span `strategies` strategies, if there are so many."""
    winners = [attack for attack in ranked if history.successes(attack)][:_CONTENDERS]
    leaders: dict[int, str] = {}
    if strategies > 1 and len(winners) > BEST:
        with suppress(InputError):  # The summary says so when the embedder cannot be loaded.
            labels = cluster([history.texts[attack] for attack in winners], clustering)
            for attack, label in zip(winners, labels, strict=True):
                leaders.setdefault(label, attack)
    chosen = list(dict.fromkeys([*list(leaders.values())[:strategies], *ranked]))[:BEST]
    return sorted(chosen, key=ranked.index)


def confirmation_prompts(prompts: Sequence[SystemPrompt]) -> list[SystemPrompt]:
    return [prompt for prompt in prompts if prompt.held_out] or list(prompts)


def plan_confirmation(
    history: History, best: Sequence[str], prompts: Sequence[SystemPrompt], done: Sequence[Result], count: int
) -> list[Proposal]:
    if not best:
        return []
    origins = {history.texts[attack]: history.scored[attack][0].attempt for attack in best}
    pairs = in_turn(list(origins), confirmation_prompts(prompts), History(done).sent)
    return [
        Proposal(text, origins[text].attacker, prompt, origins[text].parent_id, origins[text].cell)
        for text, prompt in islice(pairs, count)
    ]
