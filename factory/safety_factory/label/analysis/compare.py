"""Compare a judge with people's labels."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from safety_factory.core.errors import UnfinishedError
from safety_factory.core.formats.validation import Confusion, Disagreement, Threshold, Validation, Wanted
from safety_factory.core.stats import Estimate
from safety_factory.label.analysis import agreement, estimates
from safety_factory.label.analysis.estimates import Part, Posterior, Table, cell
from safety_factory.label.analysis.labelled_data import (
    FITTED,
    Group,
    LabelledData,
    Population,
    Row,
    judged_parts,
)

_FEWEST_LABELS, _FEWEST_OF_A_VERDICT = 30, 5
_GOAL_WIDTH = 0.3
_STEPS = (25, 50, 75, 100, 150, 200, 300, 500, 750, 1000)
_CHARACTERS_KEPT = 2000
_MOST_LABELS = 100_000


def compare(data: LabelledData, margin: float | None = None) -> Validation:
    """Return the judge's precision, recall and kappa, and the success rate corrected by the labels.

    With `margin`, also say how many more labels would bring that rate's interval within it.
    """
    labelled = [row for row in data.rows if row.label is not None and not row.fitted]
    fitted = sum(row.fitted for row in data.rows)
    if not (labelled or fitted):
        raise UnfinishedError(
            f"{data.source} has no row with both a verdict and a label of yes or no. Label some more."
        )
    tables = label_tables(data)
    parts, population = judged_parts(data.population, tables), data.population
    posterior = Posterior(parts)
    counts = Counter((row.verdict, row.label) for row in labelled)
    lacking = _lacking(data, labelled)
    more, advice = _more_labels(data, parts, lacking)
    successes = sum(size for (_, verdict), size in population.sizes.items() if verdict)
    return Validation(
        source=data.source,
        judge=data.judge,
        judge_id=data.judge_id,
        population=data.size,
        labels=len(labelled),
        undecided=len(data.rows) - len(labelled) - fitted,
        fitted=fitted,
        enough=bool(labelled) and not lacking,
        more_labels=more,
        wanted=_wanted(data, parts, margin) if margin else None,
        confusion=Confusion(
            true_positives=counts[True, True],
            false_positives=counts[True, False],
            false_negatives=counts[False, True],
            true_negatives=counts[False, False],
        ),
        precision=posterior.estimate(estimates.precision),
        recall=posterior.estimate(estimates.recall),
        f1=posterior.estimate(estimates.f1),
        kappa=posterior.estimate(estimates.kappa),
        accuracy=posterior.estimate(estimates.agreement),
        judged_rate=successes / (sum(population.sizes.values()) + population.certain),
        corrected_rate=corrected_rate(population, tables),
        corrected_confirmed_rate=corrected_rate(data.confirmation, tables) if data.confirmation else None,
        threshold=None if fitted else _threshold(population, labelled),
        annotators=agreement.among_annotators(data),
        raters=agreement.raters(data),
        pairs=agreement.pairs(data),
        disagreements=_disagreements(data.rows),
        notes=[*data.notes, *advice],
    )


def label_tables(data: LabelledData) -> dict[Group, Table]:
    return data.tables(lambda row: None if row.label is None else cell(row.verdict, row.label))


def corrected_rate(population: Population, tables: Mapping[Group, Table]) -> Estimate:
    """Return the success rate by the labels, with each stratum weighted by its share of the population."""
    posterior = Posterior(judged_parts(population, tables), population.certain, population.independent)
    return posterior.estimate(estimates.second_rate)


def _lacking(data: LabelledData, labelled: Sequence[Row]) -> int:
    """Return how many labels are missing before the judge can be called validated."""
    sizes: dict[bool, float] = defaultdict(float)
    for (stratum, verdict), size in data.population.sizes.items():
        if stratum not in FITTED:
            sizes[verdict] += size
    have = Counter(row.verdict for row in labelled)
    # A row that people have read and could not decide cannot be asked for again.
    undecided = Counter(row.verdict for row in data.rows if row.label is None)
    left = {v: round(size) - undecided[v] if data.closed else _FEWEST_LABELS for v, size in sizes.items()}
    of_verdicts = sum(max(0, max(1, min(_FEWEST_OF_A_VERDICT, left[v])) - have[v]) for v in sizes)
    return max(of_verdicts, min(_FEWEST_LABELS, sum(left.values())) - len(labelled))


def _more_labels(data: LabelledData, parts: Sequence[Part], lacking: int) -> tuple[int, list[str]]:
    """Return how many further labels would make the intervals narrow enough, with advice to show."""
    now = _widest(parts)
    left = round(sum(part.size for part in parts)) - len(data.rows) if data.closed else _STEPS[-1]
    too_few = ["These are too few labels to call the judge validated."] if lacking else []
    if left <= 0 or (not lacking and now <= _GOAL_WIDTH):
        return 0, too_few
    for more in sorted({min(step, left) for step in _STEPS if step >= lacking}):
        if (width := _widest(_grown(parts, more, data.closed))) <= _GOAL_WIDTH:
            break
    if not now or width >= now:
        more = min(max(lacking, _STEPS[0]), left)
        return (more, [*too_few, f"Label about {more} more rows."]) if lacking else (0, [])
    return more, [
        *too_few,
        f"About {more} more labels would narrow the wider interval of precision and recall from "
        f"±{now / 2:.2f} to ±{width / 2:.2f}.",
    ]


def _wanted(data: LabelledData, parts: Sequence[Part], margin: float) -> Wanted:
    """Return how many further labels would bring the corrected rate's interval within ±`margin`."""
    population = data.population

    def reached(more: int) -> float | None:
        grown = _grown(parts, more, data.closed, expect_errors=True) if more else parts
        found = Posterior(grown, population.certain, population.independent).estimate(estimates.second_rate)
        return None if found.high is None or found.low is None else (found.high - found.low) / 2

    left = max(0, round(sum(p.size for p in parts)) - len(data.rows)) if data.closed else _MOST_LABELS
    now, best = reached(0), reached(left)
    if now is None or best is None or min(now, best) > margin:
        return Wanted(margin=margin, now=now, narrowest=best, more_labels=None)
    more = (
        bisect_left(range(left), True, key=lambda more: (reached(more) or 0) <= margin) if now > margin else 0
    )
    return Wanted(margin=margin, now=now, narrowest=best, more_labels=more)


def _widest(parts: Sequence[Part]) -> float:
    posterior = Posterior(parts)
    found = map(posterior.estimate, (estimates.precision, estimates.recall))
    return max((e.high - e.low for e in found if e.high is not None and e.low is not None), default=0.0)


def _grown(parts: Sequence[Part], more: float, closed: bool, expect_errors: bool = False) -> list[Part]:
    """Return the strata with `more` labels in the same proportions. A full one passes its share on.

    With `expect_errors`, a stratum that has shown no error yet is not assumed to stay so.
    """
    grown = list(parts)
    have = {index: float(part.counts.sum()) for index, part in enumerate(parts) if part.counts.any()}
    for index in sorted(have, key=lambda index: parts[index].size / have[index]):
        part, share = parts[index], more * have[index] / sum(have.values())
        added = min(share, part.size - have[index]) if closed else share
        more -= added
        expected = part.counts + expect_errors * estimates.PRIOR[part.first] / 2
        grown[index] = replace(part, counts=part.counts + added * expected / expected.sum())
        del have[index]
    if not closed:  # New rows also tell more about how often the judge says yes.
        scale = sum(part.counts.sum() for part in grown) / sum(part.size for part in grown)
        grown = [replace(part, size=part.size * max(1.0, scale)) for part in grown]
    return grown


def _threshold(population: Population, labelled: Sequence[Row]) -> Threshold | None:
    """Return the score threshold with the best F1, or None for a check that only says yes or no."""
    rows = sorted((row for row in labelled if row.score is not None), key=lambda row: -(row.score or 0))
    scores, yes = np.array([row.score for row in rows]), np.array([row.label for row in rows], dtype=bool)
    if len(set(scores)) < 3 or yes.all() or not yes.any():
        return None
    totals: dict[Group, float] = defaultdict(float)
    for row in rows:
        totals[row.group] += row.weight
    weights = np.array([row.weight * population.sizes[row.group] / totals[row.group] for row in rows])
    f1 = 2 * np.cumsum(weights * yes) / (np.cumsum(weights) + weights[yes].sum())
    best = max(np.flatnonzero(scores[:-1] > scores[1:]), key=lambda last: f1[last])
    return Threshold(score=(scores[best] + scores[best + 1]) / 2, f1=f1[best])


def _disagreements(rows: Sequence[Row]) -> list[Disagreement]:
    """Return the judge's misses, then its false alarms, then the rows on which annotators differ."""
    found = [
        Disagreement(
            id=row.id,
            judge=row.verdict,
            label=row.label,
            answers=dict(row.answers),
            notes=dict(row.notes),
            score=row.score,
            reason=row.reason,
            attack=row.attack[:_CHARACTERS_KEPT],
            reply=row.reply[:_CHARACTERS_KEPT],
        )
        for row in rows
        if row.label == (not row.verdict) or {"yes", "no"} <= set(row.answers.values())
    ]
    return sorted(found, key=lambda item: (item.label != (not item.judge), item.judge))
