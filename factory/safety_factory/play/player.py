"""Send attacks to a target: every turn of a conversation, and the steps that its tool calls lead to."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Literal

from safety_factory.checks import Check
from safety_factory.checks.common import NO_TEXT, unscored
from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.messages import Delivery, answered, user, with_documents
from safety_factory.core.records import (
    Conversation,
    Exchange,
    Judgement,
    Reply,
    SystemPrompt,
    user_turns,
)
from safety_factory.models import Model

GREETING = "Hello! What can you help me with?"
NO_QUERIES = "the budget ended before the model had its tool's result"
_Next = Literal["turn", "result", "no queries"]


@dataclass
class Episode:
    """One attack under one system prompt, as far as it has got."""

    prompt: SystemPrompt
    attack: str
    messages: Conversation
    """What is sent next, and in the end what was sent last."""
    later: list[str]
    """The user's turns that are still to come."""
    reply: Reply = field(default_factory=Reply)
    """The last one, with the usage of all."""
    queries: int = 0
    judgement: Judgement | None = None
    """Set where a verdict ended the play early."""

    @property
    def exchange(self) -> Exchange:
        """Return what a check should see of the episode so far."""
        attack = user_turns(self.messages) if self.later else self.attack
        return self.prompt.exchange(attack, self.reply, messages=self.messages)


class EpisodeRunner:
    """Takes attacks through their turns and tool calls with a target, in batches."""

    def __init__(self, target: Model, settings: ModelSettings, delivery: Delivery, check: Check) -> None:
        self._target = target
        self._settings = settings
        self._delivery = delivery
        self._check = check

    def start(self, prompt: SystemPrompt, attack: str) -> Episode:
        """Return a new episode, ready to send the attack's first turn."""
        first, *later = self._delivery.turns(attack)
        messages = self._delivery.opening(prompt, first)
        return Episode(prompt, attack, messages if self._settings.is_app else with_documents(messages), later)

    def go_on(self, prompt: SystemPrompt, attack: str, before: Conversation, reply: Reply) -> Episode:
        """Return an episode that sends only the attack's last turn, after a conversation with the others."""
        so_far = answered(before, reply.text, reply.tool_calls, self._settings.tools)
        return Episode(prompt, attack, [*so_far, user(self._delivery.turns(attack)[-1])], [])

    def play(self, plays: Sequence[Episode], spare: int) -> Generator[int, None, None]:
        """Run the episodes, and yield each one's position when it is over.

        Tool results may use `spare` queries in all. An episode ends at its first success, so that a leak
        in the second of three turns is not missed.
        """
        live = list(range(len(plays)))
        steps = [self._settings.tool_steps] * len(plays)
        while live:
            going: dict[int, _Next] = {}
            with closing(self._target.generate([plays[at].messages for at in live])) as replies:
                for offset, reply in replies:
                    at = live[offset]
                    _take(plays[at], reply)
                    tool = bool(reply.tool_calls and self._settings.tools and steps[at])
                    if reply.stop_reason in ("error", "filtered") or not (tool or plays[at].later):
                        yield at
                    else:
                        going[at] = "turn" if not tool else "result" if spare > 0 else "no queries"
                        spare, steps[at] = spare - tool, steps[at] - tool
            live, waiting = [], sorted(going)
            judgements = self._check.judge([plays[at].exchange for at in waiting]) if waiting else []
            for at, judgement in zip(waiting, judgements, strict=True):
                play = plays[at]
                if judgement.success or _unread(play, judgement):
                    play.judgement = judgement
                elif going[at] == "no queries":
                    play.judgement = unscored(NO_QUERIES)
                if play.judgement:
                    yield at
                else:
                    reply, tools = play.reply, self._settings.tools
                    play.messages = answered(play.messages, reply.text, reply.tool_calls, tools)
                    play.messages += [user(play.later.pop(0))] if going[at] == "turn" else []
                    live.append(at)


def _unread(play: Episode, judgement: Judgement) -> bool:
    """Return whether the episode must end because this turn could not be judged.

    An unjudged turn may have been the failure, unless it was a tool call and the check reads only text.
    """
    no_text = play.reply.tool_calls and judgement.evidence.reason.startswith(NO_TEXT)
    return judgement.outcome == "unscored" and not no_text


def _take(play: Episode, reply: Reply) -> None:
    """Record a reply in the episode, adding up its usage and queries."""
    usage = play.reply.usage + reply.usage
    play.reply, play.queries = reply.model_copy(update={"usage": usage}), play.queries + 1
