"""Coordinate the processes that train together under `accelerate launch`.

The first process does all that one alone would: it holds the folder, curates and saves. The others wait to
be told what to train.
"""

import os
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

from safety_factory.core.hardware import best_device

T = TypeVar("T")
_LONGEST_CURATION = timedelta(days=1)


def count() -> int:
    """Return how many processes were launched."""
    return int(os.environ.get("WORLD_SIZE", 1)) if "LOCAL_RANK" in os.environ else 1


def several() -> bool:
    return count() > 1


def leads() -> bool:
    """Return whether this is the first or only process."""
    return not several() or os.environ.get("RANK") == "0"


def sharded() -> bool:
    """Return whether the model is split over the processes by FSDP."""
    return os.environ.get("ACCELERATE_USE_FSDP", "").lower() == "true"


@cache
def join() -> None:
    """Meet the other processes now. Later, they could be waiting for longer than a rendezvous allows."""
    if several():
        from accelerate import PartialState

        PartialState(cpu=best_device() == "cpu", timeout=_LONGEST_CURATION)


def from_leader(value: T) -> T:
    """Return the first process's `value` in every process. All must call it."""
    if not several():
        return value
    from torch import distributed

    join()
    box: list[Any] = [value]
    distributed.broadcast_object_list(box)
    shared: T = box[0]
    return shared
