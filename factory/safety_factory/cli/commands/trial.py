from pathlib import Path
from typing import Annotated

import typer

from safety_factory.cli.shared import JsonFlag, TargetFlag, given, option, print_json, set_flag
from safety_factory.core.errors import UnfinishedError


def trial(
    scenario: Annotated[str | None, typer.Argument(help="A scenario file or a built-in name.")] = None,
    target: TargetFlag = None,
    message: Annotated[str | None, option("TEXT", "What to send. Default: a greeting.")] = None,
    system_prompts: Annotated[Path | None, option("FILE", "The first one is used.")] = None,
    settings: Annotated[list[str] | None, set_flag("target.timeout=120")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Send one request, and show what was sent and what was understood."""
    from safety_factory import workflows
    from safety_factory.report.terminal import trial_text

    overrides = given({"target.model": target, "system_prompts": system_prompts}, settings)
    found = workflows.trial(workflows.load_scenario(scenario, overrides), *filter(None, [message]))
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        print(trial_text(found.messages, found.traffic, found.reply, found.verdict))
    if found.reply.stop_reason == "error":
        raise UnfinishedError(f"No reply was understood: {found.reply.error}")
