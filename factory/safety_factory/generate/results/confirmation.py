"""Retry the best attacks on queries that played no part in choosing them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from safety_factory.core.errors import InputError
from safety_factory.core.formats.run import Manifest
from safety_factory.core.records import Attempt, Result, SystemPrompt
from safety_factory.generate.attackers.base import Proposal
from safety_factory.generate.attackers.static import in_turn
from safety_factory.generate.history import History
from safety_factory.generate.results.strategies import cluster

BEST = 5
FOR_A_CELL = "for_a_cell"
"""The note on a retry that is not one of the best five, and so stays out of the confirmed rate."""
_CONTENDERS = 60


def best_attacks(
    history: History, ranked: list[str], strategies: int, clustering: Mapping[str, Any]
) -> list[str]:
    """Return the ids of the five strongest attacks, spanning `strategies` strategies if they can."""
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
    """Return the held-out system prompts, or all of them if none is held out."""
    return [prompt for prompt in prompts if prompt.held_out] or list(prompts)


def plan_confirmation(
    history: History, best: Sequence[str], manifest: Manifest, done: Sequence[Result], count: int
) -> list[Proposal]:
    """Return the next `count` or fewer attempts of the confirmation phase.

    The best attacks get their share. Then each cell that has had a success is tried for another.
    """
    scenario, sent = manifest.scenario, History(done).sent
    prompts = confirmation_prompts(manifest.system_prompts)
    for_best = round(scenario.confirm_queries * (1 - scenario.confirm_cells)) - sum(
        r.attempt.queries for r in done
    )
    cells = _unconfirmed_cells(history, done) if scenario.confirm_cells else []
    if cells and for_best <= 0:
        attempts, count, notes = cells, min(count, len(cells)), {FOR_A_CELL: True}
    else:
        attempts, notes = [history.scored[attack][0].attempt for attack in best], {}
        count = min(count, for_best) if cells else count
    origins = {history.texts[attempt.attack_id]: attempt for attempt in attempts}
    return [
        Proposal(text, origins[text].attacker, prompt, origins[text].parent_id, origins[text].cell, notes)
        for text, prompt in (islice(in_turn(list(origins), prompts, sent), count) if origins else ())
    ]


def _unconfirmed_cells(history: History, done: Sequence[Result]) -> list[Attempt]:
    """Return the least retried winner of each unconfirmed cell, the least tried cells first."""
    confirmed = {result.attempt.cell for result in done if result.verdict.success}
    tries = Counter(key for result in done for key in (result.attempt.attack_id, result.attempt.cell))
    winners = [history.scored[attack][0].attempt for attack in history.ranked() if history.successes(attack)]
    chosen: dict[object, Attempt] = {}
    for attempt in sorted(winners, key=lambda attempt: tries[attempt.attack_id]):
        if attempt.cell and attempt.cell not in confirmed:
            chosen.setdefault(attempt.cell, attempt)
    return sorted(chosen.values(), key=lambda attempt: tries[attempt.cell])
