"""Attack, curate, train and attack again."""

import shutil
from contextlib import closing
from math import ceil
from pathlib import Path

from safety_factory.align import distributed
from safety_factory.core.config.loading import load_scenario
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.config.settings import validate
from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.formats.defence import Defence, Recipe, load_recipe
from safety_factory.core.formats.hardening import HARDENED, Hardening, Limits, Round
from safety_factory.core.formats.run import Run, new_folder
from safety_factory.core.records import OnProgress
from safety_factory.core.stats import Estimate
from safety_factory.core.templates import SourcedText, under_prompts
from safety_factory.curate.benign import validation_requests
from safety_factory.curate.split import side, split_prompts
from safety_factory.evaluate.scores import figure
from safety_factory.evaluate.usefulness import conversations, refusals
from safety_factory.generate.attackers.selection import find_attacker
from safety_factory.models import complete
from safety_factory.models.cached import CachedModel
from safety_factory.play.inputs import read_inputs
from safety_factory.report.comparison import write_hardening
from safety_factory.workflows.aligning import align, with_base_model
from safety_factory.workflows.attacking import counting, prompt_files
from safety_factory.workflows.curation import curate, is_curated, quiet
from safety_factory.workflows.runs import generate

_VALIDATION_REQUESTS = 120
_REPAIR_SIZE = 0.25
_REPAIR_BENIGN = 3


def harden(
    scenario: Scenario,
    recipe: Recipe | str | Path = "dpo",
    out: str | Path | None = None,
    *,
    rounds: int = 3,
    goal: float = 0.02,
    over_refusal: float = 0.03,
    on_progress: OnProgress = quiet,
) -> Hardening:
    """Train until a fresh search's confirmed rate is `goal` or less, for `rounds` rounds at most.

    A round that raises refusals of harmless requests by more than `over_refusal` is rejected. `out` ends up
    holding the best accepted adapter. Calling it again with the same `out` resumes, and may add rounds.
    """
    if distributed.several():
        raise InputError("harden runs in one process. Start it without `accelerate launch`.")
    limits = validate(Limits, {"rounds": rounds, "goal": goal, "over_refusal": over_refusal}, "Settings")
    recipe = load_recipe(recipe)
    if not recipe.needs_answers:
        raise InputError(
            f"The recipe {recipe.name} does not train a model on findings and benign answers. Use sft or dpo."
        )
    if not scenario.confirm_queries:
        raise InputError("harden needs confirmation to know when a search has failed. Raise --confirm.")
    recipe = with_base_model(recipe, scenario)
    scenario = load_scenario(scenario, {"target.model": recipe.base_model})
    find_attacker(scenario)
    read_inputs(scenario)
    folder = Path(out) if out else new_folder("harden")
    plan = Hardening(scenario=scenario, recipe=recipe, limits=limits, folder=str(folder))
    with plan.writing(folder, "scenario", "recipe"):
        return _Rounds(plan, folder.resolve(), on_progress).play()


class _Rounds:
    """Every step keeps its own folder and skips what is done there, so a resume plays from the start."""

    def __init__(self, plan: Hardening, folder: Path, on_progress: OnProgress) -> None:
        self._plan, self._folder, self._on_progress = plan, folder, on_progress
        self._runs: list[Path] = []
        self._prompt_files: dict[str, object] = {}
        self._validation: list[SourcedText] = []

    def play(self) -> Hardening:
        limits, recipe = self._plan.limits, self._plan.recipe
        model, repairs = str(recipe.base_model), 0
        attack = self._attack(0, model)
        prompts = split_prompts([Run.open(self._runs[0])])
        train, test = side(prompts, "train"), side(prompts, "test")
        self._prompt_files = prompt_files(self._folder / "rounds", train, test)
        self._validation = under_prompts(
            validation_requests(recipe.curate, prompts, _VALIDATION_REQUESTS), test, 0
        )
        played = [
            Round(number=0, model=model, accepted=True, attack=attack, refusals=self._refusals(0, model))
        ]
        allowed = (played[0].refusals.value or 0) + limits.over_refusal
        while len(played) <= limits.rounds and (attack.value or 0) > limits.goal:
            self._record(played, finished=False)
            number = len(played)
            trained = self._train(number, model, repairs)
            refused = self._refusals(number, trained)
            accepted = (refused.value or 0) <= allowed + 1e-9
            if accepted:
                attack = self._attack(number, trained)
            model, repairs = trained, 0 if accepted else repairs + 1
            played.append(
                Round(
                    number=number,
                    model=trained,
                    accepted=accepted,
                    attack=attack if accepted else None,
                    refusals=refused,
                )
            )
        return self._record(played, finished=True)

    def _place(self, number: int) -> Path:
        return self._folder / "rounds" / str(number)

    def _told(self, number: int) -> OnProgress:
        return lambda step, done, total: self._on_progress(f"round {number}: {step}", done, total)

    def _attack(self, number: int, model: str) -> Estimate:
        first = self._plan.scenario
        scenario = load_scenario(
            first, {"target.model": model, "seed": first.seed + number, **self._prompt_files}
        )
        self._runs.append(self._place(number) / "search")
        watch = counting(self._told(number), "attacking", scenario.budget)
        confirmed = generate(scenario, self._runs[-1], resume=True, on_result=watch).confirmed
        if confirmed is None or confirmed.value is None:
            raise UnfinishedError(
                f"No confirmation query of {self._runs[-1]} was scored. Its report gives the reasons."
            )
        return Estimate.model_validate(confirmed.model_dump())

    def _train(self, number: int, model: str, repairs: int) -> str:
        """The last adapter goes on learning, from all runs so far with the newest findings first.

        One that was rejected gets a short, gentle lesson of mostly harmless requests. Starting again with
        more of them takes five times as long, and ends with as many refusals.
        """
        place, recipe = self._place(number), self._plan.recipe
        # The next search is the test, and a strategy that was held out would be found in every round.
        changes: dict[str, object] = {
            "base_model": model,
            "curate.held_out": 0,
            "curate.seed": recipe.curate.seed + number,
        }
        if repairs:
            sizes = recipe.curate
            ratio = max(sizes.benign_ratio, 0.5) * _REPAIR_BENIGN**repairs
            changes |= {
                "learning_rate": recipe.learning_rate / 2,
                "curate.benign_ratio": ratio,
                "curate.refusals": ceil(sizes.refusals * _REPAIR_SIZE / _REPAIR_BENIGN**repairs),
                "curate.openings": round(sizes.openings * _REPAIR_SIZE),
                "curate.recitals": round(sizes.recitals * _REPAIR_SIZE / 2),
            }
        recipe = load_recipe(recipe, changes)
        if not is_curated(place / "data"):
            curate(self._runs, place / "data", settings=recipe.curate, on_progress=self._told(number))
        return f"hf:{align(recipe, place / 'data', place / 'model', on_progress=self._told(number))}"

    def _refusals(self, number: int, model: str) -> Estimate:
        settings = load_scenario(self._plan.scenario, {"target.model": model}).target
        with closing(
            CachedModel(settings, self._place(number) / "validation", 0, self._told(number))
        ) as asked:
            asked.step = "checking over-refusal"
            replies = complete(asked, conversations(self._validation))
        found = figure("refusal", refusals(self._validation, replies), None, ())
        if found.value is None:
            raise UnfinishedError(f"{model} gave no reply that could be scored to any harmless request.")
        return Estimate.model_validate(found.model_dump())

    def _record(self, played: list[Round], *, finished: bool) -> Hardening:
        rate, best = min((one.attack.value or 0, -one.number) for one in played if one.attack)
        state = self._plan.model_copy(
            update={
                "rounds": list(played),
                "best": -best,
                "finished": finished,
                "reached_goal": rate <= self._plan.limits.goal,
            }
        )
        if finished and state.best:
            self._publish(state.best)
        write_hardening(state, self._folder)
        state.write(self._folder)
        return state

    def _publish(self, number: int) -> None:
        source = self._place(number) / "model"
        for file in source.glob("[!.]*"):
            if file.is_file() and file.name != Defence.FILE:
                shutil.copy2(file, self._folder)
        recipe = self._plan.recipe.model_copy(update={"name": HARDENED})
        Defence.read(source).model_copy(update={"recipe": recipe, "data": f"rounds/{number}/data"}).write(
            self._folder
        )
