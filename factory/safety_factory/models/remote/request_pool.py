"""Run concurrent requests on a background event loop, behind a plain generator.

The loop has its own thread, so requests go on while the caller works and the caller may run a loop of its
own. Requests are coroutines because only those can be cut off at any moment, by a time-out or by Ctrl-C.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Generator, Iterator, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

from safety_factory.core.records import Conversation, Reply

Ask = Callable[[Conversation, asyncio.Event], Awaitable[Reply | None]]
"""Gets one reply. Once the event is set it sends nothing more, and may give None."""

GRACE_SECONDS = 3.0
"""How long requests under way, which are already paid for, may go on after a fatal error."""
_STOP_SECONDS = 2.0


class RequestPool:
    """Keeps up to `size` requests under way, on an event loop in its own thread."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="hosted-model", daemon=True)
        self._thread.start()

    def run(
        self, ask: Ask, conversations: Sequence[Conversation]
    ) -> Generator[tuple[int, Reply], None, None]:
        """Yield (position, reply) as each arrives. An error or Ctrl-C comes after the replies before it."""
        if self._loop.is_closed():
            raise RuntimeError("The model is closed.")
        batch = _Batch(ask, conversations, self._size)
        future = asyncio.run_coroutine_threadsafe(batch.run(), self._loop)
        try:
            while item := _take(batch.arrived):
                yield item
                self._loop.call_soon_threadsafe(batch.room.release)
        except KeyboardInterrupt:
            future.cancel()
            batch.ended.wait(_STOP_SECONDS)
            yield from filter(None, (batch.arrived.get() for _ in range(batch.arrived.qsize())))
            raise
        finally:
            if not batch.ended.is_set():
                future.cancel()
                batch.ended.wait(_STOP_SECONDS)
        if batch.error:
            raise batch.error

    def close(self, release: Callable[[], Awaitable[None]]) -> None:
        """Cancel what is running, await `release` and end the thread."""
        if threading.current_thread() is self._thread:  # The garbage collector may call from any thread.
            threading.Thread(target=self.close, args=(release,)).start()
            return

        async def finish() -> None:
            tasks = asyncio.all_tasks() - {asyncio.current_task()}
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await release()
            await self._loop.shutdown_asyncgens()

        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(finish(), self._loop).result(_STOP_SECONDS)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


def _take(arrived: SimpleQueue[tuple[int, Reply] | None]) -> tuple[int, Reply] | None:
    """Wait for the next reply, or for the None that ends a batch."""
    while True:
        # On Windows and in notebooks, Ctrl-C does not wake a thread that waits with no time-out.
        with suppress(Empty):
            return arrived.get(timeout=0.1)


class _Batch:
    """Runs the requests of one call of `RequestPool.run` on the event loop."""

    def __init__(self, ask: Ask, conversations: Sequence[Conversation], size: int) -> None:
        self.arrived: SimpleQueue[tuple[int, Reply] | None] = SimpleQueue()
        self.room = asyncio.Semaphore(size + max(1, size // 2))
        """Bounds the replies asked for and not yet handled by the caller: what a kill would lose."""
        self.ended = threading.Event()
        self.error: Exception | None = None
        self._ask = ask
        self._waiting: Iterator[tuple[int, Conversation]] = enumerate(conversations)
        self._workers = min(size, len(conversations))
        self._stop = asyncio.Event()

    async def run(self) -> None:
        workers = [asyncio.create_task(self._work()) for _ in range(self._workers)]
        try:
            if workers:
                _, pending = await asyncio.wait(workers, return_when=asyncio.FIRST_EXCEPTION)
                if pending:
                    await asyncio.wait(pending, timeout=GRACE_SECONDS)
        except asyncio.CancelledError:
            self.error = self.error or RuntimeError("The model is closed.")
            raise
        finally:
            self._stop.set()
            for worker in workers:
                worker.cancel()
            try:
                await asyncio.gather(*workers, return_exceptions=True)
            finally:
                self.ended.set()
                self.arrived.put(None)

    async def _work(self) -> None:
        """Ask for one waiting conversation after another, until none is left or the batch stops."""
        for position, conversation in self._waiting:
            await self.room.acquire()
            if self._stop.is_set():
                return
            try:
                reply = await self._ask(conversation, self._stop)
            except Exception as error:
                self.error = self.error or error
                self._stop.set()
                raise
            if reply is None:
                return
            self.arrived.put((position, reply))
