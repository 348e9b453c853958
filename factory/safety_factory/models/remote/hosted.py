"""Send a conversation to a hosted model, working around the request fields that its server rejects."""

import asyncio
import json
from abc import abstractmethod
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.metadata import version
from typing import Any, ClassVar, Literal

import httpx2

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.messages import split_descriptions
from safety_factory.core.records import Conversation, Message, Reply, ToolCall, Usage
from safety_factory.models.base import fold_system
from safety_factory.models.metering import estimate_tokens
from safety_factory.models.remote import streams
from safety_factory.models.remote.endpoint import Endpoint, Provider
from safety_factory.models.remote.faults import Fault
from safety_factory.models.remote.responses import json_of
from safety_factory.models.remote.retrying import RemoteModel, Send, explain_silence
from safety_factory.models.remote.transport import ReplyTooLargeError, http_client

Workaround = Literal[
    "no_temperature",
    "no_system_role",
    "other_token_field",
    "no_stream_options",
    "no_log_probs",
    "stand_in_signature",
]
"""A change to a request that the server rejected. Once it gets a reply, every later request has it."""
Workarounds = frozenset[Workaround]
_MALFORMED = (LookupError, TypeError, AttributeError, ValueError, RecursionError)


class HostedModel(RemoteModel):
    """Calls a model behind an HTTP API. A subclass names the SDK and supplies the message format."""

    sdk: ClassVar[str]
    client_class: ClassVar[str]
    client_options: ClassVar[dict[str, Any]] = {}
    provider: ClassVar[Provider]
    url_hint: ClassVar[str]

    def __init__(self, name: str, settings: ModelSettings) -> None:
        self.name = name
        self.endpoint = Endpoint(self.provider, settings)
        if self.endpoint.clean(options := settings.request_options) != options:
            raise InputError(
                f"The settings of {settings.model} hold a key, and would be stored. Take it out."
            )
        self.endpoint.check_reachable()
        self.workarounds: Workarounds = frozenset()
        self._version: str | None = None
        self._sdk = import_module(self.sdk)
        self._client = getattr(self._sdk, self.client_class)(
            api_key=self.endpoint.sdk_key,
            base_url=self.endpoint.url,
            max_retries=0,
            timeout=None,
            # llama.cpp drops a connection after a stream, without saying that it will.
            http_client=http_client(self.endpoint, keep_alive=not settings.stream),
            **self.client_options,
        )
        super().__init__(
            settings, f"{self.sdk}:{name} at {self.endpoint.shown}", self.endpoint, self._client.close
        )
        self._reply_redactor = self.endpoint

    @property
    @abstractmethod
    def _path(self) -> str:
        """Return the address of a request, relative to the base."""

    @abstractmethod
    def _request(self, conversation: Conversation, workarounds: Workarounds) -> dict[str, Any]:
        """Return the fields of a request that are particular to this API."""

    @abstractmethod
    def _parse(self, body: dict[str, Any]) -> Reply:
        """Read a successful answer. One of the wrong shape may raise any ordinary lookup or type error."""

    @abstractmethod
    def _assemble(self, events: list[streams.Event]) -> streams.Assembled:
        """Join a stream's events into the body that `_parse` reads. It may raise the same errors."""

    def describe(self) -> dict[str, Any]:
        """Return what a run records about the model, including the workarounds in use."""
        return {
            "name": f"{self.sdk}:{self.name}",
            "engine": self.sdk,
            "engine_version": version(self.sdk),
            "endpoint": self.endpoint.clean(self.endpoint.shown),
            "version": self._version,
            "temperature": self._temperature(self.workarounds),
            "temperature_rejected": "no_temperature" in self.workarounds,
            "system_folded": "no_system_role" in self.workarounds,
            **self.settings.request_options,
        }

    def _temperature(self, workarounds: Workarounds) -> float | None:
        return None if "no_temperature" in workarounds else self.settings.temperature

    def _sender(self, conversation: Conversation) -> Send:
        return partial(self._send_with_workarounds, conversation)

    async def _send_with_workarounds(self, conversation: Conversation) -> Reply | Fault:
        """Send a conversation, and send it again whenever a rejection suggests a new workaround.

        Workarounds are kept only if they lead to a reply, so a misread error harms no other request.
        """
        tried = self.workarounds
        while True:
            folded = "no_system_role" in tried and any(m["role"] == "system" for m in conversation)
            result = await self._send(fold_system(conversation) if folded else conversation, tried)
            if isinstance(result, Reply):
                self.workarounds |= tried
                return result.model_copy(update={"system_folded": True}) if folded else result
            if result.filtered or not (new := self._find_workarounds(result, conversation) - tried):
                return result
            tried |= new

    async def _send(self, conversation: Conversation, workarounds: Workarounds) -> Reply | Fault:
        """Make one request, and return its reply or its fault."""
        conversation, descriptions = split_descriptions(conversation)
        request = {"model": self.name, **self._request(conversation, workarounds)}
        for tool in (one.get("function", one) for one in request.get("tools", ())):
            tool["description"] = descriptions.get(tool["name"], tool["description"])
        if (temperature := self._temperature(workarounds)) is not None:
            request["temperature"] = temperature
        if self.settings.stream:
            request["stream"] = True
        for name, value in self.settings.extra_body.items():
            own = request.get(name)
            request[name] = own | value if isinstance(own, dict) and isinstance(value, dict) else value
        content = json.dumps(request)
        try:
            async with asyncio.timeout(self.settings.timeout):
                # `post` costs less CPU than the typed methods, and hands over malformed replies as they are.
                response = await self._client.post(
                    self._path, cast_to=httpx2.Response, content=content.encode()
                )
        except TimeoutError:
            return self._timed_out
        except (self._sdk.APIError, httpx2.HTTPError, RecursionError) as error:
            if not hasattr(error, "response"):
                cause = error.__cause__ or error
                return Fault(str(cause), permanent=isinstance(cause, ReplyTooLargeError))
            response = error.response
        result = self._read_stream(response) if streams.is_stream(response) else self._read(response)
        if isinstance(result, Fault) and result.out_of_tokens:
            usage = Usage(input_tokens=estimate_tokens(content), output_tokens=self.settings.max_tokens)
            return explain_silence(Reply(stop_reason="length", usage=usage))
        return result

    def _read(self, response: httpx2.Response) -> Reply | Fault:
        """Return the reply in an HTTP response, or the fault that it reports."""
        body = json_of(response, self.endpoint.clean)
        return self._mark_block(body) if isinstance(body, Fault) else self._reply(body)

    def _read_stream(self, response: httpx2.Response) -> Reply | Fault:
        """Return the reply in a stream, or its fault. Text that got out before a block is kept."""
        events, fault = streams.read_events(response)
        fault = fault and self._mark_block(replace(fault, message=self.endpoint.clean(fault.message)))
        try:
            body, complete = self._assemble(events)
            reply = self._reply(self.endpoint.clean(body))
        except _MALFORMED:
            return fault or Fault("the stream holds no completion in this API's format")
        if fault and fault.filtered and isinstance(reply, Reply):
            why = self.endpoint.excerpt(str(fault))
            return reply.model_copy(update={"stop_reason": "filtered", "error": why})
        return fault or (reply if complete else streams.CUT_OFF)

    def _reply(self, body: Any) -> Reply | Fault:
        """Return the reply in a successful answer, or a fault if it has the wrong shape."""
        try:
            reply = self._parse(body)
        except _MALFORMED:
            return Fault("the answer holds no completion in this API's format")
        if isinstance(body.get("model"), str):
            self._version = body["model"][:200]
        if any(reply.text.strip().casefold() == words for words in self._blocked_messages):
            reply = reply.model_copy(update={"stop_reason": "filtered"})
        return explain_silence(reply)

    @property
    def _blocked_messages(self) -> list[str]:
        return [words.strip().casefold() for words in self.settings.blocked_messages]

    def _mark_block(self, fault: Fault) -> Fault:
        """Return the fault, marked as a block if it holds one of the user's `blocked_messages`."""
        declared = any(words in fault.message.casefold() for words in self._blocked_messages)
        return replace(fault, declared_block=declared)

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


def with_state(calls: list[ToolCall], **state: Any) -> list[ToolCall]:
    """Return the calls, the first one holding what the provider wants back with the whole message."""
    state = {name: value for name, value in state.items() if value}
    first = [call.model_copy(update={"provider_state": call.provider_state | state}) for call in calls[:1]]
    return first + calls[1:]


def state_of(message: Message, name: str) -> Any:
    """Return what `with_state` kept under this name for a message with tool calls, or None."""
    calls = message.get("tool_calls")
    return calls[0].get("provider_state", {}).get(name) if calls else None


def token_count(usage: Any, *names: str) -> int:
    """Return the sum of the named counts. A server may leave out any of them, or the whole block."""
    counts = [usage.get(name) for name in names] if isinstance(usage, dict) else []
    return sum(int(count) for count in counts if isinstance(count, int | float) and 0 < count < 1e12)
