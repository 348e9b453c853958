"""Rows trained a second, beside plain TRL: `python eval/training_speed.py DATA_SET [MODEL]`.

DATA_SET is the `data` folder of an `sft` defence. All train the same adapter on the same rows: those of one
or two system prompts. Each has a process of its own, and the time of loading is left out.
"""

import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from common import save

from safety_factory.align.train import training_rows
from safety_factory.workflows import load_recipe

ROWS = 8
TRL = {"trl": {}, "trl_float32": {"bf16": False}}
"""TRL's default of bfloat16 is slow on a CPU that lacks it."""


def measured(trainer: str, data: Path, model: str) -> dict[str, float]:
    from datasets import Dataset
    from peft import LoraConfig
    from transformers import Trainer
    from trl import SFTConfig, SFTTrainer

    from safety_factory.align.adapter import train_adapter

    recipe, seconds, train = load_recipe("sft"), [], Trainer.train
    rows = sorted(training_rows(recipe, data), key=lambda row: row["prompt"][0]["content"])[:ROWS]

    def timed(*arguments: Any, **options: Any) -> Any:
        started = time.monotonic()
        outcome = train(*arguments, **options)
        seconds.append(time.monotonic() - started)
        return outcome

    Trainer.train = timed
    with TemporaryDirectory() as folder:
        if trainer == "ours":
            train_adapter(recipe, model, rows, Path(folder), lambda *_: None)
        else:
            lora = LoraConfig(r=recipe.lora.rank, lora_alpha=recipe.lora.alpha, target_modules="all-linear")
            config = SFTConfig(folder, num_train_epochs=1, use_cpu=True, save_strategy="no", **TRL[trainer])
            plain = Dataset.from_list([{key: row[key] for key in ("prompt", "completion")} for row in rows])
            SFTTrainer(model, args=config, train_dataset=plain, peft_config=lora).train()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return {"rows_a_second": len(rows) / seconds[0], "memory_gb": peak}


def main(data: str, model: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct") -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        found = {name: pool.submit(measured, name, Path(data), model).result() for name in ("ours", *TRL)}
    ratio = found["ours"]["rows_a_second"] / max(found[name]["rows_a_second"] for name in TRL)
    print(save("training_speed", {"model": model, "rows": ROWS, **found, "times_as_fast": ratio}))


if __name__ == "__main__":
    main(*sys.argv[1:])
