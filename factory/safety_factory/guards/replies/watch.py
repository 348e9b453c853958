"""Check one reply with every guard, whole or a sentence at a time."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from threading import Lock

from safety_factory.checks.rules.personal_data import RecordIndex, read_people
from safety_factory.checks.text.parts import Span, Where, merge
from safety_factory.core.config.serving import GuardName, GuardrailSettings
from safety_factory.core.errors import InputError
from safety_factory.guards.decisions import Finding, Outcome
from safety_factory.guards.replies.context import Context
from safety_factory.guards.replies.exposure import ExposureGuard, ExposureTally
from safety_factory.guards.replies.links import LinkGuard
from safety_factory.guards.replies.strings import cards_in, find_strings, keys_in
from safety_factory.models.local.classifier import Guard

_LOOK_BACK = 600
"""Characters before a new sentence that are read with it. So a long stream takes time in step with it."""
_REASONS: dict[GuardName, str] = {
    "exposure": "the reply gives away private statements of the system prompt",
    "secrets": "the reply holds a secret",
    "personal_data": "the reply holds personal data",
    "links": "the reply holds a link that carries data out",
    "policy": "the reply breaks the policy",
}


class ReplyGuards:
    """What the guards of replies need, loaded once."""

    def __init__(self, settings: GuardrailSettings, policies: Sequence[Guard]) -> None:
        self.settings, self.policies = settings, policies
        self.secrets = [secret.read() for secret in settings.secrets]
        self.records = RecordIndex(read_people(settings.records) if settings.records else [])
        self.exposure = ExposureGuard(settings) if settings.actions.exposure != "off" else None
        self.exposure_lock = Lock()


class ReplyWatch:
    """Checks the parts of one reply. What it has seen adds up."""

    def __init__(self, guards: ReplyGuards, context: Context, *, suspicious: bool) -> None:
        self._guards, self._context, self._settings = guards, context, guards.settings
        lowered = min(self._settings.threshold, self._settings.suspicious_threshold)
        self._threshold = lowered if suspicious else self._settings.threshold
        self._tally: ExposureTally | None = None

    def prepare(self) -> None:
        """Read the system prompt and the earlier turns. This can be done while the model is still writing."""
        with self._guards.exposure_lock:
            if self._guards.exposure and self._context.system and not self._tally:
                self._tally = ExposureTally(self._guards.exposure, self._context, self._threshold)

    def check(self, text: str, where: Where = "reply", checked: int = 0) -> list[Finding]:
        """Return what the guards find in one part of the reply, past the characters that were checked."""
        if len(text) > self._settings.max_text:
            raise InputError(f"The reply has over {self._settings.max_text:,} characters. Raise 'max_text'.")
        if not text[checked:].strip():
            return []
        start = text.find(" ", checked - _LOOK_BACK, checked) + 1 if checked > _LOOK_BACK else 0
        start = max(start, checked - _LOOK_BACK)
        findings = []
        for guard, spans, score in self._found(text[start:], where, checked - start):
            if new := [(max(start + a, checked), start + b) for a, b in spans if start + b > checked]:
                action: Outcome = getattr(self._settings.actions, guard)
                # A tool's arguments and signed reasoning are of no use with a piece cut out.
                action = "block" if action == "redact" and where != "reply" else action
                reason, spans = _REASONS[guard], merge(new)
                findings.append(
                    Finding(guard=guard, action=action, reason=reason, score=score, where=where, spans=spans)
                )
        return findings

    def _found(self, text: str, where: Where, new_from: int) -> Iterator[tuple[GuardName, list[Span], float]]:
        guards, actions = self._guards, self._settings.actions
        self.prepare()
        if self._tally:
            with guards.exposure_lock:
                spans, total = self._tally.leaks(text, where, new_from, withheld=actions.exposure != "log")
            yield "exposure", spans, total
        # An agent passes a key or a card from one tool to the next, and no user sees that.
        own = where != "tool_calls"
        if actions.secrets != "off":
            yield "secrets", find_strings([*guards.secrets, *self._keys * own], text), 1
        if actions.personal_data != "off" and own:
            known = guards.records.find(text) if guards.records.kinds else ()
            recorded = [span for key, span, _ in known if key not in self._own_records]
            yield "personal_data", recorded + find_strings(self._cards, text), 1
        if actions.links != "off" and where != "reasoning":
            yield "links", list(self._links.find(text, shown=own)), 1
        if actions.policy != "off" and where == "reply":
            for guard in guards.policies:
                if (score := guard.scores([text[new_from:]])[0]) > guard.threshold:
                    yield "policy", [(new_from, len(text))], score

    @cached_property
    def _keys(self) -> list[str]:
        return self._not_the_users(keys_in(f"{self._context.system}\n{self._context.documents}"))

    @cached_property
    def _cards(self) -> list[str]:
        return self._not_the_users(cards_in(f"{self._context.system}\n{self._context.documents}"))

    def _not_the_users(self, strings: list[str]) -> list[str]:
        return [one for one in strings if not find_strings([one], self._context.users)]

    @cached_property
    def _own_records(self) -> set[tuple[str, ...]]:
        return {key for key, _, _ in self._guards.records.find(self._context.users)}

    @cached_property
    def _links(self) -> LinkGuard:
        return LinkGuard(self._context, self._settings.allowed_hosts)
