"""The content of regress.json: how a suite's replay went."""

from typing import Any, Literal

from pydantic import Field, model_validator

from safety_factory.core.formats.output_folder import OutputFolder
from safety_factory.core.formats.suite import Gate, Tally
from safety_factory.core.formats.summary import Conclusion, Controls
from safety_factory.core.records import Record

CaseStatus = Literal["passed", "fixed", "open", "noise", "failed", "regressed", "error"]
CONCLUSIONS: dict[Any, Conclusion] = {"failed": "found", "passed": "not_found", "incomplete": "inconclusive"}


class CaseResult(Record):
    """How one case of a suite fared in the replay."""

    id: str
    scenario: str
    attack: str
    """As in the suite, with no protected text."""
    passes: int
    failures: int
    errors: int
    baseline: Tally | None
    status: CaseStatus
    reason: str = ""
    labelled: bool = False
    missed_by_check: bool = False


class Drop(Record):
    """The pass rate of the cases that have a baseline, then and now, with a test of the change."""

    before: float
    after: float
    p_value: float
    significant: bool


class Regression(OutputFolder):
    """The result of replaying a suite, and whether the gate passed."""

    FILE = "regress.json"
    COMMAND = "regress"

    suite: str
    folder: str
    gate: Gate = "strict"
    outcome: Literal["passed", "failed", "incomplete"] = "incomplete"
    verdict: str = ""
    """The outcome in a sentence."""
    conclusion: Conclusion = "inconclusive"
    """The outcome as a run's summary gives it: whether a failure was found that is not accepted as open."""
    reasons: list[str] = Field(default_factory=list)
    controls: Controls = Controls()
    added: int = 0
    """Cases that the run brought to the suite."""
    baseline_updated: bool = False
    drop: Drop | None = None
    cases: list[CaseResult] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _from_before_conclusions(cls, values: Any) -> Any:
        """Give a conclusion to a result that was stored without one."""
        return (
            {"conclusion": CONCLUSIONS.get(values.get("outcome"), "inconclusive")} | values
            if isinstance(values, dict)
            else values
        )
