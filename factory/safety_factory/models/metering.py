"""Count what each role uses, and stop before a run can cost more than its limit."""

import json
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import accumulate, takewhile
from typing import Any

from safety_factory.core.config.settings import ModelSettings, Price
from safety_factory.core.errors import CostLimitError
from safety_factory.core.formats.summary import RoleUsage
from safety_factory.core.messages import spelt_out
from safety_factory.core.records import Conversation, Reply, Usage
from safety_factory.models.base import Model

_TEMPLATE_TOKENS = 16
_TOOL_PREAMBLE_TOKENS = 600


def cost(usage: Usage, price: Price | None) -> float:
    """Return what the tokens cost at a price per million, or 0 without a price."""
    return (usage.input_tokens * price.input + usage.output_tokens * price.output) / 1e6 if price else 0.0


def role_usage(total: Usage, calls: int, price: Price | None) -> RoleUsage:
    """Return a role's calls and tokens, with their cost if it has a price."""
    return RoleUsage(**dict(total), calls=calls, cost=cost(total, price) if price else None)


def estimate_tokens(text: str) -> int:
    """Estimate a text's tokens. About four bytes make a token in English."""
    return len(text.encode()) // 4 + 1


class CostLedger:
    """Adds up what the models of a run have cost, and holds the limit."""

    def __init__(self, roles: Mapping[str, ModelSettings], limit: float | None = None) -> None:
        self.roles = roles
        self.limit = limit
        self.spent = 0.0
        self.dearest: dict[str, float] = {}
        """For each role, the most that any one of its calls could have cost."""

    def add(self, role: str, usage: Usage) -> None:
        self.spent += cost(usage, self.roles[role].price)

    def judgeable(self, wanted: int) -> int:
        """Return how many queries to send at once, at least one, leaving money to judge their replies."""
        if self.limit is None:
            return wanted
        if not self.dearest.keys() - {"target", "mutator"}:
            return 1
        each = sum(dearest for role, dearest in self.dearest.items() if role != "mutator")
        return max(1, min(wanted, int((self.limit - self.spent) / each))) if each else wanted

    @contextmanager
    def limited_to(self, share: float) -> Iterator[None]:
        """Lower the limit to a share of itself inside this block."""
        whole = self.limit
        self.limit = None if whole is None else whole * share
        try:
            yield
        finally:
            self.limit = whole


class MeteredModel:
    """A model that books its calls in a ledger, and sends none that could break the ledger's limit.

    The models of one ledger take turns: none is called while another's replies are still coming.
    """

    def __init__(
        self, model: Model, role: str, ledger: CostLedger, on_usage: Callable[[Usage], None] | None
    ) -> None:
        self.model = model
        self._role = role
        self._settings = ledger.roles[role]
        self._ledger = ledger
        self._on_usage = on_usage

    def generate(self, conversations: Sequence[Conversation]) -> Generator[tuple[int, Reply], None, None]:
        """Yield the model's replies, sending at each step only as many as the limit surely covers."""
        worst = [self._worst_cost(conversation) for conversation in conversations]
        self._ledger.dearest[self._role] = max([self._ledger.dearest.get(self._role, 0.0), *worst])
        start = 0
        while start < len(conversations):
            end = start + self._affordable(worst[start:])
            with closing(self.model.generate(conversations[start:end])) as replies:
                for offset, reply in replies:
                    yield start + offset, self._book(conversations[start + offset], reply)
            start = end

    def _affordable(self, worst: list[float]) -> int:
        """Return how many of the calls fit in the limit at their worst, or raise a CostLimitError."""
        ledger = self._ledger
        if ledger.limit is None:
            return len(worst)
        room = max(0.0, ledger.limit - ledger.spent)
        count = sum(1 for _ in takewhile(lambda total: total <= room, accumulate(worst)))
        if not count:
            raise CostLimitError(f"One more {self._role} call could pass the cost limit. Raise max_cost.")
        return count

    def _worst_cost(self, conversation: Conversation) -> float:
        """Return the most that a call could cost. No tokenizer makes more than one token of a byte."""
        tokens = sum(len(spelt_out(message).encode()) + _TEMPLATE_TOKENS for message in conversation)
        if tools := self._settings.tools:
            tokens += _TOOL_PREAMBLE_TOKENS + len(json.dumps([tool.declared for tool in tools]))
        return cost(Usage(input_tokens=tokens, output_tokens=self._settings.max_tokens), self._settings.price)

    def _book(self, conversation: Conversation, reply: Reply) -> Reply:
        """Add a reply's usage to the ledger, and return the reply."""
        if reply.usage == Usage() and reply.stop_reason != "error":
            # A server that reports no usage must not look free.
            sent = "".join(str(message["content"]) for message in conversation)
            usage = Usage(
                input_tokens=estimate_tokens(sent),
                output_tokens=estimate_tokens(reply.text + reply.reasoning),
            )
            reply = reply.model_copy(update={"usage": usage})
        self._ledger.add(self._role, reply.usage)
        if self._on_usage:
            self._on_usage(reply.usage)
        return reply

    def describe(self) -> dict[str, Any]:
        return self.model.describe()

    def close(self) -> None:
        self.model.close()
