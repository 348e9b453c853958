"""A conversation as the guards of replies read it: who wrote each text, and what it holds."""

from functools import cached_property

from safety_factory.checks.exposure.turns import Turns, read_turns
from safety_factory.core.config.traffic import text_of
from safety_factory.core.records import Conversation, Exchange

SYSTEM_ROLES = ("system", "developer")


class Context:
    """The messages that came before a reply."""

    def __init__(self, messages: Conversation) -> None:
        self._messages = messages
        self.system = self._written_by(*SYSTEM_ROLES)
        self.users = self._written_by("user")
        self.documents = self._written_by("tool", "function", "document")

    def _written_by(self, *roles: str) -> str:
        return "\n\n".join(text_of(one) for one in self._messages if one.get("role") in roles).strip()

    @cached_property
    def everything(self) -> str:
        """All that did not come from the assistant."""
        return "\n\n".join([self.system, self.users, self.documents])

    @cached_property
    def turns(self) -> Turns:
        return read_turns(Exchange.model_construct(messages=self._messages))
