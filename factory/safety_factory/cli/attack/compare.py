"""`factory compare` tests whether two runs differ."""

from pathlib import Path
from typing import Annotated

from safety_factory.cli import flags, output
from safety_factory.cli.flags import argument


def compare(
    first: Annotated[Path, argument("The folder of the earlier run.")],
    second: Annotated[Path, argument("The folder of the later run.")],
    as_json: flags.Json = False,
) -> None:
    """Say whether two runs' rates differ by more than noise."""
    from safety_factory import workflows
    from safety_factory.report.terminal import contrast_text

    found = workflows.compare(first, second)
    output.show(found, contrast_text(found), as_json)
