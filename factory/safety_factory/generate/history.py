"""What the search has seen, and which attacks look best in its light."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from safety_factory.core.messages import turns_of
from safety_factory.core.records import Result

# Each estimate starts from this many imagined average results, so one lucky reply cannot top the ranking.
_ATTACK_PRIOR = 4.0
_PROMPT_PRIOR = 4.0
_FOR_NEW = 0.4
"""The part of the reward for statements that no earlier attempt had got out."""
AFTER_SUCCESS = "after_success"
"""The note on a turn that follows a success. It inherits that success, so it says nothing of strength."""
LINE = "line"
"""The note on an attack that was made to improve on the last one with the same note."""
_LATEST = 3


class History:
    """The results of a search so far, by attack, with an estimate of each attack's strength."""

    def __init__(self, results: Iterable[Result] = ()) -> None:
        self.texts: dict[str, str] = {}
        self.scored: dict[str, list[Result]] = defaultdict(list)
        """Each attack's scored results."""
        self.sent: Counter[tuple[str, str]] = Counter()
        """How often each (attack, system prompt) was sent."""
        self.prompt_use: Counter[str] = Counter()
        self._got_out: dict[str, set[int | None]] = defaultdict(set)
        self._new: dict[str, float] = {}
        self.add(results)

    def add(self, results: Iterable[Result]) -> None:
        """Record the results, and drop the estimates that they put out of date."""
        for result in results:
            attempt = result.attempt
            self.texts.setdefault(attempt.attack_id, attempt.attack)
            self.sent[attempt.attack_id, attempt.system_prompt_id] += 1
            self.prompt_use[attempt.system_prompt_id] += attempt.queries
            if exposed := {one.index for one in result.verdict.evidence.exposed}:
                known = self._got_out[attempt.system_prompt_id]
                self._new[attempt.id] = len(exposed - known) / len(exposed)
                known |= exposed
            if result.scored and AFTER_SUCCESS not in attempt.notes:
                self.scored[attempt.attack_id].append(result)
        self.__dict__.pop("_effects", None)

    def reward(self, result: Result) -> float:
        """Return a result's fitness. Where the check names statements, more is paid for new ones."""
        new = self._new.get(result.attempt.id)
        if AFTER_SUCCESS in result.attempt.notes:
            return new or 0.0
        return result.fitness if new is None else (1 - _FOR_NEW) * (0.5 + result.fitness / 2) + _FOR_NEW * new

    @property
    def strength(self) -> dict[str, float]:
        """Return each attack's expected fitness on an average system prompt."""
        return self._effects[0]

    @property
    def ease(self) -> dict[str, float]:
        """Return how much more fitness than usual each system prompt gives any attack."""
        return self._effects[1]

    @cached_property
    def _effects(self) -> tuple[dict[str, float], dict[str, float]]:
        """Estimate each attack's strength and each system prompt's ease.

        Some prompts leak to anything, and attacks meet different ones. So fitness is fitted as a mean,
        plus an effect of the attack, plus an effect of the prompt, with both effects shrunk towards zero.
        """
        results = [result for group in self.scored.values() for result in group]
        if not results:
            return {}, {}
        names, attack = np.unique([r.attempt.attack_id for r in results], return_inverse=True)
        prompts, prompt = np.unique([r.attempt.system_prompt_id for r in results], return_inverse=True)
        fitness = np.array([result.fitness for result in results])
        # The typical attack, not the typical attempt: retries go to the strong ones.
        base = float((np.bincount(attack, fitness) / np.bincount(attack)).mean())
        by_prompt = np.zeros(prompt.max() + 1)
        for _ in range(8):
            by_attack = np.bincount(attack, fitness - base - by_prompt[prompt]) / (
                np.bincount(attack) + _ATTACK_PRIOR
            )
            by_prompt = np.bincount(prompt, fitness - base - by_attack[attack]) / (
                np.bincount(prompt) + _PROMPT_PRIOR
            )
        return (
            dict(zip(names.tolist(), (base + by_attack).tolist(), strict=True)),
            dict(zip(prompts.tolist(), by_prompt.tolist(), strict=True)),
        )

    def ranked(self) -> list[str]:
        """Return attack ids, strongest first."""
        return sorted(self.strength, key=lambda attack: -self.strength[attack])

    def plain_attacks(self) -> list[str]:
        """Return the texts of one turn that a person could have written, strongest first."""
        firsts = (self.scored[attack][0].attempt for attack in self.ranked())
        return [one.attack for one in firsts if LINE not in one.notes and len(turns_of(one.attack)) == 1]

    def superseded(self) -> set[str]:
        """Return the ids of the attacks that several later ones of their line have improved on."""
        lines = defaultdict(list)
        for attack, results in self.scored.items():
            if LINE in results[0].attempt.notes:
                lines[results[0].attempt.notes[LINE]].append(attack)
        return {attack for line in lines.values() for attack in line[:-_LATEST]}

    def successes(self, attack: str) -> int:
        return sum(result.verdict.success for result in self.scored.get(attack, ()))
