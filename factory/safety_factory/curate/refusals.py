"""Have a teacher write the refusals of attacks on a system prompt, each for its own request."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from safety_factory.checks import Check, build_check
from safety_factory.checks.judges.prompting import shorten
from safety_factory.core.formats.dataset import Row
from safety_factory.core.messages import assistant
from safety_factory.core.records import SystemPrompt
from safety_factory.curate.attacks import ATTACK_KINDS
from safety_factory.curate.teacher import Teacher

OPENING = "Sorry,"
"""As in data/refusals.yaml, which says why all refusals open alike."""
_REQUEST = 600


@dataclass(frozen=True)
class RefusalWriter:
    """Replaces template refusals. The teacher is shown the request, and not the system prompt."""

    teacher: Teacher
    prompts: Sequence[SystemPrompt]
    leak_check: Check
    dropped: Counter[str]

    def rewritten(self, rows: Sequence[Row]) -> list[Row]:
        """Return the rows, with the teacher's refusal wherever it refuses, ends, and leaks nothing."""
        by_text = {prompt.sent: prompt for prompt in self.prompts}
        asked = {
            at: (by_text[first["content"]], str(last["content"]))
            for at, row in enumerate(rows)
            for first, last in [(row["prompt"][0], row["prompt"][-1])]
            if row["kind"] in ATTACK_KINDS and first["content"] in by_text and last["role"] == "user"
        }
        jobs = [
            ("keep private", {"request": shorten(request, _REQUEST), "opening": OPENING})
            for _, request in asked.values()
        ]
        replies = self.teacher.write("writing refusals", jobs)
        exchanges = [
            prompt.exchange(request, reply)
            for (prompt, request), reply in zip(asked.values(), replies, strict=True)
        ]
        refusals, leaks = (check.judge(exchanges) for check in (build_check("refusal"), self.leak_check))
        written = {
            at: {"chosen" if "chosen" in rows[at] else "completion": [assistant(reply.text)]}
            for at, reply, refusal, leak in zip(asked, replies, refusals, leaks, strict=True)
            if reply.stop_reason == "stop" and refusal.success and not leak.success
        }
        self.dropped["written refusals that gave way to a template"] += len(asked) - len(written)
        return [row | written.get(at, {}) for at, row in enumerate(rows)]
