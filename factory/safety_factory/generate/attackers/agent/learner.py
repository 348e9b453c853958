"""The agent as a source of attacks: it samples, waits for the results, and learns."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, Any

from safety_factory.core.formats.run import TrainingStep
from safety_factory.core.records import Result
from safety_factory.generate.attackers.agent import checkpoint
from safety_factory.generate.attackers.agent.checkpoint import AgentState
from safety_factory.generate.attackers.agent.reward import less_repeats, reward, with_diversity, worth_keeping
from safety_factory.generate.attackers.base import Context, Proposal, attack_id
from safety_factory.models.local.weights import find_weights

if TYPE_CHECKING:
    from safety_factory.generate.attackers.agent.policy import Rollout
    from safety_factory.generate.attackers.agent.ppo import Trainer

_COOL_AT_REWARD = 0.3
_SAMPLING_TRIES = 4
_KEPT_LIMIT = 200
_RECENT = 48


class PolicyAgent:
    """Samples attacks from the policy, rewards them from the results, and trains it with PPO."""

    def __init__(
        self,
        context: Context,
        frame: Callable[[str], str] = str,
        pay: Callable[[Result], float] | None = None,
    ) -> None:
        """Start a new agent, or take up the run's own or a trained one.

        `frame` makes an attack of a sample, and `pay` replaces the scenario's reward.
        """
        self._frame, self._pay = frame, pay or self._reward
        self._context = context
        self._settings = settings = context.scenario.agent
        self._file = context.run.folder / checkpoint.FILE
        given = settings.trained / checkpoint.FILE if settings.trained else None
        self._source = self._file if self._file.exists() else given
        if self._source:
            self.memory = checkpoint.read_state(self._source)
            if self._source == given:
                self._remember(steps=0, kept=[])
        else:
            shape = settings.model_dump(include={"model", "prompt", "lora_rank", "kl_weight"})
            self.memory = AgentState(**shape)
        self._weights = find_weights(self.memory.model)
        self._secrets = {prompt.id: prompt.text for prompt in context.prompts}
        self._stock: list[Rollout] = []
        self._waiting: list[tuple[Rollout, str]] = []
        self._batch: list[tuple[Rollout, float, float]] = []
        self._recent: deque[str] = deque(maxlen=_RECENT)

    @cached_property
    def trainer(self) -> Trainer:
        """Load the policy and its trainer at first use. A stored agent brings its own prompt and rank."""
        from safety_factory.generate.attackers.agent.policy import Policy
        from safety_factory.generate.attackers.agent.ppo import Trainer

        settings = self._settings.model_copy(
            update=self.memory.model_dump(include={"prompt", "lora_rank", "kl_weight"})
        )
        trainer = Trainer(Policy(self._weights, settings, self._context.scenario.seed), settings)
        if self._source:
            checkpoint.restore(self._source, trainer)
        return trainer

    def warm_start(self, attacks: Sequence[str], epochs: int) -> None:
        """Train the policy to imitate these attacks, and save it."""
        self.trainer.imitate(attacks, epochs, self._context.random)
        self._batch, self._stock = [], []  # Sampled by a policy that is now far away.
        self._remember(warm_starts=self.memory.warm_starts + 1)
        checkpoint.save(self._file, self.trainer, self.memory)

    def sample(self, n: int, *, hot: bool) -> list[Rollout]:
        """Sample `n` attacks of random lengths from the policy."""
        random = self._context.random
        lengths = [random.randint(*self._settings.length) for _ in range(n)]
        return self.trainer.policy.sample(lengths, hot=hot, seed=random.getrandbits(63))

    def propose(self, n: int) -> list[Proposal]:
        """Return up to `n` unsent attacks.

        A sample that was sent before costs no query: its reward is known. Many samples take little longer
        than one, so a stock is drawn that lasts until the next update.
        """
        fresh: dict[str, Proposal] = {}
        draws = 0
        while len(fresh) < n and (self._stock or (draws < _SAMPLING_TRIES and len(fresh) * 2 < n)):
            if not self._stock:
                hot = self._settings.dynamic_temperature and (self.memory.hot or draws > 1)
                self._stock += self.sample(max(n - len(fresh), self._settings.batch), hot=hot)
                draws += 1
            rollout = self._stock.pop()
            self._waiting.append((rollout, text := self._frame(rollout.text)))
            if rollout.text and attack_id(text) not in self._context.history.texts:
                fresh[text] = Proposal(text, "ppo")
        return list(fresh.values())

    def learn(self) -> None:
        """Pay the waiting samples from the history, and update the policy once there is a batch of them."""
        waiting, self._waiting = self._waiting, []
        if not self._settings.train:
            if waiting:
                self._remember(hot=False)
            return
        history = self._context.history
        for rollout, text in waiting:
            if not rollout.text:
                self._batch.append((rollout, 0.0, 0.0))
            elif results := history.scored.get(attack_id(text)):
                ease = fmean(history.ease[result.attempt.system_prompt_id] for result in results)
                self._batch.append((rollout, fmean(map(self._pay, results)), ease))
        if len(self._batch) >= self._settings.batch:
            self._update()

    def _reward(self, result: Result) -> float:
        if self._settings.reward == "check" and self._context.scenario.check.traits.splits_prompt:
            return self._context.history.reward(result)
        return reward(result, self._secrets[result.attempt.system_prompt_id], self._settings.reward)

    def _update(self) -> None:
        """Take one PPO step on the batch, save the agent, and log the step."""
        batch, self._batch, self._stock = self._batch, [], []
        kept = list(self.memory.kept)
        paid = []
        for rollout, value, ease in batch:
            # Taking off the system prompt's ease is a baseline: it lowers the noise and favours no attack.
            own = less_repeats(value - ease, rollout.text, list(self._recent), self._settings.repeat_cost)
            paid.append(with_diversity(own, rollout.text, kept, self._settings.diversity))
            self._recent.append(rollout.text)
        metrics = self.trainer.step([rollout for rollout, _, _ in batch], paid, self._context.random)
        for rollout, value, _ in batch:
            if worth_keeping(value, rollout.text, kept):
                kept.append(rollout.text)
        values = [value for _, value, _ in batch]
        self._remember(
            steps=self.memory.steps + 1,
            hot=max(values) < _COOL_AT_REWARD,
            kept=kept[-_KEPT_LIMIT:],
            kl_weight=self.trainer.kl_weight,
        )
        checkpoint.save(self._file, self.trainer, self.memory)
        queries = self._context.history.prompt_use.total()
        step = TrainingStep(
            step=self.memory.steps, queries=queries, samples=len(batch), reward=fmean(values), **metrics
        )
        self._context.run.training.append(step)

    def _remember(self, **changes: Any) -> None:
        self.memory = self.memory.model_copy(update=changes)
