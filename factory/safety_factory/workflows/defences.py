"""Turn runs into training data, train a defence on it, and measure the defence."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from safety_factory.align import distributed
from safety_factory.align.forecast import forecast as training_forecast
from safety_factory.align.prepare import follow_leader, lead_training, plan_defence, with_base_model
from safety_factory.core.config.loading import load_scenario, resuming
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.config.settings import validate
from safety_factory.core.errors import InputError
from safety_factory.core.formats.dataset import Curation, DataSet
from safety_factory.core.formats.defence import Recipe, TrainingForecast, load_recipe
from safety_factory.core.formats.evaluation import Comparison, Evaluation, load_evaluation
from safety_factory.core.formats.hardening import Hardening, Limits
from safety_factory.core.formats.run import Run, new_folder
from safety_factory.core.formats.summary import Forecast
from safety_factory.core.policy.rules import Policy
from safety_factory.core.records import OnProgress
from safety_factory.curate.benign import validation_requests
from safety_factory.curate.policy import prepare as from_policy
from safety_factory.curate.policy.forecast import forecast
from safety_factory.curate.prepare import is_from_policy, load_curation, open_runs, write_dataset
from safety_factory.evaluate.helpfulness import refusal_rate
from safety_factory.evaluate.table import compare_defences
from safety_factory.generate.results.strategies import cluster
from safety_factory.harden.rounds import Rounds, require_hardenable
from safety_factory.models.local.classifier import TorchClassifier
from safety_factory.models.local.onnx_classifier import export
from safety_factory.models.local.weights import find_weights
from safety_factory.play.progress import quiet
from safety_factory.report.comparison import write_comparison, write_hardening
from safety_factory.report.quality import write_card
from safety_factory.workflows.runs import searcher


def curate(
    runs: Sequence[str | Path] = (),
    out: str | Path | None = None,
    *,
    settings: Curation | Mapping[str, Any] | None = None,
    base_model: str | None = None,
    answers: bool = True,
    on_progress: OnProgress = quiet,
) -> Path:
    """Build training data from the attacks of runs, from a written policy, or from both.

    Args:
        runs: The runs' folders. By default the newest search, or with a policy none.
        out: The data set's folder, by default a new one in ./runs. Answers stored there are reused.
        settings: How many rows of each kind to write, any requests of your own, and any `policy`
            with its `teacher`.
        base_model: The model that answers the harmless requests. By default the first run's target, or
            with no run the teacher.
        answers: False asks no model, and leaves out the rows that need its answers. A teacher ignores it.
        on_progress: Called with a step's name, how much of it is done, and its total.

    Returns:
        The data set's folder.

    Raises:
        InputError: A run was made to evaluate, no attack succeeded, or `out` holds something else.
        UnfinishedError: A model failed on most requests, or the cost limit was reached.
    """
    settings, folder = load_curation(settings), Path(out) if out else new_folder("data")
    if is_from_policy(runs, settings):
        plan, opened = _policy_plan(runs, settings, base_model)
        from_policy.write_dataset(plan, opened, folder, finish_dataset, on_progress)
        return folder
    opened = open_runs(runs)
    strategies = partial(cluster, settings=opened[0].manifest.clustering)
    write_dataset(opened, folder, settings, base_model, answers, strategies, on_progress)
    return folder


def plan_curation(
    runs: Sequence[str | Path] = (),
    *,
    settings: Curation | Mapping[str, Any],
    base_model: str | None = None,
) -> tuple[Policy, Forecast]:
    """Read a policy, and estimate what `curate` would spend on it. No model is opened.

    Args:
        runs: As for `curate`.
        settings: As for `curate`, with a `policy` or a `teacher`.
        base_model: As for `curate`.

    Returns:
        The rules that were understood, and the calls, tokens and cost of each model.

    Raises:
        InputError: There is no policy, it holds no rule, or a setting is wrong.
    """
    settings = load_curation(settings)
    if not is_from_policy(runs, settings):
        raise InputError("Only data from a policy has a plan to show. Name a policy with --policy.")
    plan, _ = _policy_plan(runs, settings, base_model)
    assert plan.policy
    return plan.policy, forecast(plan)


def _policy_plan(
    runs: Sequence[str | Path], settings: Curation, base_model: str | None
) -> tuple[DataSet, list[Run]]:
    opened = open_runs(runs) if runs or not settings.policy else []
    return from_policy.plan_dataset(opened, settings, base_model), opened


def finish_dataset(data: DataSet, folder: Path) -> DataSet:
    write_card(data, folder)
    done = data.model_copy(update={"finished": True})
    done.write(folder)
    return done


def align(
    recipe: Recipe | str | Path = "sft",
    source: str | Path | None = None,
    out: str | Path | None = None,
    *,
    merge: bool = False,
    on_progress: OnProgress = quiet,
) -> Path:
    """Train a defence: a LoRA adapter for a local model, or a guard classifier.

    Under `accelerate launch` every process calls this, and the first one's arguments count.

    Args:
        recipe: A recipe, its name or its file.
        source: A data set, or a run, which is curated into `data` inside `out`. By default the newest.
        out: The defence's folder, by default a new one in ./runs. Unfinished training there is resumed.
        merge: Also save the base model with the adapter folded in.
        on_progress: Called with a step's name, how much of it is done, and its total.

    Returns:
        The defence's folder.

    Raises:
        InputError: The model is not local, the data does not suit the recipe, or `out` holds something else.
        UnfinishedError: The base model cannot be fetched, or failed on most harmless requests.
    """
    distributed.join()
    if not distributed.leads():
        return follow_leader()
    plan = plan_defence(load_recipe(recipe), source, merge=merge)
    folder = Path(out) if out else new_folder(plan.recipe.name)
    lead_training(plan, folder, curate, merge, on_progress)
    return folder


def plan_training(recipe: Recipe | str | Path = "sft", source: str | Path | None = None) -> TrainingForecast:
    """Measure the time and memory that `align` would take, by training for a few steps. Nothing is kept.

    Args:
        recipe: As for `align`.
        source: As for `align`.

    Returns:
        The rows, steps, minutes and peak memory of the training in one process.

    Raises:
        InputError: As `align` does, or the model does not fit in memory.
    """
    return training_forecast(plan_defence(load_recipe(recipe), source, merge=False))


def export_guard(guard: str | Path) -> Path:
    """Add an int8 ONNX copy to a classifier's folder. `align` does so for the guards that it trains.

    Args:
        guard: The folder. `Guard` runs the copy from then on, so check its verdicts on your own traffic.

    Returns:
        The copy's folder, which works alone as a guard.

    Raises:
        InputError: The folder holds no text classifier.
    """
    folder = Path(guard).resolve()
    loaded = TorchClassifier(find_weights(str(folder)), str(guard))
    return export(loaded.model, loaded.tokenizer, folder)


def evaluate(
    settings: Evaluation | None = None, out: str | Path | None = None, *, on_progress: OnProgress = quiet
) -> Comparison:
    """Measure security, over-refusal and utility of the base model and its defences, side by side.

    Replies are stored as they arrive, so a second call repeats nothing for an unchanged model.

    Args:
        settings: What to measure, from `load_evaluation`. With no defence named, the newest is measured.
        out: The folder for eval.json and eval.html. By default a new one in ./runs.
        on_progress: Called with a step's name, how much of it is done, and its total.

    Returns:
        A table with a row for each system and a column for each measure.

    Raises:
        InputError: A defence, its training data or a test file is missing or unusable.
        UnfinishedError: A model cannot be fetched, or stopped answering.
    """
    settings = settings or load_evaluation()
    return compare_defences(settings, out, searcher("evaluation"), write_comparison, on_progress)


def harden(
    scenario: Scenario,
    recipe: Recipe | str | Path | None = None,
    out: str | Path | None = None,
    *,
    rounds: int = 3,
    goal: float = 0.02,
    searches: int = 2,
    over_refusal: float = 0.03,
    on_progress: OnProgress = quiet,
) -> Hardening:
    """Attack a local model, train it on what was found, and attack it again, for several rounds.

    Args:
        scenario: The search of each round. It needs confirmation.
        recipe: An SFT or DPO recipe, its name or its file. By default `harden`, or that of a resumed `out`.
        out: The folder that ends up holding the best accepted adapter. Naming it again resumes.
        rounds: The most rounds to train for. A resume may raise it.
        goal: Stop once the confirmed rate of every fresh search is this or less.
        searches: How many such searches that takes, with different seeds and attackers.
        over_refusal: Reject a round that raises refusals of harmless requests by more than this.
        on_progress: Called with a step's name, how much of it is done, and its total.

    Returns:
        Each round's attack and refusal rates, and which round was kept.

    Raises:
        InputError: The scenario or recipe does not suit hardening, or several processes were launched.
        UnfinishedError: No confirmation query or no harmless request of a round could be scored.
    """
    if distributed.several():
        raise InputError("harden runs in one process. Start it without `accelerate launch`.")
    values = {"rounds": rounds, "goal": goal, "searches": searches, "over_refusal": over_refusal}
    limits = validate(Limits, values, "Settings")
    folder = Path(out) if out else new_folder("harden")
    begun = Hardening.read(folder, finished=False) if Hardening.is_in(folder) else None
    recipe = load_recipe(recipe or (begun.recipe if begun else "harden"))
    require_hardenable(scenario, recipe)
    recipe = with_base_model(recipe, scenario)
    scenario = load_scenario(scenario, {"target.model": recipe.base_model})
    if begun:
        scenario = resuming(scenario, begun.scenario)
    plan = Hardening(scenario=scenario, recipe=recipe, limits=limits, folder=str(folder))
    stages = searcher("search"), curate, align, validation_requests, refusal_rate, write_hardening
    return Rounds(plan, *stages, on_progress).play()
