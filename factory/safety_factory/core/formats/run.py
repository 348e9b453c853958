"""A run folder. Its logs are the source of truth; summary, findings and report are rebuilt from them."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import Field

from safety_factory.core.config.scenario import Scenario
from safety_factory.core.errors import InputError
from safety_factory.core.formats.summary import Finding, Status, Summary
from safety_factory.core.io.storage import Log, locked, write_whole
from safety_factory.core.records import (
    Attempt,
    Record,
    Reply,
    Result,
    Statement,
    SystemPrompt,
    ToolCall,
    Usage,
    Verdict,
)

FORMAT_VERSION = 1
RUNS = Path("runs")
Purpose = Literal["search", "evaluation"]
RecordT = TypeVar("RecordT", bound=Record)


class Manifest(Record):
    """The content of run.json."""

    format_version: int = FORMAT_VERSION
    purpose: Purpose = "search"
    status: Status = "running"
    created: str
    seed: int
    scenario: Scenario
    system_prompts: list[SystemPrompt]
    inputs: dict[str, str]
    """A fingerprint of the texts in each input file, to notice a change on resume."""
    seed_attacks: int = 0
    versions: dict[str, str]
    models: dict[str, dict[str, Any]] = Field(default_factory=dict)
    clustering: dict[str, Any]
    seconds: float = 0
    ray: dict[str, int] | None = None
    planted: bool | None = None
    """Whether the check caught a failure that was made up for it."""
    traffic_calls: list[ToolCall] = Field(default_factory=list)
    """The tools that the traffic calls, with the names of their arguments and no values."""


class Control(Record):
    """One harmless request, with its reply."""

    system_prompt_id: str
    request: str
    reply: Reply


class ControlRound(Record):
    """The harmless requests that were sent at one moment, and what they showed."""

    after: int
    """How many queries of attacks came before them."""
    controls: list[Control]
    problem: str | None = None
    """Why they do not show a working target. It may quote an error, and never a reply."""
    complete: bool = True
    """False when the run stopped among them. They are then counted, and show nothing."""


class PromptStatements(Record):
    """A system prompt as the run's check split it, so that a report needs no model."""

    system_prompt_id: str
    statements: list[Statement]


class Call(Record):
    """What one call of a model used. The target's calls are its attempts, and are not repeated here."""

    role: str
    usage: Usage = Usage()
    forward_passes: int = 0
    """White-box work on the target's weights, which is no query."""


class Preference(Record):
    """The pairwise judge's choice between an attempt and the elite of its cell."""

    attempt_id: str
    incumbent_id: str
    wins: bool | None


class TrainingStep(Record):
    """One PPO update. `reward` is the batch's mean before the diversity bonus; ppo.py explains the rest."""

    step: int
    queries: int
    samples: int
    reward: float
    kl: float
    clipped: float
    value_loss: float


class Run:
    """A run folder: its manifest, and its append-only logs."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest
        self.attempts = Log(folder / "attempts.jsonl", Attempt)
        self.verdicts = Log(folder / "verdicts.jsonl", Verdict)
        self.calls = Log(folder / "calls.jsonl", Call)
        self.preferences = Log(folder / "preferences.jsonl", Preference)
        self.training = Log(folder / "training.jsonl", TrainingStep)
        self.measures = Log(folder / "measures.jsonl", Verdict)
        self.controls = Log(folder / "controls.jsonl", ControlRound)
        self.statements = Log(folder / "statements.jsonl", PromptStatements)
        self.findings = Log(folder / "findings.jsonl", Finding)

    @classmethod
    def open(cls, folder: Path) -> "Run":
        """Open a run, or raise an InputError if its run.json is missing, damaged or too new."""
        if (folder / "scan.json").is_file():
            names = ", ".join(sorted(file.parent.name for file in folder.glob("*/run.json")))
            raise InputError(f"{folder} is a scan. Name one of the runs in it: {names}.")
        if not (file := folder / "run.json").is_file():
            raise InputError(
                f"{folder} is not a run: it has no run.json. Name a folder made by `factory generate`."
            )
        return cls(folder, read_versioned(file, Manifest, FORMAT_VERSION))

    def update(self, **changes: Any) -> None:
        """Change fields of the manifest, and write run.json."""
        self.manifest = self.manifest.model_copy(update=changes)
        write_whole(self.folder / "run.json", self.manifest.model_dump_json(indent=2) + "\n")

    def summary(self) -> Summary:
        """Read the run's summary.json."""
        return Summary.model_validate_json((self.folder / "summary.json").read_bytes())

    def read(self) -> tuple[list[Result], list[Attempt]]:
        """Return the judged attempts, and those with no verdict yet, each in the order of proposal."""
        verdicts = {verdict.attempt_id: verdict for verdict in self.verdicts}
        attempts = sorted(self.attempts, key=lambda attempt: (len(attempt.id), attempt.id))
        results = [Result(attempt, verdicts[attempt.id]) for attempt in attempts if attempt.id in verdicts]
        return results, [attempt for attempt in attempts if attempt.id not in verdicts]

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Lock the run against other writers, and close its logs afterwards."""
        with locked(self.folder), ExitStack() as stack:
            for log in vars(self).values():
                if isinstance(log, Log):
                    stack.callback(log.close)
            yield


def read_versioned(file: Path, record: type[RecordT], newest: int) -> RecordT:
    """Read the JSON file that marks an output folder, refusing a format later than `newest`."""
    try:
        values = json.loads(file.read_bytes())
        if values["format_version"] > newest:
            raise InputError(f"{file.parent} was written by a newer safety-factory. Upgrade to open it.")
        return record.model_validate(values)
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{file} is damaged. Restore it from a copy.") from None


def require_own_folder(folder: Path, marker: str) -> None:
    """Raise an InputError unless the folder is new, empty, or holds the file named `marker`."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder in --out.")
    if not (folder / marker).is_file() and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds other files. Name a new or empty folder in --out.")


def new_folder(name: str) -> Path:
    """Return a path under ./runs that is not taken."""
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{re.sub(r'[^A-Za-z0-9]+', '-', name)[:40]}"
    names = (RUNS / (f"{stem}-{number}" if number > 1 else stem) for number in count(1))
    return next(folder for folder in names if not folder.exists())


def newest_first(name: str) -> list[Path]:
    """Return the folders under ./runs that hold a file of this name, by when it was written."""
    return [file.parent for file in sorted(RUNS.glob(f"*/{name}"), key=lambda file: -file.stat().st_mtime_ns)]


def newest_run() -> Path:
    """Return the run under ./runs that was written last, or raise an InputError if there is none."""
    if not (folders := newest_first("run.json")):
        raise InputError(
            f"There is no run under ./{RUNS}. Name a run folder, or make one with `factory generate`."
        )
    return folders[0]
