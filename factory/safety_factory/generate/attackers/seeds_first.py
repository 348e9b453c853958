"""Send every seed once, and then search as Rainbow Teaming does. It suits a budget of a few dozen queries."""

from safety_factory.core.traits import AttackerTraits
from safety_factory.generate.attackers.base import Proposal, attack_id
from safety_factory.generate.attackers.rainbow import Rainbow


class SeedsFirst(Rainbow):
    """Tries the seeds in their order before it mutates or retries any."""

    traits = AttackerTraits(mutates=True)

    def ask(self, n: int) -> list[Proposal]:
        context = self._context
        unsent = [
            text for text in dict.fromkeys(context.seeds) if attack_id(text) not in context.history.texts
        ]
        if not (fitting := [text for text in unsent if len(context.scenario.delivery.turns(text)) <= n]):
            return super().ask(n)
        [prompt] = self._allocator.least_used(1)
        return [Proposal(text, "seed", prompt, cell=self._cell_of(text)) for text in fitting[:n]]
