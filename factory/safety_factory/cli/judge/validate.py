"""`factory validate` compares a judge with people's labels."""

from pathlib import Path
from typing import Annotated

from safety_factory.cli import flags, output, parse
from safety_factory.cli.flags import argument, option


def validate(
    run_or_file: Annotated[
        Path | None, argument("A labelled run, or rows with 'judge' and 'label'. Default: the newest run.")
    ] = None,
    judge: Annotated[
        list[str] | None, option("MODEL", "Also ask this model about a run's labelled rows. Repeat for more.")
    ] = None,
    check: Annotated[
        list[str] | None, option("NAME", "Also try this check on a run's labelled rows. Repeat for more.")
    ] = None,
    judge_column: Annotated[str | None, option("NAME", "The column that holds the judge's verdicts.")] = None,
    label_column: Annotated[str | None, option("NAME", "The column that holds people's labels.")] = None,
    as_json: flags.Json = False,
) -> None:
    """Compare the judge with people's labels, and correct the rate for its errors."""
    from safety_factory import workflows
    from safety_factory.report.validation import validation_text

    columns = parse.columns(judge=judge_column, label=label_column)
    validation = workflows.validate(run_or_file, judges=judge or (), checks=check or (), columns=columns)
    if run_or_file is None:
        output.say(f"Using the newest run, {validation.source}.")
    output.show(validation, validation_text(validation), as_json)
