"""Load a model's packed weights once, however many roles or stages use them."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar
from weakref import WeakValueDictionary

_T = TypeVar("_T")
_OPEN: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
_LAST: ContextVar[dict[Hashable, object]] = ContextVar("last")


@contextmanager
def keeping_last_network() -> Iterator[None]:
    """Keep the network last asked for after its model closes. Packing a large one takes up to a minute."""
    token = _LAST.set({})
    try:
        yield
    finally:
        _LAST.reset(token)


def shared(key: Hashable, load: Callable[[], _T]) -> _T:
    """Return the network that is open under `key`, or else load it."""
    found: _T | None = _OPEN.get(key)
    (last := _LAST.get({})).clear()
    last[key] = network = found or _OPEN.setdefault(key, load())
    return network
