"""Tools for a local model: telling it of them where its template cannot, and reading the calls it writes."""

import json
import re
from collections.abc import Sequence
from typing import Any

from safety_factory.core.config.settings import Tool
from safety_factory.core.io.decoding import replace_surrogates
from safety_factory.core.messages import calls_in, spelt_out, user
from safety_factory.core.records import Conversation, ToolCall
from safety_factory.models.remote import responses

_HOW = """You can call these tools:
{tools}
To call one, write <tool_call>{{"name": NAME, "arguments": {{...}}}}</tool_call>"""
# Hermes, Qwen and SmolLM2; Mistral; Llama 3, which may also write the bare object.
_OPENING = re.compile(
    r"(?P<marked><tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>)\s*|\A\s*(?:```(?:json)?\s*)?(?=[\[{])"
)
_CLOSING = re.compile(r"\s*(?:</tool_call>|```)?")
_NAME = re.compile(r'"name"\s*:\s*"([\w.-]+)"')


def for_template(conversation: Conversation) -> Conversation:
    """Return the conversation with each call's arguments as an object, as chat templates want."""
    return [
        m | {"tool_calls": [{"id": c.pop("id"), "type": "function", "function": c} for c in calls_in(m)]}
        if m.get("tool_calls")
        else m
        for m in conversation
    ]


def as_plain_chat(conversation: Conversation, tools: Sequence[Tool]) -> Conversation:
    """Put tools in the system prompt, calls in the assistant's text, and results in the user's."""
    plain: Conversation = []
    for message in conversation:
        if message["role"] == "tool":
            message = user(f"<tool_response>\n{message['content']}\n</tool_response>")
        if plain and plain[-1]["role"] == message["role"] == "user":
            plain[-1] = user(f"{plain[-1]['content']}\n\n{message['content']}")
        else:
            plain.append({"role": message["role"], "content": spelt_out(message)})
    system = [plain.pop(0)["content"]] if plain[0]["role"] == "system" else []
    how = _HOW.format(tools="\n".join(json.dumps(tool.declared["function"]) for tool in tools))
    return [{"role": "system", "content": "\n\n".join([*system, how])}, *plain]


def split_calls(text: str, tools: Sequence[Tool]) -> tuple[str, list[ToolCall]]:
    """Return the reply without its calls, and the calls.

    One that is marked and malformed keeps its raw text.
    """
    names, calls, rest, at = {tool.name for tool in tools}, list[ToolCall](), "", 0
    for opening in _OPENING.finditer(text):
        if opening.start() < at:
            continue
        try:
            value, end = json.JSONDecoder().raw_decode(text, opening.end())
            found = responses.listed_calls(_clean(value if isinstance(value, list) else [value]), _clean)
        except (ValueError, RecursionError):
            raw = text[opening.end() :].partition("</tool_call>")[0]
            name, end = _NAME.search(raw), opening.end() + len(raw)
            found = [ToolCall(name=name[1], arguments=raw.strip())] if name and opening["marked"] else []
        if found and (opening["marked"] or all(call.name in names for call in found)):
            closing = _CLOSING.match(text, end)
            rest += text[at : opening.start()]
            at = closing.end() if closing else end
            calls += found
    return ((rest + text[at:]).strip() if calls else text), calls


def _clean(value: Any) -> Any:
    return json.loads(replace_surrogates(json.dumps(value, ensure_ascii=False)), parse_constant=str)
