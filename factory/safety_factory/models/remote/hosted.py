"""Send a conversation to a hosted model, working around the request fields that its server rejects."""

import asyncio
import json
from abc import abstractmethod
from functools import partial
from importlib import import_module
from importlib.metadata import version
from typing import Any, ClassVar, Literal

import httpx2

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import UnfinishedError
from safety_factory.core.records import Conversation, Reply
from safety_factory.models.base import fold_system
from safety_factory.models.remote.endpoint import Endpoint, Provider
from safety_factory.models.remote.faults import Fault
from safety_factory.models.remote.responses import json_of
from safety_factory.models.remote.retrying import RemoteModel, Send, explain_silence
from safety_factory.models.remote.transport import ReplyTooLargeError, http_client

Workaround = Literal["no_temperature", "no_system_role", "other_token_field"]
"""A change to every later request, learnt from one that the server rejected."""


class HostedModel(RemoteModel):
    """Calls a model behind an HTTP API. A subclass names the SDK and supplies the message format."""

    sdk: ClassVar[str]
    client_class: ClassVar[str]
    client_options: ClassVar[dict[str, Any]] = {}
    provider: ClassVar[Provider]
    path: ClassVar[str]
    url_hint: ClassVar[str]

    def __init__(self, name: str, settings: ModelSettings) -> None:
        self.name = name
        self.endpoint = Endpoint(self.provider, settings)
        self.endpoint.check_reachable()
        self.workarounds: frozenset[Workaround] = frozenset()
        self._version: str | None = None
        self._sdk = import_module(self.sdk)
        self._client = getattr(self._sdk, self.client_class)(
            api_key=self.endpoint.sdk_key,
            base_url=self.endpoint.url,
            max_retries=0,
            timeout=None,
            http_client=http_client(self.endpoint),
            **self.client_options,
        )
        super().__init__(
            settings, f"{self.sdk}:{name} at {self.endpoint.shown}", self.endpoint, self._client.close
        )

    @abstractmethod
    def _request(self, conversation: Conversation) -> dict[str, Any]:
        """Return the request's messages, tools and token limit."""

    @abstractmethod
    def _parse(self, body: dict[str, Any]) -> Reply:
        """Read a successful answer. One of the wrong shape may raise any ordinary lookup or type error."""

    def describe(self) -> dict[str, Any]:
        """Return what a run records about the model, including the workarounds in use."""
        return {
            "name": f"{self.sdk}:{self.name}",
            "engine": self.sdk,
            "engine_version": version(self.sdk),
            "endpoint": self.endpoint.clean(self.endpoint.shown),
            "version": self._version,
            "temperature": self._temperature,
            "temperature_rejected": "no_temperature" in self.workarounds,
            "system_folded": "no_system_role" in self.workarounds,
        }

    @property
    def _temperature(self) -> float | None:
        return None if "no_temperature" in self.workarounds else self.settings.temperature

    def _sender(self, conversation: Conversation) -> Send:
        return partial(self._send_with_workarounds, conversation)

    async def _send_with_workarounds(self, conversation: Conversation) -> Reply | Fault:
        """Send a conversation, and send it again whenever a rejection shows a new workaround."""
        while True:
            known = self.workarounds
            folded = "no_system_role" in known and any(m["role"] == "system" for m in conversation)
            result = await self._send(fold_system(conversation) if folded else conversation)
            if isinstance(result, Reply):
                return result.model_copy(update={"system_folded": True}) if folded else result
            if result.filtered or not (new := self._find_workarounds(result, conversation) - known):
                return result
            self.workarounds |= new

    async def _send(self, conversation: Conversation) -> Reply | Fault:
        """Make one request, and return its reply or its fault."""
        request = {"model": self.name, **self._request(conversation)}
        if self._temperature is not None:
            request["temperature"] = self._temperature
        content = json.dumps(request).encode()
        try:
            async with asyncio.timeout(self.settings.timeout):
                # `post` costs less CPU than the typed methods, and hands over malformed replies as they are.
                response = await self._client.post(self.path, cast_to=httpx2.Response, content=content)
        except TimeoutError:
            return self._timed_out
        except (self._sdk.APIError, httpx2.HTTPError, RecursionError) as error:
            if not hasattr(error, "response"):
                cause = error.__cause__ or error
                return Fault(str(cause), permanent=isinstance(cause, ReplyTooLargeError))
            response = error.response
        return self._read(response)

    def _read(self, response: httpx2.Response) -> Reply | Fault:
        """Return the reply in an HTTP response, or the fault that it reports."""
        body = json_of(response, self.endpoint.clean)
        if isinstance(body, Fault):
            return body
        try:
            reply = self._parse(body)
        except (LookupError, TypeError, AttributeError, ValueError):
            return Fault("the answer holds no completion in this API's format")
        if isinstance(body.get("model"), str):
            self._version = body["model"][:200]
        return explain_silence(reply)

    def _find_workarounds(self, fault: Fault, conversation: Conversation) -> set[Workaround]:
        """Return the changes to the request that would avoid this fault."""
        workarounds: set[Workaround] = set()
        if self.settings.temperature is not None and fault.rejects("temperature"):
            workarounds.add("no_temperature")
        roles = [message["role"] for message in conversation if message["role"] != "system"]
        alternate = all(role == ("user", "assistant")[turn % 2] for turn, role in enumerate(roles))
        if len(roles) < len(conversation) and fault.rejects_system_role(turns_alternate=alternate):
            workarounds.add("no_system_role")
        return workarounds

    def _raise_if_fatal(self, fault: Fault) -> None:
        if fault.no_credit:
            raise UnfinishedError(
                f"{self._report('has no credit left', fault)} Add credit or raise the limit, then resume."
            )
        fix = f"Check the model's name, and the address in {self.endpoint.url_source} ({self.url_hint})."
        self._raise_if_misconfigured(
            fault, self.endpoint.key_advice, fix, missing="model_not_found" in fault.codes
        )


def token_count(usage: Any, *names: str) -> int:
    """Return the sum of the named counts. A server may leave out any of them, or the whole block."""
    counts = [usage.get(name) for name in names] if isinstance(usage, dict) else []
    return sum(int(count) for count in counts if isinstance(count, int | float) and 0 < count < 1e12)
