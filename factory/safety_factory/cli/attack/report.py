"""`factory report` rebuilds a run's report."""

from safety_factory.cli import flags, output


def report(run: flags.Run = None, as_json: flags.Json = False) -> None:
    """Rebuild a run's summary, findings and HTML report from its logs."""
    from safety_factory import workflows
    from safety_factory.report.terminal import summary_text

    summary = workflows.report(run)
    if run is None:
        output.say(f"Using the newest run, {summary.run}.")
    output.show(summary, summary_text(summary), as_json)
