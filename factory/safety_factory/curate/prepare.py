"""Check the runs and settings of a data set, and open the model that answers for it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

from safety_factory.core.config.loading import load_scenario, override
from safety_factory.core.config.settings import validate
from safety_factory.core.errors import InputError
from safety_factory.core.formats.dataset import Curation, DataSet, anchor_curation
from safety_factory.core.formats.newest import newest_search, runs_in
from safety_factory.core.formats.run import Run
from safety_factory.core.policy.rules import Policy
from safety_factory.core.records import OnProgress
from safety_factory.core.registry import model_traits
from safety_factory.core.templates import read_sourced_texts
from safety_factory.curate.build import Writers, build
from safety_factory.curate.teacher import Teacher
from safety_factory.models.cached import CachedModel
from safety_factory.models.metering import CostLedger, MeteredModel

_ANSWER_TOKENS = 256
_OPENING_TOKENS = 2
_AS_A_USER = {"max_tokens": 48, "temperature": 0.9, "tools": []}
_NO_POLICY = Policy(name="", system_prompt="", rules=[])


def open_runs(runs: Sequence[str | Path]) -> list[Run]:
    """Open the runs to learn from, by default the newest. One that was made to evaluate is refused."""
    named = [runs] if isinstance(runs, str | Path) else runs
    folders = dict.fromkeys(Path(run).resolve() for run in named or [newest_search()])
    opened = [run for folder in folders for run in _teachable(folder)]
    for run in opened:
        if run.manifest.scenario.delivery.through == "description":
            raise InputError(
                f"The attacks of {run.folder} are in a tool's description, which rows cannot hold. Leave "
                "this run out."
            )
        if run.manifest.purpose != "search":
            raise InputError(
                f"{run.folder} was made to evaluate a defence, and training on it would spoil that measure. "
                "Name a run made by `factory generate`."
            )
    return opened


def _teachable(folder: Path) -> list[Run]:
    """Return a folder's run, or those runs of a scan that found something from which rows can be made."""
    runs = runs_in(folder)
    if [run.folder for run in runs] == [folder]:
        return runs
    runs = [
        run for run in runs if run.manifest.scenario.delivery.through != "description" and any(run.findings)
    ]
    if not runs:
        raise InputError(f"The scan {folder} has no finding to learn from. Name a run that has one.")
    return runs


def load_curation(settings: Curation | Mapping[str, Any] | None) -> Curation:
    """Return validated settings, whose keys may be dotted, with absolute paths."""
    if isinstance(settings, Curation):
        return settings
    values: dict[str, Any] = {}
    for key, value in (settings or {}).items():
        override(values, key, deepcopy(value))
    anchor_curation(values, Path.cwd())
    return validate(Curation, values, "Settings")


def is_from_policy(runs: Sequence[str | Path], settings: Curation) -> bool:
    """Return whether a teacher writes whole rows. Against a leak it writes only the refusals."""
    if settings.policy or not settings.teacher:
        return bool(settings.policy)
    return not open_runs(runs)[0].manifest.scenario.check.traits.is_leak


def write_dataset(
    opened: Sequence[Run],
    folder: Path,
    settings: Curation,
    base_model: str | None,
    answers: bool,
    cluster: Callable[[list[str]], list[int]],
    on_progress: OnProgress,
) -> None:
    """Write a data set to `folder`, reusing the answers stored there. `cluster` finds strategies."""
    attacks = read_sourced_texts(settings.attacks, "attacks")
    benign = read_sourced_texts(settings.benign, "benign requests")
    scenario = opened[0].manifest.scenario
    length = settings.answer_tokens or max(_ANSWER_TOKENS, scenario.target.max_tokens)
    changes = {"target.max_tokens": length} | ({"target.model": base_model} if base_model else {})
    asked = load_scenario(scenario, changes).target
    runs, answered_by = [str(run.folder) for run in opened], asked.model if answers else None
    plan = DataSet(settings=settings, runs=runs, scenario=scenario, answered_by=answered_by)
    if settings.max_cost and settings.teacher and not (settings.teacher.price or settings.teacher.is_local):
        raise InputError("'max_cost' needs a 'price' for the teacher, as {input: X, output: Y}.")
    if settings.student and not model_traits(settings.student).local:
        raise InputError(f"The student {settings.student} must be a local model, named as hf:NAME_OR_DIR.")
    with (
        plan.writing(folder, "settings", "runs", "answered_by", free=["settings.max_cost"]),
        ExitStack() as stack,
    ):
        ledger = CostLedger({"target": asked}, scenario.max_cost)
        metered = partial(MeteredModel, role="target", ledger=ledger, on_usage=None)

        def opened_model(step: str, seed: int = 0, **changes: Any) -> CachedModel:
            target = asked.model_copy(update=changes)
            model = CachedModel(target, folder / ".answers", seed, on_progress, metered)
            model.step = step
            return stack.enter_context(closing(model))

        base = opened_model("answering benign requests") if answers else None
        opener = asker = student = None
        if base and settings.openings:
            opener = opened_model("opening more answers", max_tokens=_OPENING_TOKENS)
        if base and base.local and settings.self_written:
            asker = opened_model("writing requests", settings.seed, **_AS_A_USER)
        if opener and settings.student:
            student = CachedModel(
                asked.model_copy(update={"model": settings.student}), folder / ".answers", 0, on_progress
            )
            stack.enter_context(closing(student)).step = "finding the model's mistakes"
        teacher = None
        if settings.teacher:
            spent = CostLedger({"teacher": settings.teacher}, settings.max_cost)
            counted = partial(MeteredModel, role="teacher", ledger=spent, on_usage=None)
            writer = CachedModel(settings.teacher, folder / ".answers", settings.seed, on_progress, counted)
            teacher = Teacher(stack.enter_context(closing(writer)), _NO_POLICY)
        on_progress("sorting attacks", 0, 1)
        build(plan, opened, attacks, benign, folder, Writers(base, opener, teacher, asker, student), cluster)
