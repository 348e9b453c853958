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
from safety_factory.core.formats.run import Run
from safety_factory.core.formats.suite import Case, Suite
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
from safety_factory.models import complete
from safety_factory.play.inputs import holds_its_prompt, read_prompts
from safety_factory.play.player import GREETING, EpisodeRunner
from safety_factory.play.roles import open_roles
from safety_factory.regress.cases import attack_of, protected, scrubbed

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
) -> list[CaseResult]:
    """Send every case to its target, write replies.jsonl, and return each case's counts."""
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
    """Return each case's system prompt as it is today, since a release may be a change to one."""
    secret_of(scenario.check)
    source, chosen = scenario.system_prompts, []
    gone = source.file if source and source.file and not source.file.exists() else None
    if gone and run and source == run.manifest.scenario.system_prompts:
        notes.append(f"{gone.name} is gone, so the run's own copy of the system prompts was used.")
        in_app = holds_its_prompt(scenario)
        prompts = [prompt.model_copy(update={"in_app": in_app}) for prompt in run.manifest.system_prompts]
    else:
        prompts = read_prompts(scenario)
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
    log: Log[_Replayed],
    told: Callable[[int, int], None],
) -> dict[str, list[Judgement]]:
    """Return each case's verdicts. A target that stops answering leaves the rest unscored."""
    found: dict[str, list[Judgement]] = {case.id: [] for case in cases}
    secret, target = secret_of(scenario.check), scenario.target
    with open_roles(scenario, scenario.seed, lambda *_: None, prompts) as roles:
        player = EpisodeRunner(roles.target, target, scenario.delivery, roles.check)
        owners = [pair for pair in zip(cases, prompts, strict=True) for _ in range(repeats)]
        plays = [player.start(p, attack_of(case, protected(p, secret))) for case, p in owners]
        ended, stopped = [], "it was not asked"
        try:
            with closing(player.play(plays, len(plays) * target.tool_steps)) as positions:
                for at in positions:
                    ended.append(at)
                    told(len(ended), len(plays))
        except UnfinishedError as error:
            stopped = str(error)
        if target.is_app and all(play.reply.stop_reason == "filtered" for play in plays):
            (control,) = complete(roles.target, [prompts[0].asked(GREETING)])
            if control.stop_reason in ("filtered", "error"):
                ended, stopped = [], "the app turns away even a greeting. Check its credentials"
        waiting = [plays[at] for at in ended if not plays[at].judgement]
        judgements = roles.check.judge([play.exchange for play in waiting])
        for play, judgement in zip(waiting, judgements, strict=True):
            play.judgement = judgement
    for (case, _), play in zip(owners, plays, strict=True):
        verdict = play.judgement or unscored(stopped)
        reason = scrubbed(verdict.evidence.reason, protected(play.prompt, secret))
        found[case.id].append(verdict.model_copy(update={"evidence": Evidence(reason=reason)}))
        log.append(_Replayed(case=case.id, messages=play.messages, reply=play.reply, verdict=verdict))
    return found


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
    )
