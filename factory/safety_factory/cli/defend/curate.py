"""`factory curate` turns the findings of runs into training data."""

from pathlib import Path
from typing import Annotated

from safety_factory.cli import flags, output, parse, running
from safety_factory.cli.flags import argument, option, set_option, switch
from safety_factory.core.errors import InputError

_FOR_A_TEACHER = ("judge.model", "rows", "languages", "exclude", "max_cost")


def curate(
    runs: Annotated[
        list[Path] | None, argument("The run folders to curate. Default: the newest, or with --policy none.")
    ] = None,
    policy: flags.Policy = None,
    teacher: flags.Teacher = None,
    judge: Annotated[
        str | None, option("MODEL", "The model that checks each row. Default: the teacher.")
    ] = None,
    rows: Annotated[int | None, option("N", "How many rows to write for the policy. Default: 600.")] = None,
    languages: Annotated[str | None, option("en,de", "The languages of those rows. Default: en.")] = None,
    exclude: Annotated[
        list[str] | None, option("FILE|hub:NAME", "A test set to keep away from. Repeat for more.")
    ] = None,
    max_cost: Annotated[float | None, option("AMOUNT", "The most money to spend on those rows.")] = None,
    dry_run: Annotated[
        bool, switch("--dry-run", "Print the policy's rules and the cost; send nothing.")
    ] = False,
    benign: flags.Benign = None,
    benign_column: flags.BenignColumn = None,
    attacks: flags.Attacks = None,
    attacks_column: flags.AttacksColumn = None,
    base_model: Annotated[
        str | None,
        option("MODEL", "The model that answers the harmless requests. Default: the run's target."),
    ] = None,
    answers: Annotated[bool, option(None, "Have the harmless requests answered. A guard needs none.")] = True,
    seed: flags.Seed = None,
    settings: Annotated[list[str] | None, set_option("refusals=200")] = None,
    out: flags.Out = None,
    ray: flags.Ray = None,
    as_json: flags.Json = False,
) -> None:
    """Turn findings, a written policy or both into SFT, DPO and guard data."""
    from safety_factory import workflows
    from safety_factory.core.formats.dataset import DataSet
    from safety_factory.core.formats.newest import newest_search
    from safety_factory.core.formats.run import new_folder
    from safety_factory.curate.prepare import is_from_policy, load_curation
    from safety_factory.report import defences, progress, quality, terminal

    values = {
        "benign": parse.sources(benign, benign_column),
        "attacks": parse.sources(attacks, attacks_column),
        "seed": seed,
        "policy": policy,
        "teacher.model": teacher,
        "judge.model": judge,
        "rows": rows,
        "languages": languages,
        "exclude": parse.sources(exclude, None),
        "max_cost": max_cost,
    }
    overrides = parse.overrides(values, settings)
    if not runs and "policy" not in overrides:
        runs = [newest_search()]
        output.say(f"Curating the newest run, {runs[0]}.")
    runs = runs or []
    curation = load_curation(overrides)
    if dry_run or is_from_policy(runs, curation):
        rules, forecast = workflows.plan_curation(runs, settings=overrides, base_model=base_model)
        output.say(quality.policy_text(rules))
        if dry_run:
            text = terminal.forecast_text(forecast.usage, forecast.cost, forecast.max_cost, most=False)
            output.show({"policy": rules.model_dump(mode="json"), **forecast.model_dump()}, text, as_json)
            return
    elif unused := [
        key for key in _FOR_A_TEACHER if key in overrides and not (key == "max_cost" and curation.teacher)
    ]:
        raise InputError(f"'{unused[0]}' is for data from a policy. Name a policy with --policy.")
    out = out or new_folder("data")
    with running.resumable(out), progress.steps_bar() as advance:
        workflows.curate(
            runs, out, settings=overrides, base_model=base_model, answers=answers, on_progress=advance
        )
    data = DataSet.read(out)
    output.show(defences.dataset_summary(data, out), defences.dataset_text(data, out), as_json)
