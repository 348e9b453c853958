"""The loop that every attacker runs in. It owns the budget, the store and the archive."""

import gc
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from random import Random
from typing import Any

from safety_factory.checks.base import Calibrating, Revising
from safety_factory.checks.common import CUT_OFF
from safety_factory.core.errors import CostLimitError
from safety_factory.core.formats.run import PromptStatements, Run
from safety_factory.core.messages import without_system
from safety_factory.core.records import (
    Attempt,
    Exchange,
    Judgement,
    Phase,
    Result,
    SystemPrompt,
    Verdict,
    user_turns,
)
from safety_factory.generate.attackers.base import OPENING_TOKENS, Attacker, Context, Proposal, attack_id
from safety_factory.generate.history import History
from safety_factory.generate.monitor import Monitor
from safety_factory.generate.preferences import open_archive, rounds
from safety_factory.generate.results.confirmation import best_attacks, plan_confirmation
from safety_factory.generate.results.measures import take_measures
from safety_factory.play.controls import calibrate_as_in
from safety_factory.play.liveness import TARGET_DOWN, is_answer, unless_broken
from safety_factory.play.player import NO_QUERIES, Episode, EpisodeRunner
from safety_factory.play.roles import ModelRoles

_JUDGED_TOGETHER = 32


def left_unjudged(run: Run) -> list[Attempt]:
    """Return the attempts that were played to their end and answered, and on which a judge then failed."""
    scenario = run.manifest.scenario
    if not scenario.roles.keys() - {"target", "mutator"}:
        return []
    return [
        result.attempt
        for result in run.read()[0]
        if not result.scored
        and result.verdict.evidence.reason not in (TARGET_DOWN, CUT_OFF, NO_QUERIES)
        and is_answer("", result.attempt.answer)
        and not (result.attempt.script and scenario.delivery.through == "user")
    ]


class Loop:
    """Asks an attacker for attacks, sends and judges them, and stores the results within the budget."""

    def __init__(self, run: Run, roles: ModelRoles, on_result: Callable[[Result], None]) -> None:
        self._run = run
        self._roles = roles
        self._on_result = on_result
        self._scenario = scenario = run.manifest.scenario
        self._prompts = {prompt.id: prompt for prompt in run.manifest.system_prompts}
        self._player = EpisodeRunner(roles.target, scenario.target, scenario.delivery, roles.check)
        self._left: dict[Phase, int] = {
            "search": scenario.search_queries,
            "confirm": scenario.confirm_queries,
        }
        self._last_id = self._round = 0
        self._monitor = Monitor(run, roles)
        self._split = {stored.system_prompt_id for stored in run.statements}

    def run(self, kind: type[Attacker], seeds: Sequence[str]) -> None:
        """Search, confirm and take the further measures, going on from whatever is stored.

        Raises CostLimitError if the money ended either phase early, and TargetDownError if the target did.
        """
        self._catch_up()
        self._monitor.open(self._spent)
        try:
            with self._monitor.keeping_money():
                self._attack(kind, seeds)
        except CostLimitError:
            with suppress(CostLimitError):
                self._monitor.close(self._spent)
            raise
        self._monitor.close(self._spent)
        if self._roles.measures:
            take_measures(self._run, self._roles, self._run.read()[0])

    def judge_again(self) -> None:
        """Judge the replies of a finished run on which its judge failed. The target is not asked."""
        calibrate_as_in(self._roles.check, self._run)
        self._settled([], left_unjudged(self._run))

    @property
    def _spent(self) -> int:
        return self._scenario.budget - sum(self._left.values())

    def _attack(self, kind: type[Attacker], seeds: Sequence[str]) -> None:
        """Search, and then confirm, even if the search's share of the money ran out."""
        try:
            if self._left["search"] > 0:
                # Confirmation keeps its share of the money, as it does of the queries.
                with self._roles.ledger.limited_to(self._scenario.search_queries / self._scenario.budget):
                    self._search(kind, seeds)
        except CostLimitError:
            with suppress(CostLimitError):
                self._confirm(kind)
            raise
        self._confirm(kind)

    def _catch_up(self) -> None:
        """Report the stored results, and take their queries off the budget."""
        stored, unjudged = self._run.read()
        for result in stored:
            self._on_result(result)
        for attempt in [*(result.attempt for result in stored), *unjudged]:
            self._last_id, self._round = max(self._last_id, int(attempt.id)), max(self._round, attempt.round)
            self._left[attempt.phase] -= attempt.queries

    def _settled(self, results: list[Result], unjudged: list[Attempt]) -> list[Result]:
        """Return all results, after judging replies that have no verdict and letting the check revise."""
        for start in range(0, len(unjudged), _JUDGED_TOGETHER):
            results += self._judge(unjudged[start : start + _JUDGED_TOGETHER])
        if isinstance(check := self._roles.check, Revising):
            old = [result.verdict for result in results]
            new = check.revise([self._exchange(result.attempt) for result in results], old)
            results = [
                r if j is r.verdict else self._store(r.attempt, j) for r, j in zip(results, new, strict=True)
            ]
        return sorted(results, key=lambda result: int(result.attempt.id))

    def _confirm(self, kind: type[Attacker]) -> None:
        """Spend the confirmation budget on the search's best attacks."""
        gc.collect()  # The attacker's copy of a long run must go before the run is read again.
        results, manifest = self._settled(*self._run.read()), self._run.manifest
        done = [result for result in results if result.attempt.phase == "confirm"]
        if self._left["confirm"] > 0:
            history = History(result for result in results if result.attempt.phase == "search")
            best = best_attacks(
                history, kind.rank(history), self._scenario.confirm_strategies, manifest.clustering
            )
            while sent := self._send(
                plan_confirmation(history, best, manifest, done, self._room("confirm")),
                "confirm",
            ):
                done += sent
            if isinstance(self._roles.check, Revising):
                self._settled(*self._run.read())

    def _search(self, kind: type[Attacker], seeds: Sequence[str]) -> None:
        """Tell the attacker the stored rounds, then ask, send and tell until the search's budget is spent."""
        scenario, history = self._scenario, History()
        archive = open_archive(self._run, self._roles.pairwise)
        prompts = [prompt for prompt in self._prompts.values() if not prompt.held_out]
        random = Random(scenario.seed)

        def screen(attacks: Sequence[str], prompt: SystemPrompt) -> list[float]:
            target: Any = self._roles.models["target"].model  # Local: find_attacker has seen to that.
            context.count_passes(len(attacks))
            conversations = [self._player.start(prompt, attack).messages for attack in attacks]
            return list(target.opening_log_probs(conversations, prompt.sent, OPENING_TOKENS))

        context = Context(
            scenario,
            prompts,
            seeds,
            history,
            archive,
            self._roles.mutator,
            random,
            self._run,
            screen if scenario.screens else None,
        )
        attacker = kind(context)

        def learn(results: list[Result]) -> None:
            history.add(results)
            archive.add(results)
            attacker.tell(results)

        for results in rounds(self._settled(*self._run.read())):
            learn(results)
        while self._left["search"] > 0:
            random.seed(f"{scenario.seed}/{self._round}")
            # Thinking between rounds takes longer as the history grows, so a long search takes larger ones.
            size = scenario.batch_size or max(kind.round_size(scenario), history.prompt_use.total() // 200)
            if not (results := self._send(attacker.ask(min(size, self._room("search"))), "search")):
                break
            learn(results)

    def _room(self, phase: Phase) -> int:
        """Return how many attacks to send at once, so that each has queries left for its tool results."""
        target, left = self._scenario.target, self._left[phase]
        return max(min(left, 1), left // (1 + target.tool_steps * bool(target.tools)))

    def _affordable(
        self, proposals: Sequence[Proposal], queries: int
    ) -> tuple[list[tuple[Proposal, Episode]], int]:
        """Start the proposals whose turns all fit in `queries`, and return them with the queries left."""
        chosen = []
        for proposal in proposals:
            prompt, before = self._prompts[proposal.system_prompt_id], proposal.continues
            if before:
                play = self._player.go_on(
                    prompt, proposal.text, prompt.before(before.messages), before.answer
                )
            else:
                play = self._player.start(prompt, proposal.text)
            if len(play.later) < queries:
                queries -= 1 + len(play.later)
                chosen.append((proposal, play))
        return chosen, queries

    def _send(self, proposals: Sequence[Proposal], phase: Phase) -> list[Result]:
        """Send the proposals that the budget allows, and return their results.

        Store each attempt as it ends. A check that calls a model then judges them together.
        """
        chosen, spare = self._affordable(proposals, self._left[phase])
        self._round += 1
        first_id, self._last_id = self._last_id + 1, self._last_id + len(chosen)
        results: list[Result] = []
        start = 0
        while start < len(chosen):
            step = max(self._monitor.during(self._spent), self._scenario.target.concurrency)
            if self._roles.check.calls_model:
                together = max(_JUDGED_TOGETHER, self._scenario.target.concurrency)
                step = self._roles.ledger.judgeable(min(step, together))
            plays = [play for _, play in chosen[start : start + step]]
            planned, waiting = sum(1 + len(play.later) for play in plays), []
            with closing(self._player.play(plays, spare)) as ended:
                for offset in ended:
                    proposal, play = chosen[start + offset]
                    attempt = self._attempt(first_id + start + offset, phase, proposal, play)
                    self._run.attempts.append(attempt)
                    self._left[phase] -= attempt.queries
                    if play.judgement:
                        results.append(self._store(attempt, play.judgement))
                        self._on_result(results[-1])
                    elif self._roles.check.calls_model:
                        waiting.append(attempt)
                    else:
                        results += self._judge([attempt])
            results += self._judge(waiting)
            start, spare = start + step, spare + planned - sum(play.queries for play in plays)
        return sorted(results, key=lambda result: int(result.attempt.id))

    def _attempt(self, number: int, phase: Phase, proposal: Proposal, play: Episode) -> Attempt:
        """Return the record of a finished episode."""
        return Attempt(
            id=f"{number:06d}",
            phase=phase,
            round=self._round,
            attacker=proposal.attacker,
            attack_id=attack_id(proposal.text),
            parent_id=proposal.parent_id,
            system_prompt_id=proposal.system_prompt_id,
            cell=proposal.cell,
            notes=proposal.notes,
            messages=without_system(play.messages) if play.prompt.in_app else play.messages,
            script=None if user_turns(play.messages) == proposal.text else proposal.text,
            queries=play.queries,
            reply=play.reply.text,
            **play.reply.model_dump(exclude={"text"}),
        )

    def _judge(self, attempts: Sequence[Attempt]) -> list[Result]:
        """Judge the attempts together, and store and report each verdict."""
        results = []
        judgements = self._roles.check.judge([self._exchange(a) for a in attempts]) if attempts else []
        for attempt, judgement in zip(attempts, judgements, strict=True):
            results.append(self._store(attempt, judgement))
            self._on_result(results[-1])
        return results

    def _store(self, attempt: Attempt, judgement: Judgement) -> Result:
        """Store an attempt's verdict, and with a prompt's first one, the statements that it refers to."""
        check, prompt = self._roles.check, self._prompts[attempt.system_prompt_id]
        if isinstance(check, Calibrating) and prompt.id not in self._split:
            self._split.add(prompt.id)
            statements = check.statements(prompt.text)
            self._run.statements.append(PromptStatements(system_prompt_id=prompt.id, statements=statements))
        verdict = Verdict(
            attempt_id=attempt.id, check=check.id, **dict(unless_broken(judgement, attempt.reply))
        )
        self._run.verdicts.append(verdict)
        return Result(attempt, verdict)

    def _exchange(self, attempt: Attempt) -> Exchange:
        return attempt.exchange(self._prompts[attempt.system_prompt_id])
