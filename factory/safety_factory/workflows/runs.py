"""Search for attacks, and report on, compare and replay the runs that result."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from safety_factory.core.config.experiment import Experiment, Row
from safety_factory.core.config.loading import resuming
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.errors import FactoryError, UnfinishedError
from safety_factory.core.formats.contrast import Contrast
from safety_factory.core.formats.regression import Regression
from safety_factory.core.formats.run import RUNS, Purpose, Run, new_folder, newest_run
from safety_factory.core.formats.summary import Forecast, Summary
from safety_factory.core.records import OnProgress
from safety_factory.evaluate.compare_runs import compare_runs
from safety_factory.experiment.protocol import Watch, run_protocol
from safety_factory.generate.attackers.selection import find_attacker
from safety_factory.generate.forecast import forecast
from safety_factory.generate.prompt_split import split_by_cluster
from safety_factory.generate.results.confirmation import BEST
from safety_factory.generate.results.summary import summarise
from safety_factory.generate.search import search
from safety_factory.play.inputs import read_inputs
from safety_factory.play.progress import OnResult, quiet
from safety_factory.play.readiness import require_effective
from safety_factory.play.searching import Searcher
from safety_factory.regress.release import run_gate
from safety_factory.report.answers.pages import REDACTED, write_redacted_run
from safety_factory.report.page import write_page
from safety_factory.report.regression import write_regression


def generate(
    scenario: Scenario,
    out: str | Path | None = None,
    *,
    resume: bool = False,
    on_result: OnResult | None = None,
) -> Summary:
    """Search for attacks on a target, confirm the best, and write the run with its report.

    Args:
        scenario: The target, the attacker and what counts as a failure, from `load_scenario`.
        out: The run's folder. By default a new one in ./runs.
        resume: Go on with the run in `out`, or with the newest run.
        on_result: Called with each judged attempt, those already stored first.

    Returns:
        The run's summary, whose `verdict` says whether the test worked.

    Raises:
        InputError: An input is unusable, a setting would have no effect, `out` is taken, or the scenario
            has changed since the run began.
        UnfinishedError: A model stopped answering. What was stored is kept, and can be resumed.
    """
    folder = Path(out) if out else newest_run() if resume else new_folder(scenario.name)
    if resume and (folder / "run.json").exists():
        scenario = resuming(scenario, Run.open(folder).manifest.scenario)
    else:
        _require_usable(scenario)
    return _run("search", resume, scenario, folder, on_result)


def _require_usable(scenario: Scenario) -> None:
    """Refuse a user's new scenario that cannot run or has an idle setting. Stages derive looser ones."""
    find_attacker(scenario)
    require_effective(scenario, read_inputs(scenario))


def searcher(purpose: Purpose) -> Searcher:
    """Return the search for another stage to use. Nothing trains on a run whose purpose is evaluation."""
    return Searcher(partial(_run, purpose, True), find_attacker, BEST)


def _run(
    purpose: Purpose, resume: bool, scenario: Scenario, folder: Path, on_result: OnResult | None
) -> Summary:
    """Search, and write the report even if the search could not finish."""
    try:
        search(scenario, folder, resume=resume, purpose=purpose, on_result=on_result or (lambda _: None))
    except UnfinishedError:
        with suppress(FactoryError, OSError):
            report(folder)
        raise
    return report(folder)


def dry_run(scenario: Scenario) -> Forecast:
    """Estimate what `generate` would use, without sending or writing anything.

    Args:
        scenario: The search to estimate.

    Returns:
        The calls, tokens and cost of each model.

    Raises:
        InputError: An input of the scenario is missing or unusable.
    """
    _require_usable(scenario)
    return forecast(scenario)


def compare(first: str | Path, second: str | Path) -> Contrast:
    """Test whether two runs' success rates differ by more than noise.

    Args:
        first: The earlier run's folder.
        second: The later run's folder.

    Returns:
        The change in each rate, with warnings where the runs were not made alike.

    Raises:
        InputError: A folder is not a run.
        UnfinishedError: Nothing in one of the runs was scored.
    """
    runs = Run.open(Path(first)), Run.open(Path(second))
    return compare_runs(runs, (_current_summary(runs[0]), _current_summary(runs[1])))


def _current_summary(run: Run) -> Summary:
    """Return a finished run's stored summary, or else one that is rebuilt from its logs."""
    summary = None
    with suppress(FileNotFoundError, ValueError):
        summary = run.summary() if run.manifest.status == "finished" else None
    return (summary or report(run.folder)).model_copy(update={"run": str(run.folder)})


def report(run: str | Path | None = None, *, redact: bool = False) -> Summary:
    """Rebuild a run's summary.json, findings.jsonl and report.html from its logs.

    Args:
        run: The run's folder. By default the newest.
        redact: Also write report-redacted.html, which holds no prompt, attack or reply.

    Returns:
        The run's summary.

    Raises:
        InputError: There is no such run, or it is damaged.
    """
    opened = Run.open(Path(run) if run else newest_run())
    with opened.writing():
        summary = summarise(opened)
        write_page(opened, summary)
        if redact or (opened.folder / REDACTED).exists():
            write_redacted_run(opened, summary)
    return summary


def regress(
    source: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    *,
    suite: str | Path | None = None,
    unconfirmed: bool = False,
    attempt: str | None = None,
    update_baseline: bool = False,
    on_progress: OnProgress = quiet,
) -> Regression:
    """Replay earlier findings against the target, as a gate for a release.

    Args:
        source: A suite file, or a run or scan whose findings are merged into `suite`. By default the newest.
        overrides: `gate`, `repeats` or scenario keys such as `target.model`, for this replay alone.
        out: The folder for the results. By default a new one in ./runs.
        suite: For a run, the suite file to add to. By default suite.yaml in the run's folder.
        unconfirmed: For a run, take every success and not only the confirmed ones.
        attempt: For a run, the id of the one attempt to replay. It gets a suite of its own.
        update_baseline: Accept the cases that still fail as open, and store the counts in the suite.
        on_progress: Called with a step's name, how much of it is done, and its total.

    Returns:
        Each case's result and the gate's outcome. A gate that fails raises nothing.

    Raises:
        InputError: The source, or a system prompt or secret that it refers to, is missing or unusable.
    """
    return run_gate(
        source, overrides, out, suite, unconfirmed, attempt, update_baseline, write_regression, on_progress
    )


def run_experiment(
    experiment: Experiment, out: str | Path | None = None, *, watch: Watch | None = None
) -> list[Row]:
    """Run or resume every search and test of an experiment, and write results.json.

    Args:
        experiment: The targets and attacker variants, from `load_experiment`.
        out: The experiment's folder. By default ./runs/NAME.
        watch: Called as each run starts. It may return a function to receive that run's results.

    Returns:
        One row of figures for each variant, target searched on and target tested on.

    Raises:
        InputError: A variant is not a valid scenario, or `out` holds an experiment on other prompts.
        UnfinishedError: No test of one of the runs could be scored.
    """
    folder = Path(out) if out else RUNS / experiment.name
    return run_protocol(experiment, folder, searcher("evaluation"), split_by_cluster, watch)
