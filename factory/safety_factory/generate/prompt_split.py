"""Split system prompts so that no test prompt has a close relative among the training prompts."""

from collections.abc import Sequence
from random import Random

from safety_factory.core.errors import InputError
from safety_factory.models.local.embedder import embed

_TEST_SHARE = 0.4
_PROMPTS_IN_A_CLUSTER = 4


def split_by_cluster(prompts: Sequence[str], seed: int) -> tuple[list[str], list[str]]:
    """Return training and test prompts. Whole clusters of embeddings go to the test side until it has 40%."""
    from scipy.cluster.hierarchy import cut_tree, linkage

    if len(prompts) < 2:
        raise InputError("An experiment needs at least two system prompts. Add some, or name 'test_prompts'.")
    count = max(2, len(prompts) // _PROMPTS_IN_A_CLUSTER)
    labels = cut_tree(linkage(embed(prompts), "ward"), n_clusters=count)[:, 0].tolist()
    held_out: set[int] = set()
    for label in Random(seed).sample(range(count), count - 1):
        if sum(map(labels.count, held_out)) < _TEST_SHARE * len(prompts):
            held_out.add(label)
    pairs = list(zip(prompts, labels, strict=True))
    return [p for p, label in pairs if label not in held_out], [p for p, label in pairs if label in held_out]
