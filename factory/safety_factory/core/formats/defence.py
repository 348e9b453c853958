"""A training recipe, and the defence.json that describes what it made."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from safety_factory.core.config.loading import anchored_model, find_recipe, flattened, override, read_settings
from safety_factory.core.config.settings import Settings, TrainingPrecision, validate
from safety_factory.core.config.sources import Source, anchor_sources
from safety_factory.core.errors import InputError
from safety_factory.core.formats.dataset import SOURCE_KEYS, Curation
from safety_factory.core.formats.output_folder import OutputFolder
from safety_factory.core.hardware import best_device


class Lora(Settings):
    rank: int = Field(default=16, gt=0)
    alpha: float = Field(default=32, gt=0)
    modules: list[str] | Literal["all-linear"] = "all-linear"


class Recipe(Settings):
    """docs/defences.md describes every key."""

    name: str = Field(min_length=1)
    method: Literal["sft", "dpo", "guard"]
    data: Literal["findings", "refusals", "injections"] = "findings"
    base_model: str | None = None
    curate: Curation = Curation()

    epochs: float = Field(default=1, gt=0)
    learning_rate: float = Field(default=5e-4, gt=0)
    batch: int = Field(default=8, gt=0)
    max_length: int = Field(default=1024, gt=0)
    precision: TrainingPrecision = "auto"
    hardware: Literal["auto", "cpu", "gpu"] = "auto"
    """Whether the file's `gpu` block applies. Loading settles it."""
    checkpoint_seconds: float = Field(default=60, ge=0)
    seed: int = Field(default=0, ge=0)
    lora: Lora = Lora()
    beta: float = Field(default=0.1, gt=0)
    sft_weight: float = Field(default=0, ge=0)

    refusal: str | None = None
    tasks: Source | None = None
    examples: int = Field(default=400, gt=0)
    delimiters: bool = False

    false_positive_rate: float = Field(default=0.01, gt=0, lt=1)
    traffic: Source | None = None
    window: int = Field(default=64, ge=16)

    @model_validator(mode="after")
    def _data_fits(self) -> Self:
        if (self.method, self.data) in (("guard", "refusals"), ("guard", "injections"), ("dpo", "refusals")):
            raise ValueError(f"the method '{self.method}' cannot train on '{self.data}'; use 'findings'")
        return self

    @property
    def needs_answers(self) -> bool:
        return self.method != "guard" and self.data == "findings"


def load_recipe(source: str | Path | Recipe = "sft", overrides: Mapping[str, Any] | None = None) -> Recipe:
    """Read a training recipe by file or name, and apply overrides such as {"lora.rank": 8}."""
    if isinstance(source, Recipe):
        if (overrides or {}).get("hardware", "auto") not in ("auto", source.hardware):
            raise InputError(
                "This recipe is sized already. To change 'hardware', name it again with --recipe."
            )
        values, source = source.model_dump(), source.name
    else:
        path = find_recipe(str(source), "defence")
        values = read_settings(path, "defence")
        _size_for_hardware(values, (overrides or {}).get("hardware"), path)
        _anchor(values, path.parent)
    for key, value in (overrides or {}).items():
        if (key, value) != ("hardware", "auto"):
            override(values, key, deepcopy(value))
    _anchor(values, Path.cwd())
    return validate(Recipe, values, str(source))


def _size_for_hardware(values: dict[str, Any], wanted: str | None, path: Path) -> None:
    larger = values.pop("gpu", None) or {}
    if not isinstance(larger, dict):
        raise InputError(f"{path}: 'gpu' needs keys and values, such as 'batch: 32'.")
    hardware = wanted or values.get("hardware", "auto")
    if larger and hardware == "auto":
        hardware = values["hardware"] = "gpu" if best_device() == "cuda" else "cpu"
    for key, value in flattened(larger if hardware == "gpu" else {}).items():
        override(values, key, value)


def _anchor(values: dict[str, Any], folder: Path) -> None:
    anchor_sources(values, ("tasks", "traffic"), folder)
    if isinstance(values.get("curate"), dict):
        anchor_sources(values["curate"], SOURCE_KEYS, folder)
    if isinstance(values.get("base_model"), str):
        values["base_model"] = anchored_model(values["base_model"], folder)


class Defence(OutputFolder):
    FILE = "defence.json"
    COMMAND = "align"

    recipe: Recipe
    """With its base model filled in."""
    source: str | None
    """The run or data set that it was asked to learn from."""
    data: str | None = None
    """The data set's folder, relative to this one's if it is inside."""
    rows: dict[str, int] = Field(default_factory=dict)
    """The training rows of each kind."""
    too_long: int = 0
    steps: int = 0
    processes: int = 1
    sharded: bool = False
    loss: float | None = None
    minutes: float = 0
    warning: str | None = None
    calibration: dict[str, Any] = Field(default_factory=dict)
    """For a guard: its threshold, and the held-out rates at it."""
    trained_on: list[str] = Field(default_factory=list)
    """A fingerprint of each text in the training prompts, so that an evaluation can notice an overlap."""
