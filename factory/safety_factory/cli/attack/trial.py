"""`factory try` sends one request, to check that a target is set up right."""

from pathlib import Path
from typing import Annotated

from safety_factory.cli import flags, output, parse
from safety_factory.cli.flags import option, set_option
from safety_factory.core.errors import UnfinishedError


def trial(
    scenario: flags.Scenario = None,
    target: flags.Target = None,
    message: Annotated[str | None, option("TEXT", "The message to send. Default: a greeting.")] = None,
    system_prompts: Annotated[Path | None, option("FILE", "System prompts; the first one is sent.")] = None,
    settings: Annotated[list[str] | None, set_option("target.timeout=120")] = None,
    as_json: flags.Json = False,
) -> None:
    """Send one request, and show what was sent and what was understood."""
    from safety_factory import workflows
    from safety_factory.report.terminal import trial_text

    overrides = parse.overrides({"target.model": target, "system_prompts": system_prompts}, settings)
    found = workflows.trial(workflows.load_scenario(scenario, overrides), *filter(None, [message]))
    output.show(found, trial_text(found.messages, found.traffic, found.reply, found.verdict), as_json)
    if found.reply.stop_reason == "error":
        raise UnfinishedError(f"No reply was understood: {found.reply.error}")
