from pathlib import Path
from typing import Annotated

import typer

from safety_factory.cli.shared import (
    ColumnFlag,
    JsonFlag,
    OutFlag,
    RayFlag,
    SeedFlag,
    given,
    option,
    print_json,
    resumable,
    say,
    set_flag,
    sources,
)


def curate(
    runs: Annotated[list[Path] | None, typer.Argument(help="Run folders. Default: the newest.")] = None,
    benign: Annotated[
        list[str] | None, option("FILE|hub:NAME", "Harmless requests to add. Repeat for more.")
    ] = None,
    benign_column: ColumnFlag = None,
    attacks: Annotated[
        list[str] | None, option("FILE|hub:NAME", "Known attacks to add. Repeat for more.")
    ] = None,
    attacks_column: ColumnFlag = None,
    base_model: Annotated[
        str | None, option("MODEL", "Answers the harmless requests. Default: the target.")
    ] = None,
    answers: Annotated[bool, typer.Option(help="Ask for those answers. A guard needs none.")] = True,
    seed: SeedFlag = None,
    settings: Annotated[list[str] | None, set_flag("refusals=200")] = None,
    out: OutFlag = None,
    ray: RayFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Turn findings into SFT, DPO and guard data."""
    from safety_factory import workflows
    from safety_factory.core.formats.dataset import DataSet
    from safety_factory.core.formats.newest import newest_search
    from safety_factory.core.formats.run import new_folder
    from safety_factory.report.defences import dataset_text
    from safety_factory.report.progress import steps_bar

    flags = {
        "benign": sources(benign, benign_column),
        "attacks": sources(attacks, attacks_column),
        "seed": seed,
    }
    if not runs:
        runs = [newest_search()]
        say(f"Curating the newest run, {runs[0]}.")
    out = out or new_folder("data")
    with resumable(out), steps_bar() as advance:
        workflows.curate(
            runs,
            out,
            settings=given(flags, settings),
            base_model=base_model,
            answers=answers,
            on_progress=advance,
        )
    data = DataSet.read(out)
    if as_json:
        print_json(
            {"folder": str(out), **data.model_dump(mode="json", include={"runs", "counts", "dropped"})}
        )
    else:
        print(dataset_text(data, out))
