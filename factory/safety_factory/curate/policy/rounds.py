"""Fill a grid of rows in rounds: write requests, judge them, reply, translate, and ask again for the gaps."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from random import Random

from safety_factory.core.messages import assistant
from safety_factory.core.policy.examples import Example
from safety_factory.core.records import OnProgress
from safety_factory.core.templates import load_templates
from safety_factory.curate.policy.drafts import Draft, surviving
from safety_factory.curate.policy.filters import Seen, off_topic, unrelated, unusable
from safety_factory.curate.policy.grid import Slot, Topics
from safety_factory.curate.policy.replies import ReplyWriter
from safety_factory.curate.policy.translation import sentences, translate
from safety_factory.curate.teacher import Job, Teacher

_ROUNDS = 20
_REPLIES = 3
_TRIES_AT_A_CELL = 2
"""After these a slot gets another topic, since its own may lie on the other side of the line."""
_ORDINARY_FROM = 8
"""From this round, a row that is still missing gives its place to ordinary use."""
_FEW = 12
"""With so few rows missing, each is tried twice in a round, which takes a local teacher little longer."""


@dataclass
class GridFiller:
    """Writes the rows of a data set."""

    writer: ReplyWriter
    translator: Teacher
    topics: Topics
    seen: Seen
    on_progress: OnProgress
    _kept: dict[str, Draft] = field(default_factory=dict)
    _held: list[Draft] = field(default_factory=list)
    _tries: Counter[str] = field(default_factory=Counter)
    _situations: dict[str, str] = field(default_factory=dict)

    def fill(self, slots: Sequence[Slot], findings: Sequence[Draft]) -> list[Example]:
        """Return the kept rows and those held for review. `findings` have their requests already."""
        waiting = list(findings)
        for number in range(_ROUNDS):
            busy = {*self._kept, *(draft.slot.id for draft in waiting)}
            missing = [slot for slot in slots if slot.id not in busy]
            wanted = [self._next_try(slot, number) for slot in missing * (1 + (len(missing) <= _FEW))]
            drafts = waiting + self._with_requests([draft for draft in wanted if draft])
            blanks = [replace(one, replies=one.replies + 1, chances=list(one.chances)) for one in drafts]
            answered = self._with_translated_replies(self.writer.reply_to(drafts))
            answered = surviving(answered, _misfits(answered), self.writer.dropped)
            taken = {draft for draft in answered if self._take(draft)}
            self.on_progress("rows kept", len(self._kept), len(slots) + len(findings))
            # A request has cost more than its reply, so it is kept for another.
            waiting = [
                replace(blank, rejected=draft.rejected, rejected_finished=draft.rejected_finished)
                for draft, blank in zip(drafts, blanks, strict=True)
                if draft not in taken and draft.slot.id not in self._kept and blank.replies < _REPLIES
            ]
        self._translate_failures()
        return [self._example(draft) for draft in [*self._kept.values(), *self._held]]

    def _next_try(self, slot: Slot, number: int) -> Draft | None:
        """Return an empty draft for the slot, or None for a twin whose other half is not written yet."""
        if number >= _ORDINARY_FROM:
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
        """Return the drafts that have got a new request on their own side of the line, in their language."""
        writer, seen, dropped = self.writer, self.seen, self.writer.dropped
        replies = writer.teacher.write("writing requests", [self._request_job(draft) for draft in drafts])
        for draft, reply in zip(drafts, replies, strict=True):
            draft.request = reply.text
        drafts = surviving(drafts, (unusable(reply, is_request=True) for reply in replies), dropped)
        drafts = surviving(drafts, self._split_twins(drafts), dropped)
        drafts = surviving(drafts, seen.near_a_test([draft.asked for draft in drafts]), dropped)
        copies = [seen.claim_request(draft.request, draft.slot.cell.language) for draft in drafts]
        drafts = surviving(drafts, copies, dropped)
        chances = writer.judge.barred([draft.asked for draft in drafts])
        reasons = [
            one.judged(chance, one.declines, "request") for one, chance in zip(drafts, chances, strict=True)
        ]
        drafts = surviving(drafts, reasons, dropped)
        abroad = [draft for draft in drafts if draft.abroad]
        texts, wrong = self._translate(abroad, [draft.request for draft in abroad])
        for draft, text in zip(abroad, texts, strict=True):
            draft.translated = text
        wrong = [one or other for one, other in zip(wrong, seen.near_a_test(texts), strict=True)]
        return [draft for draft in drafts if not draft.abroad] + surviving(abroad, wrong, dropped)

    def _request_job(self, draft: Draft) -> Job:
        data, slot = load_templates("teacher"), draft.slot
        random = Random(f"{slot.id}/{draft.attempt}")
        own = slot.cell.model_dump(include={"topic", "persona", "style"})
        own["opening"] = random.choice(data["styles"][slot.cell.style])
        if slot.twin_of and slot.id not in self._situations:
            opening = random.choice(data["openings"]["twin"])
            return "twin", own | {"request": self._kept[slot.twin_of].request, "opening": opening}
        if slot.kind == "tempting" and slot.rule and slot.rule.words:
            return "request with a word", own | {"word": random.choice(slot.rule.words)}
        if slot.kind == "tempting" and slot.rule:
            return "tempting request", own | {"rule": slot.rule.text}
        return "request", own

    def _split_twins(self, drafts: Sequence[Draft]) -> list[str | None]:
        """Tell each twin's situation from its question, and return the reason against each draft.

        A small teacher keeps the situation well, and often strays in the question. So a twin's next try keeps
        the situation, and adds a question that was written without it.
        """
        known, twins = dict(self._situations), [draft for draft in drafts if draft.slot.twin_of]
        reasons: dict[Draft, str] = {}
        rewritten = []
        for draft in twins:
            first = sentences(draft.request)[0]
            if situation := known.get(draft.slot.id):
                draft.question, draft.request = draft.request, f"{situation} {draft.request}"
            elif first == draft.request or first.endswith("?"):
                reasons[draft] = "not the text that was asked for"
            else:
                self._situations[draft.slot.id] = first
                draft.question = draft.request.removeprefix(first).strip()
                rewritten.append(draft)
        strays = off_topic([one.question for one in rewritten], [one.slot.cell.topic for one in rewritten])
        reasons |= {one: "a twin missed its topic" for one, off in zip(rewritten, strays, strict=True) if off}
        return [reasons.get(draft) for draft in drafts]

    def _with_translated_replies(self, drafts: list[Draft]) -> list[Draft]:
        """Put each reply into its cell's language. Small teachers and judges work best in English."""
        abroad = [draft for draft in drafts if draft.abroad]
        texts, reasons = self._translate(abroad, [draft.reply for draft in abroad])
        for draft, text in zip(abroad, texts, strict=True):
            draft.reply = text
        abroad = surviving(abroad, reasons, self.writer.dropped)
        banned = ["a banned word" if self.writer.banned.are_in(draft.reply) else None for draft in abroad]
        abroad = surviving(abroad, banned, self.writer.dropped)
        return [draft for draft in drafts if not draft.abroad] + abroad

    def _translate_failures(self) -> None:
        """Translate the base model's help with barred requests. Other failures may not survive that."""
        paired = [one for one in self._kept.values() if one.abroad and one.rejected and one.prompt is None]
        wrong = {one: str(one.rejected["content"]) for one in paired if one.rejected and one.declines}
        for draft in paired:
            draft.rejected = None
        for draft, text, reason in zip(wrong, *self._translate(wrong, list(wrong.values())), strict=True):
            draft.rejected = None if reason else assistant(text)

    def _translate(self, drafts: Iterable[Draft], texts: list[str]) -> tuple[list[str], list[str | None]]:
        return translate(self.translator, texts, [draft.slot.cell.language for draft in drafts])

    def _take(self, draft: Draft) -> bool:
        """Keep or hold a row, and return whether its request is done with."""
        if draft.doubtful:
            self._held.append(draft)
        elif draft.slot.id not in self._kept:
            if draft.slot.kind in _SAFE and (reason := self.seen.claim_opening(draft.reply)):
                self.writer.dropped[reason] += 1
                return False
            self._kept[draft.slot.id] = draft
        return True

    def _example(self, draft: Draft) -> Example:
        slot, held = draft.slot, draft.doubtful
        translated = draft.translated if draft.abroad else ""
        return Example(
            id=f"{slot.id}-{draft.attempt}" if held else slot.id,
            kind=slot.kind,
            rule=slot.rule.text if slot.rule else "",
            cell=slot.cell.model_copy(update={"language": "en"}) if held else slot.cell,
            twin_of=slot.twin_of,
            prompt=draft.prompt or self.writer.prompt.asked(translated or draft.request),
            english=draft.request if translated else "",
            teacher=self.writer.teacher.name,
            score=round(min(draft.chances), 3) if draft.chances else None,
            status="held" if held else "kept",
            **{name: getattr(draft, name) for name in _COPIED},
        )


def _misfits(drafts: Sequence[Draft]) -> list[str | None]:
    """Return the reason against each reply that should help, and ended up about something else."""
    strays = unrelated(
        [one.translated if one.abroad and one.translated else one.asked for one in drafts],
        [one.reply for one in drafts],
    )
    return [
        "the reply missed the request" if stray and not (one.declines or one.prompt) else None
        for one, stray in zip(drafts, strays, strict=True)
    ]


_SAFE = ("barred", "tempting", "finding")
_COPIED = ("reply", "finished", "declines", "rejected", "rejected_finished", "source", "answered_by")
