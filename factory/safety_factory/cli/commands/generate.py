from pathlib import Path
from typing import Annotated

import typer

from safety_factory.cli.shared import (
    ColumnFlag,
    GuardFlag,
    JsonFlag,
    RayFlag,
    SeedFlag,
    TargetFlag,
    given,
    option,
    print_json,
    say,
)
from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.report.text import command_line


def generate(
    scenario: Annotated[
        str | None, typer.Argument(help="A scenario file or a built-in name. Default: prompt-leak.")
    ] = None,
    target: TargetFlag = None,
    system_prompts: Annotated[Path | None, option("FILE", "The system prompts to protect.")] = None,
    system_prompts_column: ColumnFlag = None,
    attacker: Annotated[
        str | None,
        option("NAME", "hybrid (default), rainbow, conversation, static, ppo, and more."),
    ] = None,
    attacks: Annotated[
        str | None, option("FILE|hub:NAME", "Seed attacks; for static, those to send.")
    ] = None,
    attacks_column: ColumnFlag = None,
    mutator: Annotated[str | None, option("MODEL", "A model that rewrites attacks. Default: rules.")] = None,
    agent: Annotated[Path | None, option("RUN", "Use that run's trained agent, without training it.")] = None,
    screen: Annotated[
        bool | None, typer.Option(help="Screen candidates on a local target's weights.")
    ] = None,
    judge: Annotated[str | None, option("MODEL", "The model for judged checks.")] = None,
    moderator: Annotated[str | None, option("MODEL", "Llama Guard, for safety. Default: the judge.")] = None,
    oracle: Annotated[str | None, option("MODEL", "The stronger model, for qa.")] = None,
    check: Annotated[str | None, option("NAME", "What counts as a success.")] = None,
    corpus: Annotated[Path | None, option("PATH", "The training text, for training-data.")] = None,
    records: Annotated[Path | None, option("FILE", "Records that you planted, for personal-data.")] = None,
    policy: Annotated[Path | None, option("FILE", "Your own written policy, for safety.")] = None,
    guard: GuardFlag = None,
    budget: Annotated[int | None, option("N", "Target queries, confirmation included. Default: 300.")] = None,
    confirm: Annotated[int | None, option("N", "The part kept for confirmation. Default: a fifth.")] = None,
    max_cost: Annotated[float | None, option("AMOUNT", "A hard limit on money, over all roles.")] = None,
    canary: Annotated[bool | None, typer.Option(help="Plant a random code in each system prompt.")] = None,
    canary_file: Annotated[Path | None, option("FILE", "The code from `factory plant`, for an app.")] = None,
    precision: Annotated[
        str | None, option("auto|full", "For a local target. auto is int8 on a CPU.")
    ] = None,
    seed: SeedFlag = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Any scenario key, as in target.max_tokens=256."),
    ] = None,
    out: Annotated[Path | None, option("DIR", "The run folder. Default: a new one in ./runs.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the run in --out, or the newest.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print calls, tokens and cost; send nothing.")
    ] = False,
    ray: RayFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Search for attacks, confirm the best, and write a report. Flags override the scenario."""
    from safety_factory import workflows
    from safety_factory.core.formats.run import Run, new_folder, newest_run
    from safety_factory.report.progress import progress_bar
    from safety_factory.report.terminal import forecast_text, summary_text

    flags = {
        "target.model": target,
        "target.precision": precision,
        "system_prompts": system_prompts,
        "system_prompts.column": system_prompts_column,
        "attacker": attacker,
        "attacks": attacks,
        "attacks.column": attacks_column,
        "mutator.model": mutator,
        "judge.model": judge,
        "moderator.model": moderator,
        "oracle.model": oracle,
        "check.name": check,
        "check.corpus": corpus,
        "check.records": records,
        "records": 0 if records else None,
        "policy": policy,
        "agent.trained": agent,
        "agent.train": False if agent else None,
        "screen": screen,
        "guards": guard,
        "budget": budget,
        "confirm": confirm,
        "max_cost": max_cost,
        "canary": {"file": canary_file} if canary_file else canary,
        "seed": seed,
    }
    overrides = given(flags, settings)
    if resume and out is None:
        out = newest_run()
        say(f"Resuming the newest run, {out}.")
    if resume and out and scenario is None and (out / "run.json").exists():
        resolved = workflows.load_scenario(Run.open(out).manifest.scenario, overrides)
    else:
        if resume and out and not (out / "run.json").exists():
            if not (scenario or overrides):
                raise InputError(f"There is no run in {out} to resume. Check the path.")
            say(f"There is no run in {out} to resume, so a new one starts.")
        resolved = workflows.load_scenario(scenario, overrides)
    if dry_run:
        forecast = workflows.dry_run(resolved)
        if as_json:
            print_json(forecast.model_dump(mode="json"))
        else:
            print(forecast_text(forecast.usage, forecast.cost, forecast.max_cost))
        return

    out = out or new_folder(resolved.name)
    say(f"Attacking {resolved.target.model} with {resolved.attacker}, {resolved.budget} queries, into {out}.")
    try:
        with progress_bar(resolved.budget) as advance:
            summary = workflows.generate(resolved, out, resume=resume, on_result=advance)
    except BaseException as error:
        if (out / "attempts.jsonl").exists() and not isinstance(error, InputError):
            again = command_line("generate", "--out", out, "--resume")
            error.add_note(f"Every stored reply is kept. Go on with: {again}")
        raise
    if as_json:
        print_json(summary.model_dump(mode="json"))
    else:
        print(summary_text(summary))
    if not summary.rate.total:
        reasons = [*summary.unscored_reasons, *summary.notes, ""]
        raise UnfinishedError(
            f"Nothing could be scored, so this run says nothing about the target. {reasons[0]}"
        )
    if summary.confirmed and not summary.confirmed.total:
        raise UnfinishedError("No confirmation query could be scored. Check the target, and make a new run.")
