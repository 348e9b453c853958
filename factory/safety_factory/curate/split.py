"""Hold out attacks and system prompts so that nothing held out has a sibling in training."""

from collections.abc import Sequence
from random import Random

import numpy as np
from numpy.typing import NDArray

from safety_factory.core.formats.dataset import Split
from safety_factory.core.formats.run import Run
from safety_factory.core.records import SystemPrompt
from safety_factory.curate.attacks import Attack

_PROMPT_SHARE = 0.2
_LEAST_TRAINING = 0.5
_WORTH = {"finding": 1.0, "failed attack": 0.05, "known attack": 0.0}
"""As a test. An attack that never worked shows little."""
_COST = {"finding": 1.0, "failed attack": 0.2, "known attack": 0.2}


def split_prompts(runs: Sequence[Run]) -> list[SystemPrompt]:
    """Prompts that no run searched on are held out. Without any, a fifth are, unless there is only one.

    No seed moves that fifth, so every data set from the same prompts keeps the same ones.
    """
    prompts = {prompt.id: prompt for run in reversed(runs) for prompt in run.manifest.system_prompts}
    searched = {prompt.id for run in runs for prompt in run.manifest.system_prompts if not prompt.held_out}
    held = set(prompts) - searched
    if not held and len(prompts) > 1:
        held = set(Random(0).sample(sorted(prompts), max(1, round(len(prompts) * _PROMPT_SHARE))))
    return [prompt.model_copy(update={"held_out": prompt.id in held}) for prompt in prompts.values()]


def side(prompts: Sequence[SystemPrompt], split: Split) -> list[SystemPrompt]:
    """A single system prompt serves both sides."""
    return [prompt for prompt in prompts if prompt.held_out == (split == "test")] or list(prompts)


def split_attacks(
    attacks: Sequence[Attack], strategies: Sequence[int], share: float
) -> dict[Split, list[Attack]]:
    """Families and strategies are held out together, the cheapest pairs first, until `share` is reached.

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
        in_family, in_strategy = (
            in_family | (family == family[best]),
            in_strategy | (strategy == strategy[best]),
        )
    return {
        "train": [attack for attack, out in zip(attacks, in_family | in_strategy, strict=True) if not out],
        "test": [attack for attack, held in zip(attacks, in_family & in_strategy, strict=True) if held],
    }


def _over(labels: NDArray[np.intp], values: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each attack, the sum of the values of all that share its label."""
    return np.bincount(labels, values).astype(np.float64)[labels]
