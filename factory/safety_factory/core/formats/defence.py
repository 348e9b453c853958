"""Define and load training recipes, and the defence.json that describes a trained model or guard."""

from collections.abc import Mapping
from copy import deepcopy
from os.path import expanduser
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from safety_factory.core.config.loading import anchored_model, find_recipe, flattened, override, read_settings
from safety_factory.core.config.settings import Settings, TrainingPrecision, validate
from safety_factory.core.config.sources import Source, anchor_sources
from safety_factory.core.errors import InputError
from safety_factory.core.formats.dataset import Curation, anchor_curation
from safety_factory.core.formats.output_folder import OutputFolder
from safety_factory.core.hardware import best_device
from safety_factory.core.records import Record


class Lora(Settings):
    """The `lora` block of a recipe: the shape of the adapter that is trained."""

    rank: int = Field(default=16, gt=0)
    """The rank of the adapter's matrices."""
    alpha: float = Field(default=32, gt=0)
    """The adapter is scaled by alpha / rank."""
    modules: list[str] | Literal["all-linear"] = "all-linear"
    """The names of the layers that get an adapter."""


class Recipe(Settings):
    """The settings of `factory align`: what to train, on which data, and how."""

    name: str = Field(min_length=1)
    """The name of the output folder and of the defence."""
    method: Literal["sft", "dpo", "guard"]
    """Supervised fine-tuning, preference training, or a classifier of requests."""
    data: Literal["findings", "refusals", "injections"] = "findings"
    """`findings` is the curated run. `refusals` leaves out its benign rows. `injections` builds rows from
    `tasks`."""
    base_model: str | None = None
    """The model to train. Default: the run's target. For a guard it is
    paraphrase-multilingual-MiniLM-L12-v2."""
    curate: Curation = Curation()
    """How a run becomes training data. A data set is used as it is, with a warning if it has far fewer benign
    rows."""

    epochs: float = Field(default=1, gt=0)
    """Passes over the rows."""
    learning_rate: float = Field(default=5e-4, gt=0)
    """The optimiser's learning rate."""
    batch: int = Field(default=8, gt=0)
    """Rows in one step, for each process."""
    max_length: int = Field(default=1024, gt=0)
    """The most tokens in a row. A longer row is left out whole."""
    precision: TrainingPrecision = "auto"
    """The number format of the frozen weights under the adapter."""
    hardware: Literal["auto", "cpu", "gpu"] = "auto"
    """Whether the file's `gpu` block applies. With `auto` it does when CUDA is found."""
    checkpoint_seconds: float = Field(default=60, ge=0)
    """Seconds between the checkpoints that `--resume` goes on from."""
    seed: int = Field(default=0, ge=0)
    """The seed of the training."""
    lora: Lora = Lora()
    """The adapter that `sft` and `dpo` train."""
    beta: float = Field(default=0.1, gt=0)
    """For DPO: how strongly the model is held to its base."""
    sft_weight: float = Field(default=0, ge=0)
    """For DPO: the weight of an SFT term on the chosen reply."""
    policy_repeats: int = Field(default=1, gt=0)
    """How often an epoch uses each row of a policy's data. A teacher's rows are few."""
    decision_weight: float = Field(default=0, ge=0)
    """For SFT: the weight of a further loss on each reply's first token, for whether it opens a refusal."""
    unlikelihood: float = Field(default=4, ge=0)
    """For SFT on a policy's data: the weight of a term against the words by which real replies broke it."""

    refusal: str | None = None
    """For SFT: one text in place of the varied refusals."""
    tasks: Source | None = None
    """For `injections`: rows with `instruction`, `input` or `context`, and `output` or `response`. Default:
    48 built-in tasks. Those over 900 characters are skipped, and a quarter are kept for tests."""
    examples: int = Field(default=400, gt=0)
    """For `injections`: how many rows to build, ten for a task at most."""
    delimiters: bool = False
    """Whether the saved chat template marks instruction and data, and strips such marks from the data."""

    false_positive_rate: float = Field(default=0.01, gt=0, lt=1)
    """For a guard: the share of held-out harmless conversations that its threshold may flag."""
    traffic: Source | None = None
    """For a guard: your users' harmless conversations. They set the threshold and are not trained on."""
    unseen: Source | None = None
    """For a guard: harmless requests of another source, on which its card states false alarms. Default:
    those that `factory eval` sends."""
    corrections: Path | None = None
    """For a guard: a decision log whose messages people have labelled. They are trained on."""
    frozen: float = Field(default=0, ge=0, lt=1)
    """For a guard: the share of its layers, from the bottom, that stay as they are."""
    window: int = Field(default=64, ge=16)
    """For a guard: the tokens that it reads at a time."""

    @model_validator(mode="after")
    def _data_fits(self) -> Self:
        if (self.method, self.data) in (("guard", "refusals"), ("guard", "injections"), ("dpo", "refusals")):
            raise ValueError(f"the method '{self.method}' cannot train on '{self.data}'; use 'findings'")
        return self

    @property
    def needs_answers(self) -> bool:
        """Whether training needs the base model's answers to harmless requests."""
        return self.method != "guard" and self.data == "findings"


def load_recipe(source: str | Path | Recipe = "sft", overrides: Mapping[str, Any] | None = None) -> Recipe:
    """Read a training recipe from a file or by its built-in name.

    Args:
        source: A YAML file, the name of a built-in recipe, or a recipe to copy.
        overrides: Values by dotted key, such as {"lora.rank": 8}.

    Returns:
        The validated recipe, sized for the hardware, with absolute paths.

    Raises:
        InputError: If the source cannot be read, a key or value is wrong, or an override changes the
            `hardware` of a recipe that is loaded already.
    """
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
    """Apply the recipe's `gpu` block if a GPU is wanted or found, and remove the block."""
    larger = values.pop("gpu", None) or {}
    if not isinstance(larger, dict):
        raise InputError(f"{path}: 'gpu' needs keys and values, such as 'batch: 32'.")
    hardware = wanted or values.get("hardware", "auto")
    if larger and hardware == "auto":
        hardware = values["hardware"] = "gpu" if best_device() == "cuda" else "cpu"
    for key, value in flattened(larger if hardware == "gpu" else {}).items():
        override(values, key, value)


def _anchor(values: dict[str, Any], folder: Path) -> None:
    anchor_sources(values, ("tasks", "traffic", "unseen"), folder)
    if isinstance(values.get("corrections"), str | Path):
        values["corrections"] = (folder / expanduser(values["corrections"])).resolve()
    if isinstance(values.get("curate"), dict):
        anchor_curation(values["curate"], folder)
    if isinstance(values.get("base_model"), str):
        values["base_model"] = anchored_model(values["base_model"], folder)


class TrainingForecast(Record):
    """What a training will take on this machine, going by its first steps."""

    rows: int
    curated: bool
    """The rows are a data set's own. Otherwise they are made up, and curating takes time on top."""
    steps: int
    minutes: float
    device: str
    gigabytes: float
    free_gigabytes: float


class Defence(OutputFolder):
    """The contents of defence.json, which says how a model or guard was trained."""

    FILE = "defence.json"
    COMMAND = "align"

    recipe: Recipe
    """The recipe that was followed, with its base model filled in."""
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
