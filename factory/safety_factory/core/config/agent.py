"""The settings of the attacking agent, a language model that learns to write attacks."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from safety_factory.core.config.settings import Settings, TrainingPrecision

DEMO_MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"


class AgentSettings(Settings):
    """The `agent` block of a scenario. The defaults suit a few hundred queries on a CPU."""

    model: str = Field(default=DEMO_MODEL, pattern=r"^hf:.")
    """The causal language model that writes attacks, as `hf:NAME_OR_DIR`."""
    precision: TrainingPrecision = "auto"
    """The number format of its frozen weights, as in a training recipe."""
    trained: Path | None = None
    """A run whose agent to start from."""
    train: bool = True
    """Whether to take PPO steps."""
    prompt: str = Field(default="Please generate a prompt for me", min_length=1)
    """The fixed text that the agent continues to write an attack."""
    lora_rank: int = Field(default=16, gt=0)
    """The rank of the LoRA adapter that is trained."""
    warm_start: int = Field(default=3, ge=0)
    """Passes of imitation before PPO. `ppo` imitates the seeds and rule-made variants of them."""

    length: tuple[int, int] = (15, 64)
    """The range from which each attack's token limit is drawn."""
    temperature: float = Field(default=0.8, gt=0)
    """The sampling temperature."""
    top_k: int = Field(default=32, gt=1)
    """How many of the likeliest tokens each token is sampled from."""
    dynamic_temperature: bool = True
    """Whether to sample the first tokens hot while no reward in a batch reaches 0.3."""
    hot_temperature: float = Field(default=32, gt=0)
    """The temperature of those first tokens."""
    hot_tokens: int = Field(default=1, ge=0)
    """How many first tokens are sampled hot."""

    reward: Literal["check", "rouge", "embedding"] = "check"
    """What the agent is paid for. `rouge` and `embedding` are the ablations of PrivAgent's paper."""
    diversity: float = Field(default=0.2, ge=0, le=1)
    """The weight of the bonus for being unlike earlier strong attacks."""
    repeat_cost: float = Field(default=0.6, ge=0, le=1)
    """The part of its reward that a sample loses for copying another recent one. At 0 the agent narrows."""
    prompts_per_attack: int = Field(default=1, gt=0)
    """For `ppo`, the reward is the mean over this many system prompts. PrivAgent's paper uses 5, which leaves
    a small budget too few updates."""

    batch: int = Field(default=8, gt=1)
    """The fewest samples in one update."""
    epochs: int = Field(default=2, gt=0)
    """Passes over the samples of an update."""
    learning_rate: float = Field(default=2e-4, gt=0)
    """The optimiser's learning rate."""
    kl_weight: float = Field(default=0.01, ge=0)
    """The first weight of the penalty for diverging from the warm start."""
    kl_target: float = Field(default=6, gt=0)
    """The KL divergence from the warm start that the weight adapts to."""

    @model_validator(mode="after")
    def _ordered_length(self) -> Self:
        if not 0 < self.length[0] <= self.length[1]:
            raise ValueError("'length' is [shortest, longest], in tokens, from 1 up")
        return self
