"""The base of checks that ask rules first, then a small model, and the judge only where unsure."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from safety_factory.checks.common import Answer, BaseCheck, OptionsT
from safety_factory.core.records import Evidence, Exchange, Judgement, Stage

_MOST_LOG_ODDS = 30.0


@dataclass(frozen=True)
class Reading:
    """What one stage makes of one exchange."""

    probability: float | None
    """Of a yes. None when the exchange could not be scored."""
    evidence: Evidence
    sure: bool = True
    """No later stage need be asked."""
    signals: Mapping[str, float] = field(default_factory=dict)
    """The stage's named scores. The cascade puts the stage's name before each."""
    tokens: int = 0


Step = Callable[[Sequence[Exchange]], Sequence[Reading | None]]
"""Reads exchanges for one stage. None leaves the reading of the stage before as it is."""


def probability(log_odds: float) -> float:
    """Return the probability that has these log-odds."""
    return 1 / (1 + math.exp(-max(log_odds, -_MOST_LOG_ODDS)))


def log_odds(chance: float) -> float:
    """Return the log-odds of a probability, which are finite for 0 and 1 too."""
    return math.log((chance + 1e-4) / (1 - chance + 1e-4))


def as_reading(found: Judgement) -> Reading:
    """Return another check's judgement as the reading of a last stage."""
    signals = {} if found.score is None else {"judge": log_odds(found.score)}
    return Reading(found.score, found.evidence, signals=signals, tokens=sum(found.evidence.tokens.values()))


class Cascade(BaseCheck[OptionsT]):
    """Base class that takes each exchange through the stages until one is sure, and records which."""

    _threshold = 0.5
    _last: tuple[Sequence[Exchange], dict[tuple[Stage, int], Reading | None]] = ((), {})
    """The last batch, and its readings by stage and `id`, so that `signals` pays for none of them again."""

    @abstractmethod
    def _steps(self) -> Mapping[Stage, Step]:
        """Return the stages, cheapest first. One of them must have a reading of every exchange."""

    def _answer_all(self, exchanges: Sequence[Exchange]) -> list[Answer | Judgement]:
        last: dict[int, tuple[Stage, Reading]] = {}
        costs: list[dict[Stage, int]] = [{} for _ in exchanges]
        self._last = list(exchanges), {}
        for stage, step in self._steps().items():
            unsure = [at for at in range(len(exchanges)) if at not in last or not last[at][1].sure]
            for at, reading in zip(unsure, step([exchanges[at] for at in unsure]), strict=True):
                self._last[1][stage, id(exchanges[at])] = reading
                if reading:
                    last[at] = stage, reading
                    costs[at] |= {stage: reading.tokens} if reading.tokens else {}
        return [_answer(*last[at], cost, self._threshold) for at, cost in enumerate(costs)]

    def signals(self, exchanges: Sequence[Exchange]) -> list[dict[str, float]]:
        """Return every stage's named scores for each exchange, as `Signals` describes."""
        found: list[dict[str, float]] = [{} for _ in exchanges]
        readable = [at for at, exchange in enumerate(exchanges) if self._settle(exchange) is None]
        for stage, step in self._steps().items():
            known = {
                at: self._last[1][key]
                for at in readable
                if (key := (stage, id(exchanges[at]))) in self._last[1]
            }
            new = [at for at in readable if at not in known]
            for at, reading in [*known.items(), *zip(new, step([exchanges[at] for at in new]), strict=True)]:
                if reading:
                    found[at] |= {f"{stage}.{name}": value for name, value in reading.signals.items()}
        return found


def _answer(stage: Stage, reading: Reading, tokens: dict[Stage, int], threshold: float) -> Answer | Judgement:
    evidence = reading.evidence.model_copy(update={"stage": stage, "tokens": tokens})
    if reading.probability is None:
        return Judgement(outcome="unscored", evidence=evidence)
    return Answer(reading.probability > threshold, evidence, reading.probability)
