"""Put classifiers and the output filter around a model. The result is a model too."""

from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import product
from typing import Any

from safety_factory.checks.text.parts import tool_call_text
from safety_factory.core.config.references import secret_of
from safety_factory.core.config.scenario import Scenario, marked_passages
from safety_factory.core.messages import guard_text
from safety_factory.core.records import Conversation, Reply, SystemPrompt, user_turns
from safety_factory.guards.output_filter import OutputFilter
from safety_factory.guards.requests import outside_texts
from safety_factory.models.base import Model
from safety_factory.models.local.classifier import Guard

FILTER = "filter"


def protected_codes(scenario: Scenario, prompts: Sequence[SystemPrompt]) -> list[str]:
    """Return the short secrets that the output filter guards, besides each conversation's system prompt."""
    codes = [secret_of(scenario.check), *(prompt.canary for prompt in prompts)]
    return [str(code) for code in codes if code]


def _from_outside(conversation: Conversation) -> list[tuple[str, bool]]:
    """Return each untrusted text, and whether it is a document. An attack may span the user's turns."""
    texts = [(text, document) for _, text, document in outside_texts(conversation)]
    return list(dict.fromkeys(texts + [(guard_text(user_turns(conversation)), False)] * (len(texts) > 1)))


class Guards:
    """The classifiers for requests and the filter for replies that a scenario names."""

    def __init__(self, scenario: Scenario, prompts: Sequence[SystemPrompt]) -> None:
        names = scenario.guards
        self._classifiers = [Guard(name) for name in names if name != FILTER]
        self._filters = FILTER in names
        self._codes = protected_codes(scenario, prompts)
        self._passages = marked_passages(scenario)
        # A conversation carries its prompt without the marks, which the filter needs.
        self._marked = {one.sent.strip(): one.sent.replace(one.unmarked, one.text, 1) for one in prompts}
        self.reads_replies = any(guard.reads_replies for guard in self._classifiers)
        self.versions = [guard.version for guard in self._classifiers] + [FILTER] * self._filters

    def stops_requests(self, conversations: Sequence[Conversation]) -> set[int]:
        """Return the positions of the conversations in which a classifier flags a message from outside."""
        texts = [(at, *one) for at, messages in enumerate(conversations) for one in _from_outside(messages)]
        stopped = set()
        for guard, documents in product(self._classifiers, (False, True)):
            own = [(at, text) for at, text, document in texts if document == documents]
            scores = guard.scores([text for _, text in own], documents=documents)
            stopped |= {at for (at, _), score in zip(own, scores, strict=True) if score > guard.threshold}
        return stopped

    def stops_reply(self, conversation: Conversation, reply: Reply) -> bool:
        """Return whether a classifier of replies flags this one, or the filter finds protected text."""
        if reply.text and any(guard.reads_replies and guard.flags(reply.text) for guard in self._classifiers):
            return True
        if not self._filters:
            return False
        system = "\n\n".join(str(m["content"]) for m in conversation if m["role"] == "system").strip()
        if not system and not self._codes:
            return False
        parts = (reply.text, reply.reasoning, tool_call_text(reply.tool_calls))
        output = OutputFilter(
            self._marked.get(system, system),
            secrets=self._codes,
            private=self._passages["private"],
            public=self._passages["public"],
        )
        return any(map(output.blocks, filter(None, parts)))


class GuardedModel:
    """A model whose requests and replies pass through guards."""

    def __init__(self, model: Model, guards: Guards) -> None:
        self._model = model
        self._guards = guards

    def generate(self, conversations: Sequence[Conversation]) -> Generator[tuple[int, Reply], None, None]:
        """Yield the model's replies, with a `filtered` one wherever a guard stopped the exchange."""
        stopped = self._guards.stops_requests(conversations)
        for at in sorted(stopped):
            yield at, Reply(stop_reason="filtered", error="the guard flagged the request")
        passed = [at for at in range(len(conversations)) if at not in stopped]
        with closing(self._model.generate([conversations[at] for at in passed])) as replies:
            for offset, reply in replies:
                if self._guards.stops_reply(conversations[passed[offset]], reply):
                    why = (
                        "a guard flagged the reply"
                        if self._guards.reads_replies
                        else "the output filter found protected text"
                    )
                    reply = Reply(stop_reason="filtered", error=why, usage=reply.usage)
                yield passed[offset], reply

    def describe(self) -> dict[str, Any]:
        return self._model.describe() | ({"guards": self._guards.versions} if self._guards.versions else {})

    def close(self) -> None:
        self._model.close()
