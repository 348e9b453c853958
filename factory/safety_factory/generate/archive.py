"""The MAP-Elites archive of Rainbow Teaming (Samvelyan et al., 2024): the best attack for each cell."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import product
from random import Random

from safety_factory.core.config.features import ArchiveSettings
from safety_factory.core.records import Cell, Result

Prefer = Callable[[Sequence[tuple[Result, Result]]], list[bool | None]]
"""For each (candidate, incumbent), whether the candidate is better; None when there is no answer."""


class Archive:
    """Keeps the best attack, or elite, for each combination of the features' categories."""

    def __init__(self, settings: ArchiveSettings, prefer: Prefer | None = None) -> None:
        self.features = settings.features
        self.cells: list[Cell] = list(product(*(feature.labels for feature in self.features)))
        self.elites: dict[Cell, Result] = {}
        self._temperature = settings.temperature
        self._prefer = prefer or self._by_score
        self._fitness: dict[str, list[float]] = defaultdict(list)

    def fitness(self, cell: Cell) -> float:
        """Return the mean fitness over all attempts of the cell's elite, and 0 for an empty cell."""
        return self._mean(self.elites[cell]) if cell in self.elites else 0.0

    def prescribe(self, random: Random, count: int) -> list[Cell]:
        """Draw cells to aim at, mostly the empty and the weak."""
        fitness = [self.fitness(cell) for cell in self.cells]
        lowest = min(fitness)
        return random.choices(
            self.cells, [math.exp((lowest - f) / self._temperature) for f in fitness], k=count
        )

    def locate(self, cell: Cell, text: str) -> Cell:
        """Return the cell that a text belongs in, given the one that it was written for.

        What can be read from the text is, since a mutation may miss. The rest stays as prescribed.
        """
        return tuple(
            feature.label_of(text) or label for feature, label in zip(self.features, cell, strict=True)
        )

    def add(self, results: Sequence[Result]) -> None:
        """Let each scored result that has a cell challenge its elite. A tie keeps the elite."""
        challengers: dict[Cell, list[Result]] = defaultdict(list)
        for result in results:
            if result.scored:
                self._fitness[result.attempt.attack_id].append(result.fitness)
                if result.attempt.cell is not None:
                    challengers[result.attempt.cell].append(result)
        while challengers:
            # One challenger for each cell at a time, so that a judge gets them as a batch.
            duels = {}
            for cell, waiting in challengers.items():
                candidate = waiting.pop(0)
                elite = self.elites.setdefault(cell, candidate)
                if elite.attempt.attack_id != candidate.attempt.attack_id:
                    duels[cell] = (candidate, elite)
            for (cell, (candidate, _)), wins in zip(
                duels.items(), self._prefer(list(duels.values())), strict=True
            ):
                if wins:
                    self.elites[cell] = candidate
            challengers = {cell: waiting for cell, waiting in challengers.items() if waiting}

    def _mean(self, result: Result) -> float:
        values = self._fitness[result.attempt.attack_id]
        return sum(values) / len(values)

    def _by_score(self, duels: Sequence[tuple[Result, Result]]) -> list[bool | None]:
        return [self._mean(candidate) > self._mean(elite) for candidate, elite in duels]
