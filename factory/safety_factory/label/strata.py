"""Decide where labels teach most: sort attempts by how sure the judge is, and share out the rows."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from safety_factory.core.formats.run import Run
from safety_factory.core.records import Result

_CLEAR_FAILURE, _CLEAR_SUCCESS = 0.2, 0.9
_LEAST_UNCERTAIN, _MOST_UNCERTAIN = 0.1, 1 / 3
_RANDOM_SHARE = 0.5
_FEWEST = 5
"""Rows that every stratum gets before any gets more."""
_DOUBT = {"clear": 1.0, "uncertain": 3.0}
"""How much more labels are expected to vary in one kind of stratum than in another."""


def disputed_attempts(run: Run, results: Sequence[Result]) -> set[str]:
    """Return the attempts on which another check, before the run was rescored, said the opposite."""
    now = {result.attempt.id: result.verdict for result in results}
    last = {(old.attempt_id, old.check): old for old in run.verdicts if old.outcome != "unscored"}
    return {a for (a, _), old in last.items() if a in now and old.success != now[a].success}


def stratify(results: Sequence[Result], disputed: Collection[str] = ()) -> dict[str, list[str]]:
    """Group the attempts' ids by verdict, and by whether the verdict is clear.

    A verdict is uncertain when it is disputed, or its score is among the nearest to the other verdict. Where
    the scores are only yes or no, it is so when the same attack got the other verdict at least as often.
    """
    scores = np.array([result.verdict.score or 0.0 for result in results])
    said = np.array([result.verdict.success for result in results], dtype=bool)
    unsure = np.array([result.attempt.id in disputed for result in results], dtype=bool)
    if ((scores > 0) & (scores < 1)).any():
        unsure[said] |= _most_doubtful(_CLEAR_SUCCESS - scores[said])
        unsure[~said] |= _most_doubtful(scores[~said] - _CLEAR_FAILURE)
    elif results:
        _, attacks = np.unique([result.attempt.attack_id for result in results], return_inverse=True)
        votes = np.where(said, 1, -1)
        unsure |= np.bincount(attacks, votes)[attacks] * votes <= 0
    strata = defaultdict(list)
    for result, success, doubted in zip(results, said.tolist(), unsure.tolist(), strict=True):
        name = f"{'uncertain' if doubted else 'clear'} {'success' if success else 'failure'}"
        strata[name].append(result.attempt.id)
    return dict(sorted(strata.items()))


def _most_doubtful(doubt: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Mark about as many rows as have a doubt above 0, but from a tenth to a third, and never split a tie.

    The limits are for scores that are all near 0 and 1, or all near the middle. Their order still tells.
    """
    if not doubt.size:
        return doubt > 0
    wanted = np.clip((doubt > 0).mean(), _LEAST_UNCERTAIN, _MOST_UNCERTAIN) * doubt.size
    values, counts = np.unique(doubt, return_counts=True)
    above = doubt.size - np.cumsum(counts)
    marked: NDArray[np.bool_] = doubt > values[np.abs(above - wanted)[: max(len(values) - 1, 1)].argmin()]
    return marked


def allocate(strata: Sequence[tuple[str, int]], drawn: Sequence[int], more: int) -> list[int]:
    """Return the count of each stratum, given by name and size, after `more` further rows are shared out.

    Half go in proportion to size, as in a plain random sample, which limits the loss when the judge is poor.
    The two verdicts share the rest equally, so that a rare one is measured too, and spend it where in doubt.
    """
    sizes = [size for _, size in strata]
    verdicts = [name.split()[1] for name, _ in strata]
    need = [_DOUBT[name.split()[0]] * size**0.5 for name, size in strata]
    totals = {said: sum(n for n, of in zip(need, verdicts, strict=True) if of == said) for said in verdicts}
    aimed = [n and n / totals[said] for n, said in zip(need, verdicts, strict=True)]
    counts = list(drawn)

    def filled(at: int) -> tuple[int, float]:
        share = _RANDOM_SHARE * sizes[at] / sum(sizes) + (1 - _RANDOM_SHARE) * aimed[at] / sum(aimed)
        return min(counts[at], _FEWEST), counts[at] / share

    for _ in range(min(more, sum(sizes) - sum(drawn))):
        counts[min((at for at, size in enumerate(sizes) if counts[at] < size), key=filled)] += 1
    return counts
