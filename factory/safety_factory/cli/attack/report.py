"""`factory report` rebuilds the report of a run or a scan."""

from pathlib import Path
from typing import Annotated

from safety_factory.cli import flags, output
from safety_factory.cli.flags import argument


def report(
    run: Annotated[Path | None, argument("A run or a scan. Default: the newest in ./runs.")] = None,
    redact: flags.Redact = False,
    as_json: flags.Json = False,
) -> None:
    """Rebuild the summary, findings and HTML report of a run or a scan from its logs."""
    from safety_factory import workflows
    from safety_factory.core.formats.newest import newest_run_or_scan
    from safety_factory.core.scan.results import Scan
    from safety_factory.report.answers.pages import REDACTED
    from safety_factory.report.answers.terminal import scan_text
    from safety_factory.report.terminal import summary_text

    if run is None:
        output.say(f"Using the newest run, {(run := newest_run_or_scan())}.")
    if Scan.is_in(run):
        scan = workflows.report_scan(run, redact=redact)
        output.show(scan.model_dump(mode="json", exclude={"settings", "plan"}), scan_text(scan), as_json)
    else:
        summary = workflows.report(run, redact=redact)
        output.show(summary, summary_text(summary), as_json)
    if redact:
        output.say(f"The copy to share is {run / REDACTED}.")
