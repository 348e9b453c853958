"""Make a run, and build its views."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from safety_factory.core.config.scenario import Scenario
from safety_factory.core.errors import FactoryError, UnfinishedError
from safety_factory.core.formats.contrast import Contrast
from safety_factory.core.formats.run import Purpose, Run, new_folder, newest_run
from safety_factory.core.formats.summary import Summary
from safety_factory.core.records import Result
from safety_factory.evaluate.contrast import contrast
from safety_factory.generate.forecast import Forecast, forecast
from safety_factory.generate.results.summary import summarise
from safety_factory.generate.search import search
from safety_factory.report.page import write_page


def generate(
    scenario: Scenario,
    out: str | Path | None = None,
    *,
    resume: bool = False,
    on_result: Callable[[Result], None] | None = None,
) -> Summary:
    """Search for attacks, confirm the best, and write the run to `out` (by default a new folder in ./runs).

    `resume` goes on with the run in `out`, or with the newest run. `on_result` gets each judged attempt,
    those already stored first.
    """
    folder = Path(out) if out else newest_run() if resume else new_folder(scenario.name)
    return _run(scenario, folder, resume, "search", on_result)


def evaluation_run(scenario: Scenario, folder: Path, on_result: Callable[[Result], None] | None) -> Summary:
    """Start or resume a run that is marked as a measurement, so that nothing trains on it."""
    return _run(scenario, folder, True, "evaluation", on_result)


def _run(
    scenario: Scenario,
    folder: Path,
    resume: bool,
    purpose: Purpose,
    on_result: Callable[[Result], None] | None,
) -> Summary:
    try:
        search(scenario, folder, resume=resume, purpose=purpose, on_result=on_result or (lambda _: None))
    except UnfinishedError:
        with suppress(FactoryError, OSError):
            report(folder)
        raise
    return report(folder)


def dry_run(scenario: Scenario) -> Forecast:
    """The calls, tokens and cost that `generate` would use. Nothing is sent or written."""
    return forecast(scenario)


def compare(first: str | Path, second: str | Path) -> Contrast:
    """Whether two runs' rates differ by more than noise, and what else differs between them."""
    runs = Run.open(Path(first)), Run.open(Path(second))
    one, other = (
        (
            run.summary()
            if run.manifest.status == "finished" and (run.folder / "summary.json").exists()
            else report(run.folder)
        ).model_copy(update={"run": str(run.folder)})
        for run in runs
    )
    return contrast(runs, (one, other))


def report(run: str | Path | None = None) -> Summary:
    """Rebuild summary.json, findings.jsonl and report.html from the logs of a run, by default the newest."""
    opened = Run.open(Path(run) if run else newest_run())
    with opened.writing():
        summary = summarise(opened)
        write_page(opened, summary)
    return summary
