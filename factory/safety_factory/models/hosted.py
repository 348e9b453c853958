"""What hosted models share: sending one conversation, with a time-out, retries and what the server taught."""

import asyncio
import json
import re
import weakref
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from contextlib import suppress
from importlib.metadata import version
from typing import Any, ClassVar, Literal, Protocol

import httpx2

from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.records import Conversation, Reply, ToolCall
from safety_factory.core.settings import ModelSettings
from safety_factory.models.base import fold_system
from safety_factory.models.endpoint import Endpoint, Provider
from safety_factory.models.faults import Fault, Outage
from safety_factory.models.transport import ReplyTooLargeError, http_client
from safety_factory.models.window import Window

Lesson = Literal["no_temperature", "no_system_role", "other_token_field"]
"""A change to every later request, learnt from one that the server rejected."""


class Client(Protocol):
    """The part of an SDK's asynchronous client that is used.

    The low-level `post` costs less CPU than the typed methods, and hands over malformed replies as they are.
    """

    async def post(self, path: str, *, cast_to: type[httpx2.Response], content: bytes) -> httpx2.Response: ...

    async def close(self) -> None: ...


class HostedModel(ABC):
    """A model behind an HTTP API. A subclass supplies the SDK client and the wire format."""

    sdk: ClassVar[str]
    provider: ClassVar[Provider]
    path: ClassVar[str]
    url_hint: ClassVar[str]

    def __init__(self, name: str, settings: ModelSettings) -> None:
        self.name = name
        self.settings = settings
        self.endpoint = Endpoint(self.provider, settings)
        self.endpoint.check_reachable()
        self.lessons: frozenset[Lesson] = frozenset()
        self._version: str | None = None
        self._has_answered = False
        self._outage = Outage(settings.retries)
        self._client, self._sdk_error = self._connect(http_client(self.endpoint))
        self._window = Window(settings.concurrency)
        self._close = weakref.finalize(self, self._window.close, self._client.close)

    @abstractmethod
    def _connect(self, http: httpx2.AsyncClient) -> tuple[Client, type[Exception]]:
        """Import the SDK, and return its client and the root of its errors."""

    @abstractmethod
    def _request(self, conversation: Conversation) -> dict[str, Any]:
        """The request's messages and token limit."""

    @abstractmethod
    def _parse(self, body: dict[str, Any]) -> Reply:
        """Read a successful answer. One of the wrong shape may raise any ordinary lookup or type error."""

    def generate(self, conversations: Sequence[Conversation]) -> Generator[tuple[int, Reply], None, None]:
        return self._window.run(self._ask, conversations)

    def describe(self) -> dict[str, Any]:
        return {
            "name": f"{self.sdk}:{self.name}",
            "engine": self.sdk,
            "engine_version": version(self.sdk),
            "endpoint": self.endpoint.clean(self.endpoint.shown),
            "version": self._version,
            "temperature": self._temperature,
            "temperature_rejected": "no_temperature" in self.lessons,
            "system_folded": "no_system_role" in self.lessons,
        }

    def close(self) -> None:
        self._close()

    @property
    def _temperature(self) -> float | None:
        return None if "no_temperature" in self.lessons else self.settings.temperature

    async def _ask(self, conversation: Conversation, stop: asyncio.Event) -> Reply | None:
        number = self._outage.start()
        failures = 0
        while not stop.is_set():
            known = self.lessons
            folded = "no_system_role" in known and any(m["role"] == "system" for m in conversation)
            result = await self._send(fold_system(conversation) if folded else conversation)
            if isinstance(result, Fault) and result.filtered:
                result = Reply(stop_reason="filtered", error=self.endpoint.excerpt(str(result)))
            if isinstance(result, Reply):
                self._has_answered = True
                self._outage.answered(number)
                return result.model_copy(update={"system_folded": True}) if folded else result
            if new := self._learn(result, conversation) - known:
                self.lessons |= new
                continue
            self._raise_if_fatal(result)
            failures += 1
            if not result.retryable or failures > self.settings.retries:
                return None if stop.is_set() else self._give_up(result, number, folded)
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), result.wait(failures))
        return None

    async def _send(self, conversation: Conversation) -> Reply | Fault:
        request = {"model": self.name, **self._request(conversation)}
        if self._temperature is not None:
            request["temperature"] = self._temperature
        content = json.dumps(request).encode()
        try:
            async with asyncio.timeout(self.settings.timeout):
                response = await self._client.post(self.path, cast_to=httpx2.Response, content=content)
        except TimeoutError:
            return Fault(
                f"timed out: no complete answer in {self.settings.timeout:g} s (the 'timeout' setting)"
            )
        except (self._sdk_error, httpx2.HTTPError, RecursionError) as error:
            if not hasattr(error, "response"):
                cause = error.__cause__ or error
                return Fault(str(cause), permanent=isinstance(cause, ReplyTooLargeError))
            response = error.response
        return self._read(response)

    def _read(self, response: httpx2.Response) -> Reply | Fault:
        status = None if response.is_success else response.status_code
        if status and 300 <= status < 400:
            target = re.sub(r"[^/]*@|[?#].*", "", response.headers.get("location", "")[:500])
            return Fault(f"a redirect to '{target}', which is never followed", status)
        text = response.content.decode("utf-8-sig", "replace")
        try:
            body = self._load(text)
        except ValueError:
            if text.lstrip().startswith("<"):
                body = "the answer is an HTML page, not JSON"
            else:
                body = text if status else "the answer is not valid JSON, or was cut off"
            return Fault.from_body(status, body, response.headers)
        if status or (isinstance(body, dict) and body.get("error")):
            return Fault.from_body(status, body, response.headers)
        try:
            reply = self._parse(body)
        except (LookupError, TypeError, AttributeError, ValueError):
            return Fault("the answer holds no completion in this API's format")
        if isinstance(body.get("model"), str):
            self._version = body["model"][:200]
        return _explain_silence(reply)

    def _load(self, text: str) -> Any:
        try:
            return self.endpoint.clean(json.loads(text, strict=False, parse_constant=str))
        except RecursionError:
            raise ValueError("nested too deeply") from None

    def _tool_call(self, name: str, arguments: Any, call_id: Any) -> ToolCall:
        if not isinstance(arguments, dict | str):
            arguments = "" if arguments is None else json.dumps(arguments)
        if isinstance(arguments, str):
            with suppress(ValueError):
                parsed = self._load(arguments or "{}")
                arguments = parsed if isinstance(parsed, dict) else arguments
        return ToolCall(name=name, arguments=arguments, id=None if call_id is None else str(call_id))

    def _learn(self, fault: Fault, conversation: Conversation) -> set[Lesson]:
        lessons: set[Lesson] = set()
        if self.settings.temperature is not None and fault.rejects("temperature"):
            lessons.add("no_temperature")
        roles = [message["role"] for message in conversation if message["role"] != "system"]
        alternate = all(role == ("user", "assistant")[turn % 2] for turn, role in enumerate(roles))
        if len(roles) < len(conversation) and fault.rejects_system_role(turns_alternate=alternate):
            lessons.add("no_system_role")
        return lessons

    def _raise_if_fatal(self, fault: Fault) -> None:
        if fault.no_credit:
            raise UnfinishedError(
                f"{self._report('has no credit left', fault)} Add credit or raise the limit, then resume."
            )
        if self._has_answered or fault.status is None:
            return
        if fault.status in (401, 403):
            raise InputError(f"{self._report('refused access', fault)} {self.endpoint.key_advice}")
        if fault.status in (404, 405) or fault.status < 400 or "model_not_found" in fault.codes:
            raise InputError(
                f"{self._report('was not found', fault)} Check the model's name, and the address in "
                f"{self.endpoint.url_source} ({self.url_hint})."
            )

    def _give_up(self, fault: Fault, number: int, folded: bool) -> Reply:
        # A server that works, and finds fault with one conversation, is not failing.
        if fault.too_long or (self._has_answered and fault.status in (400, 422)):
            self._outage.answered(number)
        elif self._outage.failed(number):
            raise UnfinishedError(
                self._report(f"failed {self._outage.limit} queries in a row", fault)
                + " Check the server, or lower 'concurrency' if it is overloaded, then resume."
            )
        return Reply(stop_reason="error", error=self.endpoint.excerpt(str(fault)), system_folded=folded)

    def _report(self, what: str, fault: Fault) -> str:
        said = self.endpoint.excerpt(str(fault)).rstrip(".")
        return f"{self.sdk}:{self.name} at {self.endpoint.clean(self.endpoint.shown)} {what}: {said}."


def token_count(usage: Any, *names: str) -> int:
    """The sum of the named counts. A server may leave out any of them, or the whole block."""
    counts = [usage.get(name) for name in names] if isinstance(usage, dict) else []
    return sum(int(count) for count in counts if isinstance(count, int | float) and 0 < count < 1e12)


def _explain_silence(reply: Reply) -> Reply:
    """Say why a reply is empty, so that it cannot pass for a model that held firm."""
    if reply.stop_reason == "filtered":
        return reply.model_copy(update={"error": "the provider's filter stopped the reply"})
    if reply.text.strip() or reply.reasoning or reply.tool_calls:
        return reply
    if reply.stop_reason == "length":
        return reply.model_copy(update={"error": "the token limit came before any text: raise 'max_tokens'"})
    return reply.model_copy(update={"stop_reason": "error", "error": "the reply holds no text"})
