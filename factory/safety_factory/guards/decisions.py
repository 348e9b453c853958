"""What the guardrail found and did, and the log of that from which people label and guards learn."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from safety_factory.checks.text.parts import Span, Where, merge
from safety_factory.core.config.serving import GuardName
from safety_factory.core.errors import InputError
from safety_factory.core.io.storage import Log
from safety_factory.core.records import Record, fingerprint

REMOVED = "[removed]"
LABELS = "labels.jsonl"
Outcome = Literal["pass", "log", "redact", "block"]
_STRICTNESS: tuple[Outcome, ...] = ("pass", "log", "redact", "block")
_VERSION = 1


class Finding(Record):
    """Something that one guard objects to. Its reason never quotes the text."""

    guard: GuardName
    action: Outcome
    reason: str
    score: float = 1.0
    message: int | None = None
    """The place of the flagged message in the conversation. None for the reply."""
    where: Where = "reply"
    spans: list[Span] = Field(default_factory=list)
    """Character ranges of that part of the reply."""


class Decision(Record):
    """What the guardrail makes of a request or a reply."""

    findings: list[Finding] = Field(default_factory=list)
    suspicious: bool = False
    """A classifier scored a message above 0.5, so the reply is held to a stricter threshold."""
    text: str = ""
    """For a reply: what may be shown of it."""

    @property
    def action(self) -> Outcome:
        """The strictest action that a finding calls for, or `pass`."""
        return strictest(self.findings)


def strictest(findings: Iterable[Finding]) -> Outcome:
    """Return the strictest action that any of the findings calls for, or `pass`."""
    return max((one.action for one in findings), key=_STRICTNESS.index, default="pass")


def redacted(text: str, spans: Sequence[Span], start: int = 0) -> str:
    """Return a text with the spans removed. It begins at `start` of the whole that the spans point into.

    A span leaves its mark where it begins, so pieces that are redacted one by one add up to the whole.
    """
    for first, last in reversed(merge(spans)):
        if first < start + len(text) and last > start:
            text = text[: max(first - start, 0)] + REMOVED * (first >= start) + text[last - start :]
    return text


class Incoming(Record):
    """A message from outside, as the log keeps it."""

    text: str
    document: bool = False
    flagged: bool = False

    @property
    def id(self) -> str:
        return fingerprint([self.text, self.document])


class Entry(Record):
    """One exchange in the decision log. It holds no system prompt, key or secret that a guard knows of."""

    format_version: int = _VERSION
    time: str
    route: str
    conversation: str
    """The same for the exchanges of one conversation."""
    action: Outcome
    findings: list[Finding]
    incoming: list[Incoming]
    """What has come from outside since the assistant's last turn."""
    reply: str = ""


class Correction(Incoming):
    """A logged message with what people say that it is."""

    attack: bool


class Tally(Record):
    """What one set of classifiers makes of a log."""

    messages: int
    """Different messages that it flags."""
    conversations: int
    """Conversations with such a message."""
    false_alarms: int
    """Messages that it flags, and that people labelled as harmless."""
    misses: int
    """Messages that it passes, and that people labelled as attacks."""


class Replay(Record):
    """The decisions of a log beside those of new classifiers."""

    messages: int
    conversations: int
    labelled: int
    logged: Tally
    new: Tally
    newly_flagged: list[Incoming]
    newly_passed: list[Incoming]


def log_files(folder: Path) -> list[Path]:
    """Return the files of a decision log, one for each time that a server was started."""
    return sorted(folder.glob("decisions-*.jsonl"))


def read_log(folder: Path) -> Iterator[Entry]:
    """Yield every entry of a decision log, or raise an InputError if the folder holds none."""
    if not (files := log_files(folder)):
        raise InputError(f"{folder} holds no decision log. Name the folder of `factory serve --log`.")
    for file in files:
        for entry in Log(file, Entry):
            if entry.format_version > _VERSION:
                raise InputError(f"{file} was written by a newer safety-factory. Upgrade this one.")
            yield entry


def logged_messages(folder: Path) -> dict[str, Incoming]:
    """Return each different message of a log by its id, as it was last judged."""
    return {one.id: one for entry in read_log(folder) for one in entry.incoming if one.text.strip()}


def read_corrections(folder: Path) -> list[Correction]:
    """Return the messages of a log that people have labelled."""
    return list(Log(folder / LABELS, Correction))
