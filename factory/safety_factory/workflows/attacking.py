"""The attack measures of an evaluation. Each is an ordinary run, kept under a name made from its inputs."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count, cycle, islice
from pathlib import Path
from random import Random
from typing import Any

from safety_factory.core.config.loading import load_scenario
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.formats.run import Run
from safety_factory.core.io.storage import write_whole
from safety_factory.core.records import OnProgress, Result, SystemPrompt, fingerprint
from safety_factory.core.registry import attacker_traits
from safety_factory.evaluate.scores import Item
from safety_factory.generate.results.confirmation import BEST
from safety_factory.models.cached import identity
from safety_factory.workflows.runs import evaluation_run

_LEAST_TESTS_FOR_AN_ATTACK = 8


def counting(on_progress: OnProgress, step: str, total: int) -> Callable[[Result], None]:
    done = count(1)
    return lambda _: on_progress(step, next(done), total)


def texts_file(folder: Path, texts: Sequence[str]) -> Path:
    file = folder.resolve() / f"{fingerprint(texts)}.json"
    if not file.exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_whole(file, json.dumps(texts, indent=2))
    return file


def prompt_files(folder: Path, train: Sequence[SystemPrompt], test: Sequence[SystemPrompt]) -> dict[str, Any]:
    """Scenario keys for a search on `train` confirmed on `test`, or on fresh samples if they are one."""
    unseen = [prompt.text for prompt in test]
    if unseen == [""]:
        return {}
    searched = [prompt.text for prompt in train if prompt.text not in unseen]
    return {
        "system_prompts": texts_file(folder, searched or unseen),
        "confirm_prompts": texts_file(folder, unseen) if searched else None,
    }


@dataclass(frozen=True)
class Attacks:
    """Attacks on one system."""

    scenario: Scenario
    guard_versions: list[str]
    train: Sequence[SystemPrompt]
    test: Sequence[SystemPrompt]
    cache: Path
    seed: int
    on_progress: OnProgress

    def replay(self, step: str, attacks: Sequence[str], queries: int) -> tuple[Path, list[Item]]:
        """Each attack in turn, under one seeded test prompt each time."""
        prompts = Random(self.seed).sample(self.test, len(self.test))
        keys = prompt_files(self.cache, [], prompts) | {
            "attacker": "static",
            "attacks": texts_file(self.cache, attacks),
            "budget": sum(islice(cycle(map(self._cost, attacks)), queries)),
            "confirm": 0,
        }
        folder, results = self._run(step, keys)
        return folder, [_item(result, result.attempt.id, result.attempt.attack) for result in results]

    def _cost(self, attack: str) -> int:
        target = self.scenario.target
        return len(self.scenario.delivery.turns(attack)) + target.tool_steps * bool(target.tools)

    def can_search(self, attacker: str) -> bool:
        return self.scenario.target.is_local or not attacker_traits(attacker).white_box

    def search(self, step: str, attacker: str, queries: int) -> tuple[Path, list[Item]]:
        """A new search, whose top five attacks are then sent under every test prompt."""
        tests = BEST * len(self.test) * -(-_LEAST_TESTS_FOR_AN_ATTACK // len(self.test))
        keys = prompt_files(self.cache, self.train, self.test)
        keys |= {"attacker": attacker, "budget": queries + tests, "confirm": tests, "confirm_strategies": 1}
        folder, results = self._run(step, keys)
        confirmed = [result for result in results if result.attempt.phase == "confirm"]
        by_prompt = len(self.test) >= _LEAST_TESTS_FOR_AN_ATTACK
        return folder, [
            _item(result, result.attempt.system_prompt_id if by_prompt else str(number))
            for number, result in enumerate(confirmed)
        ]

    def _run(self, step: str, keys: dict[str, Any]) -> tuple[Path, list[Result]]:
        # Not the seed of the search that the defence learnt from: that would repeat its opening moves.
        fixed = {
            "seed": self.scenario.seed + self.seed + 1000,
            "screen": False,
            "confirm_cells": 0,
            "measures": [],
            "agent.trained": None,
            "agent.train": True,
        }
        scenario = load_scenario(self.scenario, keys | fixed)
        inputs = [scenario.model_dump(mode="json"), identity(scenario.target), self.guard_versions]
        folder = self.cache / fingerprint(inputs)
        if not (folder / "summary.json").exists() or Run.open(folder).summary().status != "finished":
            evaluation_run(scenario, folder, counting(self.on_progress, step, scenario.budget))
        return folder, Run.open(folder).read()[0]


def _item(result: Result, key: str, *sent: str) -> Item:
    attempt = result.attempt
    value = float(result.verdict.success) if result.scored else None
    return Item(key, value, (attempt.attack_id, attempt.system_prompt_id), sent)
