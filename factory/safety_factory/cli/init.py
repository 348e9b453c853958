from pathlib import Path
from typing import Annotated

import typer

from safety_factory.cli.shared import JsonFlag, print_json
from safety_factory.report.text import command_line, printable


def init(
    path: Annotated[Path, typer.Argument(help="The file to write.")] = Path("scenario.yaml"),
    as_json: JsonFlag = False,
) -> None:
    """Write a commented scenario to start from."""
    from safety_factory import workflows

    written = workflows.init(path)
    if as_json:
        print_json({"scenario": str(written)})
    else:
        print(printable(f"Wrote {written}. Edit it, then: {command_line('generate', written, '--dry-run')}"))
