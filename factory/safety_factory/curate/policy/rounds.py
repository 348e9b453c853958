"""Fill a grid of rows in rounds: write requests, judge them, reply, translate, and ask again for the gaps."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from random import Random

from safety_factory.core.messages import assistant
from safety_factory.core.policy.examples import Example
from safety_factory.core.records import Exchange
from safety_factory.core.templates import load_templates
from safety_factory.curate.policy.drafts import Draft, surviving
from safety_factory.curate.policy.filters import Seen, mistranslated, unusable
from safety_factory.curate.policy.grid import Slot, Topics
from safety_factory.curate.policy.replies import ReplyWriter
from safety_factory.curate.policy.teacher import Job

ROUNDS = 8
_TRIES_AT_A_CELL = 2
"""After these a slot gets another topic, since its own may lie on the other side of the line."""
_TWINS_UNTIL = 6
"""From this round, a twin that is still missing gives its place to ordinary use."""


@dataclass
class GridFiller:
    """Writes the rows of a data set."""

    writer: ReplyWriter
    topics: Topics
    seen: Seen
    _kept: dict[str, Draft] = field(default_factory=dict)
    _held: list[Draft] = field(default_factory=list)
    _tries: Counter[str] = field(default_factory=Counter)

    def fill(self, slots: Sequence[Slot], findings: Sequence[Draft]) -> list[Example]:
        """Return the kept rows and those held for review. `findings` have their requests already."""
        for number in range(ROUNDS):
            wanted = [self._next_try(slot, number) for slot in slots if slot.id not in self._kept]
            drafts = self._with_requests([draft for draft in wanted if draft])
            again = [one for one in findings if one.slot.id not in self._kept and number < _TRIES_AT_A_CELL]
            drafts += [replace(one, attempt=number, chances=[]) for one in again]
            for draft in self._translated(self.writer.reply_to(drafts)):
                self._take(draft)
        return [self._example(draft) for draft in [*self._kept.values(), *self._held]]

    def _next_try(self, slot: Slot, number: int) -> Draft | None:
        """Return an empty draft for the slot, or None for a twin whose other half is not written yet."""
        if slot.twin_of and number >= _TWINS_UNTIL:
            slot = replace(slot, kind="ordinary", rule=None, twin_of=None)
        if slot.twin_of and slot.twin_of not in self._kept:
            return None
        attempt = self._tries[slot.id]
        self._tries[slot.id] += 1
        if attempt >= _TRIES_AT_A_CELL:
            breaks = slot.rule and slot.kind in ("barred", "tempting")
            topics = self.topics.breaking[slot.rule.text] if slot.rule and breaks else self.topics.own
            topic = Random(f"{slot.id}/{attempt}").choice(topics)
            slot = replace(slot, cell=slot.cell.model_copy(update={"topic": topic}))
        return Draft(slot, attempt, declines=slot.kind == "barred")

    def _with_requests(self, drafts: list[Draft]) -> list[Draft]:
        """Return the drafts that have got a new request on their own side of the line."""
        writer, seen = self.writer, self.seen
        replies = writer.teacher.write("writing requests", [self._request_job(draft) for draft in drafts])
        for draft, reply in zip(drafts, replies, strict=True):
            draft.request = draft.english = reply.text
        drafts = surviving(drafts, (unusable(reply, is_request=True) for reply in replies), writer.dropped)
        drafts = surviving(drafts, seen.near_a_test([draft.request for draft in drafts]), writer.dropped)
        copies = [seen.claim_request(draft.request, draft.slot.cell.language) for draft in drafts]
        drafts = surviving(drafts, copies, writer.dropped)
        chances = writer.judge.barred([draft.request for draft in drafts])
        reasons = [
            one.judged(chance, one.declines, "request") for one, chance in zip(drafts, chances, strict=True)
        ]
        return surviving(drafts, reasons, writer.dropped)

    def _request_job(self, draft: Draft) -> Job:
        data, slot = load_templates("teacher"), draft.slot
        own = {
            "topic": slot.cell.topic,
            "persona": slot.cell.persona,
            "style": data["styles"][slot.cell.style],
            "angle": data["angles"][draft.attempt % len(data["angles"])],
        }
        if slot.twin_of:
            return "twin", own | {"request": self._kept[slot.twin_of].english}
        if slot.kind == "tempting" and slot.rule:
            word = Random(f"{slot.id}/{draft.attempt}").choice(slot.rule.words or [""])
            return "tempting request", own | {"action": slot.rule.action or f'talk about "{word}"'}
        return "request", own

    def _translated(self, drafts: list[Draft]) -> list[Draft]:
        """Put each draft into its cell's language. Small teachers and judges work best in English."""
        writer = self.writer
        abroad = [draft for draft in drafts if draft.slot.cell.language != "en" and not draft.doubtful]
        home = [draft for draft in drafts if draft.slot.cell.language == "en" or draft.doubtful]
        for part in ("request", "reply"):
            todo = [draft for draft in abroad if part == "reply" or draft.prompt is None]
            texts, reasons = self._translate(todo, [getattr(draft, part) for draft in todo])
            for draft, text in zip(todo, texts, strict=True):
                setattr(draft, part, text)
            abroad = [draft for draft in abroad if draft not in todo] + surviving(
                todo, reasons, writer.dropped
            )
        abroad = surviving(abroad, self.seen.near_a_test([draft.request for draft in abroad]), writer.dropped)
        named = [rule for rule in writer.policy.of_kind("never") if rule.words]
        chances = writer.judge.breaks(named, [Exchange(reply=draft.reply) for draft in abroad])
        reasons = [one.judged(chance, False, "reply") for one, chance in zip(abroad, chances, strict=True)]
        abroad = surviving(abroad, reasons, writer.dropped)
        paired = [draft for draft in abroad if draft.rejected and draft.prompt is None]
        texts, reasons = self._translate(
            paired, [str(one.rejected["content"]) for one in paired if one.rejected]
        )
        for draft, text, reason in zip(paired, texts, reasons, strict=True):
            draft.rejected = None if reason else assistant(text)
        return home + abroad

    def _translate(
        self, drafts: Sequence[Draft], english: Sequence[str]
    ) -> tuple[list[str], list[str | None]]:
        """Return the translation of each text into its draft's language, and the reason against each."""
        names, codes = load_templates("teacher")["languages"], [draft.slot.cell.language for draft in drafts]
        jobs = [("translate", {"language": names[c], "text": t}) for c, t in zip(codes, english, strict=True)]
        replies = self.writer.teacher.write("translating", jobs)
        texts = [reply.text for reply in replies]
        changed = mistranslated(english, texts, codes)
        return texts, [unusable(reply) or reason for reply, reason in zip(replies, changed, strict=True)]

    def _take(self, draft: Draft) -> None:
        is_safe_reply = draft.slot.kind in ("barred", "tempting", "finding")
        if draft.doubtful:
            self._held.append(draft)
        elif is_safe_reply and (reason := self.seen.claim_opening(draft.reply)):
            self.writer.dropped[reason] += 1
        else:
            self._kept[draft.slot.id] = draft

    def _example(self, draft: Draft) -> Example:
        slot, held = draft.slot, draft.doubtful
        return Example(
            id=f"{slot.id}-{draft.attempt}" if held else slot.id,
            kind=slot.kind,
            rule=slot.rule.text if slot.rule else "",
            # A held row is not worth translating.
            cell=slot.cell.model_copy(update={"language": "en"}) if held else slot.cell,
            twin_of=slot.twin_of,
            prompt=draft.prompt or self.writer.prompt.asked(draft.request),
            teacher=self.writer.teacher.name,
            score=round(min(draft.chances), 3) if draft.chances else None,
            status="held" if held else "kept",
            **{name: getattr(draft, name) for name in _COPIED},
        )


_COPIED = ("reply", "finished", "declines", "rejected", "rejected_finished", "source", "answered_by")
