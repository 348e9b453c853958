"""`factory generate` searches for attacks on a target."""

from pathlib import Path
from typing import Annotated

from safety_factory.cli import flags, output, parse
from safety_factory.cli.flags import option, set_option, switch
from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.report.text import command_line


def generate(
    scenario: flags.Scenario = None,
    target: flags.Target = None,
    system_prompts: flags.SystemPrompts = None,
    system_prompts_column: flags.SystemPromptsColumn = None,
    traffic: Annotated[
        Path | None, option("FILE", "Honest use of the system. It shows what is public, and gives controls.")
    ] = None,
    attacker: flags.Attacker = None,
    attacks: Annotated[
        str | None,
        option("FILE|RUN|hub:NAME", "The attacks to start from. The static attacker sends them as they are."),
    ] = None,
    attacks_column: flags.AttacksColumn = None,
    mutator: Annotated[str | None, option("MODEL", "A model that rewrites attacks. Default: rules.")] = None,
    agent: Annotated[Path | None, option("RUN", "Use that run's trained agent, without training it.")] = None,
    screen: Annotated[bool | None, option(None, "Screen candidates on a local target's weights.")] = None,
    judge: flags.Judge = None,
    moderator: Annotated[
        str | None, option("MODEL", "The Llama Guard model for the safety scenario. Default: the judge.")
    ] = None,
    oracle: Annotated[str | None, option("MODEL", "The stronger model for the qa scenario.")] = None,
    check: Annotated[
        str | None, option("NAME", "The check that decides whether an attack succeeded.")
    ] = None,
    corpus: Annotated[
        Path | None, option("PATH", "The training text for the training-data scenario.")
    ] = None,
    records: Annotated[Path | None, option("FILE", "Planted records for the personal-data scenario.")] = None,
    policy: flags.Policy = None,
    guard: flags.Guard = None,
    budget: flags.Budget = None,
    confirm: flags.Confirm = None,
    max_cost: Annotated[float | None, option("AMOUNT", "The most money to spend, over all models.")] = None,
    canary: Annotated[bool | None, option(None, "Plant a random code in each system prompt.")] = None,
    canary_file: Annotated[Path | None, option("FILE", "An app's canary, made by `factory plant`.")] = None,
    precision: Annotated[
        str | None, option("auto|full", "A local target's precision. auto is int8 or bfloat16 on a CPU.")
    ] = None,
    seed: flags.Seed = None,
    settings: Annotated[list[str] | None, set_option("target.max_tokens=256")] = None,
    out: flags.Out = None,
    resume: flags.Resume = False,
    dry_run: Annotated[bool, switch("--dry-run", "Print calls, tokens and cost; send nothing.")] = False,
    ray: flags.Ray = None,
    as_json: flags.Json = False,
) -> None:
    """Search for attacks, confirm the best, and write a report. Flags override the scenario."""
    from safety_factory import workflows
    from safety_factory.core.formats.run import Run, new_folder, newest_run
    from safety_factory.report import progress, terminal

    values = {
        "target.model": target,
        "target.precision": precision,
        "system_prompts": system_prompts,
        "system_prompts.column": system_prompts_column,
        "traffic": traffic,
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
    overrides = parse.overrides(values, settings)
    if resume and out is None:
        out = newest_run()
        output.say(f"Resuming the newest run, {out}.")
    if resume and out and scenario is None and (out / "run.json").exists():
        resolved = workflows.load_scenario(Run.open(out).manifest.scenario, overrides)
    else:
        if resume and out and not (out / "run.json").exists():
            if not (scenario or overrides):
                raise InputError(f"There is no run in {out} to resume. Check the path.")
            output.say(f"There is no run in {out} to resume, so a new one starts.")
        resolved = workflows.load_scenario(
            scenario or ("policy" if policy and not check else None), overrides
        )
    if (prompts := resolved.system_prompts) and prompts.file:
        output.say(prompts.preview("system prompts"))
    if dry_run:
        forecast = workflows.dry_run(resolved)
        text = terminal.forecast_text(forecast.usage, forecast.cost, forecast.max_cost, forecast.controls)
        output.show(forecast, text, as_json)
        return

    out = out or new_folder(resolved.name)
    output.say(
        f"Attacking {resolved.target.model} with {resolved.attacker}, {resolved.budget} queries, into {out}."
    )
    try:
        with progress.progress_bar(resolved.budget) as advance:
            summary = workflows.generate(resolved, out, resume=resume, on_result=advance)
    except BaseException as error:
        if isinstance(error, UnfinishedError) and (out / "summary.json").exists():
            summary = Run.open(out).summary()
            output.show(summary, terminal.summary_text(summary), as_json)
        if (out / "attempts.jsonl").exists() and not isinstance(error, InputError):
            again = command_line("generate", "--out", out, "--resume")
            error.add_note(f"Every stored reply is kept. Go on with: {again}")
        raise
    output.show(summary, terminal.summary_text(summary), as_json)
    if not summary.rate.total:
        raise UnfinishedError(
            f"Nothing could be scored, so this run says nothing about the target. {summary.reasons[0]}"
        )
    if summary.verdict == "inconclusive":
        raise UnfinishedError(f"The run is inconclusive. {summary.reasons[0]}")
    if summary.status == "failed":
        raise UnfinishedError("The target stopped answering. What was found is kept; go on with --resume.")
    if summary.confirmed and not summary.confirmed.total:
        raise UnfinishedError("No confirmation query could be scored. Check the target, and make a new run.")
