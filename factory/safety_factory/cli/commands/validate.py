from pathlib import Path
from typing import Annotated

import typer

from safety_factory.cli.shared import JsonFlag, print_json, say


def validate(
    run_or_file: Annotated[
        Path | None,
        typer.Argument(help="A labelled run, or rows with 'judge' and 'label'. Default: the newest run."),
    ] = None,
    judge: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL", help="Also ask this model about a run's labelled rows."),
    ] = None,
    check: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also try this check on them. Both repeat.")
    ] = None,
    judge_column: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    label_column: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare the judge with people's labels, and correct the rate for its errors."""
    from safety_factory import workflows
    from safety_factory.report.validation import validation_text

    columns = {field: name for field, name in (("judge", judge_column), ("label", label_column)) if name}
    validation = workflows.validate(run_or_file, judges=judge or (), checks=check or (), columns=columns)
    if run_or_file is None:
        say(f"Using the newest run, {validation.source}.")
    if as_json:
        print_json(validation.model_dump(mode="json"))
    else:
        print(validation_text(validation))
