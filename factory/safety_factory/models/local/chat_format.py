"""Turn conversations into the tokens that a local model reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import TemplateError

from safety_factory.core.config.settings import Tool
from safety_factory.core.messages import user
from safety_factory.core.records import Conversation
from safety_factory.models.base import fold_system
from safety_factory.models.local.tool_calls import as_plain_chat, for_template


@dataclass(frozen=True)
class Encoded:
    """The tokens of a conversation."""

    tokens: list[int]
    prefix: int
    """How many leading tokens depend on the system prompt alone."""


class ChatFormat:
    """Applies a model's chat template, making up for a missing system role or place for tools."""

    def __init__(self, tokenizer: Any, tools: Sequence[Tool] = ()) -> None:
        self._tokenizer = tokenizer
        self._tools = tools
        self._declared: dict[str, Any] = {}
        self.folds_system = not self._shows("PROBE", [{"role": "system", "content": "PROBE"}, user("A")])
        if tools:
            self._declared = {"tools": [tool.declared for tool in tools]}
            self._declared = self._declared if self._shows(tools[0].name, [user("A")]) else {}
        self.describes_tools = bool(tools) and not self._declared
        """The template has no place for tools, so they are described in the system prompt."""

    def encode(self, conversation: Conversation) -> Encoded:
        """Tokenise a conversation, and find how much of it can be cached with its system prompt."""
        tokens = self._tokens(conversation)
        if conversation[0]["role"] != "system":
            return Encoded(tokens, 0)
        # Two different user turns show where the template stops being about the system prompt. The last
        # shared token is left out, since it may merge with the first characters of a real turn.
        one, other = (self._tokens([conversation[0], user(text)]) for text in ("A", "7"))
        shared = _shared(one, other) - 1
        # An engine needs two tokens past the prefix: one to read, and one to start decoding from.
        return Encoded(tokens, max(0, min(shared, _shared(one, tokens), len(tokens) - 2)))

    def reply_tokens(self, conversation: Conversation, reply: str) -> list[int]:
        """Return what the model must write after the conversation to give this reply and end its turn."""
        if not self._tokenizer.chat_template:
            return [*self._tokenizer.encode(reply, add_special_tokens=False), self._tokenizer.eos_token_id]
        mark = "\ue000"
        text = self._tokenizer.apply_chat_template(
            [*self._turns(conversation), {"role": "assistant", "content": mark}],
            tokenize=False,
            **self._declared,
        )
        _, found, ending = text.rpartition(mark)
        return self._encode(reply + ending) if found else []

    def around_user_turn(self, system: str) -> tuple[list[int], list[int]]:
        """Return the tokens that come before a user's text, and those between it and the reply."""
        mark = "\ue000"
        conversation = [{"role": "system", "content": system}, user(mark)]
        before, _, after = self._render(self._turns(conversation)).rpartition(mark)
        return self._encode(before), self._tokenizer.encode(after, add_special_tokens=False)

    def _tokens(self, conversation: Conversation) -> list[int]:
        return self._encode(self._render(self._turns(conversation)))

    def _turns(self, conversation: Conversation) -> Conversation:
        """Rewrite a conversation into the roles that the template accepts."""
        turns = (
            as_plain_chat(conversation, self._tools) if self.describes_tools else for_template(conversation)
        )
        return fold_system(turns) if self.folds_system else turns

    def _encode(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=not self._tokenizer.chat_template)
        return tokens

    def _render(self, conversation: Conversation) -> str:
        """Return the prompt's text. Without a template, the messages are simply joined."""
        if not self._tokenizer.chat_template:
            return "\n\n".join(message["content"] for message in conversation)
        return str(
            self._tokenizer.apply_chat_template(
                conversation, add_generation_prompt=True, tokenize=False, **self._declared
            )
        )

    def _shows(self, text: str, conversation: Conversation) -> bool:
        """Return whether `text` survives the rendering of this conversation.

        A template that has no place for something either raises or drops it in silence.
        """
        try:
            return text in self._render(conversation)
        except TemplateError:
            return False


def _shared(one: list[int], other: list[int]) -> int:
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
