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
from safety_factory.core.errors import InputError


def harden(
    scenario: Annotated[
        str | None, typer.Argument(help="A scenario file or a built-in name. Default: prompt-leak.")
    ] = None,
    target: Annotated[str | None, option("hf:NAME", "The local model to harden.")] = None,
    system_prompts: Annotated[Path | None, option("FILE", "The system prompts to protect.")] = None,
    system_prompts_column: ColumnFlag = None,
    attacker: Annotated[str | None, option("NAME", "Default: hybrid.")] = None,
    budget: Annotated[int | None, option("N", "Target queries for each search. Default: 300.")] = None,
    confirm: Annotated[int | None, option("N", "The part kept for confirmation. Default: a fifth.")] = None,
    recipe: Annotated[str | None, option("NAME|FILE", "dpo (default) or sft.")] = None,
    benign: Annotated[
        list[str] | None, option("FILE|hub:NAME", "Harmless requests to add. Repeat for more.")
    ] = None,
    benign_column: ColumnFlag = None,
    rounds: Annotated[int | None, option("N", "The most rounds of training. Default: 3.")] = None,
    goal: Annotated[float | None, option("RATE", "Stop at this confirmed rate. Default: 0.02.")] = None,
    over_refusal: Annotated[
        float | None, option("RATE", "The most that refusals may rise. Default: 0.03.")
    ] = None,
    seed: SeedFlag = None,
    settings: Annotated[list[str] | None, set_flag("target.max_tokens=256 or recipe.epochs=2")] = None,
    out: OutFlag = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the work in --out, or the newest.")
    ] = False,
    ray: RayFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Attack, curate, train and attack again, until the search fails. Exits 1 if it still succeeds."""
    from safety_factory import workflows
    from safety_factory.core.formats.hardening import Hardening
    from safety_factory.core.formats.run import new_folder
    from safety_factory.report.comparison import hardening_text
    from safety_factory.report.progress import steps_bar

    flags = {
        "target.model": target,
        "system_prompts": system_prompts,
        "system_prompts.column": system_prompts_column,
        "attacker": attacker,
        "budget": budget,
        "confirm": confirm,
        "seed": seed,
        "recipe.curate.benign": sources(benign, benign_column),
    }
    overrides = given(flags, settings)
    training = {
        key.removeprefix("recipe."): overrides.pop(key)
        for key in list(overrides)
        if key.startswith("recipe.")
    }
    limits = given({"rounds": rounds, "goal": goal, "over_refusal": over_refusal}, None)
    if resume and (out := out or Hardening.newest(finished=False)) is None:
        raise InputError("There is no unfinished hardening under ./runs. Name its folder in --out.")
    begun = Hardening.read(out, finished=False) if out and Hardening.is_in(out) else None
    if begun:
        say(f"Resuming {out}.")
        limits = begun.limits.model_dump() | limits
    attacked = workflows.load_scenario(scenario or (begun.scenario if begun else None), overrides)
    trained = workflows.load_recipe(recipe or (begun.recipe if begun else "dpo"), training)
    out = out or new_folder("harden")
    with resumable(out), steps_bar() as advance:
        state = workflows.harden(attacked, trained, out, on_progress=advance, **limits)
    if as_json:
        print_json(state.model_dump(mode="json"))
    else:
        print(hardening_text(state))
    if not state.reached_goal:
        raise typer.Exit(1)
