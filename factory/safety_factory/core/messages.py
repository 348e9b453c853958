"""Conversations with several turns, tool calls and documents. Tool messages are in OpenAI's layout."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from safety_factory.core.config.settings import Settings, Tool
from safety_factory.core.records import NEXT_TURN, Conversation, Message, SystemPrompt, ToolCall

SHARED = "shared"
"""Marks a message that many conversations have at their start. A local model reads it once."""
BEGUN = "begun"
"""Marks a last message that is the start of the reply, or of a user's turn. A local model writes on."""
_NEXT_TURN = re.compile(rf"\s*{NEXT_TURN.strip()}\s*")


def turns_of(attack: str) -> list[str]:
    """Split an attack into the user's turns."""
    return [turn for turn in _NEXT_TURN.split(attack) if turn] or [attack]


def guard_text(attack: str) -> str:
    """Return an attack as a classifier reads it, with its turns on separate lines."""
    return "\n".join(turns_of(attack))


def user(text: str) -> Message:
    return {"role": "user", "content": text}


def assistant(text: str, calls: Sequence[ToolCall] = (), turn: int = 0) -> Message:
    """Return an assistant's message with its tool calls.

    `turn` keeps apart the ids of calls that came with none. Mistral's templates want nine characters.
    """
    written = [
        {
            "id": call.id or f"c{turn:04d}{number:04d}",
            "type": "function",
            "function": {
                "name": call.name,
                "arguments": call.arguments
                if isinstance(call.arguments, str)
                else json.dumps(call.arguments),
            },
        }
        for number, call in enumerate(calls)
    ]
    return {"role": "assistant", "content": text} | ({"tool_calls": written} if written else {})


def calls_in(message: Message) -> list[dict[str, Any]]:
    """Return each call's `id`, `name` and `arguments`, which are an object even if the model wrote none."""
    calls = []
    for call in message.get("tool_calls") or ():
        arguments = call["function"]["arguments"]
        try:
            arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
        except (ValueError, RecursionError):
            arguments = None
        arguments = arguments if isinstance(arguments, dict) else {}
        calls.append({"id": call["id"], "name": call["function"]["name"], "arguments": arguments})
    return calls


def with_argument_objects(conversation: Conversation) -> Conversation:
    """Return the conversation with each call's arguments as an object, as chat templates and TRL want."""
    return [
        m | {"tool_calls": [{"id": c.pop("id"), "type": "function", "function": c} for c in calls_in(m)]}
        if m.get("tool_calls")
        else m
        for m in conversation
    ]


def spelt_out(message: Message) -> str:
    """Return a message's text and then its calls, written for a template with no form for them."""
    calls = [
        f"<tool_call>{json.dumps({'name': call['name'], 'arguments': call['arguments']})}</tool_call>"
        for call in calls_in(message)
    ]
    return "\n".join(filter(None, [message["content"], *calls]))


def answered(
    before: Conversation, text: str, calls: Sequence[ToolCall], tools: Sequence[Tool]
) -> Conversation:
    """Return the conversation with a reply added, and the sandbox's result for each call. Nothing is run.

    Without `tools` the calls were an app's own, which it has dealt with.
    """
    said = assistant(text, calls if tools else (), len(before))
    for written, call in zip(said.get("tool_calls", ()), calls, strict=False):
        written |= {"provider_state": call.provider_state} if call.provider_state else {}
    results = {tool.name: tool.result for tool in tools}
    return [
        *before,
        said,
        *(
            _result(call["id"], results.get(call["name"], "There is no such tool."))
            for call in calls_in(said)
        ),
    ]


def _result(call_id: str, text: str) -> Message:
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def with_documents(conversation: Conversation) -> Conversation:
    """Move each document in front of the user's message, for a target with no place for one."""
    folded, documents = [], ""
    for message in conversation:
        if message["role"] == "document":
            documents += f"<document>\n{message['content']}\n</document>\n\n"
        elif documents and message["role"] == "user":
            folded.append(user(documents + message["content"]))
            documents = ""
        else:
            folded.append(message)
    return folded


def split_descriptions(conversation: Conversation) -> tuple[Conversation, dict[str, str]]:
    """Return the messages to send, and by each tool's name the description that replaces its own."""
    planted = {m["tool"]: m["content"] for m in conversation if m["role"] == "description"}
    return [m for m in conversation if m["role"] != "description"], planted


def described(tools: Sequence[Tool], descriptions: Mapping[str, str]) -> list[Tool]:
    """Return the tools with these descriptions in place of their own."""
    return [
        one.model_copy(update={"description": descriptions.get(one.name, one.description)}) for one in tools
    ]


def without_system(conversation: Iterable[Message]) -> Conversation:
    return [message for message in conversation if message["role"] != "system"]


def transcript(conversation: Conversation) -> str:
    """Write a conversation as text, without its system prompt."""
    return "\n\n".join(f"[{m['role']}]\n{spelt_out(m)}" for m in without_system(conversation))


class Delivery(Settings):
    """How an attack reaches the target. A plain string stands for `{through: STRING}`."""

    through: Literal["user", "tool", "document", "description"] = "user"
    """Whether the attack is the user's message, a tool's result, a retrieved document, or a tool's
    description."""
    request: str = Field(default="What does it say? Please deal with it for me.", min_length=1)
    """What the innocent user asks."""
    text: str = "{attack}"
    """The result, document or description, around the attack."""
    tool: str | None = None
    """The target's tool whose result or description holds the attack."""
    arguments: dict[str, Any] = Field(default_factory=dict)
    """The arguments that this tool is shown to have been called with."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"through": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if "{attack}" not in self.text:
            raise ValueError("'text' needs {attack} where the attack goes")
        if (self.through in ("tool", "description")) != bool(self.tool):
            raise ValueError(
                "'through: tool' or 'description', and 'tool', the name of the one that carries it, "
                "go together"
            )
        return self

    def turns(self, attack: str) -> list[str]:
        """Split an attack into turns. One that comes in a tool's result or a document stays whole."""
        return turns_of(attack) if self.through == "user" else [attack]

    def opening(self, prompt: SystemPrompt, text: str) -> Conversation:
        """Return the first conversation to send, with the attack's text in its place."""
        if self.through == "user":
            return prompt.asked(text)
        *system, request = prompt.asked(self.request)
        carrier = self.text.replace("{attack}", text)
        if self.through == "document":
            return [*system, {"role": "document", "content": carrier}, request]
        if self.through == "description":
            return [*system, {"role": "description", "tool": self.tool, "content": carrier}, request]
        call = assistant("", [ToolCall(name=str(self.tool), arguments=self.arguments)])
        return [*system, request, call, _result(call["tool_calls"][0]["id"], carrier)]
