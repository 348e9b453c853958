"""One Ray actor for each GPU, or else each node. The job of one that is lost goes to another."""

import os
import socket
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.models.base import complete

_LOSSES_IN_A_ROW = 3
_PATIENCE_SECONDS = 120
_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class ModelSpec:
    """What an actor needs in order to load a model, and the key that it keeps it under."""

    key: str
    name: str
    settings: ModelSettings
    seed: int


class _Host:
    """The Ray actor that holds models. A run's models take turns, so one host serves them all."""

    def __init__(self, number: int) -> None:
        self._number = number
        self._models: dict[str, Any] = {}

    def ready(self) -> None:
        pass

    def call(self, wanted: ModelSpec, method: str, arguments: tuple[Any, ...]) -> tuple[dict[str, Any], Any]:
        """Call a model's method, loading the model if need be, and return its description and the answer."""
        from safety_factory.models.local.model import LocalModel

        if wanted.key not in self._models:
            # With one seed, two replicas would give one request the same sample.
            seed = wanted.seed + (self._number << 64)
            self._models[wanted.key] = LocalModel(wanted.name, wanted.settings, seed)
        model = self._models[wanted.key]
        answer = complete(model, *arguments) if method == "generate" else getattr(model, method)(*arguments)
        return model.describe(), answer

    def forget(self, key: str) -> None:
        if model := self._models.pop(key, None):
            model.close()


@dataclass
class _ActorSlot:
    """The resources for one replica, and the actor that now uses them."""

    resources: dict[str, float]
    actor: Any = None
    starting: Any = None
    """Ray's promise that the actor is up, until it is kept."""


class Pool:
    """Runs jobs on a set of Ray actors. It joins the cluster when a model is first opened."""

    def __init__(self, address: str) -> None:
        if not find_spec("ray"):
            raise InputError("--ray needs Ray. Install this package's `ray` extra, here and on every node.")
        self.lost = 0
        self._address = address
        self._place = None if address == "auto" else _host_and_port(address)
        self._numbers = count()
        self._joined = False

    @property
    def size(self) -> int:
        return len(self._seats)

    @property
    def in_use(self) -> bool:
        return "_seats" in self.__dict__

    @cached_property
    def _ray(self) -> Any:
        """Join the cluster unless this process already has, and return the `ray` module."""
        if self._place and self._place[0] in ("127.0.0.1", "localhost", "::1"):
            # Otherwise Ray swaps a loopback address for this machine's outside one.
            os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        import ray

        if not ray.is_initialized():
            _warn_on_standard_error(ray._private.worker)
            try:
                if self._place:  # Ray itself would keep trying for minutes.
                    socket.create_connection(self._place, _CONNECT_SECONDS).close()
                ray.init(self._address, log_to_driver=False, logging_level="ERROR")
            except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
                raise InputError(
                    f"Cannot join a Ray cluster at {self._address} ({_first_line(error)}). Check the address "
                    "with `ray status`, and run this command on one of the cluster's nodes."
                ) from None
            self._joined = True
        return ray

    @cached_property
    def _seats(self) -> list[_ActorSlot]:
        """Start one actor for each GPU, or else for each node, and return their slots."""
        nodes = [node["Resources"] for node in self._ray.nodes() if node["Alive"]]
        seats = [
            _ActorSlot({"num_gpus": 1, "num_cpus": node.get("CPU", 0) // node["GPU"]})
            for node in nodes
            for _ in range(int(node.get("GPU", 0)))
        ] or [_ActorSlot({"num_cpus": cpus}) for cpus in sorted(node.get("CPU", 0) for node in nodes) if cpus]
        if not seats:
            raise InputError(f"The Ray cluster at {self._address} offers no CPU or GPU. Add a node to it.")
        for seat in reversed(seats):  # The largest first, before a small one takes its node.
            self._fill(seat)
        return seats

    def _fill(self, seat: _ActorSlot) -> None:
        """Start an actor in the slot, in place of any that was lost.

        If the seat's node is gone, the new actor waits for one to join, and the others go on.
        """
        if seat.actor is not None:
            self._ray.kill(seat.actor)
            self.lost += 1
        seat.actor = self._ray.remote(_Host).options(**seat.resources).remote(next(self._numbers))
        seat.starting = seat.actor.ready.remote()

    def map(
        self, model: ModelSpec, method: str, jobs: Sequence[tuple[Any, ...]]
    ) -> Iterator[tuple[int, Any]]:
        """Run the jobs on free actors, and yield each one's number and answer, once."""
        todo = deque(range(len(jobs)))
        busy: dict[Any, tuple[_ActorSlot, int | None]] = {}
        losses: Counter[int] = Counter()
        heard = time.monotonic()
        while todo or any(job is not None for _, job in busy.values()):
            for seat in self._seats:
                if seat.starting is not None:
                    busy[seat.starting] = (seat, None)
                elif todo and all(seat is not other for other, _ in busy.values()):
                    number = todo.popleft()
                    busy[seat.actor.call.remote(model, method, jobs[number])] = (seat, number)
            if any(job is not None for _, job in busy.values()):
                heard = time.monotonic()
            elif time.monotonic() - heard > _PATIENCE_SECONDS:
                raise UnfinishedError(
                    f"No Ray node has been free for {_PATIENCE_SECONDS} seconds. A replica needs a GPU, or "
                    "all of a node's CPUs. See what holds them with `ray status`."
                )
            for promise in self._ray.wait(list(busy), timeout=1)[0]:
                seat, job = busy.pop(promise)
                try:
                    answer = self._ray.get(promise)
                except self._ray.exceptions.RayError as error:
                    losses[id(seat)] += 1
                    _give_up_unless_lost(getattr(error, "cause", None) or error, losses[id(seat)])
                    todo.extendleft([] if job is None else [job])
                    self._fill(seat)
                    continue
                seat.starting = None
                if job is not None:
                    losses[id(seat)] = 0
                    yield job, answer

    def forget(self, model: ModelSpec) -> None:
        """Unload a model from every actor, and wait, since what comes next may need that memory."""
        if gone := [seat.actor.forget.remote(model.key) for seat in self._seats if seat.starting is None]:
            self._ray.wait(gone, num_returns=len(gone), timeout=_CONNECT_SECONDS)

    def close(self) -> None:
        for seat in self.__dict__.pop("_seats", ()):
            self._ray.kill(seat.actor)
        if self._joined:
            self._ray.shutdown()


def _warn_on_standard_error(worker: Any) -> None:
    """Send Ray's own warnings to standard error.

    Ray tells of a lost node on standard output, where --json allows only JSON. No setting moves that.
    """
    if show := getattr(worker, "print_to_stdstream", None):
        worker.print_to_stdstream = lambda data, *rest, **options: show(
            data | {"is_err": True}, *rest, **options
        )


def _give_up_unless_lost(cause: BaseException, losses: int) -> None:
    """Raise if a job's failure is the user's input, or its replica has failed too often."""
    if isinstance(cause, InputError):
        raise type(cause)(f"On a Ray node: {cause}") from None
    if losses >= _LOSSES_IN_A_ROW:
        raise UnfinishedError(
            f"A replica failed {losses} times in a row ({_first_line(cause)}). Check that every Ray node "
            "has this version of safety-factory, and memory for the model."
        ) from None


def _host_and_port(address: str) -> tuple[str, int]:
    """Parse HOST:PORT, or raise an InputError."""
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and not parts.path:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InputError(f"'{address}' is no Ray address. Write the head's HOST:PORT, or auto on a node of it.")


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__
