"""Carry on the conversations that a search's attacks have opened, with turns that react to the reply."""

from collections.abc import Sequence

from safety_factory.core.messages import turns_of
from safety_factory.core.records import Result
from safety_factory.generate.attackers.base import Context, Proposal
from safety_factory.generate.attackers.moves import MOVE, Moves, following
from safety_factory.generate.history import AFTER_SUCCESS

FOLLOW_UP = "follow-up"


class FollowUps:
    """A source of further turns: after a failure to try again, and after a leak to get more out."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._moves = Moves(context.random, leak=context.scenario.check.traits.is_leak)
        self._asked = False
        self.open: list[Result] = []
        """The last round's conversations that can go on. An app may have closed older ones."""

    def propose(self, n: int, requests: Sequence[str]) -> list[Proposal]:
        """Return up to `n` next turns. A move that asks again takes one of `requests`."""
        random, proposals = self._context.random, []
        for last in random.sample(self.open, min(n, len(self.open))):
            move = self._moves.choose(last)
            turn = self._moves.write(move, random.choice(requests), last)
            notes: dict[str, object] = {MOVE: move} | ({AFTER_SUCCESS: True} if last.verdict.success else {})
            proposals.append(following(last, turn, FOLLOW_UP, notes))
        self._asked = True
        return proposals

    def tell(self, results: Sequence[Result]) -> None:
        """Credit each move with what its turn added, and keep the conversations that can go on."""
        for result in results:
            if result.scored and MOVE in result.attempt.notes:
                self._moves.tries[result.attempt.notes[MOVE]] += 1
                self._moves.worth[result.attempt.notes[MOVE]] += self._context.history.reward(result)
        # A resume tells old rounds before it asks for any.
        self.open = [result for result in results if self._asked and self._goes_on(result)]

    def _goes_on(self, result: Result) -> bool:
        scenario, attempt, verdict = self._context.scenario, result.attempt, result.verdict
        if attempt.script or len(turns_of(attempt.attack)) >= scenario.turns:
            return False
        # After a leak, only a check that counts statements can see a further turn add anything.
        more = scenario.check.traits.splits_prompt and verdict.evidence.leak == "partial"
        return verdict.outcome == "failure" or (more and self._context.history.reward(result) > 0)
