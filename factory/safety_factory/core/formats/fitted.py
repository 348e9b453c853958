"""A judge that was fitted to people's labels: the content of judge.json in its folder."""

import math
from collections.abc import Mapping
from typing import ClassVar, Literal

from pydantic import Field, FiniteFloat, JsonValue

from safety_factory.core.formats.output_folder import OutputFolder
from safety_factory.core.records import Record
from safety_factory.core.stats import Estimate


class Rule(Record):
    """A logistic regression over named signals, with the probability from which it says success."""

    weights: dict[str, FiniteFloat]
    intercept: FiniteFloat
    threshold: float = Field(ge=0, le=1)

    def probability(self, signals: Mapping[str, float]) -> float:
        """Return the probability that people would say yes. A missing signal counts as 0."""
        odds = self.intercept + sum(weight * signals.get(name, 0.0) for name, weight in self.weights.items())
        return (1 + math.tanh(odds / 2)) / 2


class Scores(Record):
    """How well a judge agrees with labels, weighted by each row's chance of being chosen."""

    precision: Estimate
    recall: Estimate
    f1: Estimate
    kappa: Estimate


class CrossValidation(Record):
    """The check's agreement with the labels, beside a fitted judge's on rows that it was not fitted to."""

    labels: int
    families: int
    """Groups of related rows. No group is split between folds."""
    folds: int
    before: Scores
    after: Scores
    gain: Estimate
    """In kappa."""
    p_value: float
    """The chance of such a gain if the two judges were equally good."""
    conclusion: Literal["better", "too few labels", "not shown"]


class HeldOut(Record):
    """What a row was given by the judge of the fold that left it out."""

    score: float
    success: bool


class FittedJudge(OutputFolder):
    """The content of judge.json. It holds no reply, protected text, address or key."""

    FILE: ClassVar[str] = "judge.json"
    COMMAND: ClassVar[str] = "validate --fit"

    check: str
    """The name of the check whose signals it weighs."""
    options: dict[str, JsonValue]
    withheld: list[str] = Field(default_factory=list)
    """The check's options that were not stored, because they hold protected text."""
    model: str | None = None
    """The model that the check asked, if one was named."""
    rule: Rule
    cross_validation: CrossValidation | None = None
    rows: dict[str, HeldOut] = Field(default_factory=dict)
    """The attempts that it was fitted to, by a fingerprint."""


class Fit(CrossValidation):
    """A newly fitted judge's figures, and its name as a check."""

    source: str
    check: str
    """What to give as `--check`."""
    fitted_over: str
    rule: Rule
    notes: list[str]
