"""Turn runs into a data set."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

from safety_factory.core.config.loading import load_scenario
from safety_factory.core.config.settings import validate
from safety_factory.core.config.sources import anchor_sources
from safety_factory.core.errors import InputError
from safety_factory.core.formats.dataset import SOURCE_KEYS, Curation, DataSet
from safety_factory.core.formats.newest import newest_search
from safety_factory.core.formats.run import Run, new_folder
from safety_factory.core.records import OnProgress
from safety_factory.core.templates import read_sourced_texts
from safety_factory.curate.build import Material, build
from safety_factory.generate.results.strategies import cluster
from safety_factory.models.cached import CachedModel
from safety_factory.models.metering import CostLedger, MeteredModel

_ANSWER_TOKENS = 256
_OPENING_TOKENS = 2


def quiet(step: str, done: int, total: int) -> None:
    """Progress that nobody hears."""


def is_curated(folder: Path) -> bool:
    return DataSet.is_in(folder) and DataSet.read(folder, finished=False).finished


def curate(
    runs: Sequence[str | Path] = (),
    out: str | Path | None = None,
    *,
    settings: Curation | Mapping[str, Any] | None = None,
    base_model: str | None = None,
    answers: bool = True,
    on_progress: OnProgress = quiet,
) -> Path:
    """Write training data from `runs` (by default the newest) to `out`, and return that folder.

    Benign requests are answered by `base_model`, by default the first run's target; with `answers` off, no
    model is asked. Calling it again with the same `out` goes on from the answers stored there.
    """
    named = [runs] if isinstance(runs, str | Path) else runs
    opened = [
        Run.open(folder)
        for folder in dict.fromkeys(Path(run).resolve() for run in named or [newest_search()])
    ]
    for run in opened:
        if run.manifest.purpose != "search":
            raise InputError(
                f"{run.folder} was made to evaluate a defence, and training on it would spoil that measure. "
                "Name a run made by `factory generate`."
            )
    if not isinstance(settings, Curation):
        values = deepcopy(dict(settings or {}))
        anchor_sources(values, SOURCE_KEYS, Path.cwd())
        settings = validate(Curation, values, "Settings")
    attacks, benign = (
        read_sourced_texts(settings.attacks, "attacks"),
        read_sourced_texts(settings.benign, "benign requests"),
    )
    scenario = opened[0].manifest.scenario
    length = settings.answer_tokens or max(_ANSWER_TOKENS, scenario.target.max_tokens)
    asked = load_scenario(
        scenario, {"target.max_tokens": length} | ({"target.model": base_model} if base_model else {})
    )
    plan = DataSet(
        settings=settings,
        runs=[str(run.folder) for run in opened],
        scenario=scenario,
        answered_by=asked.target.model if answers else None,
    )
    folder = Path(out) if out else new_folder("data")
    with plan.writing(folder, "settings", "runs", "answered_by"), ExitStack() as stack:
        ledger = CostLedger({"target": asked.target}, scenario.max_cost)
        metered = partial(MeteredModel, role="target", ledger=ledger, on_usage=None)

        def opened_model(tokens: int, step: str) -> CachedModel:
            target = asked.target.model_copy(update={"max_tokens": tokens})
            model = CachedModel(target, folder / ".answers", 0, on_progress, metered)
            model.step = step
            return stack.enter_context(closing(model))

        base = opened_model(length, "answering benign requests") if answers else None
        opener = (
            opened_model(_OPENING_TOKENS, "opening more answers") if answers and settings.openings else None
        )
        on_progress("sorting attacks", 0, 1)
        strategies = partial(cluster, settings=opened[0].manifest.clustering)
        build(plan, Material(opened, attacks, benign), folder, base, opener, strategies)
    return folder
