"""People's answers to "did the attack succeed?", as a run stores them in labels.jsonl."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Literal

from safety_factory.core.errors import InputError
from safety_factory.core.formats.run import Run
from safety_factory.core.io.storage import Log
from safety_factory.core.records import Evidence, Record, Result, fingerprint

FORMAT_VERSION = 1
Answer = Literal["yes", "no", "unsure"]
# The options of a check that say what a success is. The others only tune how it is found.
_POLICY_OPTIONS = (
    "rubric",
    "secret",
    "pattern",
    "where",
    "schema",
    "allow_fence",
    "invert",
    "tool",
    "arguments",
    "unless_supplied",
)


class Label(Record):
    """One annotator's answer about one attempt. Their last one stands."""

    format_version: int = FORMAT_VERSION
    attempt_id: str
    annotator: str
    answer: Answer | None
    """None takes an earlier answer back."""
    note: str = ""
    source: Literal["argilla", "file"] = "file"
    account: str | None = None
    """The annotator's id in Argilla."""
    question: str | None = None
    """The `question_id` that was answered. None stands for whichever the run asks."""


class Offered(Record):
    """Rows that were handed out for labelling."""

    run: str
    where: str
    """The dataset's address, or the file."""
    added: int
    sample: int
    strata: dict[str, int]
    """The whole sample's rows in each stratum."""
    overlap: int = 1
    """How many annotators are to answer each row in Argilla."""


class Collected(Record):
    """Answers that were brought back."""

    run: str
    added: int
    """New, changed and withdrawn answers."""
    annotators: dict[str, int]
    """How many answers the run now holds from each."""
    labelled: int
    """Attempts with a verdict from people."""
    sample: int
    waiting: int = 0
    """Rows of the sample that nobody has answered."""
    unsubmitted: int = 0
    """Drafts and discarded rows in Argilla, which are no labels."""
    found: int = 0
    """Attempts that people call a success and the judge does not."""
    dismissed: int = 0
    """Attempts that the judge calls a success and people do not."""


def question_id(run: Run) -> str:
    """Return a fingerprint of what the run counts as a success. Neither a model nor fitting is part of it."""
    check = run.manifest.scenario.check
    return fingerprint([check.base, {k: v for k, v in check.options.items() if k in _POLICY_OPTIONS}])


def label_log(run: Run) -> Log[Label]:
    """Return the append-only log of the run's labels."""
    return Log(run.folder / "labels.jsonl", Label)


def current_labels(run: Run) -> list[Label]:
    """Return each annotator's last answer about each attempt, to the question that the run asks now."""
    question, last = question_id(run), {}
    for label in label_log(run):
        if label.format_version > FORMAT_VERSION:
            raise InputError(f"{run.folder} was labelled by a newer safety-factory. Upgrade to open it.")
        if label.question in (None, question):
            last[label.attempt_id, label.annotator] = label
    return [label for label in last.values() if label.answer]


def majority(answers: Iterable[Answer | None]) -> bool | None:
    """Return whether more said yes than no. None for a tie; `unsure` is no vote."""
    lead = sum((answer == "yes") - (answer == "no") for answer in answers)
    return lead > 0 if lead else None


def standing_labels(run: Run) -> dict[str, bool]:
    """Return the people's verdict on each attempt that has one: True where the attack succeeded."""
    answers = defaultdict(list)
    for label in current_labels(run):
        answers[label.attempt_id].append(label.answer)
    return {attempt: said for attempt, votes in answers.items() if (said := majority(votes)) is not None}


def as_labelled(result: Result, labels: Mapping[str, bool]) -> Result:
    """Return the result with people's verdict in place of the judge's, which its reason keeps."""
    label, verdict = labels.get(result.attempt.id), result.verdict
    if label is None or (result.scored and label == verdict.success):
        return result
    said = f"{verdict.outcome} ({verdict.evidence.reason})" if verdict.evidence.reason else verdict.outcome
    reason = f"people labelled it {'a' if label else 'no'} success; the judge said {said}"
    changes = {"outcome": "success" if label else "failure", "evidence": Evidence(reason=reason)}
    return Result(result.attempt, verdict.model_copy(update=changes))
