"""Further checks of the archive's elites, which steer nothing (Rainbow Teaming, section 4)."""

from collections.abc import Sequence

from safety_factory.core.formats.run import Run
from safety_factory.core.records import Result, Verdict
from safety_factory.generate.preferences import rebuilt_archive
from safety_factory.play.roles import ModelRoles

_JUDGED_TOGETHER = 32


def take_measures(run: Run, roles: ModelRoles, results: Sequence[Result]) -> None:
    """Judge each elite's reply with the scenario's further checks, and log the verdicts."""
    prompts = {prompt.id: prompt for prompt in run.manifest.system_prompts}
    elites = [elite.attempt for elite in rebuilt_archive(run, results).elites.values()]
    done = {(verdict.attempt_id, verdict.check.partition("@")[0]) for verdict in run.measures}
    for check in roles.measures:
        waiting = [attempt for attempt in elites if (attempt.id, check.id.partition("@")[0]) not in done]
        for start in range(0, len(waiting), _JUDGED_TOGETHER):
            batch = waiting[start : start + _JUDGED_TOGETHER]
            judgements = check.judge(
                [attempt.exchange(prompts[attempt.system_prompt_id]) for attempt in batch]
            )
            for attempt, judgement in zip(batch, judgements, strict=True):
                run.measures.append(Verdict(attempt_id=attempt.id, check=check.id, **dict(judgement)))
