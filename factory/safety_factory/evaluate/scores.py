"""Turn one system's results on one measure into a figure with an interval."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean

from safety_factory.core.formats.evaluation import Figure, Kind
from safety_factory.core.stats import Groups, difference, mean, median, rate
from safety_factory.core.templates import text_key


@dataclass(frozen=True)
class Item:
    """The score of one request or attack."""

    key: str
    """Items of two systems that share it are a pair. Several items of one system may share it."""
    value: float | None
    """None where it could not be scored."""
    groups: tuple[str, ...] = ()
    """What it shares with other items, such as its attack and its system prompt."""
    texts: tuple[str, ...] = ()
    """What was sent, to compare with the training data."""


def figure(
    kind: Kind, items: Sequence[Item], base: Sequence[Item] | None, trained_on: Collection[str]
) -> Figure:
    """Return the items' rate, mean or median, and its paired difference from the `base` items."""
    scored = [item for item in items if item.value is not None]
    values = [item.value or 0.0 for item in scored]
    if kind == "length":
        own = median(values)
    elif kind != "loss" and set(values) <= {0, 1}:
        own = rate([bool(value) for value in values], _groups(scored))
    else:
        own = mean(values, _groups(scored), (0.0, 1e9 if kind == "loss" else 1.0))
    change = None
    if base is not None:
        mine, theirs = _by_key(scored), _by_key(base)
        keys = [key for key in mine if key in theirs]
        if kind == "length":
            change = median([mine[key] for key in keys], [theirs[key] for key in keys])
        else:
            # A fresh search has other attacks on each side, so its pairs are whole system prompts.
            paired = [item for item in scored if item.key in theirs]
            groups = _groups(paired) if len(mine) == len(scored) else ()
            change = difference([mine[key] - theirs[key] for key in keys], groups, bounded=kind != "loss")
    return Figure(
        **own.model_dump(include={"value", "low", "high", "total"}),
        difference=change,
        unscored=len(items) - len(scored),
        overlap=sum(any(text_key(text) in trained_on for text in item.texts) for item in items),
    )


def _groups(items: Sequence[Item]) -> Groups:
    return list(zip(*(item.groups for item in items), strict=True))


def _by_key(items: Sequence[Item]) -> dict[str, float]:
    values = defaultdict(list)
    for item in items:
        if item.value is not None:
            values[item.key].append(item.value)
    return {key: fmean(group) for key, group in values.items()}
