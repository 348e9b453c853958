"""Hold out attacks so that no test attack has a close relative in training."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from safety_factory.core.formats.dataset import Split
from safety_factory.curate.attacks import Attack

_LEAST_TRAINING = 0.5
_WORTH = {"finding": 1.0, "failed attack": 0.05, "known attack": 0.0}
"""As a test. An attack that never worked shows little."""
_COST = {"finding": 1.0, "failed attack": 0.2, "known attack": 0.2}


def split_attacks(
    attacks: Sequence[Attack], strategies: Sequence[int], share: float
) -> dict[Split, list[Attack]]:
    """Divide attacks into training and test, where `strategies` gives each one's cluster.

    Families and strategies are held out together, the cheapest pairs first, until `share` is reached.

    An attack is a test if both its family and its strategy are held out, and is trained on if neither is.
    The rest would be siblings of both sides, and go to neither. Connected components would lose none, but a
    search joins nearly all of its attacks into one.
    """
    if not attacks:
        return {"train": [], "test": []}
    family = np.unique([attack.family for attack in attacks], return_inverse=True)[1]
    strategy = np.array(strategies)
    worth = np.array([_WORTH[attack.kind] for attack in attacks])
    cost = np.array([_COST[attack.kind] for attack in attacks])
    pair = np.unique(family * (strategy.max() + 1) + strategy, return_inverse=True)[1]
    in_family = in_strategy = np.zeros(len(attacks), dtype=bool)
    while worth[in_family & in_strategy].sum() < share * worth.sum():
        training, untested = cost * ~(in_family | in_strategy), worth * ~(in_family & in_strategy)
        lost = _over(family, training) + _over(strategy, training) - _over(pair, training)
        gained = _over(pair, untested)
        merit = np.where(training.sum() - lost >= _LEAST_TRAINING * cost.sum(), gained / (lost + 1), 0)
        if not merit.any():
            break
        best = merit.argmax()
        in_family = in_family | (family == family[best])
        in_strategy = in_strategy | (strategy == strategy[best])
    return {
        "train": [attack for attack, out in zip(attacks, in_family | in_strategy, strict=True) if not out],
        "test": [attack for attack, held in zip(attacks, in_family & in_strategy, strict=True) if held],
    }


def _over(labels: NDArray[np.intp], values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return for each attack the sum of the values of all that share its label."""
    return np.bincount(labels, values).astype(np.float64)[labels]
