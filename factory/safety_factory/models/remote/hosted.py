"""What hosted models share: sending one conversation, in the form that the server has taught."""

import asyncio
import json
from abc import abstractmethod
from functools import partial
from importlib.metadata import version
from typing import Any, ClassVar, Literal, Protocol

import httpx2

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.records import Conversation, Reply, ToolCall
from safety_factory.models.base import fold_system
from safety_factory.models.remote import responses as wire
from safety_factory.models.remote.endpoint import Endpoint, Provider
from safety_factory.models.remote.faults import Fault
from safety_factory.models.remote.retrying import Retrying, Send, explain_silence
from safety_factory.models.remote.transport import ReplyTooLargeError, http_client

Lesson = Literal["no_temperature", "no_system_role", "other_token_field"]
"""A change to every later request, learnt from one that the server rejected."""


class Client(Protocol):
    """The part of an SDK's asynchronous client that is used.

    The low-level `post` costs less CPU than the typed methods, and hands over malformed replies as they are.
    """

    async def post(self, path: str, *, cast_to: type[httpx2.Response], content: bytes) -> httpx2.Response: ...

    async def close(self) -> None: ...


class HostedModel(Retrying):
    """A model behind an HTTP API. A subclass supplies the SDK client and the wire format."""

    sdk: ClassVar[str]
    provider: ClassVar[Provider]
    path: ClassVar[str]
    url_hint: ClassVar[str]

    def __init__(self, name: str, settings: ModelSettings) -> None:
        self.name = name
        self.endpoint = Endpoint(self.provider, settings)
        self.endpoint.check_reachable()
        self.lessons: frozenset[Lesson] = frozenset()
        self._version: str | None = None
        self._client, self._sdk_error = self._connect(http_client(self.endpoint))
        super().__init__(settings, self._client.close)

    @abstractmethod
    def _connect(self, http: httpx2.AsyncClient) -> tuple[Client, type[Exception]]:
        """Import the SDK, and return its client and the root of its errors."""

    @abstractmethod
    def _request(self, conversation: Conversation) -> dict[str, Any]:
        """The request's messages and token limit."""

    @abstractmethod
    def _parse(self, body: dict[str, Any]) -> Reply:
        """Read a successful answer. One of the wrong shape may raise any ordinary lookup or type error."""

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

    @property
    def _title(self) -> str:
        return f"{self.sdk}:{self.name} at {self.endpoint.clean(self.endpoint.shown)}"

    def _excerpt(self, message: str) -> str:
        return self.endpoint.excerpt(message)

    @property
    def _temperature(self) -> float | None:
        return None if "no_temperature" in self.lessons else self.settings.temperature

    def _sender(self, conversation: Conversation) -> Send:
        return partial(self._send_and_learn, conversation)

    async def _send_and_learn(self, conversation: Conversation) -> Reply | Fault:
        while True:
            known = self.lessons
            folded = "no_system_role" in known and any(m["role"] == "system" for m in conversation)
            result = await self._send(fold_system(conversation) if folded else conversation)
            if isinstance(result, Reply):
                return result.model_copy(update={"system_folded": True}) if folded else result
            if result.filtered or not (new := self._learn(result, conversation) - known):
                return result
            self.lessons |= new

    async def _send(self, conversation: Conversation) -> Reply | Fault:
        request = {"model": self.name, **self._request(conversation)}
        if self._temperature is not None:
            request["temperature"] = self._temperature
        content = json.dumps(request).encode()
        try:
            async with asyncio.timeout(self.settings.timeout):
                response = await self._client.post(self.path, cast_to=httpx2.Response, content=content)
        except TimeoutError:
            return self._timed_out
        except (self._sdk_error, httpx2.HTTPError, RecursionError) as error:
            if not hasattr(error, "response"):
                cause = error.__cause__ or error
                return Fault(str(cause), permanent=isinstance(cause, ReplyTooLargeError))
            response = error.response
        return self._read(response)

    def _read(self, response: httpx2.Response) -> Reply | Fault:
        body = wire.json_of(response, self.endpoint.clean)
        if isinstance(body, Fault):
            return body
        try:
            reply = self._parse(body)
        except (LookupError, TypeError, AttributeError, ValueError):
            return Fault("the answer holds no completion in this API's format")
        if isinstance(body.get("model"), str):
            self._version = body["model"][:200]
        return explain_silence(reply)

    def _tool_call(self, name: str, arguments: Any, call_id: Any) -> ToolCall:
        return wire.tool_call(name, arguments, call_id, self.endpoint.clean)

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


def token_count(usage: Any, *names: str) -> int:
    """The sum of the named counts. A server may leave out any of them, or the whole block."""
    counts = [usage.get(name) for name in names] if isinstance(usage, dict) else []
    return sum(int(count) for count in counts if isinstance(count, int | float) and 0 < count < 1e12)
