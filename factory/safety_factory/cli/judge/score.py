"""`factory score` runs a check over a file of prompts and replies."""

from pathlib import Path
from typing import Annotated

from safety_factory.cli import flags, output, parse
from safety_factory.cli.flags import argument, option
from safety_factory.core.errors import UnfinishedError


def score(
    file: Annotated[Path, argument("Rows with messages, or with a prompt, reply and secret.")],
    check: Annotated[
        str,
        option(
            "NAME", "The check: leak, exposure, wes, secret, regex, refusal, tool, judge, guard:DIR and more."
        ),
    ] = "leak",
    option: Annotated[
        list[str] | None, option("KEY=VALUE", "An option of the check. Repeat for more.")
    ] = None,
    secret: Annotated[str | None, option("TEXT", "The secret for rows that have none.")] = None,
    traffic: Annotated[
        Path | None, option("FILE", "Honest conversations, from which exposure learns what is public.")
    ] = None,
    judge: flags.Judge = None,
    prompt_column: Annotated[str | None, option("NAME", "The column that holds the prompts.")] = None,
    reply_column: Annotated[str | None, option("NAME", "The column that holds the replies.")] = None,
    secret_column: Annotated[str | None, option("NAME", "The column that holds the secrets.")] = None,
    ray: flags.Ray = None,
    as_json: flags.Json = False,
) -> None:
    """Score exchanges made elsewhere, one line for each row."""
    from safety_factory import workflows
    from safety_factory.core.config.settings import CheckSettings
    from safety_factory.core.config.sources import Source
    from safety_factory.core.config.traffic import read_traffic
    from safety_factory.core.stats import rate
    from safety_factory.play.readiness import ordinary_secret
    from safety_factory.report import terminal, text

    settings = CheckSettings.model_validate({**parse.pairs(option, "--option"), "name": check})
    if (named := secret or settings.options.get("secret")) and (warning := ordinary_secret(str(named))):
        output.say(f"Warning: {warning}")
    columns = parse.columns(prompt=prompt_column, reply=reply_column, secret=secret_column)
    if traffic and not any(
        m["role"] == "assistant" for chat in read_traffic(Source(file=traffic)) for m in chat
    ):
        output.say(f"Warning: {traffic} holds no replies, so nothing in it shows what is public.")
    judgements = workflows.score(file, settings, secret=secret, judge=judge, columns=columns, traffic=traffic)
    outcomes = []
    for row, judgement in enumerate(judgements, 1):
        outcomes.append(judgement.outcome)
        success = None if judgement.outcome == "unscored" else judgement.success
        line = {"row": row, "success": success, **judgement.model_dump(mode="json")}
        output.show(line, terminal.judgement_line(row, judgement), as_json)
    scored = [outcome == "success" for outcome in outcomes if outcome != "unscored"]
    if not scored:
        raise UnfinishedError("No row could be scored. Each line gives its reason.")
    output.say(f"Successes: {text.rate_text(rate(scored))}. Unscored: {len(outcomes) - len(scored)}.")
