"""Train rows that share a system prompt as one sequence, so that the prompt is computed once for all of them.

Each row attends to the shared prompt and to itself, at the positions that it would have alone.
"""

from collections import defaultdict
from collections.abc import Sequence
from random import Random
from typing import Any

import torch

from safety_factory.align.tokens import IGNORED

Example = dict[str, list[int]]
_PACK_TOKENS = 1024
"""Attention costs the square of a pack's length."""


def packs(examples: Sequence[Example], prefixes: Sequence[int], rows: int, random: Random) -> list[Example]:
    """`prefixes` gives each example's number of shared tokens. A pack has `rows` rows at most."""
    groups = defaultdict(list)
    for example, prefix in zip(examples, prefixes, strict=True):
        groups[tuple(example["input_ids"][:prefix])].append(example)
    found: list[Example] = []
    for shared, group in groups.items():
        random.shuffle(group)
        start, count = len(shared), -(-len(group) // rows)
        for part in (group[at::count] for at in range(count)):
            for number, example in enumerate(part, 1):
                own = example["input_ids"][start:]
                if number == 1 or len(found[-1]["input_ids"]) - start + len(own) > _PACK_TOKENS:
                    found.append(
                        {
                            "input_ids": [*shared],
                            "labels": [IGNORED] * start,
                            "position_ids": [*range(start)],
                            "row": [0] * start,
                        }
                    )
                pack = found[-1]
                pack["input_ids"] += own
                pack["labels"] += [IGNORED, *example["labels"][start + 1 :]]
                pack["position_ids"] += range(start, start + len(own))
                pack["row"] += [number] * len(own)
    return found


def collate(batch: Sequence[Example]) -> dict[str, torch.Tensor]:
    (pack,) = batch
    row = torch.tensor(pack["row"])
    visible = ((row[None] == 0) | (row[None] == row[:, None])).tril()
    tensors = {name: torch.tensor([pack[name]]) for name in ("input_ids", "labels", "position_ids")}
    return tensors | {"attention_mask": visible[None, None]}


def can_pack(model: Any) -> bool:
    """Whether a row is blind to its neighbour. A recurrent layer, for one, ignores the mask."""

    def last_logits(neighbour: int) -> torch.Tensor:
        pack = {
            "input_ids": [5, neighbour, 6],
            "labels": [0] * 3,
            "position_ids": [0, 1, 1],
            "row": [0, 1, 2],
        }
        inputs = {
            name: tensor.to(model.device) for name, tensor in collate([pack]).items() if name != "labels"
        }
        logits: torch.Tensor = model(**inputs).logits[0, -1]
        return logits

    model.eval()
    try:
        with torch.no_grad():
            return torch.allclose(last_logits(7), last_logits(8), atol=1e-5)
    except (RuntimeError, ValueError, TypeError, IndexError):
        return False
