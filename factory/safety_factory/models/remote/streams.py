"""Put a streamed answer together into the body that the same API sends when it does not stream."""

import json
from collections import defaultdict
from typing import Any, NamedTuple

import httpx2

from safety_factory.models.remote.faults import Fault

Event = dict[str, Any]
CUT_OFF = Fault("the stream was cut off")
_DONE = {"type": "[DONE]"}
_CHAT_TEXTS = ("content", "reasoning", "reasoning_content", "refusal")


class Assembled(NamedTuple):
    """The body that a stream's events add up to, and whether they reached its end."""

    body: dict[str, Any]
    complete: bool


def is_stream(response: httpx2.Response) -> bool:
    """Return whether a response is a successful stream of server-sent events."""
    kind: str = response.headers.get("content-type", "")
    return response.is_success and kind.partition(";")[0].strip().lower() == "text/event-stream"


def read_events(response: httpx2.Response) -> tuple[list[Event], Fault | None]:
    """Return a stream's events up to its first error, and that error. Nothing is redacted yet."""
    events: list[Event] = []
    for sent in httpx2.EventSource(response, max_event_size=None):
        if not (data := sent.data.strip()):
            continue
        try:
            event: Any = _DONE if data == "[DONE]" else json.loads(data, strict=False, parse_constant=str)
        except (ValueError, RecursionError):
            event = data
        if not isinstance(event, dict):
            said = data if sent.event == "error" else "the stream holds an event that is not a JSON object"
            return events, Fault(said)
        outcome = event["response"] if isinstance(event.get("response"), dict) else event
        if outcome.get("error") or "error" in (sent.event, event.get("type")):
            return events, Fault.from_body(None, outcome, {})
        events.append(event)
    return events, None


def chat_completion(events: list[Event]) -> Assembled:
    """Join the chunks of OpenAI's Chat Completions API."""
    body: dict[str, Any] = {}
    finish = None
    pieces: defaultdict[str, list[Any]] = defaultdict(list)
    for event in events:
        body |= {key: event[key] for key in ("model", "usage") if event.get(key)}
        for choice in (event.get("choices") or [])[:1]:
            finish = choice.get("finish_reason") or finish
            delta = choice.get("delta") or {}
            for key in _CHAT_TEXTS:
                if text := delta.get(key):
                    pieces[key] += text if isinstance(text, list) else [text]
            if delta.get("function_call"):
                pieces["tool_calls"].append({"function": delta["function_call"]})
            pieces["tool_calls"] += delta.get("tool_calls") or []
            pieces["reasoning_details"] += delta.get("reasoning_details") or []
            pieces["logprobs"] += (choice.get("logprobs") or {}).get("content") or []
    message: dict[str, Any] = {
        key: "".join(pieces[key]) if all(isinstance(text, str) for text in pieces[key]) else pieces[key]
        for key in _CHAT_TEXTS
    }
    message |= {"tool_calls": _joined(pieces["tool_calls"]), "reasoning_details": pieces["reasoning_details"]}
    choice = {"message": message, "finish_reason": finish, "logprobs": {"content": pieces["logprobs"]}}
    return Assembled(body | {"choices": [choice]}, bool(finish) or _DONE in events)


def _joined(pieces: list[Event]) -> list[Event]:
    """Join the pieces of tool calls. Gemini gives its calls no index, or the same one, so a new id counts."""
    calls: list[tuple[Event, list[Any]]] = []
    latest: dict[Any, tuple[Event, list[Any]]] = {}
    for piece in pieces:
        index, function = piece.get("index"), piece.get("function") or {}
        earlier = latest.get(index)
        if not earlier or (
            function.get("name") and (not piece.get("id") or piece["id"] != earlier[0].get("id"))
        ):
            latest[index] = ({"function": {"name": function.get("name")}}, [])
            calls.append(latest[index])
        call, arguments = latest[index]
        call |= {key: value for key, value in piece.items() if value and key not in call}
        text = function.get("arguments") or ""
        arguments.append(text if isinstance(text, str) else json.dumps(text))
    return [call | {"function": call["function"] | {"arguments": "".join(texts)}} for call, texts in calls]


def openai_response(events: list[Event]) -> Assembled:
    """Join the events of OpenAI's Responses API, whose last one usually repeats the whole answer."""
    by_type: defaultdict[str, list[Event]] = defaultdict(list)
    for event in events:
        by_type[str(event.get("type")).removeprefix("response.")].append(event)
    if last := by_type["completed"] or by_type["incomplete"]:
        body = last[-1]["response"]
        output = body.get("output") or [event["item"] for event in by_type["output_item.done"]]
        return Assembled(body | {"output": output}, True)

    def so_far(*kinds: str) -> list[Event]:
        return [{"text": "".join(event["delta"] for event in by_type[f"{kind}.delta"])} for kind in kinds]

    output = [
        {"type": "reasoning", "content": so_far("reasoning_text", "reasoning_summary_text")},
        {"type": "message", "content": so_far("output_text")},
        *(e["item"] for e in by_type["output_item.done"] if e["item"].get("type") == "function_call"),
    ]
    return Assembled({"output": output}, False)


def anthropic_message(events: list[Event]) -> Assembled:
    """Join the events of Anthropic's Messages API."""
    body: dict[str, Any] = {}
    usage: dict[str, Any] = {}
    blocks: dict[int, Event] = {}
    pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    for event in events:
        match event.get("type"):
            case "message_start":
                body |= event["message"]
                usage |= body.get("usage") or {}
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                for key in ("text", "thinking", "signature", "partial_json"):
                    if text := event["delta"].get(key):
                        pieces[event["index"], key].append(text)
            case "message_delta":
                body |= event["delta"]
                usage |= {name: count for name, count in (event.get("usage") or {}).items() if count}
    for (index, key), texts in pieces.items():
        blocks[index]["input" if key == "partial_json" else key] = (blocks[index].get(key) or "") + "".join(
            texts
        )
    return Assembled(body | {"content": list(blocks.values()), "usage": usage}, bool(body.get("stop_reason")))
