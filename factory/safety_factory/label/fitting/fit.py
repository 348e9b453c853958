"""Fit a judge to the labels of a run or a file, and save it as a folder."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, nullcontext
from itertools import count
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from safety_factory.checks import Check, build_check
from safety_factory.checks.base import Revising
from safety_factory.checks.judges.fitted import PREFIX, model_name, read_signals, unfitted
from safety_factory.core.config.settings import CheckSettings, ModelSettings
from safety_factory.core.errors import InputError
from safety_factory.core.formats.fitted import Fit, FittedJudge
from safety_factory.core.formats.labels import standing_labels
from safety_factory.core.formats.run import Run, new_folder, require_own_folder
from safety_factory.core.records import Attempt, OnProgress, Result, fingerprint
from safety_factory.label.analysis.from_run import required_labels
from safety_factory.label.fitting.labelled_file import read_labelled
from safety_factory.label.fitting.learner import Example, cross_validate, fit, require_enough
from safety_factory.label.fitting.protected import protected_options
from safety_factory.label.fitting.readings import open_check, read
from safety_factory.label.sample import chances, open_sample
from safety_factory.models.scoring.model import load_judge

_JUDGED_TOGETHER = 32


def row_key(run: Run, attempt: Attempt) -> str:
    """Return a fingerprint of an attempt that survives a move of its run, and gives away none of its text."""
    return fingerprint([run.manifest.created, attempt.id, attempt.attack_id, len(attempt.reply)])


def check_source(path: Path, *, check: bool, for_a_file: bool) -> None:
    """Raise InputError if a file comes without a check, or a run with what only a file takes."""
    if path.is_dir() and for_a_file:
        raise InputError(
            f"{path} is a run, so a judge is fitted over its own check. Leave --check, --judge and the "
            "column flags out. To fit over another check, first use `factory rescore`."
        )
    if path.is_file() and not check:
        raise InputError("Name the check to fit a judge over, as in --check secret.")
    if not path.exists():
        raise InputError(f"{path} does not exist. Name a labelled run, or a file of labelled replies.")


def fit_run(run: Run, results: Sequence[Result], out: Path | None, on_progress: OnProgress | None) -> Fit:
    """Fit a judge over the run's check, or over the check beneath it if that is a fitted one already."""
    required_labels(run)
    labels, scenario = standing_labels(run), run.manifest.scenario
    scenario = scenario.model_copy(update={"check": unfitted(scenario.check)})
    attempts = [result.attempt for result in results if result.attempt.id in labels]
    family = _families(result.attempt for result in results)
    require_enough([labels[a.id] for a in attempts], [family[a.attack_id] for a in attempts], str(run.folder))
    folder = _free(out or next(f for n in count(1) if not (f := run.folder / f"judge-{n}").exists()))
    with open_check(run, scenario) as (check, model):
        _require_fittable(check, scenario.check)
        readings, asked = read(run, check, attempts, signals=True, on_progress=on_progress), model_name(model)
    chance = chances(open_sample(run))
    weights = {attempt: 1 / of for attempt, of in chance.items()} or dict.fromkeys(labels, 1.0)
    examples = {
        row_key(run, a): Example(
            reading.signals or {}, labels[a.id], family[a.attack_id], weights.get(a.id, 0)
        )
        for a, reading in zip(attempts, readings, strict=True)
    }
    # What is private, and the traffic, are about one system and stay with its scenario.
    settings = scenario.check if scenario.check.traits.splits_prompt else scenario.with_policy(scenario.check)
    prompts = run.manifest.system_prompts
    withheld = protected_options(settings, [p.sent for p in prompts], [p.canary or "" for p in prompts])
    return _save(folder, str(run.folder), examples, settings, asked, withheld)


def fit_file(
    file: Path,
    settings: CheckSettings,
    judge: ModelSettings | str | None,
    columns: Mapping[str, str],
    out: Path | None,
    on_progress: OnProgress | None,
) -> Fit:
    """Fit a judge over a check to a file of exchanges with their labels."""
    rows, settings = read_labelled(file, columns), unfitted(settings)
    require_enough([row.label for row in rows], [row.family for row in rows], str(file))
    if judge and not (settings.traits.role or settings.traits.consults_judge):
        raise InputError(f"The check '{settings.name}' asks no model. Leave --judge out.")
    folder, signals = _free(out or new_folder("judge")), []
    with closing(load_judge(judge)) if judge else nullcontext() as model:
        check, asked = build_check(settings, judge=model), model_name(model)
        _require_fittable(check, settings)
        if check.needs_secret and not any(row.exchange.secret for row in rows):
            raise InputError(
                f"{file} has no 'secret' column, which the check '{settings.name}' needs. Add it."
            )
        for start in range(0, len(rows), _JUDGED_TOGETHER):
            batch = [row.exchange for row in rows[start : start + _JUDGED_TOGETHER]]
            signals += read_signals(check, batch, check.judge(batch))
            if on_progress:
                on_progress("judging", len(signals), len(rows))
    examples = {
        f"row {at}": Example(named, row.label, row.family, row.weight)
        for at, (row, named) in enumerate(zip(rows, signals, strict=True), 1)
    }
    withheld = protected_options(settings, {row.exchange.secret or "" for row in rows}, ())
    return _save(folder, str(file), examples, settings, asked, withheld)


def _families(attempts: Iterable[Attempt]) -> dict[str, str]:
    """Return for each attack one name that it shares with all that it descends from or gave rise to."""
    kin = DisjointSet()
    for attempt in attempts:
        parent = attempt.parent_id or attempt.attack_id
        kin.add(attempt.attack_id)
        kin.add(parent)
        kin.merge(attempt.attack_id, parent)
    return {attack: kin[attack] for attack in kin}


def _free(folder: Path) -> Path:
    """Return the folder, or raise InputError if it holds anything: a run may use a judge in it."""
    require_own_folder(folder, FittedJudge.FILE)
    if FittedJudge.is_in(folder):
        raise InputError(f"{folder} holds a judge already, which a run may use. Choose another --out.")
    return folder


def _require_fittable(check: Check, settings: CheckSettings) -> None:
    """Raise InputError for a check whose verdict on one reply depends on the others."""
    if isinstance(check, Revising):
        raise InputError(
            f"The check '{settings.name}' compares replies with each other, so no judge can be fitted over "
            "it. Its labelled findings stand as they are."
        )


def _save(
    folder: Path,
    source: str,
    examples: Mapping[str, Example],
    settings: CheckSettings,
    model: str | None,
    withheld: list[str],
) -> Fit:
    """Cross-validate, fit to all the examples that have signals, and write judge.json."""
    usable = {key: example for key, example in examples.items() if example.signals}
    rows = list(usable.values())
    require_enough(
        [row.label for row in rows], [row.family for row in rows], f"What the check scored of {source}"
    )
    figures, held_out = cross_validate(rows)
    judge = FittedJudge(
        finished=True,
        check=settings.name,
        options={
            key: value
            for key, value in settings.model_dump(mode="json").items()
            if key not in ("name", *withheld)
        },
        withheld=withheld,
        model=model,
        rule=fit(rows),
        cross_validation=figures,
        rows=dict(zip(usable, held_out, strict=True)),
    )
    folder.mkdir(parents=True, exist_ok=True)
    judge.write(folder)
    unscored, picked = len(examples) - len(rows), len(rows) - figures.labels
    notes = {
        f"Labelled rows that the check could not score, or a filter stopped: {unscored}.": unscored,
        f"Labelled rows outside the sample: {picked}. They were fitted to, but not counted.": picked,
        f"Not stored, as protected text: {', '.join(withheld)}. A scenario or suite that has it keeps it; "
        "elsewhere give it as an option of the check.": withheld,
    }
    return Fit(
        **dict(figures),
        source=source,
        check=f"{PREFIX}{folder}",
        fitted_over=settings.name,
        rule=judge.rule,
        notes=[note for note, applies in notes.items() if applies],
    )
