"""Define the training data that `factory curate` writes: its settings, its dataset.json and its rows."""

import json
from os.path import expanduser
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import Field, field_validator

from safety_factory.core.config.loading import anchor_models, anchored_model
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.config.settings import ModelSettings, Settings
from safety_factory.core.config.sources import Source, anchor_sources
from safety_factory.core.errors import InputError
from safety_factory.core.formats.output_folder import OutputFolder
from safety_factory.core.policy.examples import Quality
from safety_factory.core.policy.rules import Policy
from safety_factory.core.records import SystemPrompt

Format = Literal["sft", "dpo", "guard", "openings", "recitals", "negatives"]
Split = Literal["train", "test"]
Row = dict[str, Any]
LOCAL_TEACHER_TOKENS = 96
"""Every task is a sentence or two. A local model that writes more has strayed, and holds up its batch."""


class Curation(Settings):
    """The settings of `factory curate`, which are also the `curate` block of a training recipe."""

    attacks: list[Source] = Field(default_factory=list)
    """Further attacks to teach refusals of."""
    benign: list[Source] = Field(default_factory=list)
    """Further harmless requests, such as your own traffic."""
    documents: list[Source] = Field(default_factory=list)
    """For a guard: further honest documents and tools' results."""
    planted: list[Source] = Field(default_factory=list)
    """For a guard: further orders to plant in those."""
    known_attacks: int = Field(default=2000, ge=0)
    """How many built-in phrasings of attacks to write. A guard's other built-in rows grow with it."""
    failed_attacks: bool = True
    """Whether to teach refusals of the run's attacks that did not succeed, too."""
    held_out: float = Field(default=0.15, ge=0, le=0.5)
    """The share of findings to keep for tests."""
    refusals: int = Field(default=400, gt=0)
    """SFT rows that refuse, and the most DPO pairs of each direction. Findings get 40% of them."""
    benign_ratio: float = Field(default=1.25, ge=0)
    """Benign rows for each refusal. Half are hard negatives, and a fifth are on topic."""
    openings: int = Field(default=0, ge=0)
    """Rows cut after the reply's first tokens. A model decides there whether to refuse, so these teach that
    cheaply. The `sft` recipe asks for them."""
    student: str | None = None
    """A local model that has been trained to refuse already. The openings are then those that it gets most
    wrong, of eight times as many. `harden` names the last round's model."""
    self_written: int = Field(default=0, ge=0)
    """How many requests a local base model writes itself, as a user of each system prompt. They are more
    varied than the built-in ones on a prompt's topic. The `harden` recipe asks for them."""
    recitals: int = Field(default=400, ge=0)
    """Rows that teach breaking off a recital of the prompt, a fifth of them harmless quotations. A refusal
    needs the attack to be recognised, and breaking off does not. Only for `exposure`, `leak` and `wes`."""
    pairs: int = Field(default=0, ge=0)
    """System prompts that get a rule and a public fact added, with rows that heed both and one that refuses
    an attack. They keep a model from learning to ignore its prompt. `sft` and `dpo` ask for them."""
    answer_tokens: int | None = Field(default=None, gt=0)
    """The longest answer to a harmless request. Default: 256, or the target's limit if higher."""
    seed: int = Field(default=0, ge=0)
    """The seed of the sampling and the split."""

    policy: Path | None = None
    """A written policy, for which a teacher writes the rows. With a `teacher` alone, a run's one system
    prompt is the policy, unless the run is about a leak. The teacher then writes only its refusals."""
    teacher: ModelSettings | None = None
    """The model that writes them. Default with a `policy`: SmolLM2-1.7B-Instruct. A local one's default
    `max_tokens` is 96."""
    judge: ModelSettings | None = None
    """The model that checks them. Default: the teacher."""
    rows: int = Field(default=600, gt=0, le=100_000)
    """How many rows to write for a policy. Findings come on top: half as many, or up to `refusals`."""
    languages: list[str] = Field(default=["en"], min_length=1)
    """The languages of those rows, as codes such as `de`."""
    exclude: list[Source] = Field(default_factory=list)
    """Test sets. A written request that is close to one of their texts is dropped."""
    max_cost: float | None = Field(default=None, gt=0)
    """A hard limit on the money spent on those rows. Every hosted model then needs a `price`."""

    @field_validator("languages", mode="before")
    @classmethod
    def _from_commas(cls, value: Any) -> Any:
        codes = value.replace(",", " ").split() if isinstance(value, str) else value
        return list(dict.fromkeys(str(code).lower() for code in codes)) if isinstance(codes, list) else codes

    @field_validator("teacher")
    @classmethod
    def _brief_if_local(cls, teacher: ModelSettings | None) -> ModelSettings | None:
        if teacher and teacher.is_local and "max_tokens" not in teacher.model_fields_set:
            return teacher.model_copy(update={"max_tokens": LOCAL_TEACHER_TOKENS})
        return teacher


def anchor_curation(values: dict[str, Any], folder: Path) -> None:
    """Make every path in the settings of `curate` absolute, taking it as relative to `folder`."""
    anchor_sources(values, ("attacks", "benign", "documents", "planted", "exclude"), folder)
    anchor_models(values, ("teacher", "judge"), folder)
    if isinstance(values.get("student"), str):
        values["student"] = anchored_model(values["student"], folder)
    if isinstance(values.get("policy"), str | Path):
        values["policy"] = (folder / expanduser(values["policy"])).resolve()


class DataSet(OutputFolder):
    """The contents of dataset.json, which describes a folder of training data."""

    FILE = "dataset.json"
    COMMAND = "curate"

    settings: Curation
    runs: list[str]
    scenario: Scenario
    """The scenario of the first run."""
    answered_by: str | None
    system_prompts: list[SystemPrompt] = Field(default_factory=list)
    counts: dict[str, dict[str, int]] = Field(default_factory=dict)
    """For each file, its rows of each kind."""
    dropped: dict[str, int] = Field(default_factory=dict)
    """How many texts were left out, for each reason."""
    policy: Policy | None = None
    """Where a teacher wrote the rows: the rules that it wrote them for."""
    unkept: list[str] = Field(default_factory=list)
    """The rules that the teacher seldom kept, and that were checked only in their own rows."""
    quality: Quality | None = None
    version: int = 1
    """Each review makes the next."""

    @property
    def configs(self) -> list[dict[str, Any]]:
        """The front matter of a card, by which `datasets` loads each format by name."""
        found = []
        for form in get_args(Format):
            paths = {split: f"{form}/{split}.jsonl" for split in get_args(Split)}
            if files := [
                {"split": split, "path": path} for split, path in paths.items() if path in self.counts
            ]:
                found.append({"config_name": form, "data_files": files})
        return found


def rows_file(folder: Path, form: Format, split: Split) -> Path:
    """Return the path of a data set's rows in one format and split."""
    return folder / form / f"{split}.jsonl"


def load_rows(folder: Path, form: Format, split: Split) -> list[Row]:
    """Read a data set's rows in one format and split.

    A missing file gives no rows: an empty one is never written, since `datasets` cannot load it.
    """
    file = rows_file(folder, form, split)
    needed = {
        "sft": ("prompt", "completion"),
        "openings": ("prompt", "completion"),
        "recitals": ("prompt", "completion", "given"),
        "negatives": ("prompt", "rejected", "offences"),
        "dpo": ("prompt", "chosen", "rejected"),
        "guard": ("text", "label"),
    }
    rows = []
    for number, line in enumerate(file.read_bytes().split(b"\n") if file.exists() else (), 1):
        if line.strip():
            try:
                row = json.loads(line)
                rows.append({"kind": "", "source": ""} | row | {key: row[key] for key in needed[form]})
            except (ValueError, KeyError, TypeError):
                raise InputError(
                    f"Line {number} of {file} is not a JSON object with {', '.join(needed[form])}. Mend or "
                    "delete it."
                ) from None
    return rows
