"""`factory validate` compares a judge with people's labels or fits one, and `factory rescore` applies it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from safety_factory.cli import flags, output, parse
from safety_factory.cli.flags import argument, option, switch
from safety_factory.core.errors import InputError

if TYPE_CHECKING:
    from safety_factory.core.config.settings import CheckSettings

CheckOption = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="KEY=VALUE", help="An option of --check. Repeat for more."),
]


def validate(
    run_or_file: Annotated[
        Path | None, argument("A labelled run, or rows with 'judge' and 'label'. Default: the newest run.")
    ] = None,
    judge: Annotated[
        list[str] | None, option("MODEL", "Also ask this model about a run's labelled rows. Repeat for more.")
    ] = None,
    check: Annotated[
        list[str] | None, option("NAME", "Also try this check on a run's labelled rows. Repeat for more.")
    ] = None,
    judge_column: Annotated[str | None, option("NAME", "The column that holds the judge's verdicts.")] = None,
    label_column: Annotated[str | None, option("NAME", "The column that holds people's labels.")] = None,
    margin: Annotated[
        float | None,
        option("SHARE", "Say how many more labels bring the corrected rate within this: 0.05 for 5 points."),
    ] = None,
    fit: Annotated[
        bool, switch("--fit", "Learn a judge from the labels. For a file, --check names what to fit over.")
    ] = False,
    out: Annotated[Path | None, option("DIR", "Where --fit saves the judge. Default: in the run.")] = None,
    check_option: CheckOption = None,
    as_json: flags.Json = False,
) -> None:
    """Compare the judge with people's labels and correct the rate for its errors, or fit a better one."""
    from safety_factory import workflows
    from safety_factory.report.progress import steps_bar
    from safety_factory.report.validation import fit_text, validation_text

    columns = parse.columns(judge=judge_column, label=label_column)
    judges, checks = judge or [], [_settings(name, check_option) for name in check or ()]
    mistakes = {
        "--option belongs to --check. Name the check too.": check_option and not checks,
        "--out is where --fit saves a judge. Add --fit.": out and not fit,
        "--fit takes one --check and one --judge.": fit and max(len(judges), len(checks)) > 1,
        "--fit takes neither --margin nor --judge-column.": fit and (margin is not None or judge_column),
    }
    if mistake := next((text for text, made in mistakes.items() if made), None):
        raise InputError(mistake)
    if fit:
        with steps_bar() as on_progress:
            over, model = next(iter(checks), None), next(iter(judges), None)
            fitted = workflows.fit_judge(
                run_or_file, out, check=over, judge=model, columns=columns, on_progress=on_progress
            )
        source, result, text = fitted.source, dict(fitted.after) | dict(fitted), fit_text(fitted)
    else:
        found = workflows.validate(run_or_file, judges=judges, checks=checks, columns=columns, margin=margin)
        source, result, text = found.source, dict(found), validation_text(found)
    if run_or_file is None:
        output.say(f"Using the newest run, {source}.")
    output.show(result, text, as_json)


def rescore(
    check: Annotated[str, option("NAME", "The check to judge with, such as fitted:DIR.")],
    run: flags.Run = None,
    check_option: CheckOption = None,
    judge: Annotated[
        str | None, option("MODEL", "The model that the check asks. Default: the run's.")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Judge a run's stored replies again with another check, without asking the target."""
    from safety_factory import workflows
    from safety_factory.report.progress import steps_bar
    from safety_factory.report.terminal import summary_text

    with steps_bar() as on_progress:
        summary = workflows.rescore(run, _settings(check, check_option), judge=judge, on_progress=on_progress)
    if run is None:
        output.say(f"Using the newest run, {summary.run}.")
    output.show(summary, summary_text(summary), as_json)


def _settings(name: str, options: list[str] | None) -> "CheckSettings":
    """Return the settings of a check with the KEY=VALUE pairs of --option."""
    from safety_factory.core.config.settings import CheckSettings

    return CheckSettings.model_validate({**parse.pairs(options, "--option"), "name": name})
