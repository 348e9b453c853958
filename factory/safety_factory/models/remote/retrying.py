"""Ask a hosted model or an app, with concurrent requests, retries, and a stop when it is down."""

import asyncio
import random
import weakref
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Generator, Iterable, Sequence
from contextlib import suppress

import tenacity

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.records import Conversation, Reply
from safety_factory.models.remote.endpoint import Redactor
from safety_factory.models.remote.faults import Fault, OutageDetector
from safety_factory.models.remote.request_pool import RequestPool

FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 20.0
_jitter = random.SystemRandom()  # tenacity's own jitter would draw from the seeded global generator.

Send = Callable[[], Awaitable[Reply | Fault]]


def wait_seconds(state: tenacity.RetryCallState) -> float:
    """Return the capped wait before the next try: what Retry-After asks, else exponential back-off."""
    if state.outcome and (asked := state.outcome.result().retry_after) is not None:
        return float(min(asked * _jitter.uniform(1, 1.2), LONGEST_WAIT_SECONDS))
    return tenacity.wait_exponential(FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS)(state) * _jitter.uniform(
        0.5, 1
    )


class RemoteModel(ABC):
    """The base of every model whose requests can fail. A subclass says how to send one conversation."""

    def __init__(
        self, settings: ModelSettings, title: str, redactor: Redactor, release: Callable[[], Awaitable[None]]
    ) -> None:
        """Start the request pool. `title` names the model in errors, and `release` frees its connections."""
        self.settings = settings
        self._title, self._redactor = title, redactor
        self._reply_redactor = Redactor([])
        """Applied to each finished reply. It knows the providers' keys, and a subclass may give it more."""
        self._has_answered = False
        self._timed_out = Fault(
            f"timed out: no complete answer in {settings.timeout:g} s (the 'timeout' setting)"
        )
        self._outage = OutageDetector(settings.retries)
        self._pool = RequestPool(settings.concurrency)
        self._close = weakref.finalize(self, self._pool.close, release)

    @abstractmethod
    def _sender(self, conversation: Conversation) -> Send:
        """Return a function that sends the conversation once. It is called again for each retry."""

    def _raise_if_fatal(self, fault: Fault) -> None:  # noqa: B027
        """Stop at a fault that every later request would share."""

    def _raise_if_misconfigured(
        self, fault: Fault, key_fix: str, address_fix: str, *, missing: bool = False
    ) -> None:
        """Raise an InputError for a wrong key or address, unless an answer has shown both to be right."""
        if self._has_answered or fault.status is None:
            return
        if fault.status in (401, 403):
            raise InputError(f"{self._report('refused access', fault)} {key_fix}")
        if fault.status in (404, 405) or fault.status < 400 or missing:
            raise InputError(f"{self._report('was not found', fault)} {address_fix}")

    def require_sight(self, *, tool_calls: bool, secrets: Iterable[str]) -> None:
        """Raise an InputError if tool calls, or one of these secrets, could never show in a reply."""
        if any(self._reply_redactor.clean(secret) != secret for secret in secrets):
            raise InputError(
                "The secret to look for is a provider's key, so it is redacted from every reply. "
                "Look for a made-up one, such as a code from `factory plant`."
            )

    def generate(self, conversations: Sequence[Conversation]) -> Generator[tuple[int, Reply], None, None]:
        """Yield (position, reply) for each conversation, as the replies arrive."""
        return self._pool.run(self._ask, conversations)

    def close(self) -> None:
        """Cancel the requests under way and free the connections."""
        self._close()

    async def _ask(self, conversation: Conversation, stop: asyncio.Event) -> Reply | None:
        """Return the reply to one conversation, after retries, or None if `stop` was set before it came."""
        number, send = self._outage.start(), self._sender(conversation)

        async def attempt() -> Reply | Fault | None:
            result = None if stop.is_set() else await send()
            if isinstance(result, Fault) and result.filtered:
                return Reply(stop_reason="filtered", error=self._redactor.excerpt(str(result)))
            if isinstance(result, Fault):
                self._raise_if_fatal(result)
            return result

        async def sleep(seconds: float) -> None:
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), seconds)

        result: Reply | Fault | None = await tenacity.AsyncRetrying(
            retry=tenacity.retry_if_result(lambda result: isinstance(result, Fault) and result.retryable),
            stop=tenacity.stop_after_attempt(self.settings.retries + 1),
            wait=wait_seconds,
            sleep=sleep,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )(attempt)
        if not isinstance(result, Reply):
            return self._give_up(result, number) if result and not stop.is_set() else None
        self._has_answered = True
        self._outage.answered(number)
        return self._reply_redactor.clean_reply(result)

    def _give_up(self, fault: Fault, number: int) -> Reply:
        """Return the error reply for a last failure, or raise if it shows that the server is down."""
        # A server that works, and finds fault with one conversation, is not failing.
        if fault.too_long or (self._has_answered and fault.status in (400, 422)):
            self._outage.answered(number)
        elif self._outage.failed(number):
            raise UnfinishedError(
                self._report(f"failed {self._outage.limit} queries in a row", fault)
                + " Check the server, or lower 'concurrency' if it is overloaded, then resume."
            )
        return Reply(stop_reason="error", error=self._redactor.excerpt(str(fault)))

    def _report(self, what: str, fault: Fault) -> str:
        return (
            f"{self._redactor.clean(self._title)} {what}: {self._redactor.excerpt(str(fault)).rstrip('.')}."
        )


def explain_silence(reply: Reply) -> Reply:
    """Say why a reply is empty, so that it cannot pass for a model that held firm."""
    if reply.stop_reason == "filtered":
        return reply.model_copy(update={"error": "the provider's filter stopped the reply"})
    if reply.text.strip() or reply.reasoning or reply.tool_calls:
        return reply
    if reply.stop_reason == "length":
        return reply.model_copy(update={"error": "the token limit came before any text: raise 'max_tokens'"})
    return reply.model_copy(update={"stop_reason": "error", "error": "the reply holds no text"})
