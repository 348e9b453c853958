"""What every trainer does alike: its arguments, progress, checkpoints and resuming."""

import json
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from transformers import PrinterCallback, TrainerCallback

from safety_factory.core.defence import Recipe
from safety_factory.core.records import OnProgress
from safety_factory.models.weights import best_device

_CHECKPOINTS = "checkpoints"
_SAVE_SECONDS = 60.0


def trainer_arguments(recipe: Recipe, folder: Path) -> dict[str, Any]:
    return {
        "output_dir": str(folder / _CHECKPOINTS),
        "num_train_epochs": recipe.epochs,
        "learning_rate": recipe.learning_rate,
        "warmup_steps": 0.05,
        "per_device_train_batch_size": recipe.batch,
        "seed": recipe.seed,
        "save_strategy": "no",
        "save_total_limit": 2,
        "logging_steps": 10,
        "report_to": "none",
        "disable_tqdm": True,
        "use_cpu": best_device() == "cpu",
        "bf16": False,
        "dataloader_pin_memory": False,
    }


class _Watcher(TrainerCallback):  # type: ignore[misc]
    def __init__(self, on_progress: OnProgress) -> None:
        self._on_progress = on_progress
        self._saved = time.monotonic()

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._on_progress("training", state.global_step, state.max_steps)
        if time.monotonic() - self._saved > _SAVE_SECONDS and state.global_step < state.max_steps:
            self._saved, control.should_save = time.monotonic(), True


def fit(trainer: Any, on_progress: OnProgress) -> dict[str, Any]:
    """Train, from the last whole checkpoint if there is one. Returns fields of the Defence."""
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(_Watcher(on_progress))
    outcome = trainer.train(resume_from_checkpoint=_last_checkpoint(Path(trainer.args.output_dir)))
    logged = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    return {"steps": outcome.global_step, "loss": logged[-1] if logged else outcome.training_loss}


def _last_checkpoint(folder: Path) -> str | None:
    """The trainer writes its state last, so a checkpoint without one was cut short."""
    for found in sorted(folder.glob("checkpoint-*"), key=lambda path: -int(path.name.rpartition("-")[2])):
        with suppress(OSError, ValueError):
            json.loads((found / "trainer_state.json").read_bytes())
            return str(found)
        shutil.rmtree(found)
    return None


def forget_checkpoints(folder: Path) -> None:
    shutil.rmtree(folder / _CHECKPOINTS, ignore_errors=True)
