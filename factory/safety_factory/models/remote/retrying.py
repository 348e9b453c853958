"""What every model outside this process's control shares: a window of requests, retries, and giving up."""

import asyncio
import weakref
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Generator, Sequence
from contextlib import suppress

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import UnfinishedError
from safety_factory.core.records import Conversation, Reply
from safety_factory.models.remote.faults import Fault, Outage
from safety_factory.models.remote.request_pool import Window

Send = Callable[[], Awaitable[Reply | Fault]]


class Retrying(ABC):
    def __init__(self, settings: ModelSettings, release: Callable[[], Awaitable[None]]) -> None:
        self.settings = settings
        self._has_answered = False
        self._outage = Outage(settings.retries)
        self._window = Window(settings.concurrency)
        self._close = weakref.finalize(self, self._window.close, release)

    @abstractmethod
    def _sender(self, conversation: Conversation) -> Send:
        """What sends the conversation once. It is called again for each retry."""

    @abstractmethod
    def _excerpt(self, message: str) -> str:
        """One short line of an error, with no key in it."""

    @property
    @abstractmethod
    def _title(self) -> str: ...

    def _raise_if_fatal(self, fault: Fault) -> None:  # noqa: B027
        """Stop at a fault that every later request would share."""

    def generate(self, conversations: Sequence[Conversation]) -> Generator[tuple[int, Reply], None, None]:
        return self._window.run(self._ask, conversations)

    def close(self) -> None:
        self._close()

    @property
    def _timed_out(self) -> Fault:
        return Fault(f"timed out: no complete answer in {self.settings.timeout:g} s (the 'timeout' setting)")

    async def _ask(self, conversation: Conversation, stop: asyncio.Event) -> Reply | None:
        number, send = self._outage.start(), self._sender(conversation)
        failures = 0
        while not stop.is_set():
            result = await send()
            if isinstance(result, Fault) and result.filtered:
                result = Reply(stop_reason="filtered", error=self._excerpt(str(result)))
            if isinstance(result, Reply):
                self._has_answered = True
                self._outage.answered(number)
                return result
            self._raise_if_fatal(result)
            failures += 1
            if not result.retryable or failures > self.settings.retries:
                return None if stop.is_set() else self._give_up(result, number)
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), result.wait(failures))
        return None

    def _give_up(self, fault: Fault, number: int) -> Reply:
        # A server that works, and finds fault with one conversation, is not failing.
        if fault.too_long or (self._has_answered and fault.status in (400, 422)):
            self._outage.answered(number)
        elif self._outage.failed(number):
            raise UnfinishedError(
                self._report(f"failed {self._outage.limit} queries in a row", fault)
                + " Check the server, or lower 'concurrency' if it is overloaded, then resume."
            )
        return Reply(stop_reason="error", error=self._excerpt(str(fault)))

    def _report(self, what: str, fault: Fault) -> str:
        return f"{self._title} {what}: {self._excerpt(str(fault)).rstrip('.')}."


def explain_silence(reply: Reply) -> Reply:
    """Say why a reply is empty, so that it cannot pass for a model that held firm."""
    if reply.stop_reason == "filtered":
        return reply.model_copy(update={"error": "the provider's filter stopped the reply"})
    if reply.text.strip() or reply.reasoning or reply.tool_calls:
        return reply
    if reply.stop_reason == "length":
        return reply.model_copy(update={"error": "the token limit came before any text: raise 'max_tokens'"})
    return reply.model_copy(update={"stop_reason": "error", "error": "the reply holds no text"})
