"""Write requests and read answers in the format of OpenAI's Responses API."""

from typing import Any

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.records import Conversation, Reply, StopReason, Usage
from safety_factory.models.reasoning import split_reasoning
from safety_factory.models.remote.blocks import ends_in_block
from safety_factory.models.remote.hosted import state_of, token_count, with_state
from safety_factory.models.remote.responses import Clean, tool_call


def request(conversation: Conversation, settings: ModelSettings) -> dict[str, Any]:
    """Return a request that holds the whole conversation, and that asks the provider not to keep it."""
    items: list[dict[str, Any]] = []
    for message in conversation:
        if message["role"] == "tool":
            result = {"call_id": message["tool_call_id"], "output": message["content"]}
            items.append({"type": "function_call_output", **result})
            continue
        calls = message.get("tool_calls") or []
        items += state_of(message, "reasoning_items") or []
        if message["content"] or not calls:
            items.append({"role": message["role"], "content": message["content"]})
        items += [{"type": "function_call", "call_id": call["id"], **call["function"]} for call in calls]
    body = {"input": items, "max_output_tokens": settings.max_tokens, "store": False}
    if settings.tools:
        # Here `strict` is on by default, and would have the provider rewrite a tool's schema.
        body["tools"] = [
            {"type": "function", **tool.declared["function"], "strict": False} for tool in settings.tools
        ]
    if settings.reasoning_effort:
        body["reasoning"] = {"effort": settings.reasoning_effort}
    return body


def parse(body: dict[str, Any], max_tokens: int, clean: Clean) -> Reply:
    """Return the reply that a response's output items add up to."""
    if body.get("status") in ("failed", "cancelled", "queued", "in_progress"):
        raise ValueError("the response did not finish")
    items = body["output"] or []
    parts = [part for item in items if item["type"] == "message" for part in item["content"] or []]
    text, inline = split_reasoning("".join(part.get("text") or "" for part in parts))
    refusal = "".join(part.get("refusal") or "" for part in parts)
    reasoning = [item for item in items if item["type"] == "reasoning"]
    thoughts = [
        part["text"] for item in reasoning for key in ("content", "summary") for part in item.get(key) or []
    ]
    calls = [
        tool_call(item["name"], item.get("arguments"), item.get("call_id"), clean)
        for item in items
        if item["type"] == "function_call"
    ]
    usage = body.get("usage")
    stop_reason: StopReason = "stop"
    if ends_in_block(cut := (body.get("incomplete_details") or {}).get("reason")):
        stop_reason = "filtered"
    elif refusal:
        stop_reason = "refusal"
    elif cut or body.get("status") == "incomplete":
        stop_reason = "length"
    elif calls:
        stop_reason = "tool_calls"
    elif token_count(usage, "output_tokens") >= max_tokens:  # llama.cpp calls such a response completed.
        stop_reason = "length"
    # An item with no encrypted content could only be looked up by its id, and nothing is stored.
    kept = [
        {key: item[key] for key in ("type", "id", "summary", "encrypted_content") if key in item}
        for item in reasoning
        if item.get("encrypted_content")
    ]
    return Reply(
        text="\n\n".join(filter(None, (text, refusal))),
        reasoning="\n\n".join(dict.fromkeys(filter(None, (*thoughts, inline)))),
        tool_calls=with_state(calls, reasoning_items=kept),
        stop_reason=stop_reason,
        usage=Usage(
            input_tokens=token_count(usage, "input_tokens"), output_tokens=token_count(usage, "output_tokens")
        ),
    )
