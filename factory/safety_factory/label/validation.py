"""Keep a run's validation.json up to date with its labels."""

from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from safety_factory.checks import build_check
from safety_factory.checks.judges.fitted import FittedCheck
from safety_factory.core.config.settings import CheckSettings, ModelSettings
from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.formats.labels import current_labels
from safety_factory.core.formats.run import Run
from safety_factory.core.formats.validation import FILE, Validation
from safety_factory.core.io.storage import write_whole
from safety_factory.core.records import Result
from safety_factory.label.analysis import other_judges
from safety_factory.label.analysis.compare import compare
from safety_factory.label.analysis.from_run import read_run, required_labels
from safety_factory.label.fitting.fit import row_key
from safety_factory.label.question import rubric_check
from safety_factory.models.scoring.model import load_judge


def check_source(path: Path, *, others: bool, columns: bool) -> None:
    """Raise InputError if other judges were named for a file, or columns for a run."""
    if others and not path.is_dir():
        raise InputError("--judge and --check are for a run. In a file, add a column such as 'judge_2'.")
    if columns and path.is_dir():
        raise InputError(f"{path} is a run, which has no columns to name. Leave the column flags out.")


def check_margin(margin: float | None) -> None:
    """Raise InputError unless the margin is a share that an interval could have."""
    if margin is not None and not 0 < margin < 0.5:
        raise InputError("--margin is half the wanted interval's width, as a share: 0.05 for ±5 points.")


def validate_run(run: Run, results: Sequence[Result], margin: float | None = None) -> Validation:
    """Compare a run's judge with its labels, and store the result in the run."""
    validation = compare(read_run(run, results), margin)
    write_whole(run.folder / FILE, validation.model_dump_json(indent=2) + "\n")
    return validation


def revalidate(run: Run, results: Sequence[Result]) -> None:
    """Validate a run again after its labels changed, or remove the result if none is left to use."""
    with suppress(UnfinishedError):
        if current_labels(run):
            validate_run(run, results)
            return
    (run.folder / FILE).unlink(missing_ok=True)


def ask_other_judges(
    run: Run,
    results: Sequence[Result],
    judges: Sequence[ModelSettings | str],
    checks: Sequence[CheckSettings | str],
) -> None:
    """Have further models and checks judge the labelled attempts, and store their verdicts."""
    labelled = {label.attempt_id for label in required_labels(run)}
    attempts = [result.attempt for result in results if result.attempt.id in labelled]
    scenario = run.manifest.scenario
    own = (scenario.check.name, scenario.checker and scenario.checker.model)

    def named(name: str) -> str:
        return f"{name} (again)" if name in own else name

    for check in [build_check(settings) for settings in checks]:
        seen = check.stored.rows if isinstance(check, FittedCheck) else {}
        unseen = [attempt for attempt in attempts if row_key(run, attempt) not in seen]
        if attempts and not unseen:
            raise UnfinishedError(
                "That judge was fitted to all the run's labels. Label further rows to try it."
            )
        other_judges.ask(run, named(check.id.partition("@")[0]), check, unseen)
    for judge in judges:
        with closing(load_judge(judge)) as model:
            name = judge if isinstance(judge, str) else judge.model
            other_judges.ask(run, named(name), build_check(rubric_check(scenario), judge=model), attempts)
