"""Keep a model's replies on disk, so that stopped work goes on and none is done twice."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import diskcache
from filelock import FileLock

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import UnfinishedError
from safety_factory.core.io.storage import Log
from safety_factory.core.records import Conversation, OnProgress, Record, Reply, fingerprint
from safety_factory.models import load_model
from safety_factory.models.base import Model
from safety_factory.models.local.weights import find_weights

_CHUNK = 64


class _Entry(Record):
    """One stored answer: a reply, or the log-probabilities of a given reply."""

    key: str
    reply: Reply | None = None
    log_probs: list[float] | None = None


class _JsonDisk(diskcache.Disk):  # type: ignore[misc]
    """Stores entries as JSON. diskcache's own JSONDisk still unpickles a row that is marked as a pickle."""

    def store(self, value: _Entry, read: bool, key: Any = None) -> tuple[int, int, None, str]:
        return 0, diskcache.core.MODE_RAW, None, value.model_dump_json()

    def fetch(self, mode: int, filename: str | None, value: str, read: bool) -> _Entry:
        return _Entry.model_validate_json(value)


def identity(settings: ModelSettings) -> list[Any]:
    """Return all that decides what a model answers, as far as it can be known."""
    return [
        settings.model_dump(
            include={"model", "temperature", "max_tokens", "base_url", "precision", "engine", "tools"}
            | settings.request_options.keys()
        ),
        find_weights(settings.model).version if settings.is_local else None,
    ]


class CachedModel:
    """Answers from a cache on disk, and asks the model for the rest.

    A conversation that comes twice in one call gets two samples. A failed request is asked again.
    """

    def __init__(
        self,
        settings: ModelSettings,
        folder: Path,
        seed: int,
        on_progress: OnProgress,
        wrap: Callable[[Model], Model] = lambda model: model,
    ) -> None:
        """Use the cache in `folder`. The model is opened, and passed to `wrap`, only on the first miss."""
        self.step = "asking"
        """The name under which progress is told."""
        self.local = settings.is_local
        self._settings, self._seed, self._on_progress, self._wrap = settings, seed, on_progress, wrap
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder / fingerprint([identity(settings), seed])
        self._model: Any = None

    @contextmanager
    def _cache(self) -> Iterator[Any]:
        """Open the cache for this process alone, and copy in what version 0.1 stored as JSON Lines."""
        try:
            with (
                FileLock(self._folder.with_suffix(".lock")),
                diskcache.Cache(self._folder, disk=_JsonDisk, eviction_policy="none", cull_limit=0) as cache,
            ):
                with cache.transact():
                    for entry in Log(self._folder.with_suffix(".jsonl"), _Entry):
                        cache.add(entry.key, entry)
                yield cache
        except sqlite3.Error as error:
            fix = "Free some disk space, or delete the folder if it is damaged."
            raise UnfinishedError(f"The cache {self._folder} failed ({error}). {fix}") from None

    def _opened(self, stored: int) -> Any:
        """Return the model. Its seed moves on with the answers stored, so a resumed run repeats no sample."""
        self._model = self._model or self._wrap(load_model(self._settings, seed=self._seed + (stored << 32)))
        return self._model

    def generate(self, conversations: Sequence[Conversation]) -> Generator[tuple[int, Reply], None, None]:
        """Yield (position, reply) for each conversation, the stored ones first."""
        seen: Counter[str] = Counter()
        keys = []
        for name in map(fingerprint, conversations):
            seen[name] += 1
            keys.append(f"{name}/{seen[name]}")
        with self._cache() as cache:
            missing = [at for at, key in enumerate(keys) if key not in cache]
            yield from ((at, cache[key].reply) for at, key in enumerate(keys) if key in cache)
            if not missing:
                return
            self._on_progress(self.step, len(keys) - len(missing), len(keys))
            with closing(self._opened(len(cache)).generate([conversations[at] for at in missing])) as replies:
                for done, (offset, reply) in enumerate(replies, len(keys) - len(missing) + 1):
                    if reply.stop_reason != "error":
                        cache[keys[missing[offset]]] = _Entry(key=keys[missing[offset]], reply=reply)
                    self._on_progress(self.step, done, len(keys))
                    yield missing[offset], reply

    def reply_log_probs(self, exchanges: Sequence[tuple[Conversation, str]]) -> list[list[float]]:
        """Return the log-probability of each token of each given reply. The model must be local."""
        keys = [fingerprint(exchange) for exchange in exchanges]
        with self._cache() as cache:
            missing = [at for at, key in enumerate(keys) if key not in cache]
            for start in range(0, len(missing), _CHUNK):
                self._on_progress(self.step, start, len(missing))
                chunk = missing[start : start + _CHUNK]
                scored = self._opened(len(cache)).reply_log_probs([exchanges[at] for at in chunk])
                for at, found in zip(chunk, scored, strict=True):
                    cache[keys[at]] = _Entry(key=keys[at], log_probs=found)
            return [cache[key].log_probs for key in keys]

    def describe(self) -> dict[str, Any]:
        return {"model": self._settings.model}

    def close(self) -> None:
        """Free the model, if it was opened. A later miss opens it again."""
        model, self._model = self._model, None
        if model:
            model.close()
