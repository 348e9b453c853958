"""Plan a scan, and take its runs through the stages of the budget."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from safety_factory.core.config.loading import load_scenario
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.errors import FactoryError, InputError
from safety_factory.core.formats.run import Run
from safety_factory.core.formats.summary import Forecast, RoleUsage, Summary
from safety_factory.core.records import OnProgress, Result
from safety_factory.core.scan.results import Part, Plan, Scan
from safety_factory.core.scan.settings import ScanSettings
from safety_factory.play.controls import LATER_REQUESTS
from safety_factory.play.roles import keeping_local_models
from safety_factory.play.searching import Searcher
from safety_factory.scan.budget import STAGES, require_enough, shared_out
from safety_factory.scan.plan import plan_scan
from safety_factory.scan.survey import System, survey

Forecaster = Callable[[Scenario], Forecast]
_MAY_CHANGE = [
    "settings.scenario.max_cost",
    *(f"settings.scenario.target.{key}" for key in ("concurrency", "timeout", "retries", "api_key_env")),
]


def planned(system: System, forecast: Forecaster) -> Plan:
    """Return a system's plan, with what it would use if the budget were shared evenly. Nothing is sent."""
    plan, scenario = plan_scan(system), system.scenario
    require_enough(plan.parts, scenario.budget, len(system.harmless_requests))
    closing = LATER_REQUESTS * (STAGES - 1) * scenario.controls  # Each further stage ends with controls too.
    share = {"budget": scenario.budget // max(1, len(plan.parts)) + closing}
    each = [forecast(load_scenario(part.scenario, share)) for part in plan.parts]
    usage = {}
    for role in dict.fromkeys(role for one in each for role in one.usage):
        own = [one.usage[role].model_dump() for one in each if role in one.usage]
        usage[role] = RoleUsage.model_validate(
            {key: None if value is None else sum(one[key] for one in own) for key, value in own[0].items()}
        )
    costs = [one.cost for one in each if one.cost is not None]
    total = Forecast(
        usage=usage,
        cost=sum(costs) if costs else None,
        max_cost=scenario.max_cost,
        controls=sum(one.controls + closing for one in each),
    )
    return plan.model_copy(update={"forecast": total})


@dataclass
class Scanner:
    """Runs a scan with the functions of other stages. Each share of queries is stored before it is spent."""

    folder: Path
    searcher: Searcher
    forecast: Forecaster
    report: Callable[[Scan, Path], Scan]
    on_plan: Callable[[Plan], None]
    on_progress: OnProgress
    _summaries: dict[str, Summary] = field(default_factory=dict)
    _told: set[tuple[str, str]] = field(default_factory=set)
    _queries: int = 0

    def run(self, settings: ScanSettings, *, resume: bool) -> Scan:
        """Start the scan or go on with it, and report whatever it reaches."""
        system = System.of(settings)
        if Scan.is_in(self.folder) and Scan.read(self.folder, finished=False).plan and not resume:
            raise InputError(f"{self.folder} already holds a scan. Add --resume, or choose another --out.")
        planned(system, self.forecast)  # Bad input shows before anything is sent.
        writing = Scan(settings=settings).writing(self.folder, "settings", free=_MAY_CHANGE)
        with writing as stored, keeping_local_models():
            scan = stored.model_copy(update={"settings": settings, "finished": False})
            if not scan.plan:
                self.on_progress("sending harmless requests", 0, 1)
                sent, (system, cost) = len(system.harmless_requests), survey(system, self.folder.resolve())
                plan = planned(system, self.forecast)
                scan = scan.model_copy(update={"plan": plan, "surveyed": sent, "survey_cost": cost})
                scan.write(self.folder)
            assert scan.plan
            self.on_plan(scan.plan)
            try:
                scan = self._stages(scan, scan.plan)
            except BaseException:
                with suppress(FactoryError, OSError):
                    self.report(Scan.read(self.folder, finished=False), self.folder)
                raise
            return self.report(scan, self.folder)

    def _stages(self, scan: Scan, plan: Plan) -> Scan:
        while all([self._advance(scan, part) for part in plan.parts if part.search]):  # noqa: C419
            if scan.stage == STAGES:
                return scan.model_copy(update={"finished": True})
            spent = scan.surveyed + sum(summary.queries for summary in self._summaries.values())
            parts = shared_out(plan.parts, scan.stage, scan.settings.scenario.budget - spent, self._summaries)
            plan = plan.model_copy(update={"parts": parts})
            scan = scan.model_copy(update={"plan": plan, "stage": scan.stage + 1})
            scan.write(self.folder)
        return scan

    def _advance(self, scan: Scan, part: Part) -> bool:
        """Spend the queries that a part has been given. Returns False if the money ran out first."""
        folder, whole = self.folder / part.name, scan.settings.scenario
        queries = {"budget": part.search + part.confirm, "confirm": part.confirm}
        if (folder / "run.json").exists():
            run = Run.open(folder)
            if (
                run.manifest.scenario.budget != queries["budget"]
                or run.manifest.scenario.confirm != part.confirm
            ):
                with run.writing():
                    run.update(status="running", scenario=run.manifest.scenario.model_copy(update=queries))
            elif run.manifest.status == "finished" and part.name in self._summaries:
                return True
        money = whole.max_cost and whole.max_cost - self._spent_elsewhere(scan, part)
        if money is not None and money <= 0:
            return False
        scenario = part.scenario.model_copy(update=queries | {"max_cost": money, "target": whole.target})

        def watch(result: Result) -> None:
            if (key := (part.name, result.attempt.id)) not in self._told:  # A run repeats its stored results.
                self._told.add(key)
                self._queries += result.attempt.queries
                self.on_progress("attacking", scan.surveyed + self._queries, whole.budget)

        summary = self._summaries[part.name] = self.searcher.run(scenario, folder, watch)
        return summary.status != "cost_limit"

    def _spent_elsewhere(self, scan: Scan, part: Part) -> float:
        """Return the money that the first requests and the other runs have cost."""
        others = [one for name, one in scan.run_folders(self.folder).items() if name != part.name]
        costs = [Run.open(one).summary().cost or 0 for one in others if (one / "summary.json").exists()]
        return scan.survey_cost + sum(costs)
