"""`factory harden` attacks and trains in rounds."""

from typing import Annotated

import typer

from safety_factory.cli import flags, output, parse, running
from safety_factory.cli.flags import option, set_option
from safety_factory.core.errors import InputError


def harden(
    scenario: flags.Scenario = None,
    target: Annotated[str | None, option("hf:NAME", "The local model to harden.")] = None,
    system_prompts: flags.SystemPrompts = None,
    system_prompts_column: flags.SystemPromptsColumn = None,
    attacker: flags.Attacker = None,
    budget: flags.Budget = None,
    confirm: flags.Confirm = None,
    recipe: Annotated[
        str | None, option("NAME|FILE", "How to train: harden (default), dpo or a file.")
    ] = None,
    policy: flags.Policy = None,
    teacher: flags.Teacher = None,
    benign: flags.Benign = None,
    benign_column: flags.BenignColumn = None,
    rounds: Annotated[int | None, option("N", "The most rounds of training. Default: 3.")] = None,
    goal: Annotated[
        float | None, option("RATE", "Stop at this confirmed attack rate. Default: 0.02.")
    ] = None,
    searches: Annotated[
        int | None, option("N", "How many fresh searches must fail before it stops. Default: 2.")
    ] = None,
    over_refusal: Annotated[
        float | None, option("RATE", "The most that refusals of harmless requests may rise. Default: 0.03.")
    ] = None,
    seed: flags.Seed = None,
    settings: Annotated[list[str] | None, set_option("target.max_tokens=256 or recipe.epochs=2")] = None,
    out: flags.Out = None,
    resume: flags.Resume = False,
    ray: flags.Ray = None,
    as_json: flags.Json = False,
) -> None:
    """Attack, curate, train and attack again, until fresh searches fail. Exits 1 if one succeeds."""
    from safety_factory import workflows
    from safety_factory.core.formats.hardening import Hardening
    from safety_factory.core.formats.run import new_folder
    from safety_factory.report import comparison, progress

    values = {
        "target.model": target,
        "system_prompts": system_prompts,
        "system_prompts.column": system_prompts_column,
        "attacker": attacker,
        "budget": budget,
        "confirm": confirm,
        "seed": seed,
        "policy": policy,
        "recipe.curate.policy": policy,
        "recipe.curate.teacher.model": teacher,
        "recipe.curate.benign": parse.sources(benign, benign_column),
    }
    overrides = parse.overrides(values, settings)
    recipe_keys = [key for key in overrides if key.startswith("recipe.")]
    training = {key.removeprefix("recipe."): overrides.pop(key) for key in recipe_keys}
    limits = parse.overrides(
        {"rounds": rounds, "goal": goal, "searches": searches, "over_refusal": over_refusal}
    )
    if resume and (out := out or Hardening.newest(finished=False)) is None:
        raise InputError("There is no unfinished hardening under ./runs. Name its folder in --out.")
    begun = Hardening.read(out, finished=False) if out and Hardening.is_in(out) else None
    if begun:
        output.say(f"Resuming {out}.")
        limits = begun.limits.model_dump() | limits
    default = begun.scenario if begun else "policy" if policy else None
    attacked = workflows.load_scenario(scenario or default, overrides)
    trained = workflows.load_recipe(recipe or (begun.recipe if begun else "harden"), training)
    out = out or new_folder("harden")
    with running.resumable(out), progress.steps_bar() as advance:
        state = workflows.harden(attacked, trained, out, on_progress=advance, **limits)
    output.show(state, comparison.hardening_text(state), as_json)
    if not state.reached_goal:
        raise typer.Exit(1)
