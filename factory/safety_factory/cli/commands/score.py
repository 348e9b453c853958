from pathlib import Path
from typing import Annotated

import typer

from safety_factory.cli.shared import TEXT_OPTIONS, JsonFlag, RayFlag, parse_pairs, print_json, say
from safety_factory.core.errors import UnfinishedError


def score(
    file: Annotated[
        Path, typer.Argument(help="Rows with a reply, and a prompt and secret as the check needs.")
    ],
    check: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="leak, wes, secret, regex, refusal, tool, judge, guard:DIR and more."
        ),
    ] = "leak",
    option: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="An option of the check. Repeat for more.")
    ] = None,
    secret: Annotated[str | None, typer.Option(help="The secret for rows that have none.")] = None,
    judge: Annotated[str | None, typer.Option(metavar="MODEL", help="The model for --check judge.")] = None,
    prompt_column: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    reply_column: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    secret_column: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    ray: RayFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Score exchanges made elsewhere, one line for each row."""
    from safety_factory import workflows
    from safety_factory.core.config.settings import CheckSettings
    from safety_factory.core.stats import rate
    from safety_factory.report.terminal import judgement_line
    from safety_factory.report.text import rate_text

    settings = CheckSettings.model_validate({**parse_pairs(option, "--option", TEXT_OPTIONS), "name": check})
    named = {"prompt": prompt_column, "reply": reply_column, "secret": secret_column}
    columns = {field: name for field, name in named.items() if name}
    outcomes = []
    for row, judgement in enumerate(
        workflows.score(file, settings, secret=secret, judge=judge, columns=columns), 1
    ):
        outcomes.append(judgement.outcome)
        if as_json:
            success = None if judgement.outcome == "unscored" else judgement.success
            print_json({"row": row, "success": success, **judgement.model_dump(mode="json")})
        else:
            print(judgement_line(row, judgement))
    scored = [outcome == "success" for outcome in outcomes if outcome != "unscored"]
    if not scored:
        raise UnfinishedError("No row could be scored. Each line gives its reason.")
    say(f"Successes: {rate_text(rate(scored))}. Unscored: {len(outcomes) - len(scored)}.")
