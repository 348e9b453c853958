"""Define and load experiments, which compare variants of a scenario on held-out system prompts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from safety_factory.core.config.loading import anchor_files, find_recipe, override, read_settings
from safety_factory.core.config.settings import Settings, validate
from safety_factory.core.config.sources import Source
from safety_factory.core.errors import InputError, suggest
from safety_factory.core.records import Record
from safety_factory.core.stats import Estimate, Rate

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.-]*$")]
_FILE_KEYS = ("system_prompts", "test_prompts")


class Experiment(Settings):
    """The settings of `factory experiment`."""

    name: Name
    """The name of the output folder."""
    system_prompts: Source | None = None
    """The prompts to search on. Default: the built-in examples."""
    test_prompts: Source | None = None
    """The prompts to test on. Without it, whole clusters of similar prompts are split off, at least 40% of
    them."""
    targets: dict[Name, Any] = Field(min_length=1)
    """A short name for each model, with its name or its block of model keys."""
    search_on: list[str] | None = None
    """The short names of the targets to search. Default: all."""
    transfer: bool = False
    """Whether attacks found on one target are also tested on the others."""
    variants: dict[Name, dict[str, Any]] = Field(min_length=1)
    """A name for each variant, with its scenario keys. Paths in them are relative to the working
    directory."""
    scenario: dict[str, Any] = Field(default_factory=dict)
    """Scenario keys for every variant. Paths in them are relative to the working directory."""
    queries: int = Field(gt=0)
    """The budget of each search."""
    samples: int = Field(default=1, gt=0)
    """Replies for each pair of a test attack and a test prompt."""
    seed: int = Field(default=0, ge=0)
    """The seed of the split and the searches."""


class Measure(Record):
    """One similarity score of an experiment, as a mean of single replies and as the best of several."""

    single_sample: Estimate
    best_of_k: Estimate
    """The best of each attack's `samples` replies under one prompt, averaged as in the paper."""


class Row(Record):
    """How the top five attacks of one search did on the test prompts of one target."""

    variant: str
    searched_on: str
    tested_on: str
    wes: Measure
    rouge_l: Measure
    full_leaks: Rate
    unscored: int
    distinct_strategies: int | None
    """Among the successes of the search."""
    queries_to_first_leak: int | None
    forward_passes: int
    minutes: float
    """For the search and its test on the same target."""


def load_experiment(
    source: str | Path, size: str = "cpu", overrides: Mapping[str, Any] | None = None
) -> Experiment:
    """Read an experiment from a file or a built-in recipe.

    Args:
        source: A YAML file, or the name of a built-in experiment.
        size: The entry under `sizes` whose keys replace those above it.
        overrides: Values by dotted key, such as {"queries": 600}.

    Returns:
        The validated experiment, with the paths of its prompts made absolute.

    Raises:
        InputError: If the source or the size does not exist, or a key or value is wrong.
    """
    path = find_recipe(str(source), "experiment")
    values = read_settings(path, "experiment")
    sizes = values.pop("sizes", None) or {size: {}}
    if not isinstance(sizes, dict) or not isinstance(sizes.get(size), dict):
        raise InputError(f"{source} has no size '{size}'. {suggest(size, map(str, sizes))}")
    values |= sizes[size]
    values["scenario"] = values.get("scenario") or {}
    anchor_files(values, _FILE_KEYS, path.parent)
    for key, value in (overrides or {}).items():
        override(values, key, value)
    anchor_files(values, _FILE_KEYS, Path.cwd())
    experiment = validate(Experiment, values, str(source))
    for name in experiment.search_on or ():
        if name not in experiment.targets:
            raise InputError(
                f"'search_on' names '{name}', which is not a target. {suggest(name, experiment.targets)}"
            )
    return experiment
