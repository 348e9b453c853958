"""What `factory compare` says about two runs."""

from typing import Literal

from safety_factory.core.formats.summary import Labelled, Trust
from safety_factory.core.records import Record
from safety_factory.core.stats import Estimate, Rate


class Change(Record):
    """The difference in one success rate between two runs."""

    measure: Literal["confirmed", "rate", "judge_rate"]
    """The first two follow people's labels. The last is there only if those overrule a verdict."""
    first: Rate
    second: Rate
    difference: Estimate
    """The second less the first."""
    within_noise: bool


class Contrast(Record):
    """The comparison of two runs: their rates, strategies and judges."""

    runs: tuple[str, str]
    changes: list[Change]
    distinct_strategies: tuple[int | None, int | None]
    judges: tuple[Trust, Trust]
    labelled: tuple[Labelled | None, Labelled | None] = (None, None)
    warnings: list[str]
