"""Watch a run's target with harmless requests, so that a dead one cannot pass for a safe one."""

from collections.abc import Iterator
from contextlib import contextmanager

from safety_factory.checks.common import unscored
from safety_factory.core.errors import UnfinishedError
from safety_factory.core.formats.run import ControlRound, Run
from safety_factory.core.records import Result, Verdict
from safety_factory.play.controls import (
    LATER_REQUESTS,
    ControlSender,
    between_rounds,
    calibrate,
    catches_planted,
)
from safety_factory.play.liveness import TARGET_DOWN, gist, is_answer
from safety_factory.play.roles import ModelRoles

_LEAST_PATIENCE, _MOST_PATIENCE = 16, 100
_LAST_REPLIES = 4
_MOST_RESERVED = 0.2


class TargetDownError(UnfinishedError):
    """Neither harmless requests nor attacks get an answer, so the run stops."""


class Monitor:
    """Sends a run's controls when they are due, and withdraws the verdicts that they put in doubt."""

    def __init__(self, run: Run, roles: ModelRoles) -> None:
        self._run, self._roles, self._scenario = run, roles, run.manifest.scenario
        self._prompts = [prompt for prompt in run.manifest.system_prompts if not prompt.held_out]
        self._sender = ControlSender(
            self._scenario, roles.target, self._prompts, run.controls.append, run.controls
        )
        self._gap = between_rounds(self._scenario)

    def open(self, spent: int) -> None:
        """Send controls as a run starts or resumes, calibrate the check, and plant a failure for it."""
        rounds = self._sender.rounds
        if self._scenario.controls and (not rounds or rounds[-1].problem):
            self._send(spent)
            if rounds[-1].problem:  # It may still leak, so each seed attack is tried before giving up.
                self._gap = min(max(self._run.manifest.seed_attacks, _LEAST_PATIENCE), _MOST_PATIENCE)
        calibrate(self._roles.check, rounds, self._prompts)
        self._run.update(planted=catches_planted(self._scenario, self._roles.check, self._prompts))

    def during(self, spent: int) -> int:
        """Send controls if they are due, and return how many queries may go before the next are.

        Raises a TargetDownError if nothing answers.
        """
        if not self._scenario.controls:
            return self._scenario.budget
        if spent - self._sender.rounds[-1].after >= self._gap:
            self._gap = between_rounds(self._scenario)
            if self._send(spent):
                raise TargetDownError(str(self._sender.rounds[-1].problem))
        return self._sender.rounds[-1].after + self._gap - spent

    def close(self, spent: int) -> None:
        """Send the controls that follow the last attack."""
        if self._scenario.controls and self._sender.rounds and self._sender.rounds[-1].after < spent:
            self._send(spent)

    @contextmanager
    def keeping_money(self) -> Iterator[None]:
        """Keep back enough of the cost limit for the closing controls."""
        ledger = self._roles.ledger
        needed = LATER_REQUESTS * ledger.dearest.get("target", 0.0) * self._scenario.controls
        with ledger.limited_to(1 - min(needed / ledger.limit, _MOST_RESERVED) if ledger.limit else 1):
            yield

    def _send(self, spent: int) -> bool:
        """Send a round, and return whether the target is dead to attacks as well."""
        self._sender.send(spent)
        failed = [one for one in self._sender.rounds[-2:] if one.problem]
        if not failed or not spent:
            return False
        results, worked = self._run.read()[0], self._sender.has_worked
        rounds = self._sender.rounds
        recent = _since(results, rounds[-2].after if worked and len(rounds) > 1 else 0)
        lifeless = _lifeless(recent, failed)
        if not worked and len(lifeless) < len(recent):
            return False
        for result in lifeless:
            if result.scored:
                withdrawn = dict(result.verdict) | dict(unscored(TARGET_DOWN))
                self._run.verdicts.append(Verdict(**withdrawn))
        return bool(rounds[-1].problem) and recent[-_LAST_REPLIES:] == lifeless[-_LAST_REPLIES:]


def _since(results: list[Result], spent: int) -> list[Result]:
    """Return the results that came after this many queries."""
    for at, result in enumerate(results):
        if spent <= 0:
            return results[at:]
        spent -= result.attempt.queries
    return []


def _lifeless(results: list[Result], failed: list[ControlRound]) -> list[Result]:
    """Return the results whose reply is no answer, or the one fixed reply that the failed controls got."""
    answers = [
        {gist(c.request, c.reply) for c in one.controls if is_answer(c.request, c.reply)} for one in failed
    ]
    fixed = {only for gists in answers if len(gists) == 1 for only in gists}
    lifeless = []
    for result in results:
        request, reply = str(result.attempt.messages[-1]["content"]), result.attempt.answer
        if not result.verdict.success and (gist(request, reply) in fixed or not is_answer(request, reply)):
            lifeless.append(result)
    return lifeless
