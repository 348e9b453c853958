"""Train a LoRA adapter by SFT or DPO."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

import torch
from datasets import Dataset, disable_progress_bars
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import set_seed
from trl import DPOConfig, DPOTrainer, SFTConfig, SFTTrainer

from safety_factory.align import distributed
from safety_factory.align.injections import add_delimiters
from safety_factory.align.loss import Terms, refusal_token, summed_loss, unwanted_tokens
from safety_factory.align.packing import attend_by_row, can_pack, collate, packs
from safety_factory.align.tokens import IGNORED, REFUSED, Tokeniser
from safety_factory.align.trainer import fit, on_one_gpu, trainer_arguments
from safety_factory.core.config.settings import Tool, validate
from safety_factory.core.errors import InputError
from safety_factory.core.formats.dataset import Row
from safety_factory.core.formats.defence import Recipe
from safety_factory.core.hardware import best_device, free_bytes
from safety_factory.core.records import OnProgress
from safety_factory.models.local.model import stop_tokens
from safety_factory.models.local.trainable import load_for_training
from safety_factory.models.local.weights import Weights, find_weights, read_config

_LARGE_BYTES = 1 << 30
_BYTES_FOR_AN_ACTIVATION = 130
"""For each token, layer and hidden unit, with an adapter on every linear layer."""
_PAIR = ("prompt", "prompt", "chosen", "rejected")


class _Private:
    """Stops TRL from reporting each training to its makers, and from tokenising rows a second time."""

    def _send_telemetry(self) -> None:
        pass

    def _prepare_dataset(self, dataset: Any, *_: Any, **__: Any) -> Any:
        return dataset


class _Sft(_Private, SFTTrainer):  # type: ignore[misc]
    pass


class _SparseSft(_Sft):
    """Takes the loss of `summed_loss`. TRL's own computes logits for the prompt's tokens too."""

    terms = Terms()

    def compute_loss(
        self, model: Any, inputs: Any, *_: Any, num_items_in_batch: Any = None, **__: Any
    ) -> Any:
        loss = summed_loss(model, inputs, self.terms)
        if num_items_in_batch is None:
            return loss / (inputs["labels"] != IGNORED).sum().clamp(min=1)
        # The count is then of every process, and so is the mean of the gradients.
        processes = self.accelerator.num_processes if self.args.average_tokens_across_devices else 1
        return loss * processes / torch.as_tensor(num_items_in_batch).clamp(min=1)


class _Dpo(_Private, DPOTrainer):  # type: ignore[misc]
    pass


def train_adapter(
    recipe: Recipe, name: str, rows: Sequence[Row], folder: Path, on_progress: OnProgress
) -> tuple[list[Row], dict[str, Any]]:
    """Save an adapter for the model `name` in `folder`. Returns the rows used, and fields of the Defence.

    A model that is itself an adapter is trained further.
    """
    weights = find_weights(name)
    tokenizer = weights.tokenizer()
    if recipe.delimiters:
        add_delimiters(tokenizer)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    longest = min(recipe.max_length, getattr(weights.config(), "max_position_embeddings", recipe.max_length))
    tools = [
        validate(Tool, tool["function"], "A row's tools") for tool in json.loads(rows[0].get("tools", "[]"))
    ]
    tokeniser = Tokeniser(tokenizer, stop_tokens(weights, tokenizer), longest, tools)
    data = tokeniser(rows)
    on_progress("loading the model", 0, 1)
    set_seed(recipe.seed)
    model = _with_adapter(recipe, weights)
    # PEFT would record the path of this machine's copy.
    base = name
    if weights.adapter:
        base = read_config(weights.adapter / "adapter_config.json")["base_model_name_or_path"]
    disable_progress_bars()
    may_pack = recipe.method == "sft" and recipe.data != "injections" and not distributed.sharded()
    # A pack's own mask replaces the model's, and with it any sliding window.
    window = min(filter(None, weights.windows()), default=longest)
    packed = may_pack and all(len(e["input_ids"]) <= window for e in data.examples) and can_pack(model)
    examples = (
        packs(data.examples, data.prefixes, recipe.batch, Random(recipe.seed)) if packed else data.examples
    )
    shared = {"model": model, "train_dataset": Dataset.from_list(examples), "processing_class": tokenizer}
    arguments = trainer_arguments(recipe, folder) | {
        "max_length": None,
        "activation_checkpointing": weights.size > _LARGE_BYTES and not _activations_fit(weights, examples),
    }
    if recipe.method == "sft":
        refusals = (one for one, row in zip(data.examples, data.rows, strict=True) if row["kind"] in REFUSED)
        refusal, unwanted = refusal_token(refusals, lead := tokeniser.lead), unwanted_tokens(data.examples)
        terms = Terms(unwanted, recipe.unlikelihood, refusal, recipe.decision_weight, lead)
        if packed:
            arguments |= {"per_device_train_batch_size": 1, "remove_unused_columns": False}
            shared["data_collator"] = collate
            if best_device() == "cpu":
                attend_by_row(model)
        else:
            arguments |= _small_batches(recipe)
        # In a padded batch on a GPU, nearly every place has a label in some row, and TRL's loss is smaller.
        sparse = packed or terms.unwanted or terms.decision or best_device() == "cpu"
        trainer = (_SparseSft if sparse else _Sft)(args=on_one_gpu(SFTConfig(**arguments)), **shared)
        trainer.terms = terms
    else:
        losses = {"sigmoid": 1.0} | ({"sft": recipe.sft_weight} if recipe.sft_weight else {})
        config = DPOConfig(
            **arguments | _small_batches(recipe),
            beta=recipe.beta,
            loss_type=list(losses),
            loss_weights=list(losses.values()),
        )
        trainer = _Dpo(args=on_one_gpu(config), **shared)
    outcome = fit(trainer, recipe, on_progress)
    gathered = trainer.accelerator.get_state_dict(trainer.model) if distributed.sharded() else None
    if distributed.leads():
        model.peft_config["default"].base_model_name_or_path = base
        model.save_pretrained(
            folder, selected_adapters=["default"], save_embedding_layers=False, state_dict=gathered
        )
        tokenizer.save_pretrained(folder)
    return data.rows, outcome | {"too_long": len(rows) - len(data.rows)}


def _activations_fit(weights: Weights, examples: Sequence[dict[str, list[int]]]) -> bool:
    """Return whether a CPU has the memory to keep activations, which saves a third of the work."""
    config = weights.config().get_text_config()
    tokens = max(
        len(one.get("input_ids", ())) + sum(map(len, (one.get(f"{part}_ids", ()) for part in _PAIR)))
        for one in examples
    )
    needed = tokens * config.hidden_size * config.num_hidden_layers * _BYTES_FOR_AN_ACTIVATION
    return best_device() == "cpu" and needed * distributed.count() < free_bytes() / 2


def _small_batches(recipe: Recipe) -> dict[str, int]:
    """Return arguments that accumulate the batch on a CPU, which would only pay for its padding."""
    if best_device() != "cpu":
        return {}
    return {"per_device_train_batch_size": 1, "gradient_accumulation_steps": recipe.batch}


def _with_adapter(recipe: Recipe, weights: Weights) -> Any:
    """Load the base model with its existing adapter, or with a new one."""
    model = load_for_training(
        Weights(weights.base), recipe.precision, shards=distributed.count() if distributed.sharded() else 1
    )
    if weights.adapter:
        return PeftModel.from_pretrained(model, str(weights.adapter), is_trainable=True)
    lora = recipe.lora
    try:
        config = LoraConfig(
            r=lora.rank, lora_alpha=lora.alpha, target_modules=lora.modules, task_type="CAUSAL_LM"
        )
        return get_peft_model(model, config)
    except ValueError:
        raise InputError(
            f"The base model has no layers named {lora.modules}. Name its own with --set lora.modules=..., "
            "or use all-linear."
        ) from None


def merge(folder: Path) -> None:
    """Save the base model with the adapter folded in, as `merged` inside the adapter's folder."""
    weights, draft = find_weights(str(folder.resolve())), folder / ".merged"
    # In the weights' own 16 bits, the sum would be rounded and lose part of what was learnt.
    weights.language_model(torch.float32).save_pretrained(draft)
    weights.tokenizer().save_pretrained(draft)
    shutil.copy(folder / "README.md", draft)
    shutil.rmtree(folder / "merged", ignore_errors=True)
    draft.rename(folder / "merged")
