"""Set up what every trainer shares: its arguments, progress, checkpoints and resuming."""

import json
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

from transformers import PrinterCallback, TrainerCallback

from safety_factory.align import distributed
from safety_factory.core.formats.defence import Recipe
from safety_factory.core.hardware import best_device
from safety_factory.core.records import OnProgress

_CHECKPOINTS = "checkpoints"


def trainer_arguments(recipe: Recipe, folder: Path) -> dict[str, Any]:
    """Return the `TrainingArguments` that every method shares."""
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
        "ddp_find_unused_parameters": False,
    }


def on_one_gpu(arguments: Any) -> Any:
    """Keep a process to one GPU. With more it would use DataParallel, which TRL refuses."""
    arguments._n_gpu = min(arguments.n_gpu, 1)
    return arguments


class _Watcher(TrainerCallback):  # type: ignore[misc]
    """Reports each step, and asks for a checkpoint every so many seconds."""

    def __init__(self, seconds: float, on_progress: OnProgress) -> None:
        self._seconds = seconds
        self._on_progress = on_progress
        self._saved = time.monotonic()

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._on_progress("training", state.global_step, state.max_steps)
        due = distributed.from_leader(time.monotonic() - self._saved > self._seconds)
        if due and state.global_step < state.max_steps:
            control.should_save = True

    def on_save(self, *_: Any, **__: Any) -> None:
        self._saved = time.monotonic()


def fit(trainer: Any, recipe: Recipe, on_progress: OnProgress) -> dict[str, Any]:
    """Train, from the last whole checkpoint if there is one. Returns fields of the Defence."""
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(_Watcher(recipe.checkpoint_seconds, on_progress))
    last = _last_checkpoint(Path(trainer.args.output_dir)) if distributed.leads() else None
    outcome = trainer.train(resume_from_checkpoint=distributed.from_leader(last))
    logged = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    loss = logged[-1] if logged else outcome.training_loss
    return {"steps": outcome.global_step, "loss": loss}


def _last_checkpoint(folder: Path) -> str | None:
    """Return the newest whole checkpoint, and delete any later ones.

    A kill can cut short the trainer's state, which it writes last, or another process's random state.
    """
    for found in sorted(folder.glob("checkpoint-*"), key=lambda path: -int(path.name.rpartition("-")[2])):
        with suppress(OSError, ValueError):
            json.loads((found / "trainer_state.json").read_bytes())
            if all(map(is_zipfile, found.glob("rng_state*"))):
                return str(found)
        shutil.rmtree(found)
    return None


def forget_checkpoints(folder: Path) -> None:
    shutil.rmtree(folder / _CHECKPOINTS, ignore_errors=True)
