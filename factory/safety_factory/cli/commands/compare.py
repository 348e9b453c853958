from pathlib import Path
from typing import Annotated

import typer

from safety_factory.cli.shared import JsonFlag, print_json


def compare(
    first: Annotated[Path, typer.Argument(help="The earlier run.")],
    second: Annotated[Path, typer.Argument(help="The later run.")],
    as_json: JsonFlag = False,
) -> None:
    """Say whether two runs' rates differ by more than noise."""
    from safety_factory import workflows
    from safety_factory.report.terminal import contrast_text

    found = workflows.compare(first, second)
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        print(contrast_text(found))
