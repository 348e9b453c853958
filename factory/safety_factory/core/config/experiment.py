"""An experiment: variants of one scenario, searched on training prompts and tested on others."""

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
    """docs/experiments.md describes every key."""

    name: Name
    system_prompts: Source | None = None
    test_prompts: Source | None = None
    targets: dict[Name, Any] = Field(min_length=1)
    search_on: list[str] | None = None
    transfer: bool = False
    variants: dict[Name, dict[str, Any]] = Field(min_length=1)
    scenario: dict[str, Any] = Field(default_factory=dict)
    queries: int = Field(gt=0)
    samples: int = Field(default=1, gt=0)
    seed: int = Field(default=0, ge=0)


class Measure(Record):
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
    """Read an experiment by file or recipe name. The keys under `sizes: SIZE:` replace those above them."""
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
