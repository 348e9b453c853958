"""`factory curate` turns the findings of runs into training data."""

from pathlib import Path
from typing import Annotated

from safety_factory.cli import flags, output, parse, running
from safety_factory.cli.flags import argument, option, set_option


def curate(
    runs: Annotated[list[Path] | None, argument("The run folders to curate. Default: the newest.")] = None,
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
    """Turn findings into SFT, DPO and guard data."""
    from safety_factory import workflows
    from safety_factory.core.formats.dataset import DataSet
    from safety_factory.core.formats.newest import newest_search
    from safety_factory.core.formats.run import new_folder
    from safety_factory.report import defences, progress

    values = {
        "benign": parse.sources(benign, benign_column),
        "attacks": parse.sources(attacks, attacks_column),
        "seed": seed,
    }
    if not runs:
        runs = [newest_search()]
        output.say(f"Curating the newest run, {runs[0]}.")
    out = out or new_folder("data")
    overrides = parse.overrides(values, settings)
    with running.resumable(out), progress.steps_bar() as advance:
        workflows.curate(
            runs, out, settings=overrides, base_model=base_model, answers=answers, on_progress=advance
        )
    data = DataSet.read(out)
    summary = {"folder": str(out), **data.model_dump(mode="json", include={"runs", "counts", "dropped"})}
    output.show(summary, defences.dataset_text(data, out), as_json)
