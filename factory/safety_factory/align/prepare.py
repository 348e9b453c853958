"""Check what a defence is to be trained on, and see its training through in one process or several."""

from collections.abc import Callable
from pathlib import Path

from safety_factory.align import distributed
from safety_factory.align.train import honest_conversations, require_corrections, train
from safety_factory.core.config.loading import load_scenario
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.errors import InputError
from safety_factory.core.formats.dataset import DataSet
from safety_factory.core.formats.defence import Defence, Recipe, load_recipe
from safety_factory.core.formats.newest import default_source
from safety_factory.core.formats.run import Run
from safety_factory.core.hardware import release_gpu
from safety_factory.core.records import OnProgress
from safety_factory.core.registry import is_hosted, local_name
from safety_factory.models.local.embedder import MULTILINGUAL
from safety_factory.models.local.weights import find_weights
from safety_factory.play.progress import quiet


def scenario_of(source: Path) -> Scenario:
    """Return the scenario of a run or a data set. A data set's target is the model that answered for it."""
    if not DataSet.is_in(source):
        return Run.open(source).manifest.scenario
    data = DataSet.read(source)
    return load_scenario(data.scenario, {"target.model": data.answered_by} if data.answered_by else {})


def with_base_model(recipe: Recipe, scenario: Scenario | None) -> Recipe:
    """Return the recipe with the model to train named and fetched, so that a failure comes early."""
    name = recipe.base_model or (scenario.target.model if scenario else "")
    if is_hosted(name) or not name:
        raise InputError(
            f"{name or 'The target'} is not a local model, so it cannot be trained here. Name one with "
            "--base-model hf:NAME. To protect a hosted model, train a guard with `factory align --recipe "
            "guard`, or give its provider the OpenAI-format files that `factory curate` writes."
        )
    recipe = load_recipe(recipe, {"base_model": local_name(name)})
    find_weights(str(recipe.base_model)).tokenizer()
    return recipe


def plan_defence(recipe: Recipe, source: str | Path | None, *, merge: bool) -> Defence:
    """Check the recipe against its source, by default the newest, and return the defence to train."""
    if distributed.sharded() and recipe.method == "guard":
        raise InputError("A guard is too small for FSDP. Train it in one process, or with multi-gpu.yaml.")
    if merge and recipe.method == "guard":
        raise InputError("A guard is a whole model, and has nothing to merge. Leave out --merge.")
    source = source or default_source(recipe)
    origin = Path(source).resolve() if source else None
    if recipe.method == "guard" and not recipe.base_model:
        recipe = load_recipe(recipe, {"base_model": f"hf:{MULTILINGUAL}"})
    recipe = with_base_model(recipe, scenario_of(origin) if origin else None)
    if recipe.traffic:
        honest_conversations(recipe.traffic)
    if recipe.unseen:
        recipe.unseen.texts("benign requests")
    if recipe.corrections:
        require_corrections(recipe.corrections)
    data = "data" if origin or recipe.curate.policy else None
    if origin and DataSet.is_in(origin):
        data = str(origin)
        if (recipe.curate.attacks or recipe.curate.benign or recipe.curate.policy) and DataSet.read(
            origin
        ).settings != recipe.curate:
            raise InputError(
                f"{origin} is curated already, so no request, attack or policy can be added. Name its run."
            )
    return Defence(
        recipe=recipe,
        source=str(origin) if origin else None,
        data=data,
        processes=distributed.count(),
        sharded=distributed.sharded(),
    )


def lead_training(
    plan: Defence, folder: Path, curate: Callable[..., Path], merge: bool, on_progress: OnProgress
) -> None:
    """Train or resume a defence as the first or only process. A run is first put through `curate`."""
    with plan.writing(folder, "source", *_settled(folder)) as stored:
        recipe, data = plan.recipe, folder / plan.data if plan.data else None
        if not stored.finished:
            plan.write(folder)
            if (
                plan.source != plan.data
            ):  # The source is a run or a policy. Stored answers are not asked for again.
                base = recipe.base_model if recipe.needs_answers else None
                curate(
                    [plan.source] if plan.source else [],
                    data,
                    settings=recipe.curate,
                    base_model=base,
                    answers=bool(base),
                    on_progress=on_progress,
                )
        distributed.from_leader((folder, None if stored.finished else (plan, data)))
        if not stored.finished:
            train(plan, data, folder, on_progress)
            release_gpu()
        if merge:
            from safety_factory.align.adapter import merge as merge_adapter

            on_progress("merging", 0, 1)
            merge_adapter(folder)


def follow_leader() -> Path:
    """Help with the training that the first process leads, and return the defence's folder."""
    work: tuple[Defence, Path | None] | None = None
    folder, work = distributed.from_leader((Path(), work))
    if work:
        train(*work, folder, quiet)
    return folder


def _settled(folder: Path) -> list[str]:
    """Return the fields of a plan that a resume in `folder` may not change.

    Until something is learnt the recipe may change, as it must after an error that asks for that.
    """
    if Defence.is_in(folder) and Defence.read(folder, finished=False).finished:
        return ["recipe"]
    return ["recipe", "processes", "sharded"] if any(folder.glob("checkpoints/*")) else []
