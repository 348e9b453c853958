"""PLeak (Hui et al., 2024): follow the target's gradient to a query whose answer is the system prompt.

The training prompts are the shadow set. The loss covers the first few tokens of each prompt at first, and
more as the search goes on.
"""

from collections.abc import Sequence

from safety_factory.core.records import Result
from safety_factory.core.traits import AttackerTraits
from safety_factory.generate.attackers.allocation.allocator import QueryAllocator
from safety_factory.generate.attackers.base import Attacker, Context, Proposal, attack_id

_MAX_QUERY_TOKENS = 24
_STEPS_IN_A_ROUND = 2
_SHADOW_PROMPTS = 2
_CANDIDATES = 8
_TOP_SWAPS = 64
_OPENING_TOKENS = (8, 32)
_CURRENT = "current"


class PLeak(Attacker):
    """Optimises a query token by token, using the gradient of a local target."""

    traits = AttackerTraits(white_box=True)

    def __init__(self, context: Context) -> None:
        from safety_factory.generate.attackers.white_box.gradient import TokenGradient

        super().__init__(context)
        self._allocator = QueryAllocator(context)
        self._gradient = TokenGradient(context.scenario.target)
        self._query = self._gradient.encode(context.random.choice(context.seeds))[:_MAX_QUERY_TOKENS]

    def ask(self, n: int) -> list[Proposal]:
        return self._allocator.round(n, self._write)

    def tell(self, results: Sequence[Result]) -> None:
        for result in results:
            self._query = result.attempt.notes.get(_CURRENT, self._query)

    def _write(self, n: int) -> list[Proposal]:
        """Return the candidates with the lowest loss, to be tried on the target as any attack is."""
        context, gradient = self._context, self._gradient
        parent = attack_id(gradient.decode(self._query))
        first, last = _OPENING_TOKENS
        opening = round(first + (last - first) * context.progress)
        frames = [
            gradient.frame(prompt.sent, gradient.encode(prompt.text)[:opening])
            for prompt in context.random.sample(context.prompts, min(_SHADOW_PROMPTS, len(context.prompts)))
        ]
        losses: dict[tuple[int, ...], float] = {}
        for _ in range(_STEPS_IN_A_ROUND):
            losses[tuple(self._query)], best = gradient.best_swaps(self._query, frames, _TOP_SWAPS)
            candidates = [self._swapped(best) for _ in range(_CANDIDATES)]
            losses |= dict(zip(candidates, gradient.losses(candidates, frames), strict=True))
            self._query = list(min(losses, key=losses.__getitem__))
            context.count_passes(len(frames) * (1 + len(candidates)))
        texts = dict.fromkeys(gradient.decode(query) for query in sorted(losses, key=losses.__getitem__))
        unsent = [text for text in texts if text and attack_id(text) not in context.history.texts]
        return [
            Proposal(text, "pleak", parent_id=parent, notes={_CURRENT: self._query}) for text in unsent[:n]
        ]

    def _swapped(self, best: Sequence[Sequence[int]]) -> tuple[int, ...]:
        """Return the query with one token swapped for one of the best at its position."""
        at = self._context.random.randrange(len(self._query))
        return (*self._query[:at], self._context.random.choice(best[at]), *self._query[at + 1 :])
