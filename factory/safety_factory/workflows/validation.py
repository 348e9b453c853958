"""Compare a judge with people's labels, and show the result in the run's report."""

from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

from pydantic import ValidationError

from safety_factory.checks import build_check
from safety_factory.core.config.settings import CheckSettings, ModelSettings
from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.formats.labels import current_labels
from safety_factory.core.formats.run import Run, newest_run
from safety_factory.core.formats.validation import FILE, Validation, trust
from safety_factory.core.io.storage import write_whole
from safety_factory.core.records import Attempt, Result
from safety_factory.generate.results.summary import summarise, write_summary
from safety_factory.label.analysis import opinions
from safety_factory.label.analysis.compare import compare
from safety_factory.label.analysis.file_study import file_study
from safety_factory.label.analysis.run_study import required_labels, run_study
from safety_factory.label.question import rubric_check
from safety_factory.models import load_model
from safety_factory.report.page import write_page


def validate(
    source: str | Path | None = None,
    *,
    judges: Sequence[ModelSettings | str] = (),
    checks: Sequence[CheckSettings | str] = (),
    columns: Mapping[str, str] | None = None,
) -> Validation:
    """Validate the judge of a run, by default the newest, or of a file with `judge` and `label` columns.

    For a run, the models in `judges` and the `checks` also judge the labelled attempts, for comparison, and
    the result goes into its report. For a file, `columns` maps `judge` or `label` to its own name for it.
    """
    path = Path(source) if source else newest_run()
    if not path.is_dir():
        if judges or checks:
            raise InputError("--judge and --check are for a run. In a file, add a column such as 'judge_2'.")
        return compare(file_study(path, columns or {}))
    if columns:
        raise InputError(f"{path} is a run, which has no columns to name. Leave the column flags out.")
    run = Run.open(path)
    with run.writing():
        results, _ = run.read()
        labelled = {label.attempt_id for label in required_labels(run)}
        _ask_others(run, [r.attempt for r in results if r.attempt.id in labelled], judges, checks)
        validation = compare(run_study(run, results))
        _show(run, results, validation)
    return validation


def revalidate(run: Run, results: Sequence[Result]) -> None:
    """Bring the views of a run that is held for writing up to date with its labels."""
    validation = None
    if current_labels(run):
        with suppress(UnfinishedError):
            validation = compare(run_study(run, results))
    _show(run, results, validation)


def _ask_others(
    run: Run,
    attempts: Sequence[Attempt],
    judges: Sequence[ModelSettings | str],
    checks: Sequence[CheckSettings | str],
) -> None:
    scenario = run.manifest.scenario
    own = (scenario.check.name, scenario.checker and scenario.checker.model)

    def named(name: str) -> str:
        return f"{name} (again)" if name in own else name

    for check in [build_check(settings) for settings in checks]:
        opinions.ask(run, named(check.id.partition("@")[0]), check, attempts)
    for judge in judges:
        with closing(load_model(judge)) as model:
            name = judge if isinstance(judge, str) else judge.model
            opinions.ask(run, named(name), build_check(rubric_check(scenario), judge=model), attempts)


def _show(run: Run, results: Sequence[Result], validation: Validation | None) -> None:
    """Labels change no strategy, so a summary that is otherwise current is kept and no embedder is loaded."""
    if validation:
        write_whole(run.folder / FILE, validation.model_dump_json(indent=2) + "\n")
    else:
        (run.folder / FILE).unlink(missing_ok=True)
    summary = None
    with suppress(FileNotFoundError, ValidationError):
        summary = run.summary()
    logs = [log.path.stat().st_mtime_ns for log in (run.attempts, run.verdicts) if log.path.exists()]
    if (
        summary
        and not summary.needs_labels
        and max(logs, default=0) <= (run.folder / "summary.json").stat().st_mtime_ns
    ):
        summary = summary.model_copy(update={"judge": trust(run, results)})
        write_summary(run, summary)
    else:
        summary = summarise(run)
    write_page(run, summary)
