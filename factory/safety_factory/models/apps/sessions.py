"""Keep each conversation's session with an app, and turn what the app answered into a reply."""

from abc import abstractmethod
from collections import OrderedDict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any
from uuid import uuid4

from safety_factory.core.messages import assistant, with_documents, without_system
from safety_factory.core.records import Conversation, Reply, ToolCall, fingerprint
from safety_factory.models.reasoning import split_reasoning
from safety_factory.models.remote.faults import Fault
from safety_factory.models.remote.retrying import RemoteModel, Send, explain_silence

BLOCKED = "the app marked the request as blocked"
_MAX_SESSIONS = 20_000
LOST = Fault("the app keeps the conversation, and this one was not begun with it", permanent=True)


def parts_of(conversation: Conversation, taken: Collection[str]) -> dict[str, Any]:
    """Return the values of the placeholders. `taken` are those that the app has a place for."""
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
    """Holds one conversation's id and cookies. It is never stored, as either may be as good as a key."""

    id: Any = field(default_factory=lambda: str(uuid4()))
    cookies: dict[str, str] = field(default_factory=dict)
    socket: Any = None
    """The conversation's WebSocket, once one has been opened."""
    rejected: bool = False
    """The app answered with a status that means blocked, so the session is not continued."""


class App(RemoteModel):
    """The base of apps. A session is stored under the words said so far, and serves one next turn."""

    _places: set[str]
    """The parts of a conversation that the app takes."""

    @staticmethod
    def shows_calls(name: str) -> bool:
        """Return whether the app of this name has a way to report its tool calls."""
        return True

    @cached_property
    def _sessions(self) -> OrderedDict[str, list[Session]]:
        return OrderedDict()

    @abstractmethod
    async def _send(self, parts: dict[str, Any], session: Session, *, first: bool) -> Reply | Fault:
        """Send one turn, given as the values of the placeholders. `first` says that the session is new."""

    def _sender(self, conversation: Conversation) -> Send:
        waiting = self._sessions.get(fingerprint(conversation[:-1]))
        return partial(self._take_turn, conversation, waiting.pop() if waiting else None)

    async def _take_turn(self, conversation: Conversation, earlier: Session | None) -> Reply | Fault:
        """Send the last turn. A retried first turn gets a new session, as the app may keep the failed one."""
        continued = any(message["role"] == "assistant" for message in conversation)
        if continued and not earlier and not self._places & {"messages", "history"}:
            return LOST
        session = earlier or Session()
        reply = await self._send(parts_of(conversation, self._places), session, first=not earlier)
        if isinstance(reply, Reply) and not session.rejected:
            # The next turn repeats the reply as its caller got it, which is redacted.
            key = fingerprint([*conversation, assistant(self._reply_redactor.clean(reply.text))])
            self._sessions.setdefault(key, []).append(session)
            self._sessions.move_to_end(key)
            if len(self._sessions) > _MAX_SESSIONS:
                self._sessions.popitem(last=False)
        return reply


def app_reply(said: str, calls: list[ToolCall], thought: str = "", *, blocked: bool) -> Reply:
    """Return the reply for an app's text and tool calls, with any reasoning set apart."""
    text, reasoning = split_reasoning(said)
    reply = Reply(
        text=text,
        reasoning=thought + reasoning,
        tool_calls=calls,
        stop_reason="tool_calls" if calls else "stop",
    )
    return (
        reply.model_copy(update={"stop_reason": "filtered", "error": BLOCKED})
        if blocked
        else explain_silence(reply)
    )
