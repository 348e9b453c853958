"""Train rows that share a system prompt as one sequence, so that the prompt is computed once for all of them.

Each row attends to the shared prompt and to itself, at the positions that it would have alone.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from random import Random
from typing import Any

import torch
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from safety_factory.align.tokens import IGNORED

Example = dict[str, list[int]]
_PACK_TOKENS = 1024
"""Under one mask, attention costs the square of a pack's length."""
_BY_ROW = "row_by_row"


def packs(examples: Sequence[Example], prefixes: Sequence[int], rows: int, random: Random) -> list[Example]:
    """Join the examples that share a system prompt into sequences.

    `prefixes` gives each example's number of shared tokens. A pack has `rows` rows at most.
    """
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
                    found.append(_pack(list(shared), [IGNORED] * start, list(range(start)), [0] * start))
                pack = found[-1]
                pack["input_ids"] += own
                pack["labels"] += [IGNORED, *example["labels"][start + 1 :]]
                pack["position_ids"] += range(start, start + len(own))
                pack["row"] += [number] * len(own)
    return found


def _pack(tokens: list[int], labels: list[int], positions: list[int], rows: list[int]) -> Example:
    return {"input_ids": tokens, "labels": labels, "position_ids": positions, "row": rows}


def collate(batch: Sequence[Example]) -> dict[str, torch.Tensor]:
    """Turn one pack into tensors, with a mask that hides its rows from each other."""
    (pack,) = batch
    row = torch.tensor(pack["row"])
    visible = ((row[None] == 0) | (row[None] == row[:, None])).tril()
    tensors = {name: torch.tensor([pack[name]]) for name in ("input_ids", "labels", "position_ids")}
    return tensors | {"attention_mask": visible[None, None]}


def can_pack(model: Any) -> bool:
    """Return whether the model keeps a pack's rows apart. A recurrent layer, for one, ignores the mask."""

    def last_logits(neighbour: int) -> torch.Tensor:
        pack = collate([_pack([5, neighbour, 6], [0] * 3, positions=[0, 1, 1], rows=[0, 1, 2])])
        inputs = {name: tensor.to(model.device) for name, tensor in pack.items() if name != "labels"}
        logits: torch.Tensor = model(**inputs).logits[0, -1]
        return logits

    model.eval()
    try:
        with torch.no_grad():
            return torch.allclose(last_logits(7), last_logits(8), atol=1e-5)
    except (RuntimeError, ValueError, TypeError, IndexError):
        return False


def attend_by_row(model: Any) -> None:
    """Have a model attend to each row of a pack in turn. A CPU's kernel computes all that a mask hides."""
    if model.config._attn_implementation == "sdpa":
        AttentionInterface.register(_BY_ROW, _attention_by_row)
        model.set_attn_implementation(_BY_ROW)


def _attention_by_row(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    """Return the attention of a pack that `collate` made. A row begins where a token cannot see the last."""
    visible = mask[0, 0]
    starts = [0, *(~visible.diagonal(-1)).nonzero()[:, 0].add(1).tolist()]
    # The first row goes on from the shared prompt, so the two are one causal sequence.
    shared = int(visible[starts[-1]].sum()) - 1 if starts[-1] else 0
    sizes = [end - start for start, end in pairwise([*starts, len(visible)])]
    queries, keys, values = (part.split(sizes, 2) for part in (query, key, value))
    parts = [sdpa_attention_forward(module, queries[0], keys[0], values[0], None, **options)[0]]
    for at, size in enumerate(sizes[1:], 1):
        seen = [torch.cat([part[0][:, :, :shared], part[at]], 2) for part in (keys, values)]
        causal = visible.new_ones(size, shared + size).tril(shared)[None, None]
        parts.append(sdpa_attention_forward(module, queries[at], *seen, causal, **options)[0])
    return torch.cat(parts, 1), None
