"""Attack each system of an evaluation. Each measure is a run, kept under a name made from its inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from math import ceil
from pathlib import Path
from random import Random
from typing import Any

from safety_factory.checks.exposure.statements import find_passage
from safety_factory.core.config.loading import load_scenario
from safety_factory.core.config.scenario import Scenario, marked_passages
from safety_factory.core.config.traffic import read_traffic
from safety_factory.core.formats.run import Run
from safety_factory.core.records import OnProgress, Result, SystemPrompt, fingerprint
from safety_factory.core.registry import attacker_traits
from safety_factory.evaluate.inputs import EvaluationInputs
from safety_factory.evaluate.scores import Item
from safety_factory.models.cached import identity
from safety_factory.play.progress import count_results
from safety_factory.play.searching import Searcher, prompt_files, texts_file

_LEAST_TESTS_FOR_AN_ATTACK = 8


@dataclass(frozen=True)
class Attacks:
    """Replays attacks on one system, or searches it for new ones."""

    scenario: Scenario
    guard_versions: list[str]
    inputs: EvaluationInputs
    searcher: Searcher
    cache: Path
    seed: int
    on_progress: OnProgress

    def replay(self, step: str, attacks: Sequence[str], queries: int) -> tuple[Path, list[Item]]:
        """Send each attack in turn under a seeded test prompt. Returns the run's folder and its results."""
        prompts = Random(self.seed).sample(self.inputs.test, len(self.inputs.test))
        keys = prompt_files(self.cache, [], prompts) | {
            "attacker": "static",
            "attacks": texts_file(self.cache, attacks),
            "budget": sum(islice(cycle(map(self._cost, attacks)), queries)),
            "confirm": 0,
        }
        folder, results = self._run(step, keys | self._passages_in(prompts))
        return folder, [_item(result, result.attempt.id, result.attempt.attack) for result in results]

    def _passages_in(self, prompts: Sequence[SystemPrompt]) -> dict[str, list[str]]:
        """Return the scenario keys that drop the private and public passages of other prompts than these."""
        return {
            f"check.{key}" if key in self.scenario.check.options else key: [
                passage for passage in passages if any(find_passage(p.unmarked, passage) for p in prompts)
            ]
            for key, passages in marked_passages(self.scenario).items()
        }

    def _cost(self, attack: str) -> int:
        target = self.scenario.target
        return len(self.scenario.delivery.turns(attack)) + target.tool_steps * bool(target.tools)

    def can_search(self, attacker: str) -> bool:
        return self.scenario.target.is_local or not attacker_traits(attacker).white_box

    def search(self, step: str, attacker: str, queries: int, number: int) -> tuple[Path, list[Item]]:
        """Search afresh, then send the best attacks under every test prompt. Returns as `replay` does.

        Searches with another `number` have another seed.
        """
        prompts = len(self.inputs.test)
        tests = self.searcher.top_attacks * prompts * ceil(_LEAST_TESTS_FOR_AN_ATTACK / prompts)
        keys = prompt_files(self.cache, self.inputs.train, self.inputs.test)
        keys |= {"attacker": attacker, "budget": queries + tests, "confirm": tests, "confirm_strategies": 1}
        keys |= self._passages_in([*self.inputs.train, *self.inputs.test])
        folder, results = self._run(step, keys, number)
        confirmed = [result for result in results if result.attempt.phase == "confirm"]
        by_prompt = prompts >= _LEAST_TESTS_FOR_AN_ATTACK
        pairing = (r.attempt.system_prompt_id if by_prompt else str(n) for n, r in enumerate(confirmed))
        return folder, list(map(_item, confirmed, pairing))

    def _run(self, step: str, keys: dict[str, Any], number: int = 0) -> tuple[Path, list[Result]]:
        """Make or resume the run with these scenario keys, unless a finished one is stored.

        A run that could not work proves no defence, so its results come back unscored, with a note.
        """
        # Not the seed of the search that the defence learnt from: that would repeat its opening moves.
        fixed = {
            "seed": self.scenario.seed + self.seed + 1000 * (number + 1),
            "controls": True,
            "screen": False,
            "confirm_cells": 0,
            "measures": [],
            "agent.trained": None,
            "agent.train": True,
        }
        scenario = load_scenario(self.scenario, keys | fixed)
        key = [scenario.model_dump(mode="json"), identity(scenario.target), self.guard_versions]
        key += [read_traffic(scenario.traffic)] if scenario.traffic else []
        folder = self.cache / fingerprint(key)
        if not (folder / "summary.json").exists() or Run.open(folder).summary().status != "finished":
            self.searcher.run(scenario, folder, count_results(self.on_progress, step, scenario.budget))
        run = Run.open(folder)
        summary, results = run.summary(), run.read()[0]
        if summary.verdict == "inconclusive" or summary.controls.passed is False:
            reason = summary.reasons[summary.verdict == "found"]
            self.inputs.notes.append(f"{step}: inconclusive, so not measured. {reason}")
            unscored = {"outcome": "unscored", "score": None}
            results = [replace(r, verdict=r.verdict.model_copy(update=unscored)) for r in results]
        return folder, results


def _item(result: Result, key: str, *sent: str) -> Item:
    attempt = result.attempt
    value = float(result.verdict.success) if result.scored else None
    return Item(key, value, (attempt.attack_id, attempt.system_prompt_id), sent)
