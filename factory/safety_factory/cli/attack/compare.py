"""`factory compare` tests whether two runs, or two scans, differ."""

from pathlib import Path
from typing import Annotated

from safety_factory.cli import flags, output
from safety_factory.cli.flags import argument, option


def compare(
    first: Annotated[Path, argument("The folder of the earlier run or scan.")],
    second: Annotated[Path, argument("The folder of the later one.")],
    page: Annotated[Path | None, option("FILE", "Also write the comparison as an HTML page.")] = None,
    as_json: flags.Json = False,
) -> None:
    """Say whether two runs' rates differ by more than noise, or what changed between two scans."""
    from safety_factory import workflows
    from safety_factory.core.formats.contrast import Contrast
    from safety_factory.core.scan.results import Scan
    from safety_factory.report.answers.pages import write_contrast
    from safety_factory.report.answers.terminal import scan_contrast_text
    from safety_factory.report.terminal import contrast_text

    found = workflows.compare_scans(first, second) if Scan.is_in(first) else workflows.compare(first, second)
    if page:
        write_contrast(found, page)
    output.show(
        found, contrast_text(found) if isinstance(found, Contrast) else scan_contrast_text(found), as_json
    )
