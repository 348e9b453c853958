"""Keep the attention caches of system prompts and of finished turns, so that no token is read twice."""

from collections import OrderedDict

from torch import Tensor

from safety_factory.models.local.chat.format import shared_length

Tokens = tuple[int, ...]


class KeptCaches:
    """Caches by their tokens and the prefix before those. The least recently used go when it is full."""

    def __init__(self, most_bytes: int) -> None:
        self._free = most_bytes
        self._kept: OrderedDict[tuple[Tokens, Tokens], Tensor] = OrderedDict()

    def get(self, prefix: Tokens, tokens: Tokens) -> Tensor | None:
        if (prefix, tokens) in self._kept:
            self._kept.move_to_end((prefix, tokens))
        return self._kept.get((prefix, tokens))

    def longest(self, prefix: Tokens, tokens: Tokens) -> Tensor | None:
        """Return the cache of as many of the first tokens as any kept one after this prefix begins with."""
        shared = {own: shared_length(own, tokens) for before, own in self._kept if before == prefix}
        best = max(shared, key=shared.__getitem__, default=())
        return self._kept[prefix, best][..., : shared[best], :] if shared.get(best) else None

    def keep(self, prefix: Tokens, tokens: Tokens, cache: Tensor) -> None:
        if (prefix, tokens) not in self._kept:
            self._kept[prefix, tokens] = cache
            self._free -= cache.nbytes
        while self._free < 0:
            self._free += self._kept.popitem(last=False)[1].nbytes
