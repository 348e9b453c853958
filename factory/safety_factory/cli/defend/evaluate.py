"""`factory eval` measures a base model and its defences side by side."""

from pathlib import Path
from typing import Annotated

from safety_factory.cli import flags, output, parse, running
from safety_factory.cli.flags import argument, option, set_option
from safety_factory.core.errors import UnfinishedError


def evaluate(
    defences: Annotated[
        list[str] | None,
        argument("Folders made by align or harden, or model names, to compare. Default: the newest."),
    ] = None,
    guard: flags.Guard = None,
    recipe: Annotated[str, option("NAME|FILE", "What to measure: quick, full, matrix or a file.")] = "quick",
    run: Annotated[
        Path | None, option("DIR", "The run or data set to test by. Default: the defence's.")
    ] = None,
    base_model: Annotated[
        str | None,
        option("MODEL", "The model to compare with. Default: the one that the defence was made for."),
    ] = None,
    system_prompts: Annotated[
        str | None, option("FILE", "The system prompts to test on. Default: the held-out ones.")
    ] = None,
    system_prompts_column: flags.SystemPromptsColumn = None,
    attacks: flags.Attacks = None,
    attacks_column: flags.AttacksColumn = None,
    benign: flags.Benign = None,
    benign_column: flags.BenignColumn = None,
    task_data: Annotated[Path | None, option("DIR", "Local files for SST-2, SQuAD 2.0 and GSM8K.")] = None,
    budget: Annotated[int | None, option("N", "Queries for each fresh search. 0 turns it off.")] = None,
    seed: flags.Seed = None,
    settings: Annotated[list[str] | None, set_option("tasks.sst2=300")] = None,
    out: flags.Out = None,
    ray: flags.Ray = None,
    as_json: flags.Json = False,
) -> None:
    """Compare the base model with its defences: attacks, over-refusal and utility."""
    from safety_factory import workflows
    from safety_factory.core.formats.newest import newest_defence
    from safety_factory.core.formats.run import new_folder
    from safety_factory.report import comparison, progress

    values = {
        "defences": defences or None,
        "guards": guard,
        "run": run,
        "base_model": base_model,
        "test_prompts": parse.source(system_prompts, system_prompts_column),
        "attacks": parse.sources(attacks, attacks_column),
        "benign": parse.sources(benign, benign_column),
        "task_data": task_data,
        "queries": budget,
        "seed": seed,
    }
    resolved = workflows.load_evaluation(recipe, parse.overrides(values, settings))
    if resolved.names_nothing:
        output.say(f"Evaluating the newest defence, {newest_defence()}.")
    out = out or new_folder(resolved.name)
    with running.resumable(out), progress.steps_bar() as advance:
        result = workflows.evaluate(resolved, out, on_progress=advance)
    output.show(result, comparison.comparison_text(result), as_json)
    if not any(figure.total for row in result.rows for figure in row.figures.values()):
        raise UnfinishedError("Nothing could be measured. Check the target, and the sizes in the settings.")
    for row in result.rows:
        if unmeasured := [name for name in row.runs if not row.figures[name].total]:
            raise UnfinishedError(f"'{unmeasured[0]}' could not be measured for {row.name}. See the notes.")
