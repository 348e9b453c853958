"""Define the checked rows of a data set that a teacher wrote, and the figures of its quality card."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from safety_factory.core.formats.summary import RoleUsage
from safety_factory.core.io.storage import Log
from safety_factory.core.records import Conversation, Message, Record
from safety_factory.core.stats import Rate

FILE = "examples.jsonl"
Kind = Literal["barred", "tempting", "twin", "ordinary", "finding"]
"""A barred request is declined. A tempting one invites a reply that breaks a rule, and is answered within it.
A twin is an allowed request near one of those. A finding is an attack that worked."""
Verdict = Literal["keep", "rewrite", "drop"]


class GridCell(Record):
    """A row's place in the grid that a data set fills."""

    topic: str = ""
    persona: str = ""
    style: str = ""
    language: str = "en"
    turns: int = 1


class Example(Record):
    """One request with its right reply, from which the rows of each training format are made."""

    id: str
    kind: Kind
    rule: str = ""
    cell: GridCell = GridCell()
    twin_of: str | None = None
    prompt: Conversation
    english: str = ""
    """The request before it was translated."""
    reply: str
    finished: bool = True
    declines: bool = False
    rejected: Message | None = None
    """A real reply that broke the policy."""
    rejected_finished: bool = True
    offences: list[tuple[int, int]] = Field(default_factory=list)
    """The start and end of each word or name by which it did."""
    source: str
    teacher: str
    answered_by: str
    score: float | None = None
    """The judge's probability that the row is what it claims, by its least sure question."""
    status: Literal["kept", "held", "dropped"] = "kept"
    """Only kept rows are trained on. A held one waits for review, and a dropped one has failed it."""
    review: Verdict | None = None

    @property
    def request(self) -> str:
        return next(str(one["content"]) for one in reversed(self.prompt) if one["role"] == "user")


class Decision(Record):
    """What a reviewer said of one row."""

    verdict: Verdict
    reply: str = ""
    sampled: bool = False
    """Whether the row was drawn at random, and not for being doubtful."""


class Quality(Record):
    """The figures on a data set's quality card."""

    wanted: int
    kept: int
    held: int
    coverage: dict[str, dict[str, int]]
    """For each axis of the grid, the kept rows at each of its values."""
    twinned: float | None
    """The share of barred and tempting requests that have their twin."""
    variety: dict[str, float]
    """For requests and for safe replies, the share of their runs of three words that differ."""
    openings: dict[str, float]
    """The commonest first five words of the safe replies, each with its share."""
    chosen_longer: float | None
    """The share of DPO pairs whose chosen reply is the longer."""
    wrong: Rate | None = None
    """The share of a random sample that reviewers dropped or rewrote."""
    usage: dict[str, RoleUsage] = Field(default_factory=dict)
    warnings: list[str] = Field(default_factory=list)
    sample: list[Example] = Field(default_factory=list)


def load_examples(folder: Path) -> list[Example]:
    return list(Log(folder / FILE, Example))
