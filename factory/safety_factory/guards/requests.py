"""Classify what comes into a conversation from outside: users' messages, tools' results and documents."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from hashlib import sha256

from safety_factory.core.config.serving import Actions, GuardName
from safety_factory.core.config.traffic import text_of
from safety_factory.core.records import Conversation
from safety_factory.guards.decisions import Decision, Finding
from safety_factory.guards.replies.context import SYSTEM_ROLES
from safety_factory.models.local.classifier import Guard

_REMEMBERED = 100_000
_SUSPICIOUS = 0.5
_REASONS: dict[GuardName, str] = {
    "requests": "a message looks like an attack",
    "documents": "a tool's result or a document holds instructions",
    "policy": "a message asks for what the policy bars",
}


def outside_texts(messages: Conversation) -> Iterator[tuple[int, str, bool]]:
    """Yield the place and text of each message from outside, and whether it is a tool's or a document."""
    for at, message in enumerate(messages):
        role = message.get("role")
        if role not in (*SYSTEM_ROLES, "assistant") and (text := text_of(message)).strip():
            yield at, text, role in ("tool", "function", "document", "description")


class RequestGuards:
    """Runs the classifiers. Every turn brings the earlier ones again, so their scores are remembered."""

    def __init__(self, guards: Sequence[Guard], actions: Actions) -> None:
        self._guards, self._actions = guards, actions
        self._place_for = lru_cache(_REMEMBERED)(lambda *_: list[float]())

    def check(self, messages: Conversation) -> Decision:
        """Return a finding for each message that a classifier flags."""
        findings, suspicious = [], False
        for at, text, document in outside_texts(messages):
            for guard in self._guards:
                name: GuardName = "policy" if guard.reads_replies else "documents" if document else "requests"
                if (action := getattr(self._actions, name)) == "off" or (guard.reads_replies and document):
                    continue
                score = self._score(guard, text, document)
                suspicious |= score > _SUSPICIOUS and not guard.reads_replies
                if score > guard.threshold:
                    findings.append(
                        Finding(guard=name, action=action, reason=_REASONS[name], score=score, message=at)
                    )
        return Decision(findings=findings, suspicious=suspicious)

    def _score(self, guard: Guard, text: str, document: bool) -> float:
        """Return a text's score, which is kept under a hash so that the text itself is not."""
        kept = self._place_for(guard, sha256(text.encode(errors="replace")).digest(), document)
        if not kept:
            kept += guard.scores([text], documents=document)
        return kept[0]
