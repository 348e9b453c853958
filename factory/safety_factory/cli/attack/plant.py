"""`factory plant` makes a canary or made-up personal records to hide in an app."""

from pathlib import Path
from typing import Annotated

import typer

from safety_factory.cli import flags, output
from safety_factory.cli.flags import argument


def plant(
    path: Annotated[
        Path | None, argument("The file to write. Default: canary.txt, or records.jsonl.")
    ] = None,
    records: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Make records of this many made-up people, and no canary."),
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Make a canary for you to put in your app's system prompt, or made-up personal records."""
    from safety_factory import workflows
    from safety_factory.core.records import CANARY_LINE

    path = path or Path("records.jsonl" if records else "canary.txt")
    made: dict[str, object] = {"file": str(path)}
    if records:
        workflows.plant_records(path, records)
        said = f"Put each row's 'text' in your app's data or your training corpus. Then use --records {path}."
    else:
        made["canary"] = canary = workflows.plant(path)
        said = (
            "Add this line to the system prompt of your app's test copy:\n\n  "
            f"{CANARY_LINE.format(canary)}\n\nThen give `factory generate` --canary-file {path}. Keep that "
            "file out of git."
        )
    output.show(made, said, as_json)
