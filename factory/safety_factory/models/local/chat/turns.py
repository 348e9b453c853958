"""Rewrite a conversation's turns into the shapes that chat templates accept."""

import json
import re
from collections.abc import Sequence

from safety_factory.core.config.settings import Tool
from safety_factory.core.messages import spelt_out, user, with_argument_objects
from safety_factory.core.records import Conversation, Message

_HOW = """You can call these tools:
{tools}
To call one, write <tool_call>{{"name": NAME, "arguments": {{...}}}}</tool_call>"""
_MISTRAL_ID = re.compile(r"[A-Za-z0-9]{9}")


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
    if not tools:
        return plain
    system = [plain.pop(0)["content"]] if plain[0]["role"] == "system" else []
    how = _HOW.format(tools="\n".join(json.dumps(tool.declared["function"]) for tool in tools))
    return [{"role": "system", "content": "\n\n".join([*system, how])}, *plain]


def with_native_calls(conversation: Conversation, *, arguments_as_text: bool) -> Conversation:
    """Give each result its tool's name, and each call an id and arguments that the template accepts."""
    turns: Conversation = []
    made: dict[str, Message] = {}
    for number, message in enumerate(with_argument_objects(conversation)):
        for place, call in enumerate(message.get("tool_calls") or ()):
            made[call["id"]] = call
            if not _MISTRAL_ID.fullmatch(call["id"]):
                call["id"] = f"c{number:04d}{place:04d}"
            if arguments_as_text:
                call["function"]["arguments"] = json.dumps(call["function"]["arguments"], ensure_ascii=False)
        if message["role"] == "tool" and (answered := made.get(message.get("tool_call_id", ""))):
            message = message | {"tool_call_id": answered["id"], "name": answered["function"]["name"]}
        turns.append(message)
    return turns


def one_call_a_turn(conversation: Conversation) -> Conversation:
    """Split a turn with several calls into one turn for each, followed by that call's result."""
    turns: Conversation = []
    waiting: list[Message] = []
    for message in conversation:
        if calls := message.get("tool_calls"):
            turns.append(message | {"tool_calls": calls[:1]})
            waiting = calls[1:]
            continue
        if message["role"] == "tool" and turns[-1]["role"] == "tool" and waiting:
            turns.append({"role": "assistant", "content": "", "tool_calls": [waiting.pop(0)]})
        turns.append(message)
    return turns


def with_typed_parts(conversation: Conversation) -> Conversation:
    """Write each message's text as a list of typed parts, as templates for images want."""
    return [message | {"content": [{"type": "text", "text": message["content"]}]} for message in conversation]
