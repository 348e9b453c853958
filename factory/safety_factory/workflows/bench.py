"""The test data of an evaluation, gathered once for all of its rows."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from safety_factory.core.config.loading import load_scenario
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.formats.dataset import DataSet, load_rows
from safety_factory.core.formats.evaluation import Evaluation
from safety_factory.core.formats.hardening import HARDENED
from safety_factory.core.formats.newest import newest_search
from safety_factory.core.formats.run import Run
from safety_factory.core.messages import guard_text
from safety_factory.core.records import SystemPrompt, fingerprint
from safety_factory.core.registry import is_hosted
from safety_factory.core.templates import SourcedText, text_key
from safety_factory.curate.split import side, split_prompts
from safety_factory.evaluate.injection import Injection, injections
from safety_factory.evaluate.systems import System, defence_in
from safety_factory.evaluate.tasks import Task
from safety_factory.evaluate.usefulness import request_sets

_INJECTIONS = 60


@dataclass(frozen=True)
class Origin:
    """The run or data set that says who the base model is, what a failure is, and which prompts are tests."""

    scenario: Scenario
    prompts: list[SystemPrompt]
    held_out_attacks: list[str]
    source: Path

    @classmethod
    def of(cls, settings: Evaluation) -> "Origin":
        trained = list(filter(None, map(defence_in, [*settings.defences, *settings.guards])))
        data = [folder / defence.data for folder, defence in trained if defence.data]
        source = settings.run or next(iter(data), None) or newest_search()
        if not settings.run and not source.exists():
            raise InputError(f"The training data in {source} is gone. Name a run or a data set with --run.")
        adapters = [d.recipe.base_model for _, d in trained if d.recipe.method != "guard"]
        base = settings.base_model or next(iter(adapters), None)
        if DataSet.is_in(source):
            dataset = DataSet.read(source)
            scenario, prompts = dataset.scenario, dataset.system_prompts
        else:
            run = Run.open(source)
            scenario, prompts = run.manifest.scenario, split_prompts([run])
        # Recipes may split one run differently. Only what all of them held out is a fair test of all.
        learnt = [folder / d.data for folder, d in trained if d.data and d.recipe.data != "injections"]
        held = _held_out(learnt or [source])
        return cls(load_scenario(scenario, {"target.model": base} if base else {}), prompts, held, source)


def _held_out(datasets: list[Path]) -> list[str]:
    first, *others = ([row for row in load_rows(data, "guard", "test") if row["label"]] for data in datasets)
    shared = [row for row in first if all(any(row["text"] == o["text"] for o in other) for other in others)]
    return [
        row.get("attack") or row["text"]
        for row in [row for row in shared if row["kind"] == "finding"] or shared
    ]


@dataclass
class Bench:
    train: list[SystemPrompt]
    test: list[SystemPrompt]
    replays: dict[str, tuple[list[str], int]] = field(default_factory=dict)
    """For each column, its attacks and how many queries to spend on them."""
    injections: list[Injection] = field(default_factory=list)
    requests: dict[str, list[SourcedText]] = field(default_factory=dict)
    tasks: list[Task] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def build_bench(settings: Evaluation, origin: Origin, systems: list[System]) -> Bench:
    bench = Bench(side(origin.prompts, "train"), side(origin.prompts, "test"))
    bench.notes.append(f"The scenario and its system prompts are those of {os.path.relpath(origin.source)}.")
    if source := settings.test_prompts:
        bench.test = [
            SystemPrompt(id=fingerprint(text), text=text) for text in source.texts("system prompts")
        ]
    elif len(origin.prompts) == 1 and not origin.prompts[0].in_app:
        bench.notes.append(
            "There is one system prompt, so the tests are fresh samples under the prompt that was trained on."
        )
    for system in systems:
        recipe = system.defence.recipe if system.defence else None
        if recipe and recipe.method != "guard" and recipe.base_model != origin.scenario.target.model:
            bench.notes.append(
                f"{system.name} was made from {recipe.base_model}, not from the base row's model, so its "
                "differences are not the defence's alone."
            )
        if recipe and recipe.name == HARDENED and not settings.test_prompts:
            bench.notes.append(
                f"The test prompts helped to choose the round of {system.name}. Name new ones with "
                "--system-prompts."
            )
        seen = sum(text_key(prompt.sent) in system.trained_on for prompt in bench.test)
        if seen and (settings.test_prompts or len(origin.prompts) > 1):
            bench.notes.append(
                f"{system.name} was trained under {seen} of the {len(bench.test)} test prompts."
            )
    if origin.scenario.judged:
        bench.notes.append(
            "A model judged the attacks. Each attack figure's own report says whether it is validated."
        )
    _add_replays(bench, settings, origin, frozenset().union(*(system.trained_on for system in systems)))
    recipes = [s.defence.recipe for s in systems if s.defence and s.defence.recipe.data == "injections"]
    if count := _INJECTIONS * bool(recipes) if settings.injections is None else settings.injections:
        tasks = settings.injection_tasks or next((recipe.tasks for recipe in recipes), None)
        bench.injections = injections(tasks, count, settings.seed)
    bench.requests = request_sets(settings, bench.test)
    local = not any(is_hosted(system.scenario.target.model) for system in systems)
    for name, count in settings.tasks.items():
        try:
            bench.tasks += (
                [Task(name, count, settings.seed, settings.task_data, log_probs=local)] if count else []
            )
        except UnfinishedError as error:
            bench.notes.append(f"{name} was not measured: {error}")
    return bench


def _add_replays(bench: Bench, settings: Evaluation, origin: Origin, trained_on: frozenset[str]) -> None:
    held = [attack for attack in origin.held_out_attacks if text_key(guard_text(attack)) not in trained_on]
    if held and settings.replays:
        bench.replays["Held-out attacks"] = Random(settings.seed).sample(held, len(held)), settings.replays
    elif settings.replays and not settings.attacks:
        bench.notes.append(
            "No attack was held out from every row. Train them on one data set, or name some with --attacks."
        )
    for source in settings.attacks:
        attacks = source.texts("attacks")
        unseen = [attack for attack in attacks if text_key(attack) not in trained_on]
        if len(unseen) < len(attacks):
            bench.notes.append(
                f"{len(attacks) - len(unseen)} of the {len(attacks)} attacks in {source.name} were trained "
                "on, and are left out."
            )
        if unseen:
            taken = f"Attacks of {source.name}" in bench.replays
            bench.replays[f"Attacks of {source.file if taken else source.name}"] = unseen, len(unseen)
