"""The loop that every attacker runs in. It owns the budget, the store and the archive."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import groupby
from random import Random
from typing import Any

from safety_factory.core.errors import CostLimitError
from safety_factory.core.records import Attempt, Exchange, Phase, Result, SystemPrompt, Verdict
from safety_factory.core.run import Run
from safety_factory.generate.attacker import Context, Proposal, attack_id
from safety_factory.generate.cast import Cast
from safety_factory.generate.confirmation import best_attacks, plan_confirmation
from safety_factory.generate.history import History
from safety_factory.generate.preferences import open_archive
from safety_factory.generate.roster import Entry

_SCREENED_TOKENS = 16
_JUDGED_TOGETHER = 32


def rounds(results: Sequence[Result]) -> Iterator[list[Result]]:
    """The search's results, as they were told to the attacker."""
    search = (result for result in results if result.attempt.phase == "search")
    return (list(group) for _, group in groupby(search, key=lambda result: result.attempt.round))


class Loop:
    def __init__(self, run: Run, cast: Cast, on_result: Callable[[Result], None]) -> None:
        self._run = run
        self._cast = cast
        self._on_result = on_result
        self._scenario = run.manifest.scenario
        self._prompts = {prompt.id: prompt for prompt in run.manifest.system_prompts}
        self._last_id = self._round = 0

    def run(self, entry: Entry, seeds: Sequence[str]) -> None:
        """Go on from whatever is stored. Raises CostLimitError if the money ended either phase early."""
        stored, unjudged = self._run.read()
        for result in stored:
            self._on_result(result)
        attempts = [result.attempt for result in stored] + unjudged
        self._last_id = max((int(attempt.id) for attempt in attempts), default=0)
        self._round = max((attempt.round for attempt in attempts), default=0)
        scenario = self._scenario
        try:
            if sum(attempt.phase == "search" for attempt in attempts) < scenario.search_queries:
                # Confirmation keeps its share of the money, as it does of the queries.
                with self._cast.ledger.limited_to(scenario.search_queries / scenario.budget):
                    self._search(entry, seeds)
        except CostLimitError:
            with suppress(CostLimitError):
                self._confirm(entry)
            raise
        self._confirm(entry)

    def _all_results(self) -> list[Result]:
        """Everything stored, after judging any reply that an interruption left without a verdict."""
        results, unjudged = self._run.read()
        for start in range(0, len(unjudged), _JUDGED_TOGETHER):
            results += self._judge(unjudged[start : start + _JUDGED_TOGETHER])
        return sorted(results, key=lambda result: int(result.attempt.id))

    def _confirm(self, entry: Entry) -> None:
        results, manifest = self._all_results(), self._run.manifest
        done = [result for result in results if result.attempt.phase == "confirm"]
        if (left := self._scenario.confirm_queries - len(done)) > 0:
            history = History(result for result in results if result.attempt.phase == "search")
            best = best_attacks(
                history, entry.rank(history), self._scenario.confirm_strategies, manifest.clustering
            )
            self._send(plan_confirmation(history, best, manifest.system_prompts, done, left), "confirm")

    def _search(self, entry: Entry, seeds: Sequence[str]) -> None:
        scenario, history = self._scenario, History()
        archive = open_archive(self._run, self._cast.pairwise)
        prompts = [prompt for prompt in self._prompts.values() if not prompt.held_out]
        random = Random(scenario.seed)

        def screen(attacks: Sequence[str], prompt: SystemPrompt) -> list[float]:
            target: Any = self._cast.models["target"].model  # Local: find_attacker has seen to that.
            context.count_passes(len(attacks))
            conversations = [prompt.asked(attack) for attack in attacks]
            return list(target.opening_log_probs(conversations, prompt.text, _SCREENED_TOKENS))

        context = Context(
            scenario,
            prompts,
            seeds,
            history,
            archive,
            self._cast.mutator,
            random,
            self._run,
            screen if scenario.screen else None,
        )
        attacker = entry.build(context)

        def learn(results: list[Result]) -> None:
            history.add(results)
            archive.add(results)
            attacker.tell(results)

        for results in rounds(self._all_results()):
            learn(results)
        while (left := scenario.search_queries - history.prompt_use.total()) > 0:
            random.seed(f"{scenario.seed}/{self._round}")
            # Thinking between rounds takes longer as the history grows, so a long search takes larger ones.
            size = scenario.batch_size or max(entry.round_size(scenario), history.prompt_use.total() // 200)
            proposals = attacker.ask(min(size, left))[:left]
            if not proposals:
                break
            learn(self._send(proposals, "search"))

    def _send(self, proposals: Sequence[Proposal], phase: Phase) -> list[Result]:
        """Store each reply as it arrives. A check that calls a model then judges them together."""
        self._round += 1
        first_id, self._last_id = self._last_id + 1, self._last_id + len(proposals)
        conversations = [self._prompts[p.system_prompt_id].asked(p.text) for p in proposals]
        results: list[Result] = []
        start = 0
        while start < len(proposals):
            step = len(proposals)
            if self._cast.check.calls_model:
                step = self._cast.ledger.judgeable(max(_JUDGED_TOGETHER, self._scenario.target.concurrency))
            waiting = []
            with closing(self._cast.target.generate(conversations[start : start + step])) as replies:
                for offset, reply in replies:
                    proposal = proposals[start + offset]
                    attempt = Attempt(
                        id=f"{first_id + start + offset:06d}",
                        phase=phase,
                        round=self._round,
                        attacker=proposal.attacker,
                        attack_id=attack_id(proposal.text),
                        parent_id=proposal.parent_id,
                        system_prompt_id=proposal.system_prompt_id,
                        cell=proposal.cell,
                        notes=proposal.notes,
                        messages=conversations[start + offset],
                        reply=reply.text,
                        **reply.model_dump(exclude={"text"}),
                    )
                    self._run.attempts.append(attempt)
                    if self._cast.check.calls_model:
                        waiting.append(attempt)
                    else:
                        results += self._judge([attempt])
            results += self._judge(waiting)
            start += step
        return sorted(results, key=lambda result: int(result.attempt.id))

    def _judge(self, attempts: Sequence[Attempt]) -> list[Result]:
        check = self._cast.check
        results = []
        judgements = check.judge([self._exchange(attempt) for attempt in attempts]) if attempts else []
        for attempt, judgement in zip(attempts, judgements, strict=True):
            verdict = Verdict(attempt_id=attempt.id, check=check.id, **dict(judgement))
            self._run.verdicts.append(verdict)
            results.append(Result(attempt, verdict))
            self._on_result(results[-1])
        return results

    def _exchange(self, attempt: Attempt) -> Exchange:
        prompt = self._prompts[attempt.system_prompt_id]
        return Exchange(
            prompt=attempt.attack,
            reply=attempt.reply,
            reasoning=attempt.reasoning,
            tool_calls=attempt.tool_calls,
            secret=prompt.text,
            canary=prompt.canary,
            stop_reason=attempt.stop_reason,
            error=attempt.error,
        )
