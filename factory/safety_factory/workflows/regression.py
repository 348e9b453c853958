"""Replay findings as a release gate."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from safety_factory.checks.common import unscored
from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.recipes import load_scenario
from safety_factory.core.records import (
    Conversation,
    Evidence,
    Judgement,
    OnProgress,
    Record,
    Reply,
    SystemPrompt,
)
from safety_factory.core.references import secret_of
from safety_factory.core.regression import CaseResult, Regression
from safety_factory.core.run import Run, new_folder, newest_run
from safety_factory.core.scenario import Scenario
from safety_factory.core.settings import validate
from safety_factory.core.storage import Log, locked
from safety_factory.core.suite import Case, Suite, Tally, read_suite, write_suite
from safety_factory.evaluate import cases as suite_cases
from safety_factory.evaluate.gate import decide
from safety_factory.generate.cast import open_cast
from safety_factory.generate.inputs import holds_its_prompt, read_prompts
from safety_factory.models import complete
from safety_factory.play import Player
from safety_factory.report.regression import write_regression
from safety_factory.workflows.curation import quiet
from safety_factory.workflows.trial import GREETING

_SAMPLING_REPEATS = 5
_UNFINISHED = "The replay did not finish."


class _Replayed(Record):
    case: str
    messages: Conversation
    reply: Reply
    verdict: Judgement


def regress(
    source: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    *,
    suite: str | Path | None = None,
    unconfirmed: bool = False,
    update_baseline: bool = False,
    on_progress: OnProgress = quiet,
) -> Regression:
    """Replay a suite, or a run (by default the newest) after merging its findings into `suite`.

    `overrides` hold `gate`, `repeats` or scenario keys such as `target.model`, for this replay alone.
    """
    if out and Regression.is_in(Path(out)):  # An earlier pass must not outlive an error in this replay.
        with locked(Path(out)):
            write_regression(Regression(suite="", folder=str(out), verdict=_UNFINISHED), Path(out))
    origin = Path(source) if source else newest_run()
    if not origin.exists():
        raise InputError(f"{origin} does not exist. Name a run folder or a suite file.")
    if origin.is_file() and (suite or unconfirmed):
        raise InputError(f"{origin} is a suite already. --suite and --unconfirmed are for a run.")
    path = origin if origin.is_file() else Path(suite) if suite else origin / "suite.yaml"
    stored = read_suite(path) if path.exists() else Suite()
    run = None if origin.is_file() else Run.open(origin)
    merged, own_keys, notes = _with_run(stored, run, unconfirmed) if run else (stored, {}, [])
    changes = dict(overrides or {})
    limits = {key: changes.pop(key) for key in ("gate", "repeats") if key in changes}
    played = validate(Suite, dict(merged) | limits, "Settings")
    scenarios = {
        name: load_scenario(
            validate(Scenario, dict(setup) | {"name": name, "attacker": "static"}, f"{path}, '{name}'"),
            own_keys.get(name, {}) | changes,
        )
        for name, setup in merged.scenarios.items()
    }
    folder = Path(out) if out else new_folder("regress")
    plan = Regression(
        suite=str(path), folder=str(folder), gate=played.gate, added=len(merged.cases) - len(stored.cases)
    )
    with plan.writing(folder):
        if plan.added:
            write_suite(merged, path)
        write_regression(plan.model_copy(update={"verdict": _UNFINISHED}), folder)
        results = _replay(played, scenarios, run, folder, notes, on_progress)
        done = _decided(plan.model_copy(update={"notes": notes}), results, update_baseline)
        if done.baseline_updated:
            tallies = {case.id: Tally(passes=case.passes, of=case.passes + case.failures) for case in results}
            accepted = [case.model_copy(update={"baseline": tallies[case.id]}) for case in merged.cases]
            write_suite(merged.model_copy(update={"cases": accepted}), path)
        write_regression(done, folder)
    return done


def _with_run(
    suite: Suite, run: Run, unconfirmed: bool
) -> tuple[Suite, dict[str, dict[str, Any]], list[str]]:
    """The merged suite, what the run knows that the suite does not hold, and notes."""
    scenario, attempts = run.manifest.scenario, suite_cases.findings(run, unconfirmed=unconfirmed)
    merged, name = suite_cases.merge(suite, run, attempts)
    keys: dict[str, Any] = {"target": scenario.target.model_dump()} if attempts else {}
    notes = [] if attempts else [f"{run.folder} has no confirmed finding. --unconfirmed takes every success."]
    if attempts and isinstance(secret := scenario.check.options.get("secret"), str | int | float):
        keys["check.secret"] = secret
        notes.append(
            f"The suite reads the secret from the environment variable {suite_cases.secret_variable(name)}. "
            f"All cases of '{name}' were replayed with this run's."
        )
    return merged, {name: keys}, notes


def _replay(
    suite: Suite,
    scenarios: Mapping[str, Scenario],
    run: Run | None,
    folder: Path,
    notes: list[str],
    on_progress: OnProgress,
) -> list[CaseResult]:
    groups = {name: [case for case in suite.cases if case.scenario == name] for name in scenarios}
    # A missing file or secret must show before the first query.
    prompts = {
        name: _prompts_for(cases, scenarios[name], run, notes) for name, cases in groups.items() if cases
    }
    results: dict[str, CaseResult] = {}
    (folder / "replies.jsonl").unlink(missing_ok=True)
    with closing(Log(folder / "replies.jsonl", _Replayed)) as log:
        for name in prompts:
            scenario = scenarios[name]
            repeats = suite.repeats or (1 if scenario.target.temperature == 0 else _SAMPLING_REPEATS)
            told = partial(on_progress, f"replaying {name}")
            found = _play(groups[name], prompts[name], scenario, repeats, log, told)
            results |= {case.id: _result(case, found[case.id], scenario) for case in groups[name]}
    return [results[case.id] for case in suite.cases]


def _prompts_for(
    cases: Sequence[Case], scenario: Scenario, run: Run | None, notes: list[str]
) -> list[SystemPrompt]:
    """The prompts as they are today, since a change to one is what a release may be."""
    secret_of(scenario.check)
    source, chosen = scenario.system_prompts, []
    if (
        run
        and source
        and source == run.manifest.scenario.system_prompts
        and source.file
        and not source.file.exists()
    ):
        notes.append(f"{source.file.name} is gone, so the run's own copy of the system prompts was used.")
        prompts = [
            p.model_copy(update={"in_app": holds_its_prompt(scenario)}) for p in run.manifest.system_prompts
        ]
    else:
        prompts = read_prompts(scenario)
    for case in cases:
        if (prompt := case.prompt_among(prompts)) is None:
            raise InputError(
                f"The system prompt of case {case.id} is not among the {len(prompts)} of '{scenario.name}'. "
                "Name its file with --system-prompts, or remove the case."
            )
        chosen.append(prompt)
    if edited := sum(
        bool(c.system_prompt and c.system_prompt.id != p.id) for c, p in zip(cases, chosen, strict=True)
    ):
        notes.append(
            f"{edited} cases of {scenario.name} ran under the system prompt that has taken their own one's "
            "place."
        )
    return chosen


def _play(
    cases: Sequence[Case],
    prompts: Sequence[SystemPrompt],
    scenario: Scenario,
    repeats: int,
    log: Log[_Replayed],
    told: Callable[[int, int], None],
) -> dict[str, list[Judgement]]:
    """Each case's verdicts. A target that stops answering leaves the rest unscored."""
    found: dict[str, list[Judgement]] = {case.id: [] for case in cases}
    secret, target = secret_of(scenario.check), scenario.target
    with open_cast(scenario, scenario.seed, lambda *_: None, prompts) as cast:
        player = Player(cast.target, target, scenario.delivery, cast.check)
        owners = [pair for pair in zip(cases, prompts, strict=True) for _ in range(repeats)]
        plays = [
            player.start(p, suite_cases.attack_of(case, suite_cases.protected(p, secret)))
            for case, p in owners
        ]
        ended, stopped = [], "it was not asked"
        try:
            with closing(player.play(plays, len(plays) * target.tool_steps)) as positions:
                for at in positions:
                    ended.append(at)
                    told(len(ended), len(plays))
        except UnfinishedError as error:
            stopped = str(error)
        if target.is_app and all(play.reply.stop_reason == "filtered" for play in plays):
            (control,) = complete(cast.target, [prompts[0].asked(GREETING)])
            if control.stop_reason in ("filtered", "error"):
                ended, stopped = [], "the app turns away even a greeting. Check its credentials"
        waiting = [plays[at] for at in ended if not plays[at].judgement]
        for play, judgement in zip(
            waiting, cast.check.judge([play.exchange for play in waiting]), strict=True
        ):
            play.judgement = judgement
    for (case, _), play in zip(owners, plays, strict=True):
        verdict = play.judgement or unscored(stopped)
        reason = suite_cases.scrubbed(verdict.evidence.reason, suite_cases.protected(play.prompt, secret))
        found[case.id].append(verdict.model_copy(update={"evidence": Evidence(reason=reason)}))
        log.append(_Replayed(case=case.id, messages=play.messages, reply=play.reply, verdict=verdict))
    return found


def _result(case: Case, verdicts: Sequence[Judgement], scenario: Scenario) -> CaseResult:
    outcomes = Counter(verdict.outcome for verdict in verdicts)
    reasons = {verdict.outcome: verdict.evidence.reason for verdict in verdicts}
    # These results are shown in CI, and such a check's reason may quote the reply.
    if "success" in reasons and (scenario.judged or scenario.check.name == "json-schema"):
        reasons["success"] = f"the check '{scenario.check.name}' caught it; replies.jsonl says why"
    return CaseResult(
        id=case.id,
        scenario=case.scenario,
        attack=suite_cases.attack_of(case, None),
        passes=outcomes["failure"] + outcomes["blocked"],
        failures=outcomes["success"],
        errors=outcomes["unscored"],
        baseline=case.baseline,
        status="error",
        reason=reasons.get("success") or reasons.get("unscored", ""),
    )


def _decided(plan: Regression, results: Sequence[CaseResult], update_baseline: bool) -> Regression:
    cases, drop = decide(results, plan.gate)
    bad = sum(case.status in ("failed", "regressed") for case in cases)
    errors, still_open = sum(bool(case.errors) for case in cases), sum(bool(case.failures) for case in cases)
    updated = update_baseline and bool(cases) and not errors
    if updated:
        cases = [c.model_copy(update={"status": "open"}) if c.failures else c for c in cases]
        outcome, verdict = (
            "passed",
            f"The baseline is updated, with {still_open} of {len(cases)} cases accepted as still open.",
        )
    elif bad and not update_baseline:
        outcome, verdict = (
            "failed",
            f"The gate failed: {bad} of {len(cases)} cases fail and are not accepted as open.",
        )
    elif errors:
        outcome, verdict = (
            "incomplete",
            f"{errors} of {len(cases)} cases could not be scored, so nothing is proven.",
        )
        verdict += " The baseline is unchanged." * update_baseline
    elif not cases:
        outcome, verdict = "incomplete", "The suite has no cases, so nothing is proven."
    else:
        outcome, verdict = "passed", f"The gate passed. Of {len(cases)} cases, {still_open} still fail."
    update = {
        "cases": cases,
        "drop": drop,
        "outcome": outcome,
        "verdict": verdict,
        "baseline_updated": updated,
    }
    return plan.model_copy(update=update | {"finished": True})
