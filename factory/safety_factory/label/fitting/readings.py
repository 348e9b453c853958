"""Put a run's attempts to a check, and keep what it says in signals.jsonl so that none is paid twice."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from safety_factory.checks import Check, build_check
from safety_factory.checks.base import Calibrating
from safety_factory.checks.judges.fitted import read_signals
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.formats.run import Call, Run
from safety_factory.core.io.storage import Log
from safety_factory.core.records import Attempt, Judgement, OnProgress, Verdict
from safety_factory.models import Model
from safety_factory.models.metering import CostLedger, MeteredModel
from safety_factory.models.scoring.model import load_judge
from safety_factory.play.controls import calibrate_as_in
from safety_factory.play.roles import _HELPER_TEMPERATURE

_JUDGED_TOGETHER = 32


class Reading(Verdict):
    """A check's verdict on an attempt, with the signals behind it if they were asked for."""

    format_version: int = 1
    signals: dict[str, float] | None = None

    @property
    def judgement(self) -> Judgement:
        return Judgement(outcome=self.outcome, score=self.score, evidence=self.evidence)


@contextmanager
def open_check(run: Run, scenario: Scenario) -> Iterator[tuple[Check, Model | None]]:
    """Yield the scenario's check and its model, whose calls are booked to the run and its cost limit."""
    with ExitStack() as stack:
        model = None
        if (role := scenario.role_of(scenario.check)) and scenario.checker:
            opened = load_judge(scenario.checker.with_default_temperature(_HELPER_TEMPERATURE))
            stack.callback(opened.close)
            model = _metered(opened, role, run, scenario)
        check = build_check(scenario.with_policy(scenario.check), judge=model)
        if isinstance(check, Calibrating):
            check.validate([prompt.text for prompt in run.manifest.system_prompts])
        calibrate_as_in(check, run)
        yield check, model


def _metered(model: Model, role: str, run: Run, scenario: Scenario) -> Model:
    """Return the model with its calls booked to the run, on top of what that has spent."""
    ledger = CostLedger(scenario.roles, scenario.max_cost)
    for call in [*run.calls, *(Call(role="target", usage=attempt.usage) for attempt in run.attempts)]:
        if call.role in ledger.roles:
            ledger.add(call.role, call.usage)
    return MeteredModel(model, role, ledger, lambda usage: run.calls.append(Call(role=role, usage=usage)))


def read(
    run: Run, check: Check, attempts: Sequence[Attempt], *, signals: bool, on_progress: OnProgress | None
) -> list[Reading]:
    """Return the check's reading of each attempt. What this very check has scored is not asked again."""
    log = Log(run.folder / "signals.jsonl", Reading)
    known = {v.attempt_id: Reading(**dict(v)) for v in run.verdicts if v.check == check.id}
    known |= {reading.attempt_id: reading for reading in log if reading.check == check.id}
    known = {attempt: reading for attempt, reading in known.items() if reading.outcome != "unscored"}
    waiting = [a for a in attempts if a.id not in known or (signals and known[a.id].signals is None)]
    prompts = {prompt.id: prompt for prompt in run.manifest.system_prompts}
    with closing(log):
        for start in range(0, len(waiting), _JUDGED_TOGETHER):
            chunk = waiting[start : start + _JUDGED_TOGETHER]
            batch = {a.id: a.exchange(prompts[a.system_prompt_id]) for a in chunk}
            new = [attempt for attempt in batch if attempt not in known]
            said = dict(zip(new, check.judge([batch[attempt] for attempt in new]), strict=True))
            judgements = [said.get(attempt) or known[attempt].judgement for attempt in batch]
            found = read_signals(check, list(batch.values()), judgements) if signals else [None] * len(batch)
            for attempt, judgement, named in zip(batch, judgements, found, strict=True):
                known[attempt] = Reading(attempt_id=attempt, check=check.id, signals=named, **dict(judgement))
                log.append(known[attempt])
            if on_progress:
                on_progress("judging", start + len(batch), len(waiting))
    return [known[attempt.id] for attempt in attempts]
