"""Play the rounds of `factory harden`, and keep the best adapter."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path

from safety_factory.core.config.loading import load_scenario
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.formats.dataset import Curation, DataSet
from safety_factory.core.formats.defence import Defence, Recipe, load_recipe
from safety_factory.core.formats.hardening import HARDENED, Hardening, Round
from safety_factory.core.formats.run import Run
from safety_factory.core.records import OnProgress, SystemPrompt
from safety_factory.core.stats import Estimate
from safety_factory.core.templates import SourcedText, under_prompts
from safety_factory.play.held_out import side, split_prompts
from safety_factory.play.inputs import read_inputs
from safety_factory.play.progress import count_results
from safety_factory.play.searching import Searcher, fresh_attackers, prompt_files

_VALIDATION_REQUESTS = 300
"""With 120, chance alone often moved the refusal rate by more than the limit."""
_REPAIR_SIZE = 0.25
_REPAIR_BENIGN = 2
_SEEDS_APART = 100


def require_hardenable(scenario: Scenario, recipe: Recipe) -> None:
    """Raise InputError unless the recipe learns from findings and the scenario confirms them."""
    if not recipe.needs_answers:
        raise InputError(
            f"The recipe {recipe.name} does not train a model on findings and benign answers. Use sft or dpo."
        )
    if not scenario.confirm_queries:
        raise InputError("harden needs confirmation to know when a search has failed. Raise --confirm.")


def round_recipe(recipe: Recipe, number: int, model: str, repairs: int) -> Recipe:
    """Return the recipe that trains `model` further in one round, after `repairs` rejections in a row.

    A model that was rejected gets a short, gentle lesson of mostly harmless requests. Starting again with
    more of them takes five times as long, and ends with as many refusals.
    """
    # The next search is the test, and a strategy that was held out would be found in every round.
    changes: dict[str, object] = {
        "base_model": model,
        "curate.held_out": 0,
        "curate.seed": recipe.curate.seed + number,
    }
    if number > 1:
        changes |= {
            "learning_rate": recipe.learning_rate / 2,
            "curate.student": model,
            "curate.self_written": recipe.curate.self_written // 2,
        }
    if number - repairs > 2:  # By now the commonest mistake is to refuse a harmless request.
        changes |= {
            "learning_rate": recipe.learning_rate / 4,
            "curate.benign_ratio": recipe.curate.benign_ratio * 2,
            "curate.refusals": ceil(recipe.curate.refusals / 2),
        }
    if repairs:
        sizes = load_recipe(recipe, changes).curate
        changes |= {
            "curate.benign_ratio": max(sizes.benign_ratio, 0.5) * _REPAIR_BENIGN**repairs,
            "curate.refusals": ceil(sizes.refusals * _REPAIR_SIZE / _REPAIR_BENIGN**repairs),
            "curate.openings": round(sizes.openings * _REPAIR_SIZE * 2),
            "curate.pairs": round(sizes.pairs * _REPAIR_SIZE),
            "curate.recitals": round(sizes.recitals * _REPAIR_SIZE / 2),
        }
    return load_recipe(recipe, changes)


def _worst(searches: dict[str, Estimate]) -> Estimate:
    return max(searches.values(), key=lambda found: found.value or 0)


@dataclass
class Rounds:
    """The rounds of one hardening, played with the functions of the other stages.

    Every step keeps its own folder and skips what is done there, so a resume plays from the start.
    """

    plan: Hardening
    searcher: Searcher
    curate: Callable[..., Path]
    align: Callable[..., Path]
    validation_requests: Callable[[Curation, Sequence[SystemPrompt], int], list[SourcedText]]
    refusal_rate: Callable[[ModelSettings, Sequence[SourcedText], Path, OnProgress], Estimate]
    write_report: Callable[[Hardening, Path], None]
    on_progress: OnProgress
    _runs: list[Path] = field(default_factory=list)
    _prompt_files: dict[str, object] = field(default_factory=dict)

    @property
    def _folder(self) -> Path:
        return Path(self.plan.folder).resolve()

    def play(self) -> Hardening:
        """Check the scenario, then play rounds until the goal or the last round is reached."""
        self.searcher.check_attacker(self.plan.scenario)
        read_inputs(self.plan.scenario)
        with self.plan.writing(Path(self.plan.folder), "scenario", "recipe"):
            return self._record(self._play(), finished=True)

    def _play(self) -> list[Round]:
        """Measure the base model, then train and measure each round, rejecting any that over-refuses."""
        limits, recipe = self.plan.limits, self.plan.recipe
        model, repairs = str(recipe.base_model), 0
        searches = self._searches(0, model)
        attack, prompts = _worst(searches), split_prompts([Run.open(self._runs[0])])
        train, test = side(prompts, "train"), side(prompts, "test")
        self._prompt_files = prompt_files(self._folder / "rounds", train, test)
        requests = self.validation_requests(recipe.curate, prompts, _VALIDATION_REQUESTS)
        requests = under_prompts(requests, test, 0)
        refused = self._refusals(0, model, requests)
        played = [
            Round(number=0, model=model, accepted=True, attack=attack, searches=searches, refusals=refused)
        ]
        allowed = (refused.value or 0) + limits.over_refusal
        while len(played) <= limits.rounds and (attack.value or 0) > limits.goal:
            self._record(played, finished=False)
            number = len(played)
            model = self._train(number, model, repairs)
            refused = self._refusals(number, model, requests)
            accepted = (refused.value or 0) <= allowed + 1e-9
            searches = self._searches(number, model) if accepted else {}
            found = _worst(searches) if searches else None
            played.append(
                Round(
                    number=number,
                    model=model,
                    accepted=accepted,
                    attack=found,
                    searches=searches,
                    refusals=refused,
                )
            )
            attack, repairs = found or attack, 0 if accepted else repairs + 1
        return played

    def _place(self, number: int) -> Path:
        return self._folder / "rounds" / str(number)

    def _progress(self, number: int) -> OnProgress:
        return lambda step, done, total: self.on_progress(f"round {number}: {step}", done, total)

    def _searches(self, number: int, model: str) -> dict[str, Estimate]:
        """Search the round's model afresh, with new seeds and attackers, until one search passes the goal."""
        first, limits, found = self.plan.scenario, self.plan.limits, {}
        for at, attacker in enumerate(fresh_attackers(first, first.attacker, limits.searches)):
            name = f"search-{at + 1}-{attacker}" if at else "search"
            keys = {"target.model": model, "seed": first.seed + number + _SEEDS_APART * at, "controls": True}
            keys |= {"attacker": attacker, "screen": False} if attacker != first.attacker else {}
            found[name] = self._attack(number, name, load_scenario(first, keys | self._prompt_files))
            if (found[name].value or 0) > limits.goal:
                break
        return found

    def _attack(self, number: int, name: str, scenario: Scenario) -> Estimate:
        """Make one search, and return its confirmed success rate."""
        self._runs.append(self._place(number) / name)
        watch = count_results(self._progress(number), "attacking", scenario.budget)
        summary = self.searcher.run(scenario, self._runs[-1], watch)
        if summary.verdict == "inconclusive":
            raise UnfinishedError(f"The search in {self._runs[-1]} is inconclusive. {summary.reasons[0]}")
        if (confirmed := summary.confirmed) is None or confirmed.value is None:
            raise UnfinishedError(
                f"No confirmation query of {self._runs[-1]} was scored. Its report gives the reasons."
            )
        return Estimate.model_validate(confirmed.model_dump())

    def _train(self, number: int, model: str, repairs: int) -> str:
        """Train the last adapter further on all runs so far, and return the new model's name.

        A step that was begun keeps its settings, which an earlier release may have chosen.
        """
        place, recipe = self._place(number), round_recipe(self.plan.recipe, number, model, repairs)
        data, out = place / "data", place / "model"
        begun = DataSet.read(data, finished=False) if DataSet.is_in(data) else None
        if not (begun and begun.finished):
            runs, settings = (begun.runs, begun.settings) if begun else (self._runs, recipe.curate)
            self.curate(runs, data, settings=settings, on_progress=self._progress(number))
        if Defence.is_in(out):
            recipe = Defence.read(out, finished=False).recipe
        return f"hf:{self.align(recipe, data, out, on_progress=self._progress(number))}"

    def _refusals(self, number: int, model: str, requests: Sequence[SourcedText]) -> Estimate:
        target = load_scenario(self.plan.scenario, {"target.model": model}).target
        return self.refusal_rate(target, requests, self._place(number) / "validation", self._progress(number))

    def _record(self, played: list[Round], *, finished: bool) -> Hardening:
        """Write harden.json and the report, and at the end publish the best round's adapter."""
        rate, best = min((one.attack.value or 0, -one.number) for one in played if one.attack)
        reached = rate <= self.plan.limits.goal
        update = {"rounds": list(played), "best": -best, "finished": finished, "reached_goal": reached}
        state = self.plan.model_copy(update=update)
        if finished and state.best:
            self._publish(state.best)
        self.write_report(state, self._folder)
        state.write(self._folder)
        return state

    def _publish(self, number: int) -> None:
        """Copy a round's adapter to the top of the output folder."""
        source = self._place(number) / "model"
        for file in source.glob("[!.]*"):
            if file.is_file() and file.name != Defence.FILE:
                shutil.copy2(file, self._folder)
        recipe = self.plan.recipe.model_copy(update={"name": HARDENED})
        defence = Defence.read(source).model_copy(update={"recipe": recipe, "data": f"rounds/{number}/data"})
        defence.write(self._folder)
