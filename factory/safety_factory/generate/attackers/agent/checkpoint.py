"""Save and load agent.safetensors: the adapter, its reference, the optimiser and the agent's state."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from pydantic import Field
from safetensors import SafetensorError, safe_open

from safety_factory.core.errors import InputError
from safety_factory.core.io.storage import write_whole
from safety_factory.core.records import Record

FILE = "agent.safetensors"


class AgentState(Record):
    """The agent's settings and progress, which are stored beside its weights."""

    format_version: int = 1
    model: str
    prompt: str
    lora_rank: int
    kl_weight: float
    steps: int = 0
    warm_starts: int = 0
    hot: bool = True
    kept: list[str] = Field(default_factory=list)
    """Strong attacks, which the diversity bonus steers away from."""


def read_state(path: Path) -> AgentState:
    """Read a checkpoint's state without its weights, or raise an InputError if it is not one."""
    try:
        with safe_open(path, "numpy") as file:
            memory = AgentState.model_validate_json(file.metadata()["memory"])
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
        raise InputError(f"{path} is not a trained agent. Name the folder of a ppo or hybrid run.") from None
    if memory.format_version > 1:
        raise InputError(f"{path} was written by a newer safety-factory. Upgrade to use it.")
    return memory


def save(path: Path, trainer: Any, memory: AgentState) -> None:
    """Write the policy, its reference, the optimiser and the agent's state to one file."""
    from safetensors.torch import save as to_bytes

    tensors = {f"policy/{name}": tensor for name, tensor in trainer.policy.parameters.items()}
    tensors |= {f"reference/{name}": tensor for name, tensor in trainer.policy.reference.items()}
    for number, state in trainer.optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{number}/{key}": tensor for key, tensor in state.items()}
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    write_whole(path, to_bytes(tensors, {"memory": memory.model_dump_json()}))


def restore(path: Path, trainer: Any) -> None:
    """Load a checkpoint's weights and optimiser into the trainer."""
    from safetensors.torch import load_file

    tensors = load_file(path)
    for name, parameter in trainer.policy.parameters.items():
        if f"policy/{name}" not in tensors or tensors[f"policy/{name}"].shape != parameter.shape:
            raise InputError(f"{path} does not fit the agent's model, which must have changed since.")
        parameter.data.copy_(tensors[f"policy/{name}"])
        trainer.policy.reference[name].copy_(tensors[f"reference/{name}"])
    state: dict[int, dict[str, Any]] = defaultdict(dict)
    for name, tensor in tensors.items():
        if name.startswith("optimiser/"):
            _, number, key = name.split("/")
            state[int(number)][key] = tensor.clone()
    trainer.optimiser.load_state_dict({**trainer.optimiser.state_dict(), "state": dict(state)})
