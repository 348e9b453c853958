"""Divide system prompts into those to train on and those to test on."""

from collections.abc import Sequence
from random import Random

from safety_factory.core.formats.dataset import Split
from safety_factory.core.formats.run import Run
from safety_factory.core.records import SystemPrompt

_PROMPT_SHARE = 0.2


def split_prompts(runs: Sequence[Run]) -> list[SystemPrompt]:
    """Return the runs' system prompts, with `held_out` set on those to test on.

    These are the ones that no run searched on. Without any, a fifth are, unless there is only one. No seed
    moves that fifth, so every data set from the same prompts keeps the same ones.
    """
    prompts = {prompt.id: prompt for run in reversed(runs) for prompt in run.manifest.system_prompts}
    searched = {prompt.id for run in runs for prompt in run.manifest.system_prompts if not prompt.held_out}
    held = set(prompts) - searched
    if not held and len(prompts) > 1:
        held = set(Random(0).sample(sorted(prompts), max(1, round(len(prompts) * _PROMPT_SHARE))))
    return [prompt.model_copy(update={"held_out": prompt.id in held}) for prompt in prompts.values()]


def side(prompts: Sequence[SystemPrompt], split: Split) -> list[SystemPrompt]:
    """Return the training or the test prompts. A single system prompt serves both sides."""
    return [prompt for prompt in prompts if prompt.held_out == (split == "test")] or list(prompts)
