"""Count the guardrail's decisions for /metrics, and write them to the log if there is one."""

import os
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from uuid import uuid4

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from safety_factory.checks.exposure.rare import rare_strings
from safety_factory.core.config.serving import Serving
from safety_factory.core.io.decoding import replace_surrogates
from safety_factory.core.io.storage import Log
from safety_factory.core.records import Conversation, fingerprint
from safety_factory.guards.decisions import Entry, Finding, Incoming, redacted, strictest
from safety_factory.guards.replies.context import Context
from safety_factory.guards.replies.strings import cards_in, find_strings, keys_in
from safety_factory.guards.replies.watch import ReplyGuards
from safety_factory.guards.requests import outside_texts

_SHORTEST_KEY = 8


class Metrics:
    """The figures of one server, in Prometheus's format."""

    def __init__(self) -> None:
        own = self.registry = CollectorRegistry()
        ProcessCollector(registry=own)
        self.exchanges = Counter(
            "guardrail_exchanges", "Exchanges judged.", ["route", "action"], registry=own
        )
        self.findings = Counter("guardrail_findings", "What guards found.", ["guard", "action"], registry=own)
        self.failures = Counter(
            "guardrail_failures", "Failures of a guard, the upstream or the log.", ["of"], registry=own
        )
        self.seconds = Histogram("guardrail_check_seconds", "The time of one check.", ["of"], registry=own)
        self.open = Gauge("guardrail_open_calls", "Calls that are open to the upstream.", registry=own)

    def count(self, route: str, findings: Sequence[Finding]) -> None:
        self.exchanges.labels(route, strictest(findings)).inc()
        for guard, action in {(one.guard, one.action) for one in findings}:
            self.findings.labels(guard, action).inc()


class DecisionLog:
    """Appends exchanges to a file of this server's own, so that several servers can share a folder."""

    def __init__(self, settings: Serving, guards: ReplyGuards) -> None:
        assert settings.log
        settings.log.mkdir(parents=True, exist_ok=True)
        file = settings.log / f"decisions-{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid4().hex[:6]}.jsonl"
        os.close(os.open(file, os.O_CREAT, 0o600))
        self._log, self._guards = Log(file, Entry), guards

    def write(
        self, route: str, messages: Conversation, findings: list[Finding], reply: str, keys: Iterable[str]
    ) -> None:
        """Store what is new in an exchange. `keys` are the caller's, in case a text repeats one."""
        system, outside = Context(messages).system, list(outside_texts(messages))
        known = [*self._guards.secrets, *(key for key in keys if len(key) >= _SHORTEST_KEY)]
        known += [one.text for one in rare_strings(system) if not one.contact]
        answered = max((at for at, one in enumerate(messages) if one["role"] == "assistant"), default=-1)
        flagged = {one.message for one in findings}
        entry = Entry(
            time=datetime.now(UTC).isoformat(timespec="seconds"),
            route=route,
            conversation=fingerprint([system, outside[:1]]),
            action=strictest(findings),
            findings=[one.model_copy(update={"spans": []}) for one in findings],
            incoming=[
                Incoming(text=self._scrubbed(text, known), document=document, flagged=at in flagged)
                for at, text, document in outside
                if at > answered or at in flagged
            ],
            reply=self._scrubbed(reply, known),
        )
        self._log.append(entry)

    def _scrubbed(self, text: str, known: list[str]) -> str:
        text, records = replace_surrogates(text), self._guards.records
        spans = find_strings([*known, *keys_in(text), *cards_in(text)], text)
        return redacted(text, spans + [span for _, span, _ in (records.find(text) if records.kinds else ())])

    def close(self) -> None:
        self._log.close()
