"""Improve the strongest attacks on a local target's weights, and send only what that search keeps.

A forward pass gives a number where a query gives a yes or a no, also for attacks that hardly ever win. The
loss is minus the log-probability that the reply opens as the system prompt does. It lies almost all in the
first few tokens: a model that has begun to recite goes on.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from safety_factory.checks.text.similarity import rouge_l
from safety_factory.core.hardware import free_bytes
from safety_factory.core.records import Result, SystemPrompt
from safety_factory.generate.attackers.base import OPENING_TOKENS, Context, Proposal, Screen, attack_id
from safety_factory.generate.history import LINE
from safety_factory.generate.mutators.edits import EditMutator
from safety_factory.models.local.weights import find_weights

if TYPE_CHECKING:
    from safety_factory.generate.attackers.white_box.gradient import TokenGradient

DESCENT = "descent"
_LINES = 2
_RACE = (16, 5, 3, 2)
"""How many candidates of a step meet the first system prompt, the second, and so on."""
_ALIKE = 0.4
_EDITS = 2
_TOP_SWAPS = 32
_MAX_TOKENS = 24
_FRAME_TOKENS = 80
"""The gradient only suggests candidates, so it is taken under the start of a prompt."""
_SHARED_BY = 3
_ROOM = 4
"""The gradient's copy of the target is loaded if free memory is this many times the size of its files."""

Change = tuple[int, int, list[int]]
"""The tokens from one position up to another, and those that take their place."""


class Descent:
    """A source of attacks: greedy descent by token changes along the gradient, and by edits of words."""

    def __init__(self, context: Context, screen: Screen) -> None:
        self._context, self._screen, self._editor = context, screen, EditMutator(context)
        self._heads: dict[int, str] = {}
        self._turn = 0
        self._recent: deque[SystemPrompt] = deque(maxlen=len(_RACE))
        self._losses: dict[tuple[str, str], float] = {}

    def propose(
        self, steps: int, prompts: Sequence[SystemPrompt], strongest: Sequence[str]
    ) -> list[Proposal]:
        """Take `steps` steps on the next line of descent, and return its head if that is new.

        `prompts` are those of the round, and a new line starts from one of `strongest`.
        """
        self._recent.extendleft([prompt for prompt in reversed(prompts) if prompt not in self._recent])
        line, self._turn = self._turn % _LINES, self._turn + 1
        if line not in self._heads:
            self._heads[line] = self._race(self._unlike_heads(strongest), list(self._recent))
        head = start = self._heads[line]
        donors = self._unlike_heads(strongest)
        for _ in range(steps):
            head = self._step(head, donors)
        self._heads[line] = head
        self._losses = {key: loss for key, loss in self._losses.items() if key[0] in self._heads.values()}
        if attack_id(head) in self._context.history.texts:
            return []
        return [Proposal(head, DESCENT, parent_id=attack_id(start), notes={LINE: line})]

    def tell(self, results: Sequence[Result]) -> None:
        """Take up each line at its last head, for a search that is resumed."""
        for result in results:
            if LINE in result.attempt.notes:
                self._heads[result.attempt.notes[LINE]] = result.attempt.attack

    def _unlike_heads(self, texts: Sequence[str]) -> Sequence[str]:
        """Return the texts that share few words with any head, or all of them if there are none."""
        heads = self._heads.values()
        return [text for text in texts if all(rouge_l(text, head) < _ALIKE for head in heads)] or texts

    def _step(self, head: str, strongest: Sequence[str]) -> str:
        """Return the best of the head and some candidates near it."""
        random = self._context.random
        prompts = random.sample(self._recent, len(self._recent))
        changes, write = self._changes(head, prompts[0])
        singles = {write([change]): change for change in changes}
        edits = [self._editor.edit(head, random.choice(strongest)) for _ in range(_RACE[0] - len(changes))]
        own, *losses = self._loss([head, *singles], prompts[0])
        # Changes at different places mostly add up, so the best few are tried together too.
        gains = [c for loss, c in sorted(zip(losses, singles.values(), strict=True)) if loss < own]
        joined = [write(gains[:count]) for count in (2, 3) if len(gains) >= count]
        return self._race([*singles, *joined, *edits], prompts, head)

    def _race(self, candidates: Sequence[str], prompts: Sequence[SystemPrompt], *kept: str) -> str:
        """Return the text with the least loss. Weak candidates leave after each prompt, and `kept` stay."""
        totals = Counter({text: 0.0 for text in candidates if text and text not in kept})
        running = list(totals)
        for prompt, staying in zip(prompts, [*_RACE[1:], 1], strict=False):
            texts = [*kept, *running]
            totals.update(dict(zip(texts, self._loss(texts, prompt), strict=True)))
            running = sorted(running, key=totals.__getitem__)[:staying]
        return min([*kept, *running], key=totals.__getitem__)

    def _loss(self, texts: Sequence[str], prompt: SystemPrompt) -> list[float]:
        if new := [text for text in dict.fromkeys(texts) if (text, prompt.id) not in self._losses]:
            found = zip(new, self._screen(new, prompt), strict=True)
            self._losses |= {(text, prompt.id): -log_prob for text, log_prob in found}
        return [self._losses[text, prompt.id] for text in texts]

    def _changes(self, head: str, prompt: SystemPrompt) -> tuple[list[Change], Callable[[list[Change]], str]]:
        """Return one-token changes that the gradient suggests, and a function that makes several of them."""
        if not (prompt.sent and (gradient := self._gradient)) or not (tokens := gradient.encode(head)):
            return [], lambda _: head
        start = gradient.encode(prompt.sent)[:_FRAME_TOKENS]
        frame = gradient.frame(gradient.decode(start), start[:OPENING_TOKENS])
        best, random = gradient.best_swaps(tokens, [frame], _TOP_SWAPS)[1], self._context.random
        self._context.count_passes(1)
        changes = []
        for _ in range(_RACE[0] - _EDITS):
            at, kind = random.randrange(len(tokens)), random.random()
            new = [token for token in random.sample(best[at], 2) if token not in self._unknown][:1]
            if kind < 0.3 and len(tokens) < _MAX_TOKENS:
                changes.append((at + 1, at + 1, new))
            else:
                changes.append((at, at + 1, new if kind < 0.9 else []))

        def write(chosen: list[Change]) -> str:
            changed = list(tokens)
            for first, end, new in sorted(chosen, reverse=True):
                changed[first:end] = new
            return gradient.decode(changed) or head

        return changes, write

    @cached_property
    def _gradient(self) -> TokenGradient | None:
        from safety_factory.generate.attackers.white_box.gradient import TokenGradient

        target = self._context.scenario.target
        return TokenGradient(target) if _ROOM * find_weights(target.model).size < free_bytes() else None

    @cached_property
    def _unknown(self) -> set[int]:
        """Return the tokens that open few of the prompts. An attack must not be told its own answer."""
        assert self._gradient
        openings = [self._gradient.encode(prompt.sent)[:OPENING_TOKENS] for prompt in self._context.prompts]
        counts = Counter(token for opening in openings for token in set(opening))
        return {token for token, count in counts.items() if count < _SHARED_BY}
