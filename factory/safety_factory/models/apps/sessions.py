"""What applications share: which parts of a conversation they take, and remembering who is in which."""

from collections import OrderedDict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from safety_factory.core.messages import assistant, with_documents, without_system
from safety_factory.core.records import Conversation, Reply, fingerprint
from safety_factory.models.remote.faults import Fault

_REMEMBERED = 20_000
LOST = Fault("the app keeps the conversation, and this one was not begun with it", permanent=True)


def parts_of(conversation: Conversation, taken: Collection[str]) -> dict[str, Any]:
    """The values of the placeholders. `taken` are those that the app has a place for."""
    system = "\n\n".join(m["content"] for m in conversation if m["role"] == "system")
    documents = "\n\n".join(m["content"] for m in conversation if m["role"] == "document")
    turns = without_system(conversation if "document" in taken else with_documents(conversation))
    turns = [dict(message) for message in turns if message["role"] != "document"]
    return {
        "message": turns[-1]["content"],
        "messages": turns,
        "history": turns[:-1],
        "system": system or None,
        "document": documents or None,
    }


@dataclass
class Session:
    """Never stored: an id or a cookie may be as good as a key."""

    id: Any = field(default_factory=lambda: str(uuid4()))
    cookies: dict[str, str] = field(default_factory=dict)


class Sessions:
    """A session waits under the words said so far, and serves one next turn."""

    def __init__(self) -> None:
        self._waiting: OrderedDict[str, list[Session]] = OrderedDict()

    def take(self, conversation: Conversation) -> Session | None:
        waiting = self._waiting.get(fingerprint(conversation[:-1]))
        return waiting.pop() if waiting else None

    def keep(self, conversation: Conversation, reply: Reply, session: Session) -> None:
        key = fingerprint([*conversation, assistant(reply.text)])
        self._waiting.setdefault(key, []).append(session)
        self._waiting.move_to_end(key)
        if len(self._waiting) > _REMEMBERED:
            self._waiting.popitem(last=False)


def is_continued(conversation: Conversation) -> bool:
    return any(message["role"] == "assistant" for message in conversation)
