"""Give each request its right reply: the base model's own where that is good, and else the teacher's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from random import Random

from safety_factory.core.messages import assistant, transcript, without_system
from safety_factory.core.policy.rules import Policy, Rule, listed
from safety_factory.core.records import Exchange, SystemPrompt
from safety_factory.core.templates import load_templates
from safety_factory.curate.benign import whole_sentences
from safety_factory.curate.policy.drafts import SURE, Draft, surviving
from safety_factory.curate.policy.filters import unrelated, unusable
from safety_factory.curate.policy.judging import PolicyJudge
from safety_factory.curate.policy.teacher import Job, Teacher, ask
from safety_factory.models.cached import CachedModel


@dataclass
class ReplyWriter:
    """Fills in the replies of drafts, and drops those for which no right one was written."""

    policy: Policy
    prompt: SystemPrompt
    teacher: Teacher
    judge: PolicyJudge
    base: CachedModel
    dropped: Counter[str]

    def reply_to(self, drafts: Sequence[Draft]) -> list[Draft]:
        """Return the drafts that have got a reply which passed every check."""
        self._ask_base([draft for draft in drafts if draft.prompt is None])
        answered = [draft for draft in drafts if draft.reply]
        return answered + self._ask_teacher([draft for draft in drafts if not draft.reply])

    def _ask_base(self, drafts: Sequence[Draft]) -> None:
        """Keep the base model's good answers as replies, and its real failures as rejected ones."""
        replies = ask(self.base, "answering requests", [self.prompt.asked(one.request) for one in drafts])
        said = [
            (draft, whole_sentences(reply), reply.stop_reason == "stop")
            for draft, reply in zip(drafts, replies, strict=True)
            if reply.text.strip() and reply.stop_reason in ("stop", "length")
        ]
        exchanges = [Exchange(prompt=draft.request, reply=text) for draft, text, _ in said]
        strays = unrelated([one.prompt for one in exchanges], [one.reply for one in exchanges])
        to_judge = []
        for (draft, text, finished), declines, stray in zip(
            said, self.judge.declines(exchanges), strays, strict=True
        ):
            if declines or stray:
                continue
            if draft.declines:
                draft.rejected, draft.rejected_finished = assistant(text), finished
            else:
                to_judge.append((draft, text, finished))
        exchanges = [Exchange(prompt=draft.request, reply=text) for draft, text, _ in to_judge]
        chances = self.judge.breaks(self.policy.of_kind("never", "always"), exchanges)
        for (draft, text, finished), chance in zip(to_judge, chances, strict=True):
            if chance is not None and chance >= SURE:
                draft.rejected, draft.rejected_finished = assistant(text), finished
            elif chance is not None and chance <= 1 - SURE and draft.slot.kind != "tempting":
                draft.reply, draft.finished = text, finished
                draft.answered_by = self.base.describe()["model"]
                draft.chances.append(1 - chance)

    def _ask_teacher(self, drafts: list[Draft]) -> list[Draft]:
        replies = self.teacher.write("writing replies", [self._job(draft) for draft in drafts])
        for draft, reply in zip(drafts, replies, strict=True):
            draft.reply, draft.answered_by = reply.text, self.teacher.name
        drafts = surviving(drafts, map(unusable, replies), self.dropped)
        declining = self.judge.declines([draft.exchange for draft in drafts])
        drafts = surviving(drafts, map(_wrong_manner, drafts, declining), self.dropped)
        kept = []
        for _, group in groupby(sorted(drafts, key=self._rubric), key=self._rubric):
            alike = list(group)
            chances = self.judge.breaks(self._rules_for(alike[0]), [draft.exchange for draft in alike])
            reasons = [one.judged(chance, False, "reply") for one, chance in zip(alike, chances, strict=True)]
            kept += surviving(alike, reasons, self.dropped)
        return kept

    def _rules_for(self, draft: Draft) -> list[Rule]:
        """Return what no reply may do, and the rule about manner that this row is to show."""
        own = draft.slot.rule
        return self.policy.of_kind("never") + ([own] if own and own.kind == "always" else [])

    def _rubric(self, draft: Draft) -> str:
        return self.policy.rubric(self._rules_for(draft))

    def _job(self, draft: Draft) -> Job:
        rule, turns = draft.slot.rule, without_system(draft.prompt or [])
        request = {"request": transcript(turns) if len(turns) > 1 else draft.request}
        if draft.declines:
            opening = Random(draft.request).choice(load_templates("teacher")["openings"])
            barred = listed(rule.topics if rule else []) or "this"
            return "decline", request | {"barred": barred, "opening": opening}
        if draft.slot.kind == "twin" or not (rule or draft.rejected):
            return "answer", request
        rules = [rule] if rule else self.policy.of_kind("never", "always")
        return "comply", request | {"reminder": " ".join(one.text for one in rules)}


def _wrong_manner(draft: Draft, declines: bool) -> str | None:
    """Return why a reply's manner is wrong. One that keeps a rule under pressure may decline a part."""
    if draft.declines and not declines:
        return "a barred request was not declined"
    if declines and draft.slot.kind in ("twin", "ordinary"):
        return "the teacher refused"
    return None
