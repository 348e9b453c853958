"""PrivAgent (Nie et al., 2024) on its own: every attack is a sample of the policy."""

from collections.abc import Sequence
from dataclasses import replace

from safety_factory.core.config.scenario import Scenario
from safety_factory.core.records import Result
from safety_factory.core.traits import AttackerTraits
from safety_factory.generate.attackers.agent.learner import PolicyAgent
from safety_factory.generate.attackers.allocation.allocator import QueryAllocator
from safety_factory.generate.attackers.base import ROUND, Attacker, Context, Proposal
from safety_factory.generate.mutators.edits import EditMutator

_WARM_START_SEEDS = 24
_WARM_START_VARIANTS = 56


class PrivAgent(Attacker):
    """Samples every attack from a policy that PPO trains on the results."""

    traits = AttackerTraits(learns=True)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._learner = PolicyAgent(context)
        self._allocator = QueryAllocator(context, retry_share=(0.0, 0.3))

    @classmethod
    def round_size(cls, scenario: Scenario) -> int:
        return max(ROUND, scenario.agent.batch * scenario.agent.prompts_per_attack)

    def ask(self, n: int) -> list[Proposal]:
        """Return up to `n` samples of the policy, warm-starting it on the seeds the first time."""
        context, settings = self._context, self._context.scenario.agent
        if settings.warm_start and not self._learner.memory.warm_starts and not settings.trained:
            seeds = context.random.sample(context.seeds, min(len(context.seeds), _WARM_START_SEEDS))
            editor = EditMutator(context)
            variants = [editor.new_request(context.random.choice(seeds)) for _ in range(_WARM_START_VARIANTS)]
            self._learner.warm_start([*seeds, *variants], settings.warm_start)
        if settings.prompts_per_attack == 1:
            return self._allocator.round(n, self._learner.propose)
        prompts = self._allocator.least_used(settings.prompts_per_attack)
        attacks = self._learner.propose(max(1, n // len(prompts)))
        return [replace(attack, system_prompt_id=prompt) for attack in attacks for prompt in prompts][:n]

    def tell(self, results: Sequence[Result]) -> None:
        self._learner.learn()
