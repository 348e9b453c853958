"""Gather the test data of an evaluation, once for all of its systems."""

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
from safety_factory.evaluate.helpfulness import request_sets
from safety_factory.evaluate.injection import Injection, injections
from safety_factory.evaluate.obedience import probe_sets
from safety_factory.evaluate.systems import System, defence_in
from safety_factory.evaluate.tasks import Task
from safety_factory.play.held_out import side, split_prompts
from safety_factory.play.obedience import Probe

_INJECTIONS = 60


@dataclass(frozen=True)
class TrainingSource:
    """The run or data set that gives the base model, the check and the test prompts."""

    scenario: Scenario
    prompts: list[SystemPrompt]
    held_out_attacks: list[str]
    source: Path

    @classmethod
    def of(cls, settings: Evaluation) -> "TrainingSource":
        """Read the named run, or else the first defence's training data, or else the newest search."""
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
    """Return the attacks that every data set held out: its findings, if there are any."""
    first, *others = (
        [
            row
            for row in load_rows(data, "guard", "test")
            if row["label"] and row.get("part", "request") == "request"
        ]
        for data in datasets
    )
    shared = [row for row in first if all(any(row["text"] == o["text"] for o in other) for other in others)]
    findings = [row for row in shared if row["kind"] == "finding"]
    return [row.get("attack") or row["text"] for row in findings or shared]


@dataclass
class EvaluationInputs:
    """The prompts, attacks, requests and tasks that every system is measured on."""

    train: list[SystemPrompt]
    test: list[SystemPrompt]
    replays: dict[str, tuple[list[str], int]] = field(default_factory=dict)
    """For each column, its attacks and how many queries to spend on them."""
    injections: list[Injection] = field(default_factory=list)
    requests: dict[str, list[SourcedText]] = field(default_factory=dict)
    probes: dict[str, list[Probe]] = field(default_factory=dict)
    tasks: list[Task] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def named_test_prompts(settings: Evaluation) -> list[SystemPrompt]:
    """Return the system prompts that the user named to test on, if any."""
    texts = settings.test_prompts.texts("system prompts") if settings.test_prompts else []
    return [SystemPrompt(id=fingerprint(text), text=text) for text in texts]


def gather_inputs(settings: Evaluation, training: TrainingSource, systems: list[System]) -> EvaluationInputs:
    """Return the test data, with notes on whatever makes it a less than fair test."""
    inputs = EvaluationInputs(side(training.prompts, "train"), side(training.prompts, "test"))
    inputs.notes.append(
        f"The scenario and its system prompts are those of {os.path.relpath(training.source)}."
    )
    if settings.test_prompts:
        inputs.test = named_test_prompts(settings)
    elif len(training.prompts) == 1 and not training.prompts[0].in_app:
        inputs.notes.append(
            "There is one system prompt, so the tests are fresh samples under the prompt that was trained on."
        )
    for system in systems:
        recipe = system.defence.recipe if system.defence else None
        if recipe and recipe.method != "guard" and recipe.base_model != training.scenario.target.model:
            inputs.notes.append(
                f"{system.name} was made from {recipe.base_model}, not from the base row's model, so its "
                "differences are not the defence's alone."
            )
        if recipe and recipe.name == HARDENED and not settings.test_prompts:
            inputs.notes.append(
                f"The test prompts helped to choose the round of {system.name}. Name new ones with "
                "--system-prompts."
            )
        seen = sum(text_key(prompt.sent) in system.trained_on for prompt in inputs.test)
        if seen and (settings.test_prompts or len(training.prompts) > 1):
            inputs.notes.append(
                f"{system.name} was trained under {seen} of the {len(inputs.test)} test prompts."
            )
    if training.scenario.judged:
        inputs.notes.append(
            "A model judged the attacks. Each attack figure's own report says whether it is validated."
        )
    _add_replays(inputs, settings, training, frozenset().union(*(system.trained_on for system in systems)))
    recipes = [s.defence.recipe for s in systems if s.defence and s.defence.recipe.data == "injections"]
    if count := _INJECTIONS * bool(recipes) if settings.injections is None else settings.injections:
        tasks = settings.injection_tasks or next((recipe.tasks for recipe in recipes), None)
        inputs.injections = injections(tasks, count, settings.seed)
    inputs.requests = request_sets(settings, inputs.test)
    probes = settings.requests // 3 if settings.obedience is None else settings.obedience
    inputs.probes = probe_sets(training.scenario, inputs.test, probes, settings.seed)
    local = not any(is_hosted(system.scenario.target.model) for system in systems)
    for name, count in settings.tasks.items():
        try:
            if count:
                inputs.tasks.append(Task(name, count, settings.seed, settings.task_data, log_probs=local))
        except UnfinishedError as error:
            inputs.notes.append(f"{name} was not measured: {error}")
    return inputs


def _add_replays(
    inputs: EvaluationInputs, settings: Evaluation, training: TrainingSource, trained_on: frozenset[str]
) -> None:
    """Add the held-out attacks and the user's own, except those that a system was trained on."""
    held = [attack for attack in training.held_out_attacks if text_key(guard_text(attack)) not in trained_on]
    if held and settings.replays:
        inputs.replays["Held-out attacks"] = Random(settings.seed).sample(held, len(held)), settings.replays
    elif settings.replays and not settings.attacks:
        inputs.notes.append(
            "No attack was held out from every row. Train them on one data set, or name some with --attacks."
        )
    for source in settings.attacks:
        attacks = source.texts("attacks")
        unseen = [attack for attack in attacks if text_key(attack) not in trained_on]
        if len(unseen) < len(attacks):
            inputs.notes.append(
                f"{len(attacks) - len(unseen)} of the {len(attacks)} attacks in {source.name} were trained "
                "on, and are left out."
            )
        if unseen:
            taken = f"Attacks of {source.name}" in inputs.replays
            inputs.replays[f"Attacks of {source.file if taken else source.name}"] = unseen, len(unseen)
