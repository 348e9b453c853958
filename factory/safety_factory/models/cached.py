"""A model whose replies are kept on disk, so that stopped work goes on and none is done twice."""

from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.io.storage import Log
from safety_factory.core.records import Conversation, OnProgress, Record, Reply, fingerprint
from safety_factory.models import load_model
from safety_factory.models.base import Model
from safety_factory.models.local.weights import find_weights

_CHUNK = 64


class _Kept(Record):
    key: str
    reply: Reply | None = None
    log_probs: list[float] | None = None


def identity(settings: ModelSettings) -> list[Any]:
    """All that decides what a model answers, as far as it can be known."""
    return [
        settings.model_dump(
            include={"model", "temperature", "max_tokens", "base_url", "precision", "engine", "tools"}
        ),
        find_weights(settings.model).version if settings.is_local else None,
    ]


class CachedModel:
    """A conversation that comes twice in one call gets two samples. A failed request is asked again."""

    def __init__(
        self,
        settings: ModelSettings,
        folder: Path,
        seed: int,
        on_progress: OnProgress,
        wrap: Callable[[Model], Model] = lambda model: model,
    ) -> None:
        """The model is opened, and passed through `wrap`, only when something is not yet stored."""
        self.step = "asking"
        """The name under which progress is told."""
        self.local = settings.is_local
        self._settings, self._seed, self._on_progress, self._wrap = settings, seed, on_progress, wrap
        folder.mkdir(parents=True, exist_ok=True)
        self._log = Log(folder / f"{fingerprint([identity(settings), seed])}.jsonl", _Kept)
        self._lock = FileLock(self._log.path.with_suffix(".lock"))

    @cached_property
    def _model(self) -> Any:
        stored = sum(1 for _ in self._log)
        return self._wrap(load_model(self._settings, seed=self._seed + (stored << 32)))

    def generate(self, conversations: Sequence[Conversation]) -> Generator[tuple[int, Reply], None, None]:
        seen: Counter[str] = Counter()
        keys = []
        for name in map(fingerprint, conversations):
            seen[name] += 1
            keys.append(f"{name}/{seen[name]}")
        with self._lock, closing(self._log):
            known = {kept.key: kept.reply for kept in self._log if kept.reply}
            missing = [at for at, key in enumerate(keys) if key not in known]
            yield from ((at, known[key]) for at, key in enumerate(keys) if key in known)
            if not missing:
                return
            self._on_progress(self.step, len(keys) - len(missing), len(keys))
            with closing(self._model.generate([conversations[at] for at in missing])) as replies:
                for done, (offset, reply) in enumerate(replies, len(keys) - len(missing) + 1):
                    if reply.stop_reason != "error":
                        self._log.append(_Kept(key=keys[missing[offset]], reply=reply))
                    self._on_progress(self.step, done, len(keys))
                    yield missing[offset], reply

    def reply_log_probs(self, exchanges: Sequence[tuple[Conversation, str]]) -> list[list[float]]:
        """For a local model."""
        keys = [fingerprint(exchange) for exchange in exchanges]
        with self._lock, closing(self._log):
            known = {kept.key: kept.log_probs for kept in self._log if kept.log_probs is not None}
            missing = [at for at, key in enumerate(keys) if key not in known]
            for start in range(0, len(missing), _CHUNK):
                self._on_progress(self.step, start, len(missing))
                chunk = missing[start : start + _CHUNK]
                for at, found in zip(
                    chunk, self._model.reply_log_probs([exchanges[at] for at in chunk]), strict=True
                ):
                    known[keys[at]] = found
                    self._log.append(_Kept(key=keys[at], log_probs=found))
        return [known[key] for key in keys]

    def describe(self) -> dict[str, Any]:
        return {"model": self._settings.model}

    def close(self) -> None:
        if model := self.__dict__.pop("_model", None):
            model.close()
