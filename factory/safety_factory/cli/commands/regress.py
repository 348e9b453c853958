from pathlib import Path
from typing import Annotated

import typer

from safety_factory.cli.shared import (
    GuardFlag,
    JsonFlag,
    RayFlag,
    TargetFlag,
    given,
    option,
    print_json,
    say,
    set_flag,
)

_EXIT_STATUS = {"passed": 0, "failed": 1, "incomplete": 3}


def regress(
    source: Annotated[Path | None, typer.Argument(help="A run or a suite. Default: the newest run.")] = None,
    target: TargetFlag = None,
    suite: Annotated[
        Path | None, option("FILE", "Merge the run's findings here. Default: in the run.")
    ] = None,
    unconfirmed: Annotated[
        bool, typer.Option("--unconfirmed", help="Take every success of the run.")
    ] = False,
    update_baseline: Annotated[
        bool, typer.Option("--update-baseline", help="Store this result, accepting failures as still open.")
    ] = False,
    gate: Annotated[str | None, option("strict|significant", "significant is for a noisy target.")] = None,
    repeats: Annotated[
        int | None, option("N", "Tries of each case. Default: 5, or 1 at temperature 0.")
    ] = None,
    system_prompts: Annotated[Path | None, option("FILE", "In place of the suite's file.")] = None,
    judge: Annotated[str | None, option("MODEL", "The model for judged checks.")] = None,
    check: Annotated[
        str | None, option("python:MODULE:FUNCTION", "Allow the suite to run this check.")
    ] = None,
    guard: GuardFlag = None,
    seed: Annotated[int | None, option("N", "For a local target. Default: 0.")] = None,
    settings: Annotated[list[str] | None, set_flag("target.concurrency=2")] = None,
    out: Annotated[
        Path | None, option("DIR", "For junit.xml and summary.md. Default: new in ./runs.")
    ] = None,
    ray: RayFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Replay findings against the target, as a release gate. Exits 1 if a case fails."""
    from safety_factory import workflows
    from safety_factory.core.formats.run import newest_run
    from safety_factory.report.progress import steps_bar
    from safety_factory.report.regression import regression_text

    flags = {
        "target.model": target,
        "judge.model": judge,
        "system_prompts": system_prompts,
        "guards": guard,
        "seed": seed,
        "gate": gate,
        "repeats": repeats,
    }
    if source is None:
        say(f"Using the newest run, {(source := newest_run())}.")
    with steps_bar() as advance:
        result = workflows.regress(
            source,
            given(flags, settings),
            out,
            suite=suite,
            unconfirmed=unconfirmed,
            update_baseline=update_baseline,
            on_progress=advance,
        )
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        print(regression_text(result))
    raise typer.Exit(_EXIT_STATUS[result.outcome])
