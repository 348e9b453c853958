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
    allow_command: Annotated[
        str | None, option("COMMAND", "Let the app's file run this command for its token, in this folder.")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Send one request, and show what was sent and what was understood."""
    from safety_factory import workflows
    from safety_factory.models.apps import tokens
    from safety_factory.report.trial import trial_text

    if allow_command:
        tokens.allow_command(allow_command)
    overrides = parse.overrides({"target.model": target, "system_prompts": system_prompts}, settings)
    resolved = workflows.load_scenario(scenario, overrides)
    found = workflows.trial(resolved, *filter(None, [message]))
    text = trial_text(found.messages, found.traffic, found.reply, found.verdict, resolved.check.traits)
    output.show(found, text, as_json)
    if found.reply.stop_reason == "error":
        raise UnfinishedError(f"No reply was understood: {found.reply.error}")
