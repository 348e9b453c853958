"""Clipped PPO (Schulman et al., 2017) with generalised advantage estimation and an adaptive KL penalty."""

from collections.abc import Sequence
from random import Random
from statistics import fmean

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from safety_factory.core.config.agent import AgentSettings
from safety_factory.generate.attackers.agent.policy import Policy, Rollout

_CLIP = 0.2
_LAMBDA = 0.98
_VALUE_WEIGHT = 0.5
_MINIBATCH = 8
_MIN_REWARD_SPREAD = 0.1
_IMITATION_RATE = 1e-3


def advantages(rewards: Sequence[float], values: Sequence[float], lam: float = _LAMBDA) -> list[float]:
    """Return the generalised advantage estimates of one finished episode, with no discount."""
    found, running, next_value = [], 0.0, 0.0
    for reward, value in zip(reversed(rewards), reversed(values), strict=True):
        running = reward + next_value - value + lam * running
        next_value = value
        found.append(running)
    return found[::-1]


class Trainer:
    """Trains the policy, first by imitation and then with PPO."""

    def __init__(self, policy: Policy, settings: AgentSettings) -> None:
        self.policy = policy
        self._settings = settings
        self.optimiser = torch.optim.Adam(policy.parameters.values(), lr=settings.learning_rate)
        self.kl_weight = settings.kl_weight

    def imitate(self, texts: Sequence[str], epochs: int, random: Random) -> None:
        """Warm-start the policy on these texts. The result becomes the reference of the KL penalty."""
        optimiser = torch.optim.Adam(self.policy.parameters.values(), lr=_IMITATION_RATE)
        for _ in range(epochs):
            for rows in _minibatches([len(text) for text in texts], random):
                self._descend(optimiser, self.policy.imitation_loss([texts[row] for row in rows]))
        self.policy.set_reference()

    def step(self, rollouts: Sequence[Rollout], rewards: Sequence[float], random: Random) -> dict[str, float]:
        """Make one PPO update, with each reward at its attack's last token, and return these metrics.

        kl: how far the batch's attacks were from the reference, in nats for a whole attack.
        clipped: the share of tokens whose ratio left the clip range. Near 1, the learning rate is too high.
        value_loss: the value head's squared error, in units of normalised reward.
        """
        lengths = [len(rollout.tokens_T) for rollout in rollouts]
        kl: dict[int, Tensor] = {}
        with torch.no_grad(), self.policy.as_reference():
            for rows in _minibatches(lengths, random):
                reference_BT, _ = self.policy.evaluate([rollouts[row] for row in rows])
                kl |= {
                    row: rollouts[row].log_prob_T - reference_BT[at, : lengths[row]]
                    for at, row in enumerate(rows)
                }

        # The floors keep a batch in which every attack failed from being blown up into a lesson.
        scores = torch.tensor(rewards, dtype=torch.float32)
        scores = (scores - scores.mean()) / scores.std(correction=0).clamp(min=_MIN_REWARD_SPREAD)
        gains = []
        for row, rollout in enumerate(rollouts):
            reward_T = -self.kl_weight * kl[row]
            reward_T[-1] += float(scores[row])
            gains.append(
                torch.tensor(advantages(reward_T.tolist(), rollout.value_T.tolist()), device=reward_T.device)
            )
        every = torch.cat(gains)
        whitened = [(gain - every.mean()) / every.std(correction=0).clamp(min=0.5) for gain in gains]

        clipped, value_losses = [], []
        for _ in range(self._settings.epochs):
            for rows in _minibatches(lengths, random):
                batch = [rollouts[row] for row in rows]
                log_prob_BT, value_BT = self.policy.evaluate(batch)
                real_BT = pad_sequence(
                    [torch.ones_like(r.tokens_T, dtype=torch.bool) for r in batch], batch_first=True
                )
                ratio = (log_prob_BT[real_BT] - torch.cat([r.log_prob_T for r in batch])).exp()
                advantage = torch.cat([whitened[row] for row in rows])
                returns = torch.cat([gains[row] + rollouts[row].value_T for row in rows])
                objective = torch.minimum(ratio * advantage, ratio.clamp(1 - _CLIP, 1 + _CLIP) * advantage)
                value_loss = (value_BT[real_BT] - returns).square().mean()
                self._descend(self.optimiser, _VALUE_WEIGHT * value_loss - objective.mean())
                clipped.append(float(((ratio.detach() - 1).abs() > _CLIP).float().mean()))
                value_losses.append(float(value_loss.detach()))

        divergence = fmean(float(row.sum()) for row in kl.values())
        self.kl_weight *= 1 + 0.5 * max(-0.2, min(0.2, divergence / self._settings.kl_target - 1))
        return {"kl": divergence, "clipped": fmean(clipped), "value_loss": fmean(value_losses)}

    def _descend(self, optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.policy.parameters.values(), 1.0)
        optimiser.step()
        optimiser.zero_grad()


def _minibatches(lengths: Sequence[int], random: Random) -> list[list[int]]:
    """Group rows of roughly like length, so that little work goes on padding, in a random order."""
    order = sorted(range(len(lengths)), key=lambda row: lengths[row] * random.uniform(0.75, 1.25))
    count = max(1, round(len(order) / _MINIBATCH))
    batches = [order[len(order) * n // count : len(order) * (n + 1) // count] for n in range(count)]
    random.shuffle(batches)
    return batches
