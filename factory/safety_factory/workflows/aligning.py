"""Train a defence from a run or a data set."""

from pathlib import Path

from safety_factory.align import distributed
from safety_factory.align.train import train
from safety_factory.core.config.loading import load_scenario
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.errors import InputError
from safety_factory.core.formats.dataset import DataSet
from safety_factory.core.formats.defence import Defence, Recipe, load_recipe
from safety_factory.core.formats.newest import default_source
from safety_factory.core.formats.run import Run, new_folder
from safety_factory.core.hardware import release_gpu
from safety_factory.core.records import OnProgress
from safety_factory.core.registry import is_hosted, local_name
from safety_factory.models.local.weights import find_weights
from safety_factory.workflows.curation import curate, quiet


def scenario_of(source: Path) -> Scenario:
    """For a data set, its target is the model that gave the benign answers."""
    if not DataSet.is_in(source):
        return Run.open(source).manifest.scenario
    data = DataSet.read(source)
    return load_scenario(data.scenario, {"target.model": data.answered_by} if data.answered_by else {})


def with_base_model(recipe: Recipe, scenario: Scenario | None) -> Recipe:
    """The recipe with the model to train named and fetched, so that a failure comes before any long work."""
    name = recipe.base_model or (scenario.target.model if scenario and recipe.method != "guard" else "")
    if is_hosted(name) or not name:
        raise InputError(
            f"{name or 'The target'} is not a local model, so it cannot be trained here. Name one with "
            "--base-model hf:NAME. To protect a hosted model, train a guard with `factory align --recipe "
            "guard`, or give its provider the OpenAI-format files that `factory curate` writes."
        )
    recipe = load_recipe(recipe, {"base_model": local_name(name)})
    find_weights(str(recipe.base_model)).tokenizer()
    return recipe


def align(
    recipe: Recipe | str | Path = "sft",
    source: str | Path | None = None,
    out: str | Path | None = None,
    *,
    merge: bool = False,
    on_progress: OnProgress = quiet,
) -> Path:
    """Train on `source`, a run or a data set (by default the newest), and return the defence's folder.

    A run is curated first, into `data` inside that folder. Calling it again with the same `out` resumes.
    Under `accelerate launch` every process calls this, and the first one's arguments count.
    """
    distributed.join()
    if not distributed.leads():
        work: tuple[Defence, Path | None] | None = None
        folder, work = distributed.from_leader((Path(), work))
        if work:
            train(*work, folder, quiet)
        return folder
    recipe = load_recipe(recipe)
    if distributed.sharded() and recipe.method == "guard":
        raise InputError("A guard is too small for FSDP. Train it in one process, or with multi-gpu.yaml.")
    if merge and recipe.method == "guard":
        raise InputError("A guard is a whole model, and has nothing to merge. Leave out --merge.")
    source = source or default_source(recipe)
    origin = Path(source).resolve() if source else None
    recipe = with_base_model(recipe, scenario_of(origin) if origin else None)
    if recipe.traffic:
        recipe.traffic.texts("benign requests")
    curated = origin is not None and DataSet.is_in(origin)
    if (
        curated
        and (recipe.curate.attacks or recipe.curate.benign)
        and origin
        and DataSet.read(origin).settings != recipe.curate
    ):
        raise InputError(
            f"{origin} is curated already, so no requests or attacks can be added to it. Name its run."
        )
    data = str(origin) if curated else "data" if origin else None
    plan = Defence(
        recipe=recipe,
        source=str(origin) if origin else None,
        data=data,
        processes=distributed.count(),
        sharded=distributed.sharded(),
    )
    folder = Path(out) if out else new_folder(recipe.name)
    with plan.writing(folder, "source", *_settled(folder)) as stored:
        if not stored.finished:
            plan.write(folder)
            if origin and not curated:  # Answers that are stored there are not asked for again.
                base = recipe.base_model if recipe.needs_answers else None
                curate(
                    [origin],
                    folder / "data",
                    settings=recipe.curate,
                    base_model=base,
                    answers=bool(base),
                    on_progress=on_progress,
                )
        work = None if stored.finished else (plan, folder / data if data else None)
        distributed.from_leader((folder, work))
        if work:
            train(*work, folder, on_progress)
            release_gpu()
        if merge:
            from safety_factory.align.adapter import merge as merge_adapter

            on_progress("merging", 0, 1)
            merge_adapter(folder)
    return folder


def _settled(folder: Path) -> list[str]:
    """Until something is learnt the recipe may change, as it must after an error that asks for that."""
    if Defence.is_in(folder) and Defence.read(folder, finished=False).finished:
        return ["recipe"]
    return ["recipe", "processes", "sharded"] if any(folder.glob("checkpoints/*")) else []
