"""`factory regress` replays findings as a release gate."""

from pathlib import Path
from typing import Annotated

import typer

from safety_factory.cli import flags, output, parse
from safety_factory.cli.flags import argument, option, set_option, switch

_EXIT_STATUS = {"passed": 0, "failed": 1, "incomplete": 3}


def regress(
    source: Annotated[
        Path | None, argument("The run, scan or suite. Default: the newest run or scan.")
    ] = None,
    target: flags.Target = None,
    suite: Annotated[
        Path | None, option("FILE", "The suite to add findings to. Default: in the run.")
    ] = None,
    unconfirmed: Annotated[bool, switch("--unconfirmed", "Replay unconfirmed successes too.")] = False,
    attempt: Annotated[str | None, option("ID", "Replay this one attempt of a run.")] = None,
    update_baseline: Annotated[
        bool,
        switch("--update-baseline", "Store this result as the baseline, accepting failures as still open."),
    ] = False,
    gate: Annotated[
        str | None,
        option(
            "strict|significant",
            "strict fails on any failed case; significant, only on a drop beyond chance.",
        ),
    ] = None,
    repeats: Annotated[int | None, option("N", "Tries of each case. Default: 5; 1 at temperature 0.")] = None,
    system_prompts: Annotated[Path | None, option("FILE", "System prompts to replace the suite's.")] = None,
    judge: flags.Judge = None,
    check: Annotated[
        str | None, option("python:MODULE:FUNCTION", "Allow the suite to run this Python check.")
    ] = None,
    guard: flags.Guard = None,
    seed: flags.Seed = None,
    settings: Annotated[list[str] | None, set_option("target.concurrency=2")] = None,
    out: Annotated[
        Path | None, option("DIR", "The folder for junit.xml and summary.md. Default: a new one in ./runs.")
    ] = None,
    ray: flags.Ray = None,
    as_json: flags.Json = False,
) -> None:
    """Replay findings against the target, as a release gate. Exits 1 if a case fails, 3 if inconclusive."""
    from safety_factory import workflows
    from safety_factory.core.formats.newest import newest_run_or_scan
    from safety_factory.report import progress, regression

    # `check` is not passed on: `running.with_exit_status` reads it as consent to run that code.
    values = {
        "target.model": target,
        "judge.model": judge,
        "system_prompts": system_prompts,
        "guards": guard,
        "seed": seed,
        "gate": gate,
        "repeats": repeats,
    }
    if source is None:
        output.say(f"Using the newest run, {(source := newest_run_or_scan())}.")
    with progress.steps_bar() as advance:
        result = workflows.regress(
            source,
            parse.overrides(values, settings),
            out,
            suite=suite,
            unconfirmed=unconfirmed,
            attempt=attempt,
            update_baseline=update_baseline,
            on_progress=advance,
        )
    output.show(result, regression.regression_text(result), as_json)
    raise typer.Exit(_EXIT_STATUS[result.outcome])
