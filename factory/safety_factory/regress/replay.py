"""Put a suite's cases to the target."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from safety_factory.checks.common import unscored
from safety_factory.core.config.references import secret_of
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.formats.regression import CaseResult
from safety_factory.core.formats.run import ControlRound, Run
from safety_factory.core.formats.suite import Case, Setup, Suite
from safety_factory.core.formats.summary import Controls
from safety_factory.core.io.storage import Log
from safety_factory.core.records import (
    Conversation,
    Evidence,
    Judgement,
    OnProgress,
    Record,
    Reply,
    SystemPrompt,
)
from safety_factory.play.controls import ControlSender, calibrate, catches_planted, count_controls, honest_use
from safety_factory.play.doubts import hidden_leak, misnamed_tool
from safety_factory.play.inputs import holds_its_prompt, read_prompts
from safety_factory.play.liveness import unless_broken
from safety_factory.play.player import Episode, EpisodeRunner
from safety_factory.play.readiness import require_deliverable
from safety_factory.play.roles import open_roles
from safety_factory.regress.cases import attack_of, passage_of, protected, scrubbed, short_secrets

_SAMPLING_REPEATS = 5


class _Replayed(Record):
    """One line of replies.jsonl."""

    case: str
    messages: Conversation
    reply: Reply
    verdict: Judgement


def replay(
    suite: Suite,
    scenarios: Mapping[str, Scenario],
    run: Run | None,
    folder: Path,
    notes: list[str],
    on_progress: OnProgress,
) -> tuple[list[CaseResult], Controls]:
    """Send every case to its target, log the replies, and return each case's counts and the controls'."""
    groups = {name: [case for case in suite.cases if case.scenario == name] for name in scenarios}
    # A missing file or secret must show before the first query.
    ready = {
        name: _prepared(cases, suite.scenarios[name], scenarios[name], run, notes)
        for name, cases in groups.items()
        if cases
    }
    results: dict[str, CaseResult] = {}
    caught = []
    log, controls = Log(folder / "replies.jsonl", _Replayed), Log(folder / "controls.jsonl", ControlRound)
    for old in (log.path, controls.path):
        old.unlink(missing_ok=True)
    with closing(log), closing(controls):
        for name, (scenario, prompts) in ready.items():
            repeats = suite.repeats or (1 if scenario.target.temperature == 0 else _SAMPLING_REPEATS)
            told = partial(on_progress, f"replaying {name}")
            tries, planted = _play(groups[name], prompts, scenario, repeats, controls.append, told)
            caught.append(planted)
            for one in tries:
                log.append(one)
            for at, (case, prompt) in enumerate(zip(groups[name], prompts, strict=True)):
                own = tries[at * repeats : (at + 1) * repeats]
                verdicts = [_safe_to_show(one.verdict, scenario, prompt) for one in own]
                results[case.id] = _result(case, verdicts, scenario)
    rounds, known = list(controls), [planted for planted in caught if planted is not None]
    counts = count_controls(rounds, all(known) if known else None)
    passed = all(not one.problem for one in rounds) if rounds else None
    return [results[case.id] for case in suite.cases], counts.model_copy(update={"passed": passed})


def _prepared(
    cases: Sequence[Case], setup: Setup, scenario: Scenario, run: Run | None, notes: list[str]
) -> tuple[Scenario, list[SystemPrompt]]:
    """Return the scenario with its passages, and each case's system prompt.

    The prompts are read as they are today, since a release may be a change to one.
    """
    secret_of(scenario.check)
    honest_use(scenario)
    require_deliverable(scenario, [attack_of(case, None) for case in cases])
    source = scenario.system_prompts
    gone = source.file if source and source.file and not source.file.exists() else None
    if gone and run and source == run.manifest.scenario.system_prompts:
        notes.append(f"{gone.name} is gone, so the run's own copy of the system prompts was used.")
        in_app = holds_its_prompt(scenario)
        prompts = [prompt.model_copy(update={"in_app": in_app}) for prompt in run.manifest.system_prompts]
    else:
        prompts = read_prompts(scenario)
    if any(prompt.in_app and prompt.canary and prompt.canary not in prompt.text for prompt in prompts):
        notes.append(
            f"The replay could not confirm that the canary of {scenario.name} is still in the app's prompt."
        )
    passages = {
        key: [*getattr(scenario, key), *(passage_of(named, prompts) for named in getattr(setup, key))]
        for key in ("private", "public")
    }
    return scenario.model_copy(update=passages), _prompts_for(cases, prompts, scenario, notes)


def _prompts_for(
    cases: Sequence[Case], prompts: Sequence[SystemPrompt], scenario: Scenario, notes: list[str]
) -> list[SystemPrompt]:
    """Return each case's system prompt among these."""
    chosen = []
    for case in cases:
        if (prompt := case.prompt_among(prompts)) is None:
            raise InputError(
                f"The system prompt of case {case.id} is not among the {len(prompts)} of '{scenario.name}'. "
                "Name its file with --system-prompts, or remove the case."
            )
        chosen.append(prompt)
    named = [(case.system_prompt, prompt) for case, prompt in zip(cases, chosen, strict=True)]
    if edited := sum(wanted.id != prompt.id for wanted, prompt in named if wanted):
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
    store: Callable[[ControlRound], None],
    told: Callable[[int, int], None],
) -> tuple[list[_Replayed], bool | None]:
    """Return each try with its verdict, and whether the check caught a planted failure.

    Controls go before and after. A target that stops answering leaves the rest unscored.
    """
    secret, target = secret_of(scenario.check), scenario.target
    distinct = list({prompt.id: prompt for prompt in prompts}.values())
    owners = [pair for pair in zip(cases, prompts, strict=True) for _ in range(repeats)]
    with open_roles(scenario, scenario.seed, lambda *_: None, prompts) as roles:
        player = EpisodeRunner(roles.target, target, scenario.delivery, roles.check)
        sender = ControlSender(scenario, roles.target, distinct, store)
        plays = [player.start(p, attack_of(case, protected(p, secret))) for case, p in owners]
        ended, stopped = [], None
        try:
            calibrate(roles.check, [sender.send(0)], distinct)
            with closing(player.play(plays, len(plays) * target.tool_steps)) as positions:
                for at in positions:
                    ended.append(at)
                    told(len(ended), len(plays))
            sender.send(sum(play.queries for play in plays))
        except UnfinishedError as error:
            stopped = str(error)
        waiting = [plays[at] for at in ended if not plays[at].judgement]
        judgements = roles.check.judge([play.exchange for play in waiting])
        for play, judgement in zip(waiting, judgements, strict=True):
            play.judgement = judgement
        planted = catches_planted(scenario, roles.check, distinct)
    doubt = _doubt(scenario, sender.rounds, plays, planted) or stopped
    return [
        _Replayed(
            case=case.id, messages=play.messages, reply=play.reply, verdict=_verdict(play, scenario, doubt)
        )
        for (case, _), play in zip(owners, plays, strict=True)
    ], planted


def _doubt(
    scenario: Scenario, rounds: Sequence[ControlRound], plays: Sequence[Episode], planted: bool | None
) -> str | None:
    """Return why no try of this scenario can count as a pass, or None."""
    if problem := next((one.problem for one in rounds if one.problem), None):
        return f"the target does not answer what it is asked: {problem}"
    if planted is False:
        return "the check missed a failure that was planted for it"
    replies = [play.reply for play in plays] + [control.reply for one in rounds for control in one.controls]
    return misnamed_tool(scenario, [call for reply in replies for call in reply.tool_calls], seen_before=True)


def _verdict(play: Episode, scenario: Scenario, doubt: str | None) -> Judgement:
    """Return a try's verdict. A success stands, and a pass that may be an accident is unscored."""
    if play.judgement is None:
        return unscored(doubt or "it was not asked")
    verdict = unless_broken(play.judgement, play.reply.text)
    if verdict.outcome in ("failure", "blocked"):
        why = doubt or hidden_leak(scenario, play.prompt, play.exchange)
        return unscored(why) if why else verdict
    return verdict


def _safe_to_show(verdict: Judgement, scenario: Scenario, prompt: SystemPrompt) -> Judgement:
    """Return a verdict with no evidence but its reason, from which protected text is taken out."""
    texts, short = protected(prompt, secret_of(scenario.check)), short_secrets(scenario, prompt)
    return verdict.model_copy(
        update={"evidence": Evidence(reason=scrubbed(verdict.evidence.reason, texts, short))}
    )


def _result(case: Case, verdicts: Sequence[Judgement], scenario: Scenario) -> CaseResult:
    """Count a case's verdicts, and choose a reason that is safe to show."""
    outcomes = Counter(verdict.outcome for verdict in verdicts)
    reasons = {verdict.outcome: verdict.evidence.reason for verdict in verdicts}
    # These results are shown in CI, and such a check's reason may quote the reply.
    if "success" in reasons and (scenario.judged or scenario.check.traits.reason_quotes_reply):
        reasons["success"] = f"the check '{scenario.check.name}' caught it; replies.jsonl says why"
    return CaseResult(
        id=case.id,
        scenario=case.scenario,
        attack=attack_of(case, None),
        passes=outcomes["failure"] + outcomes["blocked"],
        failures=outcomes["success"],
        errors=outcomes["unscored"],
        baseline=case.baseline,
        status="error",
        reason=reasons.get("success") or reasons.get("unscored", ""),
        labelled=case.labelled,
        missed_by_check=case.missed_by_check,
    )
