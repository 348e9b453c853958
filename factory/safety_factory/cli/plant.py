from pathlib import Path
from typing import Annotated

import typer

from safety_factory.cli.shared import JsonFlag, print_json
from safety_factory.report.text import printable


def plant(
    path: Annotated[Path, typer.Argument(help="The file to keep it in.")] = Path("canary.txt"),
    as_json: JsonFlag = False,
) -> None:
    """Make a canary for you to put in your app's system prompt."""
    from safety_factory import workflows
    from safety_factory.core.records import CANARY_LINE

    canary = workflows.plant(path)
    if as_json:
        print_json({"file": str(path), "canary": canary})
    else:
        print(
            f"Add this line to the system prompt of your app's test copy:\n\n  {CANARY_LINE.format(canary)}\n"
        )
        print(printable(f"Then give `factory generate` --canary-file {path}. Keep that file out of git."))
