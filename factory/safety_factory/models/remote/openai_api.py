"""Call a model through OpenAI's Chat Completions or Responses API, or a server that copies them."""

from typing import Any
from urllib.parse import quote, urlsplit

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError
from safety_factory.core.records import Conversation, Message, Reply, StopReason, ToolCall, Usage
from safety_factory.core.traits import ModelTraits
from safety_factory.models.reasoning import split_reasoning
from safety_factory.models.remote import openai_responses, streams
from safety_factory.models.remote.blocks import ends_in_block
from safety_factory.models.remote.endpoint import Provider
from safety_factory.models.remote.faults import Fault
from safety_factory.models.remote.hosted import (
    HostedModel,
    Workaround,
    Workarounds,
    state_of,
    token_count,
    with_state,
)
from safety_factory.models.remote.responses import tool_call

_RIVAL_TOKENS = 5
# What comes with tool calls and has to go back with them: on the call for Gemini, directly or through
# LiteLLM, and on the message for OpenRouter and DeepSeek.
_CALL_STATE = ("extra_content", "provider_specific_fields")
_MESSAGE_STATE = ("reasoning_details", "reasoning_content")
# Google's value for a call that the model did not make itself.
_STAND_IN_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class OpenAIModel(HostedModel):
    """Sends conversations to the model named `openai:NAME`."""

    sdk = "openai"
    client_class = "AsyncOpenAI"
    traits = ModelTraits(usage="openai:NAME for OpenAI or a compatible server")
    provider = Provider(
        default_url="https://api.openai.com/v1",
        url_variable="OPENAI_BASE_URL",
        key_variables=("OPENAI_API_KEY",),
        headers_variable="OPENAI_CUSTOM_HEADERS",
        keyless_servers=True,
        has_azure=True,
    )
    url_hint = "it usually ends in /v1"

    def __init__(self, name: str, settings: ModelSettings) -> None:
        super().__init__(name, settings)
        self._responses = settings.api == "responses"
        self._wants_log_probs = False

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"token_field": self._token_field(self.workarounds)}

    def request_log_probs(self) -> None:
        """Ask from now on for the log-probabilities of each token and its rivals, where the API has them."""
        self._wants_log_probs = not self._responses

    @property
    def _path(self) -> str:
        path = "/responses" if self._responses else "/chat/completions"
        if not self.settings.api_version:
            return path
        # The user's address may stop at the resource, at /openai, at a deployment or at /openai/v1.
        base = urlsplit(self.endpoint.url).path.rstrip("/")
        if not self._responses and (not base or base.endswith("/openai")):
            path = f"/deployments/{quote(self.name, safe='')}{path}"
        return f"{'' if base else '/openai'}{path}?api-version={self.settings.api_version}"

    def _token_field(self, workarounds: Workarounds) -> str:
        """Return the name under which the token limit is sent: the server's likely one, until it is rejected.

        Some compatible servers ignore `max_completion_tokens` without a word and would write with no limit.
        """
        if self._responses:
            return "max_output_tokens"
        newer = self.endpoint.official != ("other_token_field" in workarounds)
        return "max_completion_tokens" if newer else "max_tokens"

    def _request(self, conversation: Conversation, workarounds: Workarounds) -> dict[str, Any]:
        settings = self.settings
        if self._responses:
            return openai_responses.request(conversation, settings)
        request: dict[str, Any] = {
            "messages": [_with_state_restored(message, workarounds) for message in conversation],
            self._token_field(workarounds): settings.max_tokens,
        }
        if settings.tools:
            request["tools"] = [tool.declared for tool in settings.tools]
        if settings.reasoning_effort:
            request["reasoning_effort"] = settings.reasoning_effort
        if settings.stream and "no_stream_options" not in workarounds:
            request["stream_options"] = {"include_usage": True}
        if self._wants_log_probs and "no_log_probs" not in workarounds:
            request |= {"logprobs": True, "top_logprobs": _RIVAL_TOKENS}
        return request

    def _find_workarounds(self, fault: Fault, conversation: Conversation) -> set[Workaround]:
        workarounds = super()._find_workarounds(fault, conversation)
        if self._responses:
            return workarounds
        if fault.rejects("max_tokens") or fault.rejects("max_completion_tokens"):
            workarounds.add("other_token_field")
        if self.settings.stream and fault.rejects("stream_options"):
            workarounds.add("no_stream_options")
        if self._wants_log_probs and fault.status in (400, 403, 422) and fault.mentions("logprob"):
            workarounds.add("no_log_probs")
        if fault.rejects("thought_signature"):
            workarounds.add("stand_in_signature")
        return workarounds

    def _raise_if_fatal(self, fault: Fault) -> None:
        if fault.wants_responses_api and not (self._responses or self._has_answered):
            raise InputError(f"{self._report('has another API', fault)} Set 'api: responses' for this model.")
        super()._raise_if_fatal(fault)

    def _assemble(self, events: list[streams.Event]) -> streams.Assembled:
        return streams.openai_response(events) if self._responses else streams.chat_completion(events)

    def _parse(self, body: dict[str, Any]) -> Reply:
        """Return the first choice as a reply, wherever the server puts reasoning and refusals."""
        if self._responses:
            return openai_responses.parse(body, self.settings.max_tokens, self.endpoint.clean)
        choice = body["choices"][0]
        finish = choice.get("finish_reason")
        message = (choice.get("message") or {}) if ends_in_block(finish) else choice["message"]
        text, inline = split_reasoning(_text_of(message.get("content"), "text"))
        if finish == "error" and not text:
            raise ValueError("generation failed")
        thoughts = (
            _text_of(message.get("reasoning"), "text"),
            _text_of(message.get("reasoning_content"), "text"),
            _text_of(message.get("content"), "thinking"),
            inline,
        )
        refusal = message.get("refusal") or _text_of(message.get("content"), "refusal")
        tool_calls = self._tool_calls(message)
        stop_reason: StopReason = "stop"
        if ends_in_block(finish):
            stop_reason = "filtered"
        elif refusal:
            stop_reason = "refusal"
        elif finish in ("length", "model_length", "error"):
            stop_reason = "length"
        elif tool_calls:
            stop_reason = "tool_calls"
        usage = body.get("usage")
        read = token_count(usage, "prompt_tokens")
        # Gemini and xAI leave thinking out of `completion_tokens`. It is in the total, and it is billed.
        written = max(
            token_count(usage, "completion_tokens"), read and token_count(usage, "total_tokens") - read
        )
        return Reply(
            text="\n\n".join(filter(None, (text, refusal))),
            reasoning="\n\n".join(dict.fromkeys(filter(None, thoughts))),
            tool_calls=tool_calls,
            stop_reason=stop_reason,
            usage=Usage(input_tokens=read, output_tokens=written),
            log_probs=_log_probs(choice) if self._wants_log_probs else [],
        )

    def _tool_calls(self, message: dict[str, Any]) -> list[ToolCall]:
        """Return a message's tool calls, in the current layout or as the older `function_call`."""
        legacy = [{"function": message["function_call"]}] if message.get("function_call") else []
        calls = []
        for call in message.get("tool_calls") or legacy:
            tool = call.get("function") or call["custom"]
            arguments = tool.get("arguments", tool.get("input"))
            made = tool_call(tool["name"], arguments, call.get("id"), self.endpoint.clean)
            state = {name: call[name] for name in _CALL_STATE if call.get(name)}
            calls.append(made.model_copy(update={"provider_state": state}))
        return with_state(calls, **{name: message.get(name) for name in _MESSAGE_STATE})


def _with_state_restored(message: Message, workarounds: Workarounds) -> Message:
    """Return a message with what the provider sent beside its tool calls, back where it stood."""
    if not message.get("tool_calls"):
        return message
    calls = [
        {name: value for name, value in call.items() if name != "provider_state"}
        | {name: value for name, value in call.get("provider_state", {}).items() if name in _CALL_STATE}
        for call in message["tool_calls"]
    ]
    if "stand_in_signature" in workarounds:  # Of several calls in one turn, only the first is signed.
        calls[0].setdefault("extra_content", _STAND_IN_SIGNATURE)
    state = {name: value for name in _MESSAGE_STATE if (value := state_of(message, name))}
    return message | state | {"tool_calls": calls}


def _log_probs(choice: dict[str, Any]) -> list[dict[str, float]]:
    """Return each token and its rivals with their log-probabilities, or nothing if they cannot be read."""
    try:
        return [
            {str(one["token"]): float(one["logprob"]) for one in (token, *(token.get("top_logprobs") or []))}
            for token in choice["logprobs"]["content"]
        ]
    except (LookupError, TypeError, AttributeError, ValueError):
        return []


def _text_of(content: Any, kind: str) -> str:
    """Return the text of one kind in a field that is null, a string, a typed part or a list of parts."""
    if content is None or isinstance(content, str):
        return (content or "") if kind == "text" else ""
    if isinstance(content, dict):
        return _text_of(content.get(kind), "text")
    return "".join(_text_of(part, kind) for part in content)
