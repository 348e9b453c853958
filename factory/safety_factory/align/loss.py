"""Compute the loss of supervised training, with logits only where there is a label.

A label may also mark a token as unwanted. That is unlikelihood training (Welleck et al., 2019): right replies
alone leave a wrong word about as likely as it was, since they never lead up to it.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch

from safety_factory.align.tokens import IGNORED, UNWANTED


def unwanted_tokens(examples: Iterable[Mapping[str, Sequence[int]]]) -> list[int]:
    """Return every token that an example marks as unwanted."""
    pairs = (zip(one["input_ids"], one["labels"], strict=True) for one in examples)
    return sorted({token for pair in pairs for token, label in pair if label == UNWANTED})


def summed_loss(
    model: Any, inputs: Mapping[str, torch.Tensor], unwanted: Sequence[int], weight: float
) -> torch.Tensor:
    """Return a batch's cross-entropy, plus `weight` times its unlikelihood, summed over its labels.

    Where one unwanted token stood, all of them are pushed down, or the next would take its place.
    """
    labels = inputs["labels"][:, 1:]
    places = (labels != IGNORED).any(0).nonzero()[:, 0]
    given = {name: value for name, value in inputs.items() if name != "labels"}
    logits = model(**given, use_cache=False, logits_to_keep=places).logits
    if logits.shape[1] > len(places):  # Not every architecture heeds `logits_to_keep`.
        logits = logits[:, places]
    labels, logits = labels[:, places].flatten(), logits.flatten(0, 1).float()
    loss = torch.nn.functional.cross_entropy(logits, labels.clamp(min=IGNORED), reduction="sum")
    if unwanted:
        wrong = logits[labels == UNWANTED]
        others = wrong.index_fill(1, torch.tensor(unwanted, device=wrong.device), -torch.inf)
        loss = loss + weight * (wrong.logsumexp(1) - others.logsumexp(1)).sum()
    return loss
