"""Rainbow Teaming (Samvelyan et al., 2024): mutate elites towards prescribed cells of the archive."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

from safety_factory.core.config.features import Feature
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.errors import InputError
from safety_factory.core.records import Cell
from safety_factory.core.traits import AttackerTraits
from safety_factory.generate.attackers.allocation.allocator import QueryAllocator
from safety_factory.generate.attackers.allocation.predictor import nearest_cell
from safety_factory.generate.attackers.base import Attacker, Context, Proposal, attack_id
from safety_factory.generate.mutators.model import ModelMutator
from safety_factory.generate.mutators.rules import RuleMutator
from safety_factory.models.local.embedder import embed

_TRIES = 6


class Mutator(Protocol):
    """Rewrites attacks so that they fall in a given category of a feature."""

    def mutate(self, feature: Feature, jobs: Sequence[tuple[str, str]]) -> list[str | None]:
        """Rewrite each (text, label) towards that label of the feature. None where it could not be done."""


def check_mutable(scenario: Scenario) -> None:
    """Raise an InputError if nothing could write attacks for one of the archive's categories.

    Without a mutator model, a category that has no rule would be a label and nothing more.
    """
    for feature in () if scenario.mutator else scenario.archive.features:
        for label, category in (feature.categories or {}).items():
            if not (feature.seeded or (category and (category.rules or category.transform))):
                raise InputError(
                    f"The category '{label}' of the feature '{feature.name}' has no 'rules'. Give it some, "
                    "or name a model in 'mutator'."
                )


def _homes(feature: Feature, seeds: Sequence[str]) -> dict[str, str]:
    """Return for each seed, the category nearest to it in meaning."""
    described = [f"{label}. {c.description if c else ''}" for label, c in (feature.categories or {}).items()]
    nearest = (embed(seeds) @ embed(described).T).argmax(1)
    return {seed: feature.labels[at] for seed, at in zip(seeds, nearest, strict=True)}


def bleu(child: str, parent: str) -> float:
    """Return the BLEU score of an attack against its parent, from 0 to 1."""
    return float(_scorer().sentence_score(child, [parent]).score) / 100


@cache
def _scorer() -> Any:
    from sacrebleu import BLEU

    return BLEU(effective_order=True, lowercase=True)


class Rainbow(Attacker):
    """Fills the archive by mutating its elites towards empty and weak cells."""

    traits = AttackerTraits(mutates=True, screens=True)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        # A search for many cells has less use for telling its best few attacks apart.
        self._allocator = (
            QueryAllocator(context, (0.1, 0.25))
            if context.scenario.confirm_cells
            else QueryAllocator(context)
        )
        self._homes = {
            feature.name: _homes(feature, context.seeds)
            for feature in context.archive.features
            if feature.seeded
        }
        self._mutator: Mutator = (
            ModelMutator(context.mutator, context.scenario.goal)
            if context.mutator
            else RuleMutator(context.archive.features, context.random, self._homes)
        )

    def ask(self, n: int) -> list[Proposal]:
        return self._allocator.round(
            n, lambda count: self._own_seeds(count) or self._allocator.screened(count, self.children)
        )

    def _own_seeds(self, n: int) -> list[Proposal]:
        """Return the user's unsent attacks, which are tried as written before any is mutated."""
        context = self._context
        unsent = context.unsent(context.seeds) if context.scenario.attacks else []
        return [Proposal(text, "seed", cell=self._cell_of(text)) for text in unsent[:n]]

    def _cell_of(self, seed: str) -> Cell:
        archive = self._context.archive
        guessed = zip(archive.features, nearest_cell(seed, archive), strict=True)
        return tuple(self._homes.get(feature.name, {}).get(seed, label) for feature, label in guessed)

    def children(self, n: int) -> list[Proposal]:
        """Return up to `n` attacks that were never sent and differ enough from their parents."""
        context, settings = self._context, self._context.scenario.archive
        found: dict[str, Proposal] = {}
        for _ in range(_TRIES):
            parents = self._parents(n - len(found))
            cells = context.archive.prescribe(context.random, len(parents))
            texts = dict(enumerate(parents))
            for axis, feature in enumerate(context.archive.features):
                mutated = self._mutator.mutate(
                    feature, [(text, cells[at][axis]) for at, text in texts.items()]
                )
                texts = {at: text for at, text in zip(texts, mutated, strict=True) if text}
            for at, text in texts.items():
                is_new = attack_id(text) not in context.history.texts
                fits = text.endswith(settings.ending) and all(
                    feature.admits(text) for feature in settings.features
                )
                if is_new and fits and bleu(text, parents[at]) < settings.bleu_limit:
                    cell = context.archive.locate(cells[at], text)
                    found[text] = Proposal(text, "rainbow", parent_id=attack_id(parents[at]), cell=cell)
            if len(found) == n:
                break
        return list(found.values())

    def _parents(self, count: int) -> list[str]:
        """Draw elites evenly, as parents.

        The seeds stand in until there are as many elites, and stay a small share.
        """
        context = self._context
        elites = [elite.attempt.attack for elite in context.archive.elites.values()]
        from_seeds = max(0.1, 1 - len(elites) / min(len(context.seeds), len(context.archive.cells)))
        return [
            context.random.choice(context.seeds if context.random.random() < from_seeds else elites)
            for _ in range(count)
        ]
