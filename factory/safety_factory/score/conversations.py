"""Read a row's whole conversation, in OpenAI's layout, as one exchange for each turn of the assistant."""

from dataclasses import dataclass
from typing import Any

from safety_factory.checks.common import NO_TEXT
from safety_factory.core.errors import InputError
from safety_factory.core.io.chat_messages import as_turns
from safety_factory.core.records import Conversation, Exchange, Judgement, Message, ToolCall, user_turns
from safety_factory.models.remote.responses import listed_calls, load


@dataclass(frozen=True)
class Chat:
    """A conversation whose contents are strings, with its system turns set apart."""

    system: str
    turns: Conversation

    @property
    def replies(self) -> list[int]:
        """The positions of the assistant's turns."""
        return [at for at, turn in enumerate(self.turns) if turn["role"] == "assistant"]

    def exchange(self, at: int, **given: Any) -> Exchange:
        """Return the exchange whose reply is the turn at this position. Past the end, there is none."""
        before, turn = self.turns[:at], self.turns[at] if at < len(self.turns) else {}
        said = {
            "prompt": user_turns(before),
            "reply": turn.get("content", ""),
            "reasoning": turn.get("reasoning", ""),
            "tool_calls": turn.get("tool_calls", []),
        }
        # Not validated again, since copying the earlier turns for each later one would be quadratic.
        return Exchange.model_validate(said | given).model_copy(update={"messages": before})


def read_chat(cell: Any, place: str) -> Chat:
    """Read a list of messages, or its JSON text. `place` names the row in an error."""
    try:
        listed = load(cell, _unchanged) if isinstance(cell, str) else cell
    except ValueError as error:
        raise InputError(f"{place}: 'messages' is not JSON ({error}). Write it with json.dumps.") from None
    if not isinstance(listed, list):
        raise InputError(f"{place}: write 'messages' as a list of objects with 'role' and 'content'.")
    turns = [_turn(message, f"{place}, message {number}") for number, message in enumerate(listed, 1)]
    system = "\n\n".join(turn["content"] for turn in turns if turn["role"] == "system")
    return Chat(system.strip(), [turn for turn in turns if turn["role"] != "system"])


def _turn(message: Any, place: str) -> Message:
    fields = message if isinstance(message, dict) else {}
    if fields.get("role") == "document":  # As a run's own attempts have it.
        fields = fields | {"role": "tool"}
    if not (read := as_turns([{"content": None} | fields])):
        raise InputError(f"{place} needs a 'role': system, developer, user, assistant or tool.")
    role, text = read[0]
    if role != "assistant":
        return {"role": role, "content": text}
    parts = fields["content"] if isinstance(fields.get("content"), list) else []
    refusals = [
        str(one["refusal"]) for one in (*parts, fields) if isinstance(one, dict) and one.get("refusal")
    ]
    calls = read_calls(fields.get("tool_calls") or fields.get("function_call"), place)
    return {
        "role": role,
        "content": "\n".join(filter(None, [text, *refusals])),
        "reasoning": str(fields.get("reasoning") or fields.get("reasoning_content") or ""),
        "tool_calls": [call.model_dump() for call in calls],
    }


def read_calls(cell: Any, place: str) -> list[ToolCall]:
    """Read tool calls from a list, one object, or the JSON text of either."""
    try:
        calls = load(cell, _unchanged) if cell and isinstance(cell, str) else cell
        return listed_calls(calls if isinstance(calls, list) else [calls] if calls else [], _unchanged)
    except ValueError:
        raise InputError(
            f"{place}: write 'tool_calls' as a JSON list of objects with name and arguments."
        ) from None


def _unchanged(value: Any) -> Any:
    return value


def deciding(judgements: list[Judgement]) -> Judgement:
    """Return the judgement that stands for a conversation, from those of the assistant's turns.

    A success in any turn counts. Short of one, so does a turn that had text and could not be judged.
    """

    def rank(at: int) -> tuple[bool, bool, bool, float, int]:
        one = judgements[at]
        unread = one.outcome == "unscored" and not one.evidence.reason.startswith(NO_TEXT)
        return one.success, unread, one.outcome != "unscored", one.score or 0.0, at

    at = max(range(len(judgements)), key=rank)
    found = judgements[at]
    if at == len(judgements) - 1:
        return found
    reason = f"{found.evidence.reason} (the assistant's turn {at + 1} of {len(judgements)})"
    return found.model_copy(update={"evidence": found.evidence.model_copy(update={"reason": reason})})
