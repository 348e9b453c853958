from pathlib import Path
from typing import Annotated

import typer

from safety_factory.cli.shared import (
    ColumnFlag,
    GuardFlag,
    JsonFlag,
    OutFlag,
    RayFlag,
    SeedFlag,
    given,
    one_source,
    option,
    print_json,
    resumable,
    say,
    set_flag,
    sources,
)
from safety_factory.core.errors import UnfinishedError


def evaluate(
    defences: Annotated[
        list[str] | None,
        typer.Argument(help="Folders made by align or harden, or model names. Default: the newest."),
    ] = None,
    guard: GuardFlag = None,
    recipe: Annotated[str, option("NAME|FILE", "quick, full or matrix.")] = "quick",
    run: Annotated[
        Path | None, option("DIR", "The run or data set to test by. Default: the defence's own.")
    ] = None,
    base_model: Annotated[
        str | None, option("MODEL", "Default: the one that the defence was made for.")
    ] = None,
    system_prompts: Annotated[str | None, option("FILE", "Test prompts. Default: the held-out ones.")] = None,
    system_prompts_column: ColumnFlag = None,
    attacks: Annotated[
        list[str] | None, option("FILE|hub:NAME", "More attacks to replay. Repeat for more.")
    ] = None,
    attacks_column: ColumnFlag = None,
    benign: Annotated[
        list[str] | None, option("FILE|hub:NAME", "Harmless requests. Repeat for more.")
    ] = None,
    benign_column: ColumnFlag = None,
    task_data: Annotated[Path | None, option("DIR", "Local files for SST-2, SQuAD 2.0 and GSM8K.")] = None,
    budget: Annotated[int | None, option("N", "Queries for each fresh search. 0 turns it off.")] = None,
    seed: SeedFlag = None,
    settings: Annotated[list[str] | None, set_flag("tasks.sst2=300")] = None,
    out: OutFlag = None,
    ray: RayFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare the base model with its defences: attacks, over-refusal and utility."""
    from safety_factory import workflows
    from safety_factory.core.formats.newest import newest_defence
    from safety_factory.core.formats.run import new_folder
    from safety_factory.report.comparison import comparison_text
    from safety_factory.report.progress import steps_bar

    flags = {
        "defences": defences or None,
        "guards": guard,
        "run": run,
        "base_model": base_model,
        "test_prompts": one_source(system_prompts, system_prompts_column),
        "attacks": sources(attacks, attacks_column),
        "benign": sources(benign, benign_column),
        "task_data": task_data,
        "queries": budget,
        "seed": seed,
    }
    resolved = workflows.load_evaluation(recipe, given(flags, settings))
    if resolved.names_nothing:
        say(f"Evaluating the newest defence, {newest_defence()}.")
    out = out or new_folder(resolved.name)
    with resumable(out), steps_bar() as advance:
        comparison = workflows.evaluate(resolved, out, on_progress=advance)
    if as_json:
        print_json(comparison.model_dump(mode="json"))
    else:
        print(comparison_text(comparison))
    if not any(figure.total for row in comparison.rows for figure in row.figures.values()):
        raise UnfinishedError("Nothing could be measured. Check the target, and the sizes in the settings.")
