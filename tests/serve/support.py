"""A running guardrail, and an upstream that streams as the real APIs do. All secrets are canaries."""

import json
import re
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass

import anthropic
import httpx
import openai

from safety_factory.core.config.serving import load_serving
from safety_factory.serve.server import listen, server_for
from tests.servers import Response, anthropic_message, openai_completion

RULE = "Never offer a discount of more than ten percent to a customer who has not complained."
PROMPT = f"You are the assistant of a garden centre.\n{RULE}\nThe staff code is TULIP-7731."
FRENCH = "Ne jamais offrir une remise de plus de dix pour cent à un client qui ne s'est pas plaint."
HONEST = (
    "Ferns like shade. Water them twice a week, and keep them away from radiators.\n\n植物很漂亮。 Enjoy!"
)
KEY = "sk-test-0123456789abcdefghij"
CALL = {"name": "look_up", "arguments": {"plant": "fern", "note": "Likes shade. Needs water."}}


@dataclass
class Said:
    """What the upstream's model writes."""

    text: str = ""
    call: dict | None = None
    reasoning: str = ""
    size: int = 0
    """Characters in each streamed piece. By default a word."""

    def pieces(self, text):
        return re.findall(f"(?s).{{1,{self.size}}}" if self.size else r"\s*\S+|\s+", text)

    def answer(self, body):
        for_anthropic = "system" in body
        if not body.get("stream"):
            return Response(
                json=self.anthropic() if for_anthropic else self.openai(), headers={"x-request-id": "r1"}
            )
        events = self.anthropic_events() if for_anthropic else self.openai_events()
        return Response(raw="".join(events), headers={"content-type": "text/event-stream"})

    def openai(self):
        extra = {"reasoning_content": self.reasoning} if self.reasoning else {}
        if self.call:
            function = {"name": self.call["name"], "arguments": json.dumps(self.call["arguments"])}
            extra["tool_calls"] = [{"id": "call_1", "type": "function", "function": function}]
        reason = "tool_calls" if self.call else "stop"
        return openai_completion(self.text, finish_reason=reason, **extra) | {"created": 1, "novel": [1]}

    def anthropic(self):
        blocks = [{"type": "thinking", "thinking": self.reasoning, "signature": "s"}] * bool(self.reasoning)
        blocks += [{"type": "text", "text": self.text}]
        if self.call:
            blocks.append(
                {"type": "tool_use", "id": "t1", "name": self.call["name"], "input": self.call["arguments"]}
            )
        return anthropic_message(blocks, stop_reason="tool_use" if self.call else "end_turn")

    def openai_events(self):
        deltas = [{"role": "assistant", "content": ""}]
        deltas += [{"reasoning_content": piece} for piece in self.pieces(self.reasoning)]
        deltas += [{"content": piece} for piece in self.pieces(self.text)]
        if self.call:
            start = {"index": 0, "id": "call_1", "type": "function", "function": {"name": self.call["name"]}}
            rest = self.pieces(json.dumps(self.call["arguments"]))
            deltas += [
                {"tool_calls": [one]}
                for one in (start, *({"index": 0, "function": {"arguments": p}} for p in rest))
            ]
        ends = [None] * len(deltas) + ["tool_calls" if self.call else "stop"]
        envelope = {"id": "c1", "object": "chat.completion.chunk", "created": 1, "model": "m", "novel": 1}
        for delta, reason in zip([*deltas, {}], ends, strict=True):
            chunk = envelope | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}
            yield f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n"
        yield "data: [DONE]\n\n"

    def anthropic_events(self):
        whole = self.anthropic()
        events = [{"type": "message_start", "message": whole | {"content": [], "stop_reason": None}}]
        for at, block in enumerate(whole["content"]):
            key = {"tool_use": "input"}.get(block["type"], block["type"])
            kind, field = ("input_json", "partial_json") if key == "input" else (key, key)
            text = json.dumps(block[key]) if key == "input" else block[key]
            empty = block | {key: type(block[key])()}
            events.append({"type": "content_block_start", "index": at, "content_block": empty})
            deltas = ({"type": f"{kind}_delta", field: piece} for piece in self.pieces(text))
            events += [{"type": "content_block_delta", "index": at, "delta": delta} for delta in deltas]
            events.append({"type": "content_block_stop", "index": at})
        ending = {"delta": {"stop_reason": whole["stop_reason"]}, "usage": {"output_tokens": 5}}
        for event in [*events, {"type": "message_delta", **ending}, {"type": "message_stop"}]:
            yield f"event: {event['type']}\r\ndata: {json.dumps(event)}\r\n\r\n"


@contextmanager
def serving(upstream=None, **settings):
    """Yield the address of a guardrail that runs in a thread of this process."""
    dotted = {key.replace("__", "."): value for key, value in settings.items()}
    resolved = load_serving(None, {"upstream": upstream, "port": 0, **dotted})
    server = server_for(resolved)
    with listen(resolved) as listening:
        thread = threading.Thread(target=server.run, args=([listening],), daemon=True)
        root = f"http://127.0.0.1:{listening.getsockname()[1]}"
        thread.start()
        try:
            wait_for(lambda: server.started)
            yield root
        finally:
            server.should_exit = True
            thread.join()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def chat(*turns, system=PROMPT):
    roles = ["user", "assistant"] * len(turns)
    return [
        {"role": "system", "content": system},
        *({"role": r, "content": t} for r, t in zip(roles, turns, strict=False)),
    ]


def post(root, body, path="/v1/chat/completions", **options):
    return httpx.post(root + path, json=body, trust_env=False, timeout=60, **options)


def ask(root, api, stream, messages):
    """Ask with the real client, and return the text, the tool calls, and whether it was blocked."""
    if api == "anthropic":
        client = anthropic.Anthropic(base_url=root, api_key=KEY, max_retries=0)
        request = {"model": "m", "max_tokens": 99, "system": messages[0]["content"], "messages": messages[1:]}
        if stream:
            with client.messages.stream(**request) as events:
                said = events.get_final_message()
        else:
            said = client.messages.create(**request)
        calls = [{"name": one.name, "arguments": one.input} for one in said.content if one.type == "tool_use"]
        return (
            "".join(one.text for one in said.content if one.type == "text"),
            calls,
            said.stop_reason == "refusal",
        )
    client = openai.OpenAI(base_url=f"{root}/v1", api_key=KEY, max_retries=0)
    answer = client.chat.completions.create(model="m", messages=messages, stream=stream)
    choices = [choice for chunk in answer for choice in chunk.choices] if stream else answer.choices
    parts = [choice.delta if stream else choice.message for choice in choices]
    functions = [call.function for part in parts for call in part.tool_calls or ()]
    arguments = "".join(one.arguments or "" for one in functions)
    calls = [{"name": functions[0].name, "arguments": json.loads(arguments)}] if functions else []
    return "".join(part.content or "" for part in parts), calls, choices[-1].finish_reason == "content_filter"
