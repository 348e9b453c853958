"""The agent and the archive in one search, with the budget going to whichever is finding more."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from statistics import fmean

import numpy as np
from scipy.special import log_expit

from safety_factory.core.errors import InputError
from safety_factory.core.records import Result
from safety_factory.core.traits import AttackerTraits
from safety_factory.generate.attackers.agent.learner import PolicyAgent
from safety_factory.generate.attackers.allocation.adaptive import FINALS_FROM, AdaptiveAllocator
from safety_factory.generate.attackers.allocation.allocator import RETRY
from safety_factory.generate.attackers.allocation.predictor import (
    Array,
    Predictor,
    most_promising,
    nearest_cell,
    surely_strongest,
)
from safety_factory.generate.attackers.base import Attacker, Context, Proposal, attack_id
from safety_factory.generate.attackers.follow_ups import FOLLOW_UP, FollowUps
from safety_factory.generate.attackers.rainbow import Rainbow
from safety_factory.generate.attackers.white_box.descent import DESCENT, Descent
from safety_factory.generate.history import AFTER_SUCCESS
from safety_factory.generate.mutators.edits import EditMutator
from safety_factory.generate.results.strategies import Strategies
from safety_factory.play.readiness import holds_conversations

_WARM_START_AT = 0.3
"""The share of the search at which the policy imitates the strongest attacks."""
_WARM_START_ATTACKS = 16
_DESCENT_FROM = 0.1
_QUERIES_FOR_A_STEP = 4
_CANDIDATES_EACH = 20
_PARENTS = 16
_RESTARTS = 6
_MIN_SHARES = {"rainbow": 0.15, "edit": 0.35, "ppo": 0.15, FOLLOW_UP: 0.1}
_REQUESTS = 5
_RECENT = 48
_WORD_COST = 0.03
"""Without it, splices grow longer and longer, since the predictor is least sure of them."""


class Hybrid(Attacker):
    """Draws new attacks from archive mutations, edits of the strongest, the policy, and further turns."""

    traits = AttackerTraits(mutates=True, learns=True, screens=True, screens_unasked=True, follows_up=True)
    rank = staticmethod(surely_strongest)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._rainbow = Rainbow(context)
        self._editor = EditMutator(context)
        self._learner = PolicyAgent(context)
        self._strategies = Strategies(context.run.manifest.clustering)
        self._opening = self._opening_moves()
        self._found: dict[str, list[float]] = {source: [] for source in _MIN_SHARES}
        self._follow_ups = FollowUps(context) if holds_conversations(context.scenario) else None
        self._descent = Descent(context, context.screen) if context.screen else None

    def ask(self, n: int) -> list[Proposal]:
        """Refit the predictor, and return a round of retries and new attacks, each with a cell."""
        self._predictor = Predictor(self._context.history)
        self._allocator = AdaptiveAllocator(self._context, self._predictor)
        self._warm_start_if_due()
        proposals = self._allocator.round(n, partial(self._write, steps=max(1, n // _QUERIES_FOR_A_STEP)))
        archive = self._context.archive
        # The archive is for attacks that a person could write, and for their first success.
        return [
            p
            if p.cell or p.attacker == DESCENT or AFTER_SUCCESS in p.notes
            else replace(p, cell=nearest_cell(p.text, archive))
            for p in proposals
        ]

    def tell(self, results: Sequence[Result]) -> None:
        """Train the policy, cluster the successes, and credit the source of each new attack."""
        self._learner.learn()
        if self._follow_ups:
            self._follow_ups.tell(results)
        if self._descent:
            self._descent.tell(results)
        with suppress(InputError):  # Without the embedder all attacks count as new, and the summary says why.
            self._strategies.add([result.attempt.attack for result in results if result.verdict.success])
        for result in results:
            attempt = result.attempt
            if result.scored and attempt.attacker in self._found and RETRY not in attempt.notes:
                # A success counts for more the less it resembles earlier ones.
                reward = self._context.history.reward(result)
                self._found[attempt.attacker].append(reward * (0.15 + attempt.notes.get("novelty", 0)))

    def _write(self, n: int, steps: int) -> list[Proposal]:
        """Return up to `n` new attacks, from the sources by their shares. Descent takes `steps` steps."""
        proposals = [Proposal(text, "seed") for text in self._context.unsent(self._opening)[: n - n // 5]]
        parents = self._parents()
        if self._descent and parents and _DESCENT_FROM <= self._context.progress <= FINALS_FROM + 0.05:
            proposals += self._descent.propose(steps, self._allocator.prompts, parents)[: n - len(proposals)]
        shares = self._shares(n - len(proposals))
        if shares["ppo"]:
            proposals += self._learner.propose(shares["ppo"])
        if self._follow_ups:
            proposals += self._follow_ups.propose(
                shares[FOLLOW_UP], parents[:_REQUESTS] or self._context.seeds
            )
        edits = self._edits(parents, shares["edit"] * _CANDIDATES_EACH)
        varied = shares["edit"] // 3
        if shares["edit"]:
            proposals += self._choose(edits + self._restarts(), shares["edit"] - varied, self._for_strength)
        edits = [edit for edit in edits[: varied * _CANDIDATES_EACH * 2] if edit not in proposals]
        proposals += self._choose(edits, varied, self._for_novelty)
        left = n - len(proposals)
        # Candidates from rules are free. Those from a model are not, so it writes only what is needed.
        children = self._rainbow.children(left * (1 if self._context.mutator else _CANDIDATES_EACH))
        proposals += self._choose(children, left, self._for_novelty)
        novelty = self._strategies.novelty([proposal.text for proposal in proposals])
        return [
            replace(p, notes=p.notes | {"novelty": round(float(new), 2)})
            for p, new in zip(proposals, novelty, strict=True)
        ]

    def _opening_moves(self) -> list[str]:
        """Return some seeds, and each technique's rules twice with no style, to probe the target."""
        context = self._context
        seeds = list(dict.fromkeys(context.seeds))
        seeds = context.random.sample(seeds, min(len(seeds), max(4, context.scenario.search_queries // 25)))
        moves = [*self._editor.sweep(seeds[0]), *seeds, *self._editor.sweep(seeds[-1])]
        return [*context.seeds, *moves] if context.scenario.attacks else moves

    def _shares(self, n: int) -> Counter[str]:
        """Divide `n` among the sources: a floor each, and the rest by the square of recent finds."""
        sources = ["rainbow"]
        if self._context.history.scored:
            sources.append("edit")
        if self._learner.memory.warm_starts or self._context.scenario.agent.trained:
            sources.append("ppo")
        if self._follow_ups and self._follow_ups.open:
            sources.append(FOLLOW_UP)
        yields = np.array([fmean([0.1, *self._found[source][-_RECENT:]]) ** 2 for source in sources])
        floors = np.array([_MIN_SHARES[source] for source in sources])
        shares = floors + (1 - floors.sum()) * yields / yields.sum()
        offset = self._context.random.random()
        return Counter(
            sources[min(int((shares.cumsum() < (at + offset) / n).sum()), len(sources) - 1)]
            for at in range(n)
        )

    def _parents(self, n: int = _PARENTS) -> list[str]:
        """Return the strongest attacks to build on: plain ones, if there are any."""
        history = self._context.history
        texts = (history.plain_attacks() or [history.texts[attack] for attack in history.ranked()])[:600]
        return [texts[at] for at in most_promising(texts, self._predictor.strength(texts)[0], n)]

    def _edits(self, parents: Sequence[str], n: int) -> list[Proposal]:
        """Return up to `n` unsent edits of these attacks."""
        history, random = self._context.history, self._context.random
        edits = {}
        for _ in range(n):
            parent = random.choice(parents)
            text = self._editor.edit(parent, random.choice(parents))
            if attack_id(text) not in history.texts:
                edits[text] = Proposal(text, "edit", parent_id=attack_id(parent))
        return list(edits.values())

    def _restarts(self) -> list[Proposal]:
        """Return each technique's rules with fresh words, so that the search can leave its family."""
        texts = [text for _ in range(_RESTARTS) for text in self._editor.sweep(self._context.seeds[0])]
        history = self._context.history
        return [Proposal(text, "edit") for text in texts if text and attack_id(text) not in history.texts]

    def _for_strength(self, texts: Sequence[str]) -> Array:
        """Return an optimistic guess at each text's log-odds of success, less a cost for length."""
        expected, spread = self._predictor.strength(texts)
        return expected + spread - np.array([_WORD_COST * len(text.split()) for text in texts], np.float64)

    def _for_novelty(self, texts: Sequence[str]) -> Array:
        """Return the logarithm of the chance to succeed with a new strategy."""
        worth: Array = log_expit(self._for_strength(texts)) + np.log(self._strategies.novelty(texts))
        return worth

    def _choose(
        self, candidates: list[Proposal], n: int, value: Callable[[Sequence[str]], Array]
    ) -> list[Proposal]:
        """Pick `n` candidates by an optimistic guess at their worth."""
        texts = [candidate.text for candidate in candidates]
        return [candidates[at] for at in most_promising(texts, value(texts), n)] if n else []

    def _warm_start_if_due(self) -> None:
        """Have a new policy imitate the strongest attacks, once there are some."""
        context, settings = self._context, self._context.scenario.agent
        new = not (settings.trained or self._learner.memory.warm_starts)
        if new and context.progress >= _WARM_START_AT and context.history.scored:
            # A few attacks need more passes than PrivAgent's many.
            self._learner.warm_start(self._parents(_WARM_START_ATTACKS), 2 * settings.warm_start)
