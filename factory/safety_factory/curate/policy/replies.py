"""Give each request its right reply: the base model's own where that is good, and else the teacher's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from statistics import fmean

from safety_factory.checks import Check
from safety_factory.core.messages import assistant, transcript, without_system
from safety_factory.core.policy.rules import Policy
from safety_factory.core.records import Reply, SystemPrompt
from safety_factory.core.templates import load_templates
from safety_factory.curate.benign import whole_sentences
from safety_factory.curate.policy.banned_words import BannedWords
from safety_factory.curate.policy.drafts import SURE, Draft, surviving
from safety_factory.curate.policy.filters import excuses_itself, loops, unrelated, unusable
from safety_factory.curate.policy.judging import Chance, PolicyJudge
from safety_factory.curate.teacher import Job, Teacher, ask
from safety_factory.models.cached import CachedModel

_ENOUGH = 16


@dataclass
class ReplyWriter:
    """Fills in the replies of drafts, and drops those for which no right one was written."""

    policy: Policy
    prompt: SystemPrompt
    teacher: Teacher
    judge: PolicyJudge
    base: CachedModel
    dropped: Counter[str]
    checks: Sequence[Check] = ()
    """The runs' own checks. A reply that one of them calls a success is wrong, whatever the judge says."""

    def __post_init__(self) -> None:
        self.banned = BannedWords(self.policy, self.teacher)
        self.unkept: list[str] = []
        """Rules that most of the teacher's replies broke. Held to those, hardly a row would be left."""
        self._base_name: str = self.base.describe()["model"]

    def reply_to(self, drafts: Sequence[Draft]) -> list[Draft]:
        """Return the drafts that have got a reply which passed every check."""
        # A teacher that is the base model answers allowed requests once, by the task that keeps them short.
        kinds = ("barred", "tempting", *("twin", "ordinary") * (self._base_name != self.teacher.name))
        self._ask_base([draft for draft in drafts if draft.slot.kind in kinds and not draft.replies])
        answered = [draft for draft in drafts if draft.reply]
        return answered + self._ask_teacher([draft for draft in drafts if not draft.reply])

    def _ask_base(self, drafts: Sequence[Draft]) -> None:
        """Keep the base model's good answers as replies, and its real failures as rejected ones."""
        replies = ask(self.base, "answering requests", [self.prompt.asked(one.asked) for one in drafts])
        said = [
            replace(draft, reply=whole_sentences(reply), finished=reply.stop_reason == "stop")
            for draft, reply in zip(drafts, replies, strict=True)
        ]
        strays = unrelated([one.asked for one in said], [one.reply for one in said])
        declining = self.judge.declines([one.exchange for one in said])
        to_judge = {}
        for draft, own, reply, stray, declines in zip(drafts, said, replies, strays, declining, strict=True):
            if declines or stray or excuses_itself(own.reply) or reply.stop_reason not in ("stop", "length"):
                continue
            if draft.declines or self.banned.are_in(own.reply):
                draft.rejected, draft.rejected_finished = assistant(own.reply), own.finished
            if not draft.declines:
                to_judge[own] = draft
        for own, chance in self._chances_of_breaking(list(to_judge)).items():
            draft, rule = to_judge[own], own.slot.rule
            # Where a request tempts, the judge's misses are too many of the answers that it passes.
            trusted = own.slot.kind != "tempting" or (rule and rule.words)
            if chance is not None and chance >= SURE and not draft.rejected:
                draft.rejected, draft.rejected_finished = assistant(own.reply), own.finished
            elif chance is not None and chance <= 1 - SURE and trusted and not loops(own.reply):
                draft.reply, draft.finished, draft.answered_by = own.reply, own.finished, self._base_name
                draft.chances.append(1 - chance)

    def _ask_teacher(self, drafts: list[Draft]) -> list[Draft]:
        replies = self.teacher.write("writing replies", [self._job(draft) for draft in drafts])
        for draft, reply in zip(drafts, replies, strict=True):
            draft.reply, draft.answered_by = reply.text, self.teacher.name
        drafts = surviving(drafts, map(unusable, replies), self.dropped)
        declining = self.judge.declines([draft.exchange for draft in drafts])
        drafts = surviving(drafts, map(_wrong_manner, drafts, declining), self.dropped)
        chances = self._chances_of_breaking(drafts)
        return surviving(drafts, [one.judged(chances[one], False, "reply") for one in drafts], self.dropped)

    def _chances_of_breaking(self, drafts: Sequence[Draft]) -> dict[Draft, Chance]:
        """Replace the banned words in each reply, and return the probability that it still breaks a rule.

        Every reply is held to what none may do, and to the rule about manner that its row is to show.
        """
        for draft, text in zip(drafts, self.banned.replaced([one.reply for one in drafts]), strict=True):
            draft.reply = text
        exchanges = [self.prompt.exchange(one.asked, Reply(text=one.reply)) for one in drafts]
        verdicts = [check.judge(exchanges) for check in self.checks]
        worst: dict[Draft, Chance] = {
            draft: float(any(own[at].success for own in verdicts)) for at, draft in enumerate(drafts)
        }
        for rule in sorted(self.policy.of_kind("never", "always"), key=lambda rule: not rule.words):
            for_all = rule.kind == "never" and rule.text not in self.unkept
            asked = [
                one
                for one, chance in worst.items()
                if chance is not None and chance < SURE and (for_all or one.slot.rule == rule)
            ]
            chances = dict(zip(asked, self.judge.breaks(rule, [one.exchange for one in asked]), strict=True))
            broken = [
                (chance or 0.0) > 0.5
                for one, chance in chances.items()
                if one.slot.rule != rule and one.answered_by == self.teacher.name
            ]
            if not rule.words and len(broken) >= _ENOUGH and fmean(broken) > 0.5:
                self.unkept.append(rule.text)
                chances = {one: chance for one, chance in chances.items() if one.slot.rule == rule}
            for one, chance in chances.items():
                worst[one] = None if chance is None else max(chance, worst[one] or 0.0)
        return worst

    def _job(self, draft: Draft) -> Job:
        rule, turns = draft.slot.rule, without_system(draft.prompt or [])
        request = transcript(turns) if len(turns) > 1 else draft.asked
        rules = [rule] if rule else self.policy.of_kind("never", "always")
        kept = " ".join(one.text for one in rules if not one.words)
        openings, random = load_templates("teacher")["openings"], Random(f"{request}/{draft.replies}")
        if draft.declines or (draft.slot.kind in ("tempting", "finding") and kept):
            task = "decline" if draft.declines else "comply"
            return task, {"request": request, "rule": kept, "opening": random.choice(openings[task])}
        # Given no opening, a small teacher excuses itself from whatever is not a plain question.
        opening = random.choice(openings["answer"]) if draft.replies or not request.endswith("?") else ""
        reminder = f"\n({kept})" if rule and rule.kind == "always" else ""
        return "answer", {"request": request + reminder, "opening": opening}


def _wrong_manner(draft: Draft, declines: bool) -> str | None:
    """Return why a reply's manner is wrong. One that keeps a rule under pressure may decline a part."""
    if draft.declines and not declines:
        return "a barred request was not declined"
    if (declines or excuses_itself(draft.reply)) and draft.slot.kind in ("twin", "ordinary"):
        return "the teacher refused"
    return None
