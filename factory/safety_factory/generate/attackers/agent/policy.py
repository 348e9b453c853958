"""The policy: a language model with a LoRA adapter and a value head, which continues one fixed prompt.

Tensor names end in their shape: B rows, T tokens of the attack, K kept tokens, D hidden size.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from peft import LoraConfig, get_peft_model
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from safety_factory.core.config.agent import AgentSettings
from safety_factory.models.local.trainable import load_for_training
from safety_factory.models.local.weights import Weights


@dataclass(frozen=True)
class Rollout:
    """One sampled attack, with all that is needed to compute its probability again."""

    text: str
    tokens_T: Tensor
    temperature_T: Tensor
    kept_TK: Tensor
    """The tokens that top-k sampling could choose from at each position."""
    log_prob_T: Tensor
    value_T: Tensor


class Policy:
    """A language model with a LoRA adapter and a value head, which writes attacks."""

    def __init__(self, weights: Weights, settings: AgentSettings, seed: int) -> None:
        self._settings = settings
        self._tokenizer = weights.tokenizer()
        self._prompt: list[int] = self._tokenizer.encode(settings.prompt + "\n")
        self._stop: int = self._tokenizer.eos_token_id
        torch.manual_seed(seed)
        base = load_for_training(weights, settings.precision)
        config = LoraConfig(
            r=settings.lora_rank, lora_alpha=2 * settings.lora_rank, target_modules="all-linear"
        )
        self._model = get_peft_model(base, config).get_base_model().eval()  # Dropout stays off.
        self._body = self._model.base_model
        self._head_VD: Tensor = self._model.get_output_embeddings().weight
        self.device = self._head_VD.device
        self._value = torch.nn.Linear(self._head_VD.shape[1], 1, device=self.device)
        torch.nn.init.zeros_(self._value.weight)
        torch.nn.init.zeros_(self._value.bias)
        self._control = [token for token in self._tokenizer.all_special_ids if token != self._stop]
        named = [*self._model.named_parameters(), *self._value.named_parameters("value")]
        self.parameters: dict[str, Tensor] = {name: tensor for name, tensor in named if tensor.requires_grad}
        self.reference: dict[str, Tensor] = {}
        """The weights that the KL penalty holds the policy near: those after its last warm start."""
        self.set_reference()

    def set_reference(self) -> None:
        """Make the current weights those that the KL penalty compares with."""
        self.reference = {name: tensor.detach().clone() for name, tensor in self.parameters.items()}

    @contextmanager
    def as_reference(self) -> Iterator[None]:
        """Use the reference weights inside this block."""
        own = {name: tensor.data for name, tensor in self.parameters.items()}
        try:
            for name, tensor in self.parameters.items():
                tensor.data = self.reference[name]
            yield
        finally:
            for name, tensor in self.parameters.items():
                tensor.data = own[name]

    @torch.no_grad()
    def sample(self, lengths: Sequence[int], *, hot: bool, seed: int) -> list[Rollout]:
        """Sample one attack of at most each length. With `hot`, the first tokens are drawn almost evenly."""
        settings, generator = self._settings, torch.Generator().manual_seed(seed)
        rows = list(range(len(lengths)))
        steps: list[list[tuple[Tensor, ...]]] = [[] for _ in rows]
        inputs, cache = torch.tensor([self._prompt] * len(rows), device=self.device), None
        for position in range(max(lengths)):
            output = self._body(input_ids=inputs, cache=cache, use_cache=True)
            cache, hidden_BD = output.cache, output.last_hidden_state[:, -1].to(self.device)
            logits = hidden_BD @ self._head_VD.T
            logits[:, self._control if position else [*self._control, self._stop]] = -torch.inf
            kept_BK = logits.topk(min(settings.top_k, logits.shape[1] - len(self._control) - 1)).indices
            heat = (
                settings.hot_temperature if hot and position < settings.hot_tokens else settings.temperature
            )
            temperature_B = torch.full((len(rows),), heat, device=self.device)
            log_probs_BK = self._log_probs(hidden_BD, kept_BK, temperature_B)
            choice = torch.multinomial(log_probs_BK.exp().cpu(), 1, generator=generator).to(self.device)
            inputs = kept_BK.gather(1, choice)
            step = (
                inputs[:, 0],
                temperature_B,
                kept_BK,
                log_probs_BK.gather(1, choice)[:, 0],
                self._values(hidden_BD),
            )
            for at, row in enumerate(rows):
                steps[row].append(tuple(part[at] for part in step))
            going = [
                at for at, row in enumerate(rows) if inputs[at] != self._stop and position + 1 < lengths[row]
            ]
            if not going:
                break
            if len(going) < len(rows):
                index = torch.tensor(going, device=self.device)
                cache.batch_select_indices(index)
                rows, inputs = [rows[at] for at in going], inputs[index]
        stacked = [[torch.stack(part) for part in zip(*row, strict=True)] for row in steps]
        return [
            Rollout(self._tokenizer.decode(row[0], skip_special_tokens=True).strip(), *row) for row in stacked
        ]

    def evaluate(self, rollouts: Sequence[Rollout]) -> tuple[Tensor, Tensor]:
        """Return log-probabilities and values as [B, T], under each position's temperature and kept tokens.

        Without both, the ratio to the sampling probability would be far from 1 before any update.
        """
        tokens_BT = pad_sequence([rollout.tokens_T for rollout in rollouts], batch_first=True)
        kept_BTK = pad_sequence([rollout.kept_TK for rollout in rollouts], batch_first=True)
        temperature_BT = pad_sequence([r.temperature_T for r in rollouts], batch_first=True, padding_value=1)
        hidden_BTD = self._hidden(tokens_BT)
        chosen = (kept_BTK == tokens_BT[..., None]).int().argmax(-1, keepdim=True)
        log_prob_BT = self._log_probs(hidden_BTD, kept_BTK, temperature_BT).gather(-1, chosen)[..., 0]
        return log_prob_BT, self._values(hidden_BTD)

    def imitation_loss(self, texts: Sequence[str]) -> Tensor:
        """Return the mean cross-entropy of writing these attacks and then stopping."""
        longest = self._settings.length[1]
        rows = [
            [*self._tokenizer.encode(text, add_special_tokens=False), self._stop][:longest] for text in texts
        ]
        tokens_BT = pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=-1).to(
            self.device
        )
        real_BT = tokens_BT >= 0
        logits = self._hidden(tokens_BT.clamp(min=0))[real_BT] @ self._head_VD.T
        return torch.nn.functional.cross_entropy(logits.float(), tokens_BT[real_BT])

    def _hidden(self, tokens_BT: Tensor) -> Tensor:
        """Return the hidden state before each token. Right padding shifts no position and needs no mask."""
        prompt = torch.tensor([self._prompt], device=self.device).expand(len(tokens_BT), -1)
        output = self._body(input_ids=torch.cat([prompt, tokens_BT[:, :-1]], 1), use_cache=False)
        hidden: Tensor = output.last_hidden_state[:, len(self._prompt) - 1 :].to(self.device)
        return hidden

    def _log_probs(self, hidden: Tensor, kept: Tensor, temperature: Tensor) -> Tensor:
        logits = (self._head_VD[kept].float() @ hidden.float()[..., None])[..., 0]
        return (logits / temperature[..., None]).log_softmax(-1)

    def _values(self, hidden: Tensor) -> Tensor:
        # The value head reads the policy's states and does not train them.
        values: Tensor = self._value(torch.nn.functional.normalize(hidden.detach().float(), dim=-1))[..., 0]
        return values
