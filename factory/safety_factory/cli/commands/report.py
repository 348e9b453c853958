from pathlib import Path
from typing import Annotated

import typer

from safety_factory.cli.shared import JsonFlag, print_json, say


def report(
    run: Annotated[Path | None, typer.Argument(help="A run folder. Default: the newest in ./runs.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Rebuild a run's summary, findings and HTML report from its logs."""
    from safety_factory import workflows
    from safety_factory.report.terminal import summary_text

    summary = workflows.report(run)
    if run is None:
        say(f"Using the newest run, {summary.run}.")
    if as_json:
        print_json(summary.model_dump(mode="json"))
    else:
        print(summary_text(summary))
