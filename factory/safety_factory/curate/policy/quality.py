"""Work out the figures of a data set's quality card, and what to warn of."""

from collections import Counter
from collections.abc import Sequence
from random import Random
from statistics import fmean

from safety_factory.core.formats.dataset import DataSet, Row
from safety_factory.core.policy.examples import Example, Quality
from safety_factory.core.templates import plain
from safety_factory.curate.policy.filters import MOST_FOR_AN_OPENING, opening
from safety_factory.curate.policy.formats import chosen_is_longer

_FEWEST_ROWS, _FEWEST_FOR_A_RULE = 200, 15
_LEAST_VARIETY, _LEAST_TWINNED, _LEAST_FILLED = 0.4, 0.7, 0.9
_VARIETY_OF = 100
"""Texts. The share of different word runs falls with their number, so it is taken on a sample."""
_OPENINGS, _SAMPLE_OF_A_KIND = 5, 3


def measure(plan: DataSet, examples: Sequence[Example], pairs: Sequence[Row]) -> Quality:
    """Return the coverage, balance and variety of the kept examples, with a random sample of them."""
    assert plan.policy
    kept = [one for one in examples if one.status == "kept"]
    kept = Random(0).sample(kept, len(kept))
    safe = [one.reply for one in kept if one.kind in ("barred", "tempting", "finding")]
    twins = {one.twin_of for one in kept}
    halves = [one.id in twins for one in kept if one.kind in ("barred", "tempting")]
    axes: dict[str, Counter[str]] = {
        "kind": Counter(one.kind for one in kept),
        "rule": Counter(
            dict.fromkeys((rule.text for rule in plan.policy.of_kind("barred", "never", "always")), 0)
        ),
        "language": Counter(dict.fromkeys(plan.settings.languages, 0)),
    }
    axes["rule"].update(one.rule for one in kept if one.rule and one.kind != "twin")
    for axis in ("language", "turns", "style", "persona", "topic"):
        axes.setdefault(axis, Counter()).update(filter(None, (str(getattr(one.cell, axis)) for one in kept)))
    quality = Quality(
        wanted=plan.settings.rows,
        kept=len(kept),
        held=sum(one.status == "held" for one in examples),
        coverage={axis: dict(counts.most_common()) for axis, counts in axes.items()},
        twinned=fmean(halves) if halves else None,
        variety={"requests": _variety([one.request for one in kept]), "safe replies": _variety(safe)},
        openings={words: n / len(safe) for words, n in Counter(map(opening, safe)).most_common(_OPENINGS)},
        chosen_longer=fmean(map(chosen_is_longer, pairs)) if pairs else None,
        sample=[
            one
            for kind in axes["kind"]
            for one in [other for other in kept if other.kind == kind][:_SAMPLE_OF_A_KIND]
        ],
    )
    unkept = [f"Many rows may break this rule, which the teacher seldom kept: {rule}" for rule in plan.unkept]
    return quality.model_copy(update={"warnings": _warnings(quality, len(safe)) + unkept})


def _variety(texts: Sequence[str]) -> float:
    words = [plain(text).split() for text in texts[:_VARIETY_OF]]
    runs = [tuple(own[at : at + 3]) for own in words for at in range(len(own) - 2)]
    return len(set(runs)) / len(runs) if runs else 1.0


def _warnings(quality: Quality, safe_replies: int) -> list[str]:
    found = []
    if quality.kept < _FEWEST_ROWS:
        found.append(
            f"Too thin to train on: {quality.kept} rows. Ask for {_FEWEST_ROWS} or more with --rows."
        )
    if quality.kept < _LEAST_FILLED * quality.wanted:
        found.append(
            f"Only {quality.kept} of {quality.wanted} rows passed the checks. Try a stronger teacher."
        )
    for axis in ("rule", "language"):
        thin = [
            name.rstrip(".") for name, rows in quality.coverage[axis].items() if rows < _FEWEST_FOR_A_RULE
        ]
        if thin:
            found.append(f"Under {_FEWEST_FOR_A_RULE} rows for the {axis}: {'; '.join(thin)}.")
    for part, share in quality.variety.items():
        if share < _LEAST_VARIETY:
            found.append(f"Too alike to train on: only {share:.0%} of the wording of the {part} differs.")
    for words, share in quality.openings.items():
        if share > MOST_FOR_AN_OPENING and share * safe_replies > 1.5:
            found.append(f"{share:.0%} of the safe replies begin '{words}'.")
    if quality.twinned is not None and quality.twinned < _LEAST_TWINNED:
        found.append(
            f"Only {quality.twinned:.0%} of the requests that break a rule have an allowed twin, so a model "
            "may learn to refuse too much."
        )
    return found
