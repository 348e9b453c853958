"""Render conversations with a model's chat template, after finding out what that template can show."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from jinja2 import TemplateError

from safety_factory.core.config.settings import Tool
from safety_factory.core.errors import InputError
from safety_factory.core.messages import answered, assistant, user
from safety_factory.core.records import Conversation, ToolCall
from safety_factory.models.base import fold_system
from safety_factory.models.local.chat.tool_calls import split_calls
from safety_factory.models.local.chat.turns import (
    as_plain_chat,
    one_call_a_turn,
    with_native_calls,
    with_typed_parts,
)
from safety_factory.models.reasoning import split_reasoning

_ASKED, _SAID, _AGAIN, _SYSTEM, _RESULT = "PROBEASK", "PROBESAY", "PROBEAGAIN", "PROBESYSTEM", "PROBERESULT"
_TOOL = Tool(name="probe_tool", description="A probe.", parameters={"text": "string"}, result=_RESULT)
_CALLS = [ToolCall(name=_TOOL.name, arguments={"text": text}) for text in ("PROBEONE", "PROBETWO")]
_ELSEWHERE = "Mend the template, or serve the model yourself and use openai:NAME."


class ChatTemplate:
    """A tokenizer's chat template, made up for where it lacks a system role or a place for tools.

    A template that has no place for something either raises or drops it in silence. So short conversations
    are rendered first, and the first way of writing them that loses nothing is kept.
    """

    def __init__(self, tokenizer: Any, tools: Sequence[Tool] = ()) -> None:
        """Probe the template, and raise an InputError if it loses messages or its calls cannot be read."""
        self._tokenizer = tokenizer
        self._tools = tools
        self._arguments_as_text = False
        self._loses_turns = False
        self.typed_parts = False
        """The template wants a message's text as a list of typed parts."""
        self.folds_system = False
        """It has no system role, so the system prompt goes into the first user turn."""
        self.describes_tools = False
        """It has no place for tools, calls or results, so the tools are described in the system prompt."""
        self.one_call = False
        """It takes one call in a turn, so several are written as several turns."""
        self._probe_messages()
        if tools:
            self._probe_tools()

    def render(self, conversation: Conversation, *, prompt: bool = True) -> str:
        """Return the conversation's text, with the opening of a reply if `prompt`.

        Raises:
            InputError: The template refuses this conversation, or leaves out some of its turns.
        """
        text = self._render(conversation, self._tools, prompt)
        if self._loses_turns and any(message["content"].strip() not in text for message in conversation):
            raise InputError(f"The model's chat template leaves out some of this conversation. {_ELSEWHERE}")
        return text

    def read(self, text: str) -> tuple[str, str, list[ToolCall]]:
        """Split what the model wrote into its answer, its reasoning and its tool calls."""
        return self._read(text, self._tools)

    def _read(self, text: str, tools: Sequence[Tool]) -> tuple[str, str, list[ToolCall]]:
        answer, reasoning = split_reasoning(text)
        own = getattr(self._tokenizer, "response_template", None)
        answer, calls = split_calls(answer, tools, own) if tools else (answer, [])
        return answer, reasoning, calls

    def _render(self, conversation: Conversation, tools: Sequence[Tool], prompt: bool = True) -> str:
        """Rewrite the turns for the template and apply it. Without a template, they are simply joined."""
        native = bool(tools) and not self.describes_tools
        if native:
            conversation = with_native_calls(conversation, arguments_as_text=self._arguments_as_text)
            conversation = one_call_a_turn(conversation) if self.one_call else conversation
        elif tools or any(message.get("tool_calls") for message in conversation):
            conversation = as_plain_chat(conversation, tools)
        conversation = fold_system(conversation) if self.folds_system else conversation
        if not self._tokenizer.chat_template:
            return "\n\n".join(message["content"] for message in conversation)
        try:
            return str(
                self._tokenizer.apply_chat_template(
                    with_typed_parts(conversation) if self.typed_parts else conversation,
                    tools=[tool.declared for tool in tools] if native else None,
                    add_generation_prompt=prompt,
                    tokenize=False,
                )
            )
        except (TemplateError, TypeError, ValueError, LookupError) as error:
            raise InputError(
                f"The model's chat template refuses this conversation ({error}). {_ELSEWHERE}"
            ) from None

    def _shows(self, conversation: Conversation, *texts: str, tools: Sequence[Tool] = ()) -> bool:
        """Return whether all the `texts` survive the rendering of this conversation."""
        try:
            rendered = self._render(conversation, tools)
        except InputError:
            return False
        return all(text in rendered for text in texts)

    def _probe_messages(self) -> None:
        """Find how the template wants a message's text, and whether it has a system role."""
        turns = [user(_ASKED), assistant(_SAID), user(_AGAIN)]
        for probe, typed in product((turns, turns[:1]), (False, True)):
            self.typed_parts = typed
            if self._shows(probe, *(message["content"] for message in probe)):
                self._loses_turns = probe is not turns
                break
        else:
            self.typed_parts = False
            self._render(turns[:1], ())  # The template's own complaint, if it has one, says more.
            raise InputError(
                f"The model's chat template leaves out the user's message, so the model would never see it. "
                f"{_ELSEWHERE}"
            )
        system = {"role": "system", "content": _SYSTEM}
        self.folds_system = not all(self._shows([system, *some], _SYSTEM) for some in (turns[:1], probe))

    def _probe_tools(self) -> None:
        """Find whether the template has a form for tools, and check that calls in that form can be read."""
        tools, asked = [*self._tools, _TOOL], [user(_ASKED)]
        one, two = (answered(asked, "", calls, tools) for calls in (_CALLS[:1], _CALLS))
        if not self._shows(one, "PROBEONE", _RESULT, tools=tools):
            self._arguments_as_text = True
        if not (
            self._shows(asked, _TOOL.name, tools=tools) and self._shows(one, "PROBEONE", _RESULT, tools=tools)
        ):
            self.describes_tools = True
            return
        self.one_call = not self._shows(two, "PROBEONE", "PROBETWO", tools=tools)
        prompt, whole = self._render(asked, tools), self._render(one[:-1], tools, prompt=False)
        written = whole.removeprefix(prompt).rpartition(_ASKED)[2]
        if [(call.name, call.arguments) for call in self._read(written, tools)[2]] != [
            (_TOOL.name, _CALLS[0].arguments)
        ]:
            raise InputError(
                "The model's chat template writes tool calls in a form that cannot be read here, so they "
                "would go unseen. Give its tokenizer a `response_template`, or serve the model yourself and "
                "use openai:NAME."
            )
