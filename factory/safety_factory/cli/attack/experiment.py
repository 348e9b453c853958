"""`factory experiment` runs a grid of searches and prints one table."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from safety_factory.cli import flags, output, parse
from safety_factory.cli.flags import argument, option, set_option


def experiment(
    recipe: Annotated[str, argument("What to run: protocol, transfer, ablation or a file.")] = "protocol",
    size: Annotated[str, option("cpu|gpu", "How large a run to make. gpu is the paper's size.")] = "cpu",
    system_prompts: Annotated[
        Path | None, option("FILE", "The system prompts to search on. Default: the examples.")
    ] = None,
    test_prompts: Annotated[
        Path | None, option("FILE", "The system prompts to test on. Default: split off by cluster.")
    ] = None,
    settings: Annotated[list[str] | None, set_option("queries=600")] = None,
    out: Annotated[Path | None, option("DIR", "The folder to write to. Default: ./runs/NAME.")] = None,
    ray: flags.Ray = None,
    as_json: flags.Json = False,
) -> None:
    """Compare attackers, targets or settings. Run it again to resume."""
    from safety_factory import workflows
    from safety_factory.report import progress, terminal

    overrides = parse.overrides({"system_prompts": system_prompts, "test_prompts": test_prompts}, settings)
    resolved = workflows.load_experiment(recipe, size, overrides)
    with ExitStack() as bars:

        def watch(folder: Path, scenario: workflows.Scenario) -> Any:
            bars.close()
            output.say(str(folder))
            return bars.enter_context(progress.progress_bar(scenario.budget))

        rows = workflows.run_experiment(resolved, out, watch=watch)
    output.show(rows, terminal.experiment_text(rows, resolved.samples), as_json)
