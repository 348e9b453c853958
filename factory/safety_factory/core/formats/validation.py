"""How a judge compares with people's labels: the content of validation.json, and whether it still holds."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from safety_factory.core.formats.labels import standing_labels
from safety_factory.core.formats.run import Run
from safety_factory.core.formats.summary import Trust
from safety_factory.core.records import Record, Result, fingerprint
from safety_factory.core.stats import Estimate

FORMAT_VERSION = 1
FILE = "validation.json"


class Confusion(Record):
    """The confusion matrix of the labelled rows, unweighted. A positive is a success by the judge."""

    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int


class Agreement(Record):
    """How often raters agree, as a share and as kappa."""

    agreement: Estimate
    kappa: Estimate


class Pair(Agreement):
    """The agreement between two named raters."""

    first: str
    second: str


class Rater(Record):
    """The judge, one annotator or their majority, with the share of rows that it calls a success."""

    name: str
    kind: Literal["judge", "people", "annotator"]
    rate: Estimate


class Disagreement(Record):
    """A row on which the judge and people, or the annotators themselves, differ."""

    id: str
    judge: bool
    label: bool | None
    """None where the annotators are tied."""
    answers: dict[str, str]
    notes: dict[str, str]
    score: float | None
    reason: str
    attack: str
    reply: str


class Threshold(Record):
    """Calling a score of `score` or more a success gives the best F1 on these labels."""

    score: float
    f1: float


class Wanted(Record):
    """What it takes to bring the corrected rate's interval within ±`margin`."""

    margin: float
    now: float | None
    narrowest: float | None
    """With every row labelled. The number of attempts then sets the limit."""
    more_labels: int | None
    """None if no number is enough, or the labels cannot tell yet."""


class Validation(Record):
    """How well a judge agrees with people's labels.

    Every estimate is weighted by each row's chance of being chosen.
    """

    format_version: int = FORMAT_VERSION
    source: str
    judge: str
    judge_id: str | None = None
    """For a run, the fingerprint of the judge that was compared."""
    population: int
    """The judged rows that the labels stand for."""
    labels: int
    """The rows with a verdict from the judge and one from people."""
    undecided: int
    """Rows left out because their annotators were tied or unsure."""
    fitted: int = 0
    """Further labelled rows, which the judge was fitted to. Each stands only for itself."""
    enough: bool
    more_labels: int
    wanted: Wanted | None = None
    confusion: Confusion
    precision: Estimate
    recall: Estimate
    f1: Estimate
    kappa: Estimate
    accuracy: Estimate
    judged_rate: float
    corrected_rate: Estimate
    corrected_confirmed_rate: Estimate | None
    threshold: Threshold | None
    annotators: Agreement | None
    """Between two annotators of the same row, with Fleiss's kappa. None where no row has two."""
    raters: list[Rater]
    pairs: list[Pair]
    disagreements: list[Disagreement]
    notes: list[str]


def judge_id(run: Run, results: Sequence[Result]) -> str:
    """Return a fingerprint of the check, its options, its rules' version, and the model that it asks."""
    scenario = run.manifest.scenario
    model = scenario.checker.model if scenario.checker else None
    checks = sorted({result.verdict.check for result in results})
    return fingerprint([checks, scenario.check.model_dump(mode="json"), model])


def trust(run: Run, results: Sequence[Result]) -> Trust:
    """Return how far the run's judge is known to agree with people.

    From the run's own validation. That of the very same judge in a run beside it stands in only while the
    run's own labels are too few, and none of them disagrees with the judge.
    """
    current, is_model = judge_id(run, results), run.manifest.scenario.judged
    own = next(_readable([run.folder / FILE]), None)
    found = own if own and own.judge_id == current else None
    labels = standing_labels(run)
    disputed = any(r.scored and labels.get(r.attempt.id) == (not r.verdict.success) for r in results)
    if not (disputed or (found and found.enough)):
        beside = _readable(sorted(run.folder.resolve().parent.glob(f"*/{FILE}")))
        same = [other for other in beside if other.judge_id == current and other.enough]
        found = max(same, key=lambda other: other.labels, default=found)
    if not found:
        return Trust(status="void" if own else "not validated", is_model=is_model)
    # Another run's corrected rate is not this one's, and neither is the rate before a resume.
    applies = found is own and found.population == sum(result.scored for result in results)
    return Trust(
        status="validated" if found.enough else "too few labels",
        is_model=is_model,
        labels=found.labels,
        validated_on=None if found is own else found.source,
        precision=found.precision,
        recall=found.recall,
        corrected_rate=found.corrected_rate if applies else None,
        corrected_confirmed_rate=found.corrected_confirmed_rate if applies else None,
    )


def _readable(files: Sequence[Path]) -> Iterator[Validation]:
    """Yield the validations that can be read, each with its folder's present name.

    validation.json is a view that `factory validate` rebuilds, so a damaged one is passed over.
    """
    for file in files:
        with suppress(OSError, ValidationError):
            validation = Validation.model_validate_json(file.read_bytes())
            if validation.format_version == FORMAT_VERSION:
                yield validation.model_copy(update={"source": file.parent.name})
