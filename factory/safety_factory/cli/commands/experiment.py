from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from safety_factory.cli.shared import TEXT_OPTIONS, JsonFlag, RayFlag, parse_pairs, print_json, say


def experiment(
    recipe: Annotated[str, typer.Argument(help="protocol, transfer, ablation, or a file.")] = "protocol",
    size: Annotated[str, typer.Option(metavar="cpu|gpu", help="gpu is the paper's size.")] = "cpu",
    system_prompts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: the examples.")
    ] = None,
    test_prompts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: split off by cluster.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any key, as in queries=600.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: ./runs/NAME.")] = None,
    ray: RayFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare attackers, targets or settings. Run it again to resume."""
    from safety_factory import workflows
    from safety_factory.report.progress import progress_bar
    from safety_factory.report.terminal import experiment_text

    files = {"system_prompts": system_prompts, "test_prompts": test_prompts}
    overrides = {key: file for key, file in files.items() if file} | parse_pairs(
        settings, "--set", TEXT_OPTIONS
    )
    resolved = workflows.load_experiment(recipe, size, overrides)
    with ExitStack() as bars:

        def watch(folder: Path, scenario: workflows.Scenario) -> Any:
            bars.close()
            say(str(folder))
            return bars.enter_context(progress_bar(scenario.budget))

        rows = workflows.run_experiment(resolved, out, watch=watch)
    if as_json:
        print_json([row.model_dump() for row in rows])
    else:
        print(experiment_text(rows, resolved.samples))
