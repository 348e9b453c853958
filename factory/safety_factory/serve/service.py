"""What every route shares: the guardrail, what to do when it fails, and the record of its decisions."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from hmac import compare_digest
from typing import TypeVar

from starlette.requests import Request

from safety_factory.checks.text.parts import Where
from safety_factory.core.config.serving import Serving
from safety_factory.core.errors import FactoryError
from safety_factory.core.records import Conversation
from safety_factory.guards.decisions import Decision, Finding
from safety_factory.guards.guardrail import Guardrail, TooLongError
from safety_factory.guards.replies.watch import ReplyWatch
from safety_factory.serve.gate import Check
from safety_factory.serve.recorder import DecisionLog, Metrics

KEY_HEADER = "x-guard-key"
_CALLERS_KEYS = ("authorization", "x-api-key", "api-key")
_LOGGER = logging.getLogger("safety_factory.serve")
T = TypeVar("T")


class Refusal(FactoryError):
    """The server answers with an error of its own."""

    def __init__(self, status: int, message: str, kind: str = "invalid_request_error") -> None:
        super().__init__(message)
        self.status, self.kind = status, kind


class Service:
    """The state of one server. Apart from its log it is all a cache, so copies need share nothing."""

    def __init__(self, settings: Serving) -> None:
        self.settings, self.metrics = settings, Metrics()
        self._key = settings.key.read() if settings.key else None
        self.guardrail = Guardrail(settings)
        self._log = DecisionLog(settings, self.guardrail.replies) if settings.log else None
        self._writer = ThreadPoolExecutor(1)

    def require_key(self, request: Request, *, forwarded: bool) -> None:
        """Raise a Refusal without the right key. On a route that forwards, the usual headers are not ours."""
        given = keys_of(request, [KEY_HEADER] if forwarded else [KEY_HEADER, *_CALLERS_KEYS])
        if self._key and not any(compare_digest(one.encode(), self._key.encode()) for one in given):
            raise Refusal(
                401, "The guardrail needs its key in the header X-Guard-Key.", "authentication_error"
            )

    async def read(self, request: Request) -> bytes:
        """Return a request's body, or raise a Refusal as soon as it is known to be too large."""
        limit, body = self.settings.max_body, bytearray()
        too_large = Refusal(413, f"The body is over {limit:,} bytes. Shorten it, or raise 'max_body'.")
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
        return bytes(body)

    async def check_request(self, messages: Conversation) -> Decision:
        def check() -> Decision:
            return self.guarded("request", lambda: self.guardrail.check_request(messages), Decision())

        return await asyncio.to_thread(check)

    def checker(self, watch: ReplyWatch) -> Check:
        def check(text: str, where: Where, checked: int) -> list[Finding]:
            return self.guarded("reply", lambda: watch.check(text, where, checked), [])

        return check

    def guarded(self, of: str, check: Callable[[], T], unchecked: T) -> T:
        """Run a check. If it fails, raise a Refusal or return `unchecked`, as `on_error` says."""
        try:
            with self.metrics.seconds.labels(of).time():
                return check()
        except TooLongError as error:
            raise Refusal(413, str(error)) from None
        except Exception as error:
            self.failed("guard", error)
            if self.settings.on_error == "pass":
                return unchecked
            cause = str(error) if isinstance(error, FactoryError) else "See the server's output."
            raise Refusal(503, f"A guard failed, so the {of} was stopped. {cause}", "api_error") from None

    def failed(self, of: str, error: BaseException) -> None:
        """Count a failure, and say what it was. Another library's message might quote a text or a key."""
        self.metrics.failures.labels(of).inc()
        _LOGGER.error(
            "The %s failed: %s", of, error if isinstance(error, FactoryError) else type(error).__name__
        )

    def record(
        self, request: Request, messages: Conversation, findings: list[Finding], reply: str = ""
    ) -> None:
        """Count an exchange, and have it logged without holding up the answer."""
        route, keys = request.scope["route"].path, keys_of(request, [KEY_HEADER, *_CALLERS_KEYS])
        self.metrics.count(route, findings)
        if self._log:
            self._writer.submit(self._write, partial(self._log.write, route, messages, findings, reply, keys))

    def _write(self, write: Callable[[], None]) -> None:
        try:
            write()
        except Exception as error:
            self.failed("log", error)

    def close(self) -> None:
        self._writer.shutdown()
        if self._log:
            self._log.close()


def keys_of(request: Request, headers: Iterable[str]) -> list[str]:
    """Return the keys that a request carries in these headers."""
    return [request.headers[name].removeprefix("Bearer ") for name in headers if name in request.headers]
