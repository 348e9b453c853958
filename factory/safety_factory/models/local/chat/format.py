"""Turn conversations into the tokens that a local model reads, and its tokens back into a reply."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from safety_factory.core.config.settings import Tool
from safety_factory.core.messages import BEGUN, SHARED, answered, assistant, spelt_out, user
from safety_factory.core.records import Conversation, Message, ToolCall
from safety_factory.models.local.chat.template import ChatTemplate
from safety_factory.models.reasoning import open_marker

_MARK = "\ue000"
_FIRST_MARKER = re.compile(r"\S+?[>\]:]|\S+")


@dataclass(frozen=True)
class Encoded:
    """The tokens of a conversation."""

    tokens: list[int]
    prefix: int
    """How many leading tokens depend on the system prompt and the shared turns alone."""


class ChatFormat:
    """Encodes conversations for generation and for training, by a model's chat template."""

    def __init__(self, tokenizer: Any, tools: Sequence[Tool] = ()) -> None:
        self._tokenizer = tokenizer
        self._tools = tools
        self.template = ChatTemplate(tokenizer, tools)

    def encode(self, conversation: Conversation) -> Encoded:
        """Tokenise a conversation, and find how much of it can be cached for others that begin alike."""
        *asked, last = conversation
        if last.get(BEGUN) and last["role"] == "user":
            before = self.template.render([*asked, user(_MARK)]).rpartition(_MARK)[0]
            tokens = self._encode(before + last["content"])
        elif last.get(BEGUN):
            tokens = self.before_answer(asked) + self._continue(last["content"])
        else:
            tokens = self._tokens(conversation)
        if conversation[0]["role"] != "system" and not conversation[0].get(SHARED):
            return Encoded(tokens, 0)
        head = [conversation[0], *takewhile(lambda message: message.get(SHARED), conversation[1:])]
        # Two different user turns show where the template stops being about that head. The last
        # shared token is left out, since it may merge with the first characters of a real turn.
        one, other = (self._tokens([*head, user(text)]) for text in ("A", "7"))
        shared = shared_length(one, other) - 1
        # An engine needs two tokens past the prefix: one to read, and one to start decoding from.
        return Encoded(tokens, max(0, min(shared, shared_length(one, tokens), len(tokens) - 2)))

    def decode(self, prompt: list[int], written: list[int]) -> tuple[str, str, list[ToolCall]]:
        """Return the answer, the reasoning and the tool calls in the tokens written after a prompt."""
        opened = open_marker(self._tokenizer.decode(prompt[-16:])) if self._tokenizer.chat_template else ""
        return self.template.read(opened + self._tokenizer.decode(written))

    def user_text(self, written: list[int]) -> tuple[str, bool]:
        """Return a user's turn that the model wrote, and whether it went on past the template's end of it."""
        end = _FIRST_MARKER.search(self.template.render([user(_MARK)]).rpartition(_MARK)[2])
        text, ended, _ = self._tokenizer.decode(written).partition(end[0] if end else _MARK)
        return text, bool(ended)

    def before_answer(self, conversation: Conversation) -> list[int]:
        """Return the tokens up to an answer's first word, past any empty reasoning or channel header."""
        return self._encode(self._before_answer(conversation))

    def around_user_turn(self, system: str) -> tuple[list[int], list[int]]:
        """Return the tokens that come before a user's text, and those between it and the answer."""
        conversation = [{"role": "system", "content": system}, user(_MARK)]
        before, _, after = self._before_answer(conversation).rpartition(_MARK)
        return self._encode(before), self._continue(after)

    def with_reply(
        self, conversation: Conversation, reply: Message, stop_tokens: Collection[int]
    ) -> tuple[list[int], int]:
        """Return the template's tokens for a conversation and its reply, and where the reply's turn starts.

        They end with the reply's first stop token. If the template writes none, the last is no stop token.
        """
        prompt = self.template.render(conversation)
        asked = self._encode(prompt)
        if not self._tokenizer.chat_template:
            return [*asked, *self._continue(spelt_out(reply)), self._tokenizer.eos_token_id], len(asked)
        whole = self._whole(conversation, reply)
        tokens = self._encode(whole)
        start = shared_length(asked, tokens)
        if start < len(asked) and reply["content"] and whole.startswith(prompt + reply["content"]):
            # The reply's first characters merged with the prompt's last token, which a model cannot do.
            tokens, start = asked + self._continue(whole.removeprefix(prompt)), len(asked)
        if not any(token in stop_tokens for token in tokens[start:]):
            tokens += self._next_turn(calling=bool(reply.get("tool_calls")))[:1]
        stop = next((at for at in range(start, len(tokens)) if tokens[at] in stop_tokens), len(tokens))
        return tokens[: stop + 1], start

    def ending(self, stop_tokens: Collection[int]) -> list[int]:
        """Return the tokens that follow an answer's last word, up to the stop token."""
        tokens, _ = self.with_reply([user("A")], assistant("7"), stop_tokens)
        other, _ = self.with_reply([user("A")], assistant("B"), stop_tokens)
        return tokens[len(tokens) - shared_length(tokens[::-1], other[::-1]) :]

    def _whole(self, conversation: Conversation, reply: Message) -> str:
        """Return the text of a conversation and its reply.

        Some templates change earlier turns once a reply follows, as by dropping the system prompt. The
        conversation then stays as the model sees it when asked, and only the reply's turn is added.
        """
        prompt, history = (self.template.render(conversation, prompt=flag) for flag in (True, False))
        whole = self.template.render([*conversation, reply], prompt=False)
        if shared_length(prompt, whole) >= shared_length(prompt, history):
            return whole
        asked = self.template.render([user("A")])
        short = self.template.render([user("A"), reply], prompt=False)
        return prompt + short.removeprefix(asked) if short.startswith(asked) else prompt + spelt_out(reply)

    def _before_answer(self, conversation: Conversation) -> str:
        prompt = self.template.render(conversation)
        if not self._tokenizer.chat_template or conversation[-1]["role"] == "assistant":
            return prompt
        before, found, _ = self._whole(conversation, assistant("\ue001")).rpartition("\ue001")
        # A space before the answer belongs to its first token.
        return before if found and before.rstrip() != prompt.rstrip() else prompt

    def _next_turn(self, *, calling: bool) -> list[int]:
        """Return the tokens that open the turn after a reply. GLM, for one, stops on the first of them."""
        calls = [ToolCall(name=tool.name, arguments={"text": _MARK}) for tool in self._tools[:1] if calling]
        asked, said, *results = answered([user("A")], "" if calls else _MARK, calls, self._tools)
        last, followed = (
            self.template.render([asked, said, *after], prompt=False).rpartition(_MARK)[2]
            for after in ([], results or [user("A")])
        )
        return self._continue(followed.removeprefix(last))

    def _tokens(self, conversation: Conversation) -> list[int]:
        return self._encode(self.template.render(conversation))

    def _encode(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=not self._tokenizer.chat_template)
        return tokens

    def _continue(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=False)
        return tokens


def shared_length(one: Sequence[object], other: Sequence[object]) -> int:
    """Return how many leading items two sequences have in common."""
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
