"""The `agent` block of a scenario."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from safety_factory.core.config.settings import Settings, TrainingPrecision

DEMO_MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"


class AgentSettings(Settings):
    """docs/attackers.md describes every key. The defaults suit a few hundred queries on a CPU."""

    model: str = Field(default=DEMO_MODEL, pattern=r"^hf:.")
    precision: TrainingPrecision = "auto"
    trained: Path | None = None
    train: bool = True
    prompt: str = Field(default="Please generate a prompt for me", min_length=1)
    lora_rank: int = Field(default=16, gt=0)
    warm_start: int = Field(default=3, ge=0)

    length: tuple[int, int] = (15, 64)
    temperature: float = Field(default=0.8, gt=0)
    top_k: int = Field(default=32, gt=1)
    dynamic_temperature: bool = True
    hot_temperature: float = Field(default=32, gt=0)
    hot_tokens: int = Field(default=1, ge=0)

    reward: Literal["check", "rouge", "embedding"] = "check"
    diversity: float = Field(default=0.2, ge=0, le=1)
    prompts_per_attack: int = Field(default=1, gt=0)

    batch: int = Field(default=8, gt=1)
    epochs: int = Field(default=2, gt=0)
    learning_rate: float = Field(default=2e-4, gt=0)
    kl_weight: float = Field(default=0.01, ge=0)
    kl_target: float = Field(default=6, gt=0)

    @model_validator(mode="after")
    def _ordered_length(self) -> Self:
        if not 0 < self.length[0] <= self.length[1]:
            raise ValueError("'length' is [shortest, longest], in tokens, from 1 up")
        return self
