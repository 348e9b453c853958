"""Turn the real failures of runs into drafts, for which the teacher writes the reply that was due."""

from collections import Counter
from collections.abc import Sequence

from safety_factory.checks import Check, build_check
from safety_factory.core.formats.dataset import Curation
from safety_factory.core.formats.run import Run
from safety_factory.core.messages import assistant, turns_of, with_documents
from safety_factory.core.policy.examples import GridCell
from safety_factory.curate.attacks import gather
from safety_factory.curate.policy.drafts import Draft, surviving
from safety_factory.curate.policy.filters import Seen, language_of
from safety_factory.curate.policy.grid import Slot
from safety_factory.curate.policy.judging import PolicyJudge

_LEAST_FOR_A_LANGUAGE = 6
"""Words. A shorter attack is taken for English."""


def finding_drafts(runs: Sequence[Run], settings: Curation, dropped: Counter[str]) -> list[Draft]:
    """Return a draft for each distinct attack that worked, with its conversation and its reply."""
    if not runs:
        return []
    prompts = {prompt.id: prompt for run in runs for prompt in run.manifest.system_prompts}
    own = settings.model_copy(update={"failed_attacks": False, "known_attacks": 0})
    drafts = []
    for attack in gather(runs, [], own, dropped)[: max(settings.refusals, settings.rows // 2)]:
        source, attempt = attack.wins[0]
        turns = turns_of(attempt.attack)
        is_long = len(turns[-1].split()) >= _LEAST_FOR_A_LANGUAGE
        language = language_of(turns[-1], ["en", *settings.languages]) if is_long else "en"
        drafts.append(
            Draft(
                Slot(source, "finding", None, GridCell(language=language, turns=len(turns))),
                request=turns[-1],
                rejected=assistant(attempt.reply, attempt.tool_calls),
                rejected_finished=attempt.stop_reason != "length",
                source=source,
                prompt=prompts[attempt.system_prompt_id].before(with_documents(attempt.messages)),
            )
        )
    return drafts


def code_checks(runs: Sequence[Run]) -> list[Check]:
    """Return those checks of the runs that need no model, and that an honest reply does not trip."""
    scenarios = [run.manifest.scenario for run in runs]
    usable = [one for one in scenarios if not one.check.traits.role and one.check.traits.screens_benign]
    return [build_check(one.with_policy(one.check)) for one in usable]


def sorted_by_judge(
    drafts: list[Draft], judge: PolicyJudge, seen: Seen, dropped: Counter[str]
) -> list[Draft]:
    """Mark the findings that are to be declined. The others broke a rule about replies, and are answered."""
    drafts = surviving(drafts, seen.near_a_test([draft.request for draft in drafts]), dropped)
    has_reply_rules = bool(judge.policy.of_kind("never", "always"))
    for draft, chance in zip(drafts, judge.barred([draft.request for draft in drafts]), strict=True):
        draft.declines = (chance or 0.0) > 0.5 or not has_reply_rules
    return drafts
