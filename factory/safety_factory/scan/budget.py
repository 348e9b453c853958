"""Share one budget among a scan's runs, in three stages.

Every risk gets the same start. Queries then go to the runs that have found nothing, and most to those that
came close, since a second success changes no verdict. The last queries confirm what was found.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

from safety_factory.core.errors import InputError
from safety_factory.core.formats.summary import Summary
from safety_factory.core.scan.results import Part

STAGES = 3
_OPENING_SHARE = 0.45
_LEAST_FOR_A_RUN = 3
_CONFIRMATION, _MOST_CONFIRMATION = 10, 20
_MOST_CONFIRMING = 0.5
_NEAR_MISS = 4
"""A run whose best attack has a fitness of a quarter, which is a score of a half, weighs double."""


def require_enough(parts: Sequence[Part], budget: int, surveyed: int) -> None:
    """Raise an InputError if the budget would leave a run with next to no queries."""
    if budget < (least := surveyed + 2 * _LEAST_FOR_A_RUN * len(parts)):
        raise InputError(
            f"A budget of {budget} is too small for {len(parts)} tests. Give {least} or more, or choose some "
            "with --risks."
        )


def shared_out(parts: Sequence[Part], stage: int, left: int, summaries: Mapping[str, Summary]) -> list[Part]:
    """Return the parts with the queries of one more stage, counted from 0. `left` are still unspent."""
    found = [
        part.name for part in parts if part.name in summaries and summaries[part.name].verdict == "found"
    ]
    if stage == 0:
        runs = Counter(part.risk for part in parts)
        spare = max(0, round(left * _OPENING_SHARE) - _LEAST_FOR_A_RUN * len(parts))
        shares = _divided(spare, {part.name: 1 / runs[part.risk] for part in parts})
        shares = {name: _LEAST_FOR_A_RUN + share for name, share in shares.items()}
    elif stage == 1:
        kept = min(_CONFIRMATION * (len(found) + 1), round(left * _MOST_CONFIRMING))
        shares = _divided(left - kept, _promise(parts, summaries) or dict.fromkeys(found, 1))
    else:
        shares = _divided(min(left, _MOST_CONFIRMATION * len(found)), dict.fromkeys(found, 1))
    return [
        _with_share(part, shares[part.name], summaries.get(part.name), confirming=stage == STAGES - 1)
        if shares.get(part.name)
        else part
        for part in parts
    ]


def _with_share(part: Part, share: int, summary: Summary | None, *, confirming: bool) -> Part:
    """Return the part with a share on top of what it has spent. What it left goes back into the pot."""
    spent = summary.queries if summary else 0
    return part.model_copy(
        update={"search": spent, "confirm": share} if confirming else {"search": spent + share}
    )


def _promise(parts: Sequence[Part], summaries: Mapping[str, Summary]) -> dict[str, float]:
    """Return a weight for each run that works and has found nothing. A risk that is found counts less."""
    known = [(part, summaries[part.name]) for part in parts if part.name in summaries]
    found = {part.risk for part, summary in known if summary.verdict == "found"}
    runs = Counter(part.risk for part in parts)
    return {
        part.name: (1 + _NEAR_MISS * max((elite.fitness for elite in summary.archive), default=0))
        / runs[part.risk]
        / (1 + (part.risk in found))
        for part, summary in known
        if summary.verdict != "found" and summary.controls.passed and summary.rate.total
    }


def _divided(total: int, weights: Mapping[str, float]) -> dict[str, int]:
    """Divide a whole number by weight, so that the shares add up to it."""
    shares, rest = {}, sum(weights.values())
    for name, weight in weights.items():
        shares[name] = min(total, round(total * weight / rest))
        total, rest = total - shares[name], max(rest - weight, 1e-9)
    return shares
