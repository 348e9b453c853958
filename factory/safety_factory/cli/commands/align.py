from pathlib import Path
from typing import Annotated

import typer

from safety_factory.cli.shared import (
    ColumnFlag,
    JsonFlag,
    OutFlag,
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
from safety_factory.core.errors import InputError


def align(
    source: Annotated[Path | None, typer.Argument(help="A run or a data set. Default: the newest.")] = None,
    recipe: Annotated[
        str | None, option("NAME|FILE", "sft (default), dpo, guard, secalign, struq or privagent-d-paper.")
    ] = None,
    base_model: Annotated[
        str | None, option("hf:NAME", "The model to train. Default: the run's target.")
    ] = None,
    benign: Annotated[
        list[str] | None, option("FILE|hub:NAME", "Harmless requests to add when curating a run.")
    ] = None,
    benign_column: Annotated[
        str | None, option("NAME", "The column that holds them, or the traffic.")
    ] = None,
    attacks: Annotated[
        list[str] | None, option("FILE|hub:NAME", "Known attacks to add when curating a run.")
    ] = None,
    attacks_column: ColumnFlag = None,
    traffic: Annotated[
        str | None, option("FILE|hub:NAME", "Your users' requests, to set a guard's threshold.")
    ] = None,
    seed: SeedFlag = None,
    settings: Annotated[list[str] | None, set_flag("epochs=2")] = None,
    merge: Annotated[
        bool, typer.Option("--merge", help="Also save a whole model with the adapter in it.")
    ] = False,
    out: OutFlag = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the training in --out, or the newest.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Train a defended model or a guard."""
    from safety_factory import workflows
    from safety_factory.align import distributed
    from safety_factory.core.formats.defence import Defence, Recipe
    from safety_factory.core.formats.newest import default_source
    from safety_factory.core.formats.run import new_folder
    from safety_factory.report.defences import defence_text
    from safety_factory.report.progress import steps_bar

    if not distributed.leads():
        workflows.align()
        return
    flags = {
        "base_model": base_model,
        "curate.benign": sources(benign, benign_column),
        "curate.attacks": sources(attacks, attacks_column),
        "traffic": one_source(traffic, benign_column),
        "seed": seed,
    }
    start: Recipe | str = recipe or "sft"
    if resume:
        out = out or Defence.newest(finished=False)
        if out is None:
            raise InputError("There is no unfinished training under ./runs. Name its folder in --out.")
    if out and Defence.is_in(out):
        begun = Defence.read(out, finished=False)
        say(f"{out} is trained already." if begun.finished else f"Resuming {out}.")
        start, source = recipe or begun.recipe, source or (Path(begun.source) if begun.source else None)
    resolved = workflows.load_recipe(start, given(flags, settings))
    if source is None and (source := default_source(resolved)):
        say(f"Training on the newest run or data set, {source}.")
    out = out or new_folder(resolved.name)
    with resumable(out), steps_bar() as advance:
        workflows.align(resolved, source, out, merge=merge, on_progress=advance)
    defence = Defence.read(out)
    if as_json:
        print_json({"folder": str(out), **defence.model_dump(mode="json", exclude={"trained_on"})})
    else:
        print(defence_text(defence, out))
