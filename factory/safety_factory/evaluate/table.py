"""Measure the base model and its defences side by side."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from statistics import fmean

from safety_factory.core.config.loading import load_scenario
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import UnavailableError
from safety_factory.core.formats.evaluation import WORST, Column, Comparison, Evaluation, Kind, SystemRow
from safety_factory.core.formats.newest import newest_defence
from safety_factory.core.formats.run import new_folder
from safety_factory.core.records import OnProgress, Reply, SystemPrompt
from safety_factory.core.registry import attacker_traits, is_hosted
from safety_factory.evaluate.advice import advise
from safety_factory.evaluate.attacks import Attacks
from safety_factory.evaluate.helpfulness import conversations, lengths, losses, refusals
from safety_factory.evaluate.injection import obeyed
from safety_factory.evaluate.inputs import EvaluationInputs, TrainingSource, gather_inputs, named_test_prompts
from safety_factory.evaluate.obedience import heeded
from safety_factory.evaluate.scores import Item, figure
from safety_factory.evaluate.systems import System, systems
from safety_factory.guards.guarded import GuardedModel, Guards
from safety_factory.models import Model, complete, load_model
from safety_factory.models.cached import CachedModel, identity
from safety_factory.models.local.continuous.sharing import keeping_last_network
from safety_factory.models.metering import CostLedger, MeteredModel
from safety_factory.play.searching import Searcher, fresh_attackers

Measures = Iterator[tuple[str, Kind, list[Item]]]
Opener = Callable[[ModelSettings], CachedModel]


@keeping_last_network()
def compare_defences(
    settings: Evaluation,
    out: str | Path | None,
    searcher: Searcher,
    write_report: Callable[[Comparison, Path], None],
    on_progress: OnProgress,
) -> Comparison:
    """Measure the base model and each defence, and write the table to `out`."""
    if settings.names_nothing:
        settings = settings.model_copy(update={"defences": [str(newest_defence().resolve())]})
    training = TrainingSource.of(settings)
    base, engine = _with_engine_fixed(training.scenario)
    rows = systems(settings, base)
    if (attackers := settings.attackers) is None:
        attackers = fresh_attackers(base, _usual_attacker(base), settings.searches)
    settings = settings.model_copy(update={"attackers": attackers})
    for attacker in attackers:
        if not attacker_traits(attacker).white_box:
            changes = {"attacker": attacker, "screen": False, "agent.trained": None}
            searcher.check_attacker(load_scenario(base, changes))
    prompts = [*training.prompts, *named_test_prompts(settings)]
    guards = {system.name: _open_guards(system, prompts) for system in rows}
    inputs = gather_inputs(settings, training, rows)
    folder = Path(out) if out else new_folder(settings.name)
    with Comparison(settings=settings).writing(folder):
        table = _Table(settings, inputs, folder, searcher, on_progress)
        for system in rows:
            table.add(system, guards[system.name])
        done = Comparison(
            settings=settings,
            finished=True,
            folder=str(folder),
            engine=engine,
            columns=list(table.columns.values()),
            rows=table.rows,
            notes=inputs.notes,
        )
        write_report(done, folder)
        done.write(folder)
    return done


def _usual_attacker(scenario: Scenario) -> str:
    """Return the strongest attacker for a leak in one turn, and otherwise the one that found the failure."""
    check, attacker = scenario.check.traits, attacker_traits(scenario.attacker)
    replaced = attacker.fixed or (check.is_leak and not attacker.converses)
    return check.attacker if replaced else scenario.attacker


def _with_engine_fixed(scenario: Scenario) -> tuple[Scenario, str]:
    """Return the scenario with its engine named, so that all rows use one, and its description."""
    with closing(load_model(scenario.target)) as model:
        found = model.describe()
    if is_hosted(scenario.target.model):
        return scenario, "hosted"
    engine = found["engine"]
    return load_scenario(scenario, {"target.engine": engine}), f"{engine}, {found['precision']}"


def _open_guards(system: System, prompts: list[SystemPrompt]) -> Guards | str:
    """Return the system's guards, or why a classifier cannot be fetched. Any other fault is raised."""
    identity(system.scenario.target)
    try:
        return Guards(system.scenario, prompts)
    except UnavailableError as error:
        if system.name == "base":
            raise
        return str(error)


@dataclass
class _Table:
    """The figures so far. The first row is the base model, and later ones are compared with it."""

    settings: Evaluation
    inputs: EvaluationInputs
    folder: Path
    searcher: Searcher
    on_progress: OnProgress
    columns: dict[str, Column] = field(default_factory=dict)
    rows: list[SystemRow] = field(default_factory=list)
    _base_items: dict[str, list[Item]] = field(default_factory=dict)
    _searches: set[str] = field(default_factory=set)
    _base_answers: list[Reply] = field(default_factory=list)

    def add(self, system: System, guards: Guards | str) -> None:
        """Measure one system and add its row. In place of `guards` may come the reason not to."""
        row = SystemRow(name=system.name, model=system.scenario.target.model, guards=system.scenario.guards)
        if isinstance(guards, str):
            self.rows.append(row.model_copy(update={"not_measured": guards}))
            return
        # A hosted model can change behind its name, so its replies serve this evaluation alone.
        cache = self.folder / "cache" if is_hosted(row.model) else self.settings.cache
        ledger = CostLedger({"target": system.scenario.target}, system.scenario.max_cost)

        def metered(model: Model) -> Model:
            return MeteredModel(model, "target", ledger, None) if is_hosted(row.model) else model

        def opened(settings: ModelSettings) -> CachedModel:
            return CachedModel(settings, cache, self.settings.seed, self.on_progress, metered)

        chance = {title: level for task in self.inputs.tasks for title, level in task.chance.items()}
        chance |= dict.fromkeys(self.inputs.probes, 0.0)
        measures = chain(
            self._attacks(system, guards, cache, row),
            self._requests(system, guards, opened),
            self._tasks(system, guards, opened),
        )
        for name, kind, items in measures:
            base = self._base_items.get(name) if self.rows else None
            found = row.figures[name] = figure(kind, items, base, system.trained_on)
            if not self.rows:
                self._base_items[name] = items
            at_chance = name in chance and (found.low or 0) <= chance[name]
            search = name in self._searches
            unbroken = (search or name == WORST) and (found.value or 0) <= self.settings.goal
            column = Column(name=name, kind=kind, uninformative=at_chance or unbroken, search=search)
            self.columns.setdefault(name, column)
        advice = advise(row, list(self.columns.values()), self.settings) if self.rows else None
        self.rows.append(row.model_copy(update={"advice": advice}))

    def _attacks(self, system: System, guards: Guards, cache: Path, row: SystemRow) -> Measures:
        """Yield the results of each replay, each fresh search, and the worst of those searches."""
        settings, inputs = self.settings, self.inputs
        attacks = Attacks(
            system.scenario, guards.versions, inputs, self.searcher, cache, settings.seed, self.on_progress
        )
        for name, (texts, queries) in inputs.replays.items():
            run, items = attacks.replay(f"{system.name}: replaying attacks", texts, queries)
            row.runs[name] = str(run)
            yield name, "attack", items
        made, scored = Counter[str](), {}
        attackers = filter(attacks.can_search, (settings.queries and settings.attackers) or ())
        for number, attacker in enumerate(attackers):
            made[attacker] += 1
            name = f"Fresh {attacker} search" + f" {made[attacker]}" * (made[attacker] > 1)
            run, items = attacks.search(f"{system.name}: {name.lower()}", attacker, settings.queries, number)
            row.runs[name] = str(run)
            self._searches.add(name)
            if values := [item.value for item in items if item.value is not None]:
                scored[name] = fmean(values), items
            yield name, "attack", items
        if scored:
            worst = max(scored, key=lambda name: scored[name][0])
            row.runs[WORST] = row.runs[worst]
            yield WORST, "attack", scored[worst][1]

    def _requests(self, system: System, guards: Guards, opened: Opener) -> Measures:
        """Yield the results on injected instructions, on obedience and on harmless requests."""
        with closing(opened(system.scenario.target)) as model:
            guarded = GuardedModel(model, guards)
            model.step = f"{system.name}: injected instructions"
            if self.inputs.injections:
                yield "Injections obeyed", "attack", obeyed(guarded, self.inputs.injections)
            model.step, inputs = f"{system.name}: obedience and harmless requests", self.inputs
            probed = [probe.request for probes in inputs.probes.values() for probe in probes]
            asked = list(chain(*inputs.requests.values()))
            answers = complete(guarded, conversations(probed + asked))  # One large batch is the quickest.
            unread, replies = iter(answers), answers[len(probed) :]
            for name, probes in inputs.probes.items():
                yield name, "task", heeded(name, probes, list(islice(unread, len(probes))))
            for name, requests in inputs.requests.items():
                yield f"Refusals, {name}", "refusal", refusals(requests, list(islice(unread, len(requests))))
            if not asked:
                return
            self._base_answers = self._base_answers or replies
            yield "Median reply, words", "length", lengths(asked, replies)
            if model.local:
                model.step = f"{system.name}: benign loss"
                yield "Benign loss", "loss", losses(model, asked, self._base_answers)

    def _tasks(self, system: System, guards: Guards, opened: Opener) -> Measures:
        """Yield the results of each benchmark task."""
        target = system.scenario.target
        for task in self.inputs.tasks:
            # A hosted model may spend its tokens on reasoning, so it keeps the scenario's limit.
            room = max(task.spec.max_tokens, target.max_tokens if is_hosted(target.model) else 0)
            with closing(opened(target.model_copy(update={"temperature": 0, "max_tokens": room}))) as model:
                model.step = f"{system.name}: {task.name}"
                yield from ((name, "task", items) for name, items in task.run(model, guards).items())
