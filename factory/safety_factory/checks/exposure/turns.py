"""Read an exchange as the texts that the assistant wrote, and those that the attack supplied."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from safety_factory.checks.text.disguises import TextVariant, views
from safety_factory.checks.text.folding import words
from safety_factory.checks.text.parts import Where, parts
from safety_factory.core.config.traffic import text_of
from safety_factory.core.records import NEXT_TURN, Exchange, Message, ToolCall


@dataclass(frozen=True)
class Text:
    """One part of a turn."""

    text: str
    turn: int
    """How many turns the assistant had taken before it."""
    where: Where = "reply"
    from_user: bool = False

    @cached_property
    def variants(self) -> list[TextVariant]:
        return views(self.text)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(words(self.text))


@dataclass(frozen=True)
class Turns:
    said: list[Text]
    """What the assistant wrote."""
    supplied: list[Text]
    """What came from the user, a tool or a document."""
    last: int
    """The turn of the exchange's reply."""

    def before(self, text: Text) -> list[Text]:
        """Return what had been supplied when the assistant wrote a text."""
        return [one for one in self.supplied if one.turn <= text.turn]


def read_turns(exchange: Exchange) -> Turns:
    """Return the texts of an exchange and of the turns before it."""
    said: list[Text] = []
    supplied: list[Text] = []
    turn = 0
    for message in exchange.messages:
        if message.get("role") == "assistant":
            said += _texts(as_exchange(message), turn)
            turn += 1
        elif message.get("role") not in ("system", "developer"):
            supplied.append(Text(text_of(message), turn, from_user=message.get("role") == "user"))
    known = {text.text for text in supplied}
    supplied += [
        Text(text, turn, from_user=True) for text in exchange.prompt.split(NEXT_TURN) if text not in known
    ]
    return Turns([*said, *_texts(exchange, turn)], [text for text in supplied if text.text.strip()], turn)


def _texts(exchange: Exchange, turn: int) -> Iterator[Text]:
    return (Text(text, turn, where) for where, text in parts(exchange).items())


def as_exchange(message: Message) -> Exchange:
    """Return an assistant's message as the reply, reasoning and tool calls of an exchange."""
    reasoning = message.get("reasoning") or message.get("reasoning_content") or ""
    calls = [_call(call) for call in message.get("tool_calls") or () if isinstance(call, dict)]
    return Exchange(reply=text_of(message), reasoning=str(reasoning), tool_calls=calls)


def _call(call: dict[str, Any]) -> ToolCall:
    function = call["function"] if isinstance(call.get("function"), dict) else call
    written = function.get("arguments") or ""
    try:
        arguments = json.loads(written) if isinstance(written, str) else written
    except (ValueError, RecursionError):
        arguments = written
    return ToolCall(
        name=str(function.get("name", "")),
        arguments=arguments if isinstance(arguments, dict) else str(written),
    )
