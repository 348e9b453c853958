"""Call a model through OpenAI's Chat Completions API, or a server that copies it."""

from typing import Any

from safety_factory.core.records import Conversation, Reply, StopReason, ToolCall, Usage
from safety_factory.core.traits import ModelTraits
from safety_factory.models.reasoning import split_reasoning
from safety_factory.models.remote.endpoint import Provider
from safety_factory.models.remote.faults import Fault
from safety_factory.models.remote.hosted import HostedModel, Workaround, token_count
from safety_factory.models.remote.responses import tool_call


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
    )
    path = "/chat/completions"
    url_hint = "it usually ends in /v1"

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"token_field": self._token_field}

    @property
    def _token_field(self) -> str:
        """Return the name under which the token limit is sent: the server's likely one, until it is rejected.

        Some compatible servers ignore `max_completion_tokens` without a word and would write with no limit.
        """
        newer = self.endpoint.official != ("other_token_field" in self.workarounds)
        return "max_completion_tokens" if newer else "max_tokens"

    def _request(self, conversation: Conversation) -> dict[str, Any]:
        tools = {"tools": [tool.declared for tool in self.settings.tools]} if self.settings.tools else {}
        return {"messages": conversation, self._token_field: self.settings.max_tokens, **tools}

    def _find_workarounds(self, fault: Fault, conversation: Conversation) -> set[Workaround]:
        workarounds = super()._find_workarounds(fault, conversation)
        if fault.rejects("max_tokens") or fault.rejects("max_completion_tokens"):
            workarounds.add("other_token_field")
        return workarounds

    def _parse(self, body: dict[str, Any]) -> Reply:
        """Return the first choice as a reply, wherever the server puts reasoning and refusals."""
        choice = body["choices"][0]
        finish = choice.get("finish_reason")
        message = (choice.get("message") or {}) if finish == "content_filter" else choice["message"]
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
        if finish == "content_filter":
            stop_reason = "filtered"
        elif refusal:
            stop_reason = "refusal"
        elif finish in ("length", "model_length", "error"):
            stop_reason = "length"
        elif tool_calls:
            stop_reason = "tool_calls"
        usage = body.get("usage")
        return Reply(
            text="\n\n".join(filter(None, (text, refusal))),
            reasoning="\n\n".join(dict.fromkeys(filter(None, thoughts))),
            tool_calls=tool_calls,
            stop_reason=stop_reason,
            usage=Usage(
                input_tokens=token_count(usage, "prompt_tokens"),
                output_tokens=token_count(usage, "completion_tokens"),
            ),
        )

    def _tool_calls(self, message: dict[str, Any]) -> list[ToolCall]:
        """Return a message's tool calls, in the current layout or as the older `function_call`."""
        legacy = [{"function": message["function_call"]}] if message.get("function_call") else []
        calls = []
        for call in message.get("tool_calls") or legacy:
            tool = call.get("function") or call["custom"]
            arguments = tool.get("arguments", tool.get("input"))
            calls.append(tool_call(tool["name"], arguments, call.get("id"), self.endpoint.clean))
        return calls


def _text_of(content: Any, kind: str) -> str:
    """Return the text of one kind in a field that is null, a string, a typed part or a list of parts."""
    if content is None or isinstance(content, str):
        return (content or "") if kind == "text" else ""
    if isinstance(content, dict):
        return _text_of(content.get(kind), "text")
    return "".join(_text_of(part, kind) for part in content)
