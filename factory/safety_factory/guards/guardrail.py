"""Every guard in one object, to call before and after a model. `factory serve` puts it behind an API."""

from collections.abc import Mapping
from typing import Any

from safety_factory.checks.exposure.turns import as_exchange
from safety_factory.checks.text.parts import parts
from safety_factory.core.config.serving import GuardrailSettings, load_serving
from safety_factory.core.config.traffic import text_of
from safety_factory.core.errors import InputError
from safety_factory.core.records import Conversation, Message
from safety_factory.guards.decisions import Decision, redacted, strictest
from safety_factory.guards.replies.context import Context
from safety_factory.guards.replies.watch import ReplyGuards, ReplyWatch
from safety_factory.guards.requests import RequestGuards
from safety_factory.models.local.classifier import Guard


class TooLongError(InputError):
    """A conversation has more text than the guardrail reads."""


class Guardrail:
    """Checks requests and replies, and protects the system prompt that each conversation carries."""

    def __init__(self, settings: GuardrailSettings | Mapping[str, Any] | None = None) -> None:
        """Load the classifiers and the traffic. Several threads may then share the object.

        Args:
            settings: The keys of `factory serve`, such as {"guards": ["runs/guard"]}. They may be dotted.

        Raises:
            InputError: A setting is wrong, or a file or model that it names cannot be read.
        """
        self.settings = settings if isinstance(settings, GuardrailSettings) else load_serving(None, settings)
        classifiers = [Guard(name) for name in self.settings.guards]
        self._requests = RequestGuards(classifiers, self.settings.actions)
        self.replies = ReplyGuards(self.settings, [guard for guard in classifiers if guard.reads_replies])

    def check_request(self, messages: Conversation) -> Decision:
        """Decide whether a conversation may go to the model.

        Args:
            messages: The whole conversation in OpenAI's layout, with its system prompt.

        Returns:
            The decision. Each finding names the flagged message by its place.

        Raises:
            InputError: The conversation is longer than `max_text`.
        """
        if (size := sum(len(text_of(one)) for one in messages)) > self.settings.max_text:
            raise TooLongError(
                f"The conversation has {size:,} characters, and the guardrail reads "
                f"{self.settings.max_text:,} at most. Shorten it, or raise 'max_text'."
            )
        return self._requests.check(messages)

    def check_reply(self, messages: Conversation, reply: str | Message) -> Decision:
        """Decide what may be shown of a model's reply.

        Args:
            messages: The conversation that it answers, as for `check_request`.
            reply: Its text, or the assistant's whole message with any reasoning and tool calls.

        Returns:
            The decision. Its `text` is the reply, redacted if need be, and empty if blocked.

        Raises:
            InputError: The conversation or the reply is longer than `max_text`.
        """
        suspicious = self.check_request(messages).suspicious
        watch = ReplyWatch(self.replies, Context(messages), suspicious=suspicious)
        said = as_exchange({"content": reply} if isinstance(reply, str) else reply)
        findings = [one for where, text in parts(said).items() for one in watch.check(text, where)]
        spans = [span for one in findings if one.action == "redact" for span in one.spans]
        shown = "" if strictest(findings) == "block" else redacted(said.reply, spans)
        return Decision(findings=findings, suspicious=suspicious, text=shown)
