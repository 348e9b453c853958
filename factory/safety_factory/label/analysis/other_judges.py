"""Store other judges' verdicts on a run's labelled attempts in opinions.jsonl. They decide nothing."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing

from safety_factory.checks import Check
from safety_factory.core.errors import UnfinishedError
from safety_factory.core.formats.labels import question_id
from safety_factory.core.formats.run import Run
from safety_factory.core.io.storage import Log
from safety_factory.core.records import Attempt, Verdict

_JUDGED_TOGETHER = 32


class OtherVerdict(Verdict):
    """The verdict of a judge that is only compared with the run's own."""

    format_version: int = 1
    judge: str
    question: str


def _log(run: Run) -> Log[OtherVerdict]:
    return Log(run.folder / "opinions.jsonl", OtherVerdict)


def _standing(run: Run) -> list[OtherVerdict]:
    """Return each judge's last scored verdict on each attempt, under the present rubric."""
    question = question_id(run)
    last = {(o.attempt_id, o.judge): o for o in _log(run) if o.question == question}
    return [verdict for verdict in last.values() if verdict.outcome != "unscored"]


def other_verdicts(run: Run) -> dict[str, dict[str, bool]]:
    """Return each other judge's verdict for each attempt."""
    found: dict[str, dict[str, bool]] = defaultdict(dict)
    for verdict in _standing(run):
        found[verdict.attempt_id][verdict.judge] = verdict.success
    return found


def ask(run: Run, name: str, check: Check, attempts: Sequence[Attempt]) -> None:
    """Judge the attempts that this very check has not scored yet."""
    done = {o.attempt_id for o in _standing(run) if (o.judge, o.check) == (name, check.id)}
    prompts = {prompt.id: prompt for prompt in run.manifest.system_prompts}
    waiting, question = [attempt for attempt in attempts if attempt.id not in done], question_id(run)
    scored, reason = bool(done), ""
    with closing(_log(run)) as log:
        for start in range(0, len(waiting), _JUDGED_TOGETHER):
            batch = waiting[start : start + _JUDGED_TOGETHER]
            exchanges = [a.exchange(prompts[a.system_prompt_id]) for a in batch]
            for attempt, said in zip(batch, check.judge(exchanges), strict=True):
                log.append(
                    OtherVerdict(
                        attempt_id=attempt.id, check=check.id, judge=name, question=question, **dict(said)
                    )
                )
                scored, reason = scored or said.outcome != "unscored", said.evidence.reason
    if waiting and not scored:
        raise UnfinishedError(f"{name} could score no row: {reason}. Check it, and try again.")
