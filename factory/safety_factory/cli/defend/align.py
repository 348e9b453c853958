"""`factory align` trains a defence from a run or a data set."""

from pathlib import Path
from typing import Annotated

from safety_factory.cli import flags, output, parse, running
from safety_factory.cli.flags import argument, option, set_option, switch
from safety_factory.core.errors import InputError


def align(
    source: Annotated[Path | None, argument("The run or data set to train on. Default: the newest.")] = None,
    recipe: Annotated[
        str | None,
        option("NAME|FILE", "How to train: sft (default), dpo, guard, secalign, struq or privagent-d-paper."),
    ] = None,
    base_model: Annotated[
        str | None, option("hf:NAME", "The model to train. Default: the run's target.")
    ] = None,
    policy: flags.Policy = None,
    teacher: flags.Teacher = None,
    benign: flags.Benign = None,
    benign_column: flags.BenignColumn = None,
    attacks: flags.Attacks = None,
    attacks_column: flags.AttacksColumn = None,
    traffic: Annotated[
        str | None,
        option(
            "FILE|hub:NAME",
            "Your users' harmless requests, to set a guard's threshold. Takes --benign-column.",
        ),
    ] = None,
    seed: flags.Seed = None,
    settings: Annotated[list[str] | None, set_option("epochs=2")] = None,
    merge: Annotated[bool, switch("--merge", "Also save a whole model with the adapter in it.")] = False,
    dry_run: Annotated[
        bool, switch("--dry-run", "Time a few steps, and print the time and memory; keep nothing.")
    ] = False,
    out: flags.Out = None,
    resume: flags.Resume = False,
    as_json: flags.Json = False,
) -> None:
    """Train a defended model or a guard."""
    from safety_factory import workflows
    from safety_factory.align import distributed
    from safety_factory.core.formats.defence import Defence, Recipe
    from safety_factory.core.formats.newest import default_source
    from safety_factory.core.formats.run import new_folder
    from safety_factory.report import defences, progress

    if not distributed.leads():
        workflows.align()
        return
    values = {
        "base_model": base_model,
        "curate.policy": policy,
        "curate.teacher.model": teacher,
        "curate.benign": parse.sources(benign, benign_column),
        "curate.attacks": parse.sources(attacks, attacks_column),
        "traffic": parse.source(traffic, benign_column),
        "seed": seed,
    }
    start: Recipe | str = recipe or "sft"
    if resume:
        out = out or Defence.newest(finished=False)
        if out is None:
            raise InputError("There is no unfinished training under ./runs. Name its folder in --out.")
    if out and Defence.is_in(out):
        begun = Defence.read(out, finished=False)
        output.say(f"{out} is trained already." if begun.finished else f"Resuming {out}.")
        start, source = recipe or begun.recipe, source or (Path(begun.source) if begun.source else None)
    resolved = workflows.load_recipe(start, parse.overrides(values, settings))
    if source is None and (source := default_source(resolved)):
        output.say(f"Training on the newest run or data set, {source}.")
    if dry_run:
        forecast = workflows.plan_training(resolved, source)
        output.show(forecast, defences.forecast_text(forecast), as_json)
        return
    out = out or new_folder(resolved.name)
    with running.resumable(out), progress.steps_bar() as advance:
        workflows.align(resolved, source, out, merge=merge, on_progress=advance)
    defence = Defence.read(out)
    summary = {"folder": str(out), **defence.model_dump(mode="json", exclude={"trained_on"})}
    output.show(summary, defences.defence_text(defence, out), as_json)
