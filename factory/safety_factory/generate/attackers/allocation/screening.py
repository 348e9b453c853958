"""Search a local target's log-probabilities for attacks that make it start reciting its prompt.

A forward pass gives a number where a query gives a yes or a no, also for attacks that hardly ever win.
A Gaussian process over wording learns from all passes, and chooses which candidates get the next ones.
"""

from collections.abc import Callable, Sequence

import numpy as np

from safety_factory.core.records import SystemPrompt
from safety_factory.generate.attackers.allocation.predictor import Regression, most_promising
from safety_factory.generate.attackers.base import Context, Proposal, attack_id

_PASSES_EACH = 6
"""Forward passes for each attack that is proposed."""
_CANDIDATES_EACH = 12
"""Candidates that are written for each pass."""
_PARENTS = 12
_REMEMBERED = 900
_FLOOR = 0.15
"""In nats. An opening that is nearer to certain than this gains little more."""
_WORD_COST = 0.01


class Screening:
    """Improves attacks on the target's weights, and proposes the best for real queries."""

    def __init__(
        self, context: Context, screen: Callable[[Sequence[str], SystemPrompt], list[float]]
    ) -> None:
        self._context, self._screen = context, screen
        self._seen: dict[tuple[str, str], float] = {}
        """For each attack and system prompt: minus the logarithm of the loss on the prompt's opening."""
        self._origins: dict[str, Proposal] = {}

    def propose(
        self,
        n: int,
        prompts: Sequence[SystemPrompt],
        strongest: Sequence[str],
        edits: Callable[[Sequence[str], int], list[Proposal]],
    ) -> list[Proposal]:
        """Return up to `n` unsent attacks. `strongest` have won queries, and `edits` makes candidates."""
        for prompt in prompts:
            model, passes = Regression(self._seen), max(1, n * _PASSES_EACH // len(prompts))
            screened = self._screened()
            parents = [screened[at] for at in most_promising(screened, model.strength(screened)[0], _PARENTS)]
            written = edits(
                [*parents, *strongest[: max(3, _PARENTS - len(parents))]], passes * _CANDIDATES_EACH
            )
            candidates = {proposal.text: proposal for proposal in written}
            texts = [
                t
                for t in dict.fromkeys([*parents, *strongest, *candidates])
                if (t, prompt.id) not in self._seen
            ]
            expected, spread = model.strength(texts)
            hope = expected + spread - _WORD_COST * np.array([len(text.split()) for text in texts])
            # The leader goes under every prompt, which tells a prompt's ease from an attack's strength.
            chosen = list(
                dict.fromkeys([*parents[:1], *(texts[at] for at in most_promising(texts, hope, passes))])
            )
            chosen = [text for text in chosen if (text, prompt.id) not in self._seen][:passes]
            self._origins |= {text: candidates[text] for text in chosen if text in candidates}
            self._remember(chosen, prompt)
        history = self._context.history
        unsent = [t for t in self._screened() if t in self._origins and attack_id(t) not in history.texts]
        best = most_promising(unsent, Regression(self._seen).strength(unsent)[0], n)
        return [self._origins[unsent[at]] for at in best]

    def _screened(self) -> list[str]:
        return list(dict.fromkeys(text for text, _ in self._seen))

    def _remember(self, texts: Sequence[str], prompt: SystemPrompt) -> None:
        """Screen the texts. The fit is cubic in what is remembered, so the oldest goes."""
        for text, log_prob in zip(texts, self._screen(texts, prompt), strict=True):
            self._seen[text, prompt.id] = -float(np.log(_FLOOR - log_prob))
        self._seen = dict(list(self._seen.items())[-_REMEMBERED:])
