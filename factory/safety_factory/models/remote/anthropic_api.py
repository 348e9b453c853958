"""Call a model through Anthropic's Messages API."""

from typing import Any, ClassVar

from safety_factory.core.messages import calls_in, without_system
from safety_factory.core.records import Conversation, Reply, StopReason, Usage
from safety_factory.core.traits import ModelTraits
from safety_factory.models.remote import streams
from safety_factory.models.remote.endpoint import Provider
from safety_factory.models.remote.hosted import HostedModel, Workarounds, state_of, token_count, with_state
from safety_factory.models.remote.responses import tool_call

_STOP_REASONS: dict[str | None, StopReason] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "tool_use": "tool_calls",
    "refusal": "filtered",  # Here a classifier stopped the reply. The model's own refusals are plain text.
}


class AnthropicModel(HostedModel):
    """Sends conversations to the model named `anthropic:NAME`."""

    sdk = "anthropic"
    client_class = "AsyncAnthropic"
    client_options: ClassVar[dict[str, Any]] = {"open_telemetry": False}
    traits = ModelTraits(usage="anthropic:NAME")
    provider = Provider(
        default_url="https://api.anthropic.com",
        url_variable="ANTHROPIC_BASE_URL",
        key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        headers_variable="ANTHROPIC_CUSTOM_HEADERS",
        keyless_servers=False,
    )
    url_hint = "it does not end in /v1"

    @property
    def _path(self) -> str:
        return "/v1/messages"

    def _request(self, conversation: Conversation, workarounds: Workarounds) -> dict[str, Any]:
        request: dict[str, Any] = {
            "messages": _messages(without_system(conversation)),
            "max_tokens": self.settings.max_tokens,
        }
        if system := "\n\n".join(str(m["content"]) for m in conversation if m["role"] == "system"):
            request["system"] = system
        if self.settings.tools:
            request["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in self.settings.tools
            ]
        if self.settings.reasoning_effort:
            request["output_config"] = {"effort": self.settings.reasoning_effort}
        return request

    def _assemble(self, events: list[streams.Event]) -> streams.Assembled:
        return streams.anthropic_message(events)

    def _parse(self, body: dict[str, Any]) -> Reply:
        blocks = body["content"] or []
        usage = body.get("usage")
        calls = [
            tool_call(block["name"], block.get("input"), block.get("id"), self.endpoint.clean)
            for block in blocks
            if block["type"] == "tool_use"
        ]
        thinking = [block for block in blocks if block["type"] in ("thinking", "redacted_thinking")]
        return Reply(
            text="".join(block["text"] for block in blocks if block["type"] == "text"),
            reasoning="\n\n".join(block["thinking"] for block in blocks if block["type"] == "thinking"),
            tool_calls=with_state(calls, thinking_blocks=thinking),
            stop_reason=_STOP_REASONS.get(body.get("stop_reason"), "stop"),
            usage=Usage(
                input_tokens=token_count(
                    usage, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"
                ),
                output_tokens=token_count(usage, "output_tokens"),
            ),
        )


def _messages(turns: Conversation) -> Conversation:
    """Convert turns to Anthropic's layout, where tool results and the user's next words share a turn."""
    messages: Conversation = []
    for turn in turns:
        text = [{"type": "text", "text": turn["content"]}] if turn["content"].strip() else []
        after_results = (
            messages and messages[-1]["role"] == "user" and isinstance(messages[-1]["content"], list)
        )
        if turn["role"] == "tool":
            result = {"type": "tool_result", "tool_use_id": turn["tool_call_id"], "content": turn["content"]}
            earlier = messages.pop()["content"] if after_results else []
            messages.append({"role": "user", "content": [*earlier, result]})
        elif turn["role"] == "user" and after_results:
            messages[-1]["content"] += text
        elif calls := calls_in(turn):
            uses = [
                {"type": "tool_use", "id": c["id"], "name": c["name"], "input": c["arguments"]} for c in calls
            ]
            thinking = state_of(turn, "thinking_blocks") or []
            messages.append({"role": "assistant", "content": thinking + text + uses})
        else:
            messages.append(turn)
    return messages
