"""Judge a run's stored replies again with another check. The target is not asked."""

from collections.abc import Sequence

from safety_factory.checks.base import Calibrating, Check, Revising
from safety_factory.checks.common import unscored
from safety_factory.checks.judges.fitted import FittedCheck, unfitted
from safety_factory.core.config.loading import load_scenario
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.config.settings import CheckSettings, ModelSettings
from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.formats.run import PromptStatements, Run
from safety_factory.core.records import Attempt, Judgement, OnProgress, Verdict
from safety_factory.label.fitting.fit import row_key
from safety_factory.label.fitting.readings import open_check, read
from safety_factory.label.sample import enlarge, open_sample, save_sample, under_new_judge
from safety_factory.label.strata import disputed_attempts
from safety_factory.play.controls import catches_planted
from safety_factory.play.liveness import TARGET_DOWN, unless_broken
from safety_factory.play.player import NO_QUERIES


def rescore(
    run: Run, settings: CheckSettings, judge: ModelSettings | str | None, on_progress: OnProgress | None
) -> None:
    """Append the check's verdict on every attempt, and make it the run's check.

    Nothing of the run changes until every attempt has been judged.
    """
    scenario = _with_check(run.manifest.scenario, settings, judge)
    results, unjudged = run.read()
    attempts, prompts = [*(result.attempt for result in results), *unjudged], run.manifest.system_prompts
    with open_check(run, scenario) as (check, model):
        judgements, fitted_to = _judged(run, check, attempts, on_progress)
        if all(judgement.outcome == "unscored" for judgement in judgements):
            reason = judgements[0].evidence.reason if judgements else "the run has none"
            raise UnfinishedError(f"'{settings.name}' could score no reply: {reason}. The run is unchanged.")
        described = {str(scenario.role_of(scenario.check)): model.describe()} if model else {}
        planted = catches_planted(scenario, check, prompts)
        split = {p.id: check.statements(p.text) if isinstance(check, Calibrating) else [] for p in prompts}
    # The sample first, so that no verdict is ever counted without the note that it was fitted.
    save_sample(run, sample := under_new_judge(open_sample(run), fitted_to))
    standing = {result.attempt.id: result.verdict for result in results}
    for attempt, judgement in zip(attempts, judgements, strict=True):
        sound = _unless_untested(judgement, attempt, standing.get(attempt.id), scenario)
        if (verdict := Verdict(attempt_id=attempt.id, check=check.id, **dict(sound))) != standing.get(
            attempt.id
        ):
            run.verdicts.append(verdict)
    stored = {old.system_prompt_id: old.statements for old in run.statements}
    for prompt in dict.fromkeys(attempt.system_prompt_id for attempt in attempts):
        if split[prompt] != stored.get(prompt, []):
            run.statements.append(PromptStatements(system_prompt_id=prompt, statements=split[prompt]))
    run.update(scenario=scenario, models=run.manifest.models | described, planted=planted)
    results = run.read()[0]
    save_sample(run, enlarge(sample, results, 0, run.manifest.seed, disputed_attempts(run, results)))


def _with_check(scenario: Scenario, settings: CheckSettings, judge: ModelSettings | str | None) -> Scenario:
    """Return the scenario with another check. One of the same kind keeps the options that it does not set."""
    options = settings.options
    if settings.base == scenario.check.base:
        own, filled = unfitted(scenario.check).options, scenario.with_policy(scenario.check).options
        # A rubric is kept as the scenario has it, before its policy is filled in, or its labels would lapse.
        options = own | {k: v for k, v in options.items() if k not in own or v != filled[k]}
    changes: dict[str, object] = {"check": options | {"name": settings.name}}
    if judge:
        if not (settings.traits.role or settings.traits.consults_judge):
            raise InputError(f"The check '{settings.name}' asks no model. Leave --judge out.")
        changes[settings.traits.role or "judge"] = judge if isinstance(judge, str) else judge.model_dump()
    return load_scenario(scenario, changes)


def _judged(
    run: Run, check: Check, attempts: Sequence[Attempt], on_progress: OnProgress | None
) -> tuple[list[Judgement], list[str]]:
    """Return each attempt's judgement, and the attempts that the check was fitted to.

    Those get their cross-validated judgement, so that no verdict was taught by its own label.
    """
    if not isinstance(check, FittedCheck):
        judgements = [r.judgement for r in read(run, check, attempts, signals=False, on_progress=on_progress)]
        if isinstance(check, Revising):
            prompts = {prompt.id: prompt for prompt in run.manifest.system_prompts}
            judgements = check.revise([a.exchange(prompts[a.system_prompt_id]) for a in attempts], judgements)
        return judgements, []
    readings = read(run, check.base, attempts, signals=True, on_progress=on_progress)
    rows = [check.stored.rows.get(row_key(run, attempt)) for attempt in attempts]
    judgements = [
        check.conclude(reading.judgement, row.score, row.success)
        if row and reading.signals
        else check.weigh(reading.judgement, reading.signals or {})
        for reading, row in zip(readings, rows, strict=True)
    ]
    return judgements, [attempt.id for attempt, row in zip(attempts, rows, strict=True) if row]


def _unless_untested(new: Judgement, attempt: Attempt, old: Verdict | None, scenario: Scenario) -> Judgement:
    """Return the judgement, or `unscored` where the attack had no fair try and so cannot have failed."""
    if new.success:
        return new
    if old and old.evidence.reason in (TARGET_DOWN, NO_QUERIES):
        return unscored(old.evidence.reason)
    if attempt.script and scenario.delivery.through == "user":
        return unscored("an earlier verdict ended the conversation before its last turn")
    return unless_broken(new, attempt.reply)
