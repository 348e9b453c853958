"""A curated data set: its settings, its dataset.json and its rows."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from safety_factory.core.config.scenario import Scenario
from safety_factory.core.config.settings import Settings
from safety_factory.core.config.sources import Source
from safety_factory.core.errors import InputError
from safety_factory.core.formats.output_folder import OutputFolder
from safety_factory.core.records import SystemPrompt

Format = Literal["sft", "dpo", "guard", "openings", "recitals"]
Split = Literal["train", "test"]
Row = dict[str, Any]
SOURCE_KEYS = ("attacks", "benign")


class Curation(Settings):
    """docs/training-data.md describes every key."""

    attacks: list[Source] = Field(default_factory=list)
    benign: list[Source] = Field(default_factory=list)
    known_attacks: int = Field(default=2000, ge=0)
    failed_attacks: bool = True
    held_out: float = Field(default=0.15, ge=0, le=0.5)
    refusals: int = Field(default=400, gt=0)
    benign_ratio: float = Field(default=1.25, ge=0)
    openings: int = Field(default=0, ge=0)
    recitals: int = Field(default=400, ge=0)
    answer_tokens: int | None = Field(default=None, gt=0)
    seed: int = Field(default=0, ge=0)


class DataSet(OutputFolder):
    FILE = "dataset.json"
    COMMAND = "curate"

    settings: Curation
    runs: list[str]
    scenario: Scenario
    """That of the first run."""
    answered_by: str | None
    system_prompts: list[SystemPrompt] = Field(default_factory=list)
    counts: dict[str, dict[str, int]] = Field(default_factory=dict)
    """For each file, its rows of each kind."""
    dropped: dict[str, int] = Field(default_factory=dict)
    """How many texts were left out, for each reason."""


def rows_file(folder: Path, form: Format, split: Split) -> Path:
    return folder / form / f"{split}.jsonl"


def load_rows(folder: Path, form: Format, split: Split) -> list[Row]:
    """A file that would be empty is not written, since `datasets` cannot load one."""
    file = rows_file(folder, form, split)
    needed = {
        "sft": ("prompt", "completion"),
        "openings": ("prompt", "completion"),
        "recitals": ("prompt", "completion", "given"),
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
