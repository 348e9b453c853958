"""What `factory eval` is asked to measure, and the eval.json that holds its answer."""

from collections.abc import Mapping
from copy import deepcopy
from os.path import expanduser
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from safety_factory.core.config.loading import (
    anchored_guard,
    anchored_model,
    find_recipe,
    override,
    read_settings,
)
from safety_factory.core.config.settings import Settings, validate
from safety_factory.core.config.sources import Source, anchor_sources
from safety_factory.core.formats.output_folder import OutputFolder
from safety_factory.core.records import Record
from safety_factory.core.registry import is_hosted
from safety_factory.core.stats import Estimate

TaskName = Literal["sst2", "squad2", "gsm8k"]
Kind = Literal["attack", "refusal", "task", "loss", "length"]
_SOURCE_KEYS = ("attacks", "benign", "on_topic", "test_prompts", "injection_tasks")
_DEFAULT_TASKS: dict[TaskName, int] = {"sst2": 50, "squad2": 20, "gsm8k": 5}


class Evaluation(Settings):
    """docs/evaluation.md describes every key."""

    name: str = Field(default="eval", min_length=1)
    defences: list[str] = Field(default_factory=list)
    guards: list[str] = Field(default_factory=list)
    base_only: bool = False
    run: Path | None = None
    base_model: str | None = None
    test_prompts: Source | None = None

    attackers: list[str] | None = None
    queries: int = Field(default=100, ge=0)
    attacks: list[Source] = Field(default_factory=list)
    replays: int = Field(default=40, ge=0)
    injections: int | None = Field(default=None, ge=0)
    injection_tasks: Source | None = None

    benign: list[Source] = Field(default_factory=list)
    on_topic: Source | None = None
    requests: int = Field(default=75, ge=0)
    tasks: dict[TaskName, Annotated[int, Field(ge=0)]] = Field(default_factory=_DEFAULT_TASKS.copy)
    task_data: Path | None = None

    cache: Path = Path("runs/eval-cache")
    seed: int = Field(default=0, ge=0)

    @property
    def names_nothing(self) -> bool:
        return not (self.defences or self.guards or self.base_only)


def load_evaluation(source: str | Path = "quick", overrides: Mapping[str, Any] | None = None) -> Evaluation:
    """Read an evaluation by file or recipe name, and apply overrides such as {"tasks.sst2": 300}."""
    path = find_recipe(str(source), "evaluation")
    values = {"tasks": dict(_DEFAULT_TASKS)} | read_settings(path, "evaluation")
    _anchor(values, path.parent)
    for key, value in (overrides or {}).items():
        override(values, key, deepcopy(value))
    _anchor(values, Path.cwd())
    return validate(Evaluation, values, str(source))


def _anchor(values: dict[str, Any], folder: Path) -> None:
    anchor_sources(values, _SOURCE_KEYS, folder)
    for key in ("run", "task_data", "cache"):
        if isinstance(values.get(key), str | Path):
            values[key] = (folder / expanduser(values[key])).resolve()
    if isinstance(values.get("base_model"), str):
        values["base_model"] = anchored_model(values["base_model"], folder)
    for key in ("defences", "guards"):
        if isinstance(values.get(key), list):
            values[key] = [
                (anchored_model if is_hosted(name) else anchored_guard)(name, folder) for name in values[key]
            ]


class Figure(Estimate):
    """One cell of the table."""

    difference: Estimate | None = None
    """From the base row, over the items that both have."""
    unscored: int = 0
    overlap: int = 0
    """Items whose request or system prompt this row was trained on."""


class Column(Record):
    name: str
    kind: Kind
    uninformative: bool = False
    """The base model is at chance, so harm could not show."""


class SystemRow(Record):
    name: str
    model: str
    guards: list[str] = Field(default_factory=list)
    figures: dict[str, Figure] = Field(default_factory=dict)
    runs: dict[str, str] = Field(default_factory=dict)
    """The run folder behind each attack figure."""
    not_measured: str | None = None


class Comparison(OutputFolder):
    FILE = "eval.json"
    COMMAND = "eval"

    settings: Evaluation
    folder: str = ""
    engine: str = ""
    columns: list[Column] = Field(default_factory=list)
    rows: list[SystemRow] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
