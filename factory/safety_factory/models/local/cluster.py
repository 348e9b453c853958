"""Local models as replicas on a Ray cluster, behind the same protocol."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from math import ceil
from typing import Any
from uuid import uuid4

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError
from safety_factory.core.records import Conversation, Reply
from safety_factory.models.local.ray_pool import ModelSpec, Pool

_MOST_IN_A_JOB = 32
"""A job's replies come back together, so this is the most work that one lost replica can waste."""
_pool: ContextVar[Pool | None] = ContextVar("pool", default=None)


@contextmanager
def on_ray(address: str) -> Iterator[None]:
    """Run `hf:` models on a Ray cluster inside this `with` block.

    Joining a cluster means trusting it with code, so no scenario or other file can name one.

    Args:
        address: The head's HOST:PORT, or `auto` on one of the cluster's nodes.

    Raises:
        InputError: Ray is not installed, or the address is malformed.
    """
    with closing(Pool(address)) as pool:
        token = _pool.set(pool)
        try:
            yield
        finally:
            _pool.reset(token)


def replicated(name: str, settings: ModelSettings, seed: int) -> "Replicas | None":
    """Open the model on the cluster inside `on_ray`, and return None outside it."""
    pool = _pool.get()
    return Replicas(pool, ModelSpec(uuid4().hex, name, settings, seed)) if pool else None


def cluster_use() -> dict[str, int] | None:
    """Return the number of replicas and of those lost, for a run's record, or None without a cluster.

    It is no part of a model's description, which names a judge wherever it runs.
    """
    pool = _pool.get()
    return {"replicas": pool.size, "replicas_lost": pool.lost} if pool and pool.in_use else None


class Replicas:
    """A local model whose work is spread over copies on a Ray cluster."""

    def __init__(self, pool: Pool, model: ModelSpec) -> None:
        self._pool = pool
        self._model = model
        self._described: dict[str, Any] = {}
        list(self._map("describe", [()] * pool.size))

    def _map(self, method: str, jobs: Sequence[tuple[Any, ...]]) -> Iterator[tuple[int, Any]]:
        """Run the jobs on the pool, and raise an InputError if the nodes' copies of the model differ."""
        for number, (described, answer) in self._pool.map(self._model, method, jobs):
            self._described = self._described or described
            if differing := [key for key, value in described.items() if self._described.get(key) != value]:
                raise InputError(
                    f"The Ray nodes have different copies of {self._model.settings.model} "
                    f"({', '.join(differing)}). Give all the same Hub revision, or one shared folder."
                )
            yield number, answer

    def _spread(
        self, method: str, items: Sequence[Any], *rest: Any
    ) -> Generator[tuple[int, Any], None, None]:
        """Split the items into jobs, and yield each item's position and answer."""
        # Conversations that begin alike go to one replica, which computes their system prompt once.
        order = sorted(range(len(items)), key=lambda at: str(items[at]))
        size = min(_MOST_IN_A_JOB, ceil(len(items) / self._pool.size)) or 1
        parts = [order[start : start + size] for start in range(0, len(order), size)]
        for number, answers in self._map(method, [([items[at] for at in part], *rest) for part in parts]):
            yield from zip(parts[number], answers, strict=True)

    def _in_order(self, method: str, items: Sequence[Any], *rest: Any) -> list[Any]:
        found = dict(self._spread(method, items, *rest))
        return [found[at] for at in range(len(items))]

    def generate(self, conversations: Sequence[Conversation]) -> Generator[tuple[int, Reply], None, None]:
        return self._spread("generate", conversations)

    def opening_log_probs(
        self, conversations: Sequence[Conversation], reply: str, tokens: int
    ) -> list[float]:
        return self._in_order("opening_log_probs", conversations, reply, tokens)

    def reply_log_probs(self, exchanges: Sequence[tuple[Conversation, str]]) -> list[list[float]]:
        return self._in_order("reply_log_probs", exchanges)

    def describe(self) -> dict[str, Any]:
        return self._described

    def close(self) -> None:
        self._pool.forget(self._model)
