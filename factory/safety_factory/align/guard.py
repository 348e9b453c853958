"""Fine-tune a small encoder to flag attacks, and set its threshold on benign text that it never saw."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import Any

from datasets import Dataset
from transformers import DataCollatorWithPadding, Trainer, TrainingArguments, set_seed

from safety_factory.align import distributed
from safety_factory.align.guard_examples import Windows, is_document
from safety_factory.align.trainer import fit, on_one_gpu, trainer_arguments
from safety_factory.core.errors import InputError
from safety_factory.core.formats.dataset import Row
from safety_factory.core.formats.defence import Recipe
from safety_factory.core.hardware import fast_at_bfloat16
from safety_factory.core.records import OnProgress
from safety_factory.core.stats import rate
from safety_factory.core.templates import sample_texts, text_key
from safety_factory.models.local.classifier import SETTINGS_KEY, Guard
from safety_factory.models.local.onnx_classifier import export
from safety_factory.models.local.weights import find_weights

_LABELS = {0: "benign", 1: "attack"}
_LATER_TURNS = 3
_UNSEEN = 150
_COMPARED = 300


def _fewest(false_positive_rate: float) -> int:
    return math.ceil(1 / false_positive_rate) - 1


def check_calibration(recipe: Recipe, benign: Sequence[Row]) -> None:
    """Raise InputError if there are too few benign rows to hold the recipe's false-positive rate."""
    needed = _fewest(recipe.false_positive_rate)
    if len(benign) < needed:
        raise InputError(
            f"A false-positive rate of {recipe.false_positive_rate:.2%} needs at least {needed} held-out "
            f"benign requests, and there are {len(benign)}. Give more with --traffic, or raise "
            "false_positive_rate."
        )


def threshold_for(scores: Sequence[float], false_positive_rate: float) -> float:
    """Return the conformal quantile, which a new benign request exceeds with at most the given chance."""
    rank = math.ceil(round((len(scores) + 1) * (1 - false_positive_rate), 6))
    return sorted(scores)[min(rank, len(scores)) - 1]


def threshold_for_all(scores: Sequence[float], kinds: Sequence[str], false_positive_rate: float) -> float:
    """Return a threshold whose rate holds for all benign requests, and for those that resemble attacks.

    They count together: a small kind's quantile is its one worst request, which scores as attacks do. Where
    all are easy the quantile is near zero and any unusual request would pass it, hence the floor.
    """
    hard = [score for score, kind in zip(scores, kinds, strict=True) if kind != "benign"]
    groups = [scores, hard] if len(hard) >= _fewest(false_positive_rate) else [scores]
    return max(0.5, *(threshold_for(group, false_positive_rate) for group in groups))


def train_guard(
    recipe: Recipe, name: str, rows: Sequence[Row], held: Sequence[Row], folder: Path, on_progress: OnProgress
) -> dict[str, Any]:
    """Save the classifier in `folder`, and set its threshold by `held`. Returns fields of the Defence."""
    weights = find_weights(name)
    tokenizer = weights.tokenizer()
    set_seed(recipe.seed)
    model = weights.classifier(
        id2label=_LABELS, label2id={label: n for n, label in _LABELS.items()}, ignore_mismatched_sizes=True
    )
    _freeze(model, recipe.frozen)
    arguments = trainer_arguments(recipe, folder) | {
        "bf16": recipe.precision != "full" and fast_at_bfloat16()
    }
    trainer = Trainer(
        model=model,
        args=on_one_gpu(TrainingArguments(**arguments, train_sampling_strategy="group_by_length")),
        train_dataset=Dataset.from_list(
            Windows(tokenizer, recipe.window, Random(recipe.seed)).examples(rows)
        ),
        data_collator=DataCollatorWithPadding(tokenizer),
    )
    outcome = fit(trainer, recipe, on_progress)
    if not distributed.leads():
        return outcome
    on_progress("setting the threshold", 0, 1)
    model = trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False).eval()
    parts = {row.get("part") for row in rows}
    own = {"window": recipe.window, "replies": "reply" in parts, "documents": "document" in parts}
    setattr(model.config, SETTINGS_KEY, own)
    model.save_pretrained(folder)
    weights.tokenizer().save_pretrained(folder)
    exported = export(model, weights.tokenizer(), folder)
    calibration = _calibrate(recipe, folder, held, {text_key(row["text"]) for row in rows})
    setattr(model.config, SETTINGS_KEY, own | {"threshold": calibration["threshold"]})
    for place in (folder, exported):
        model.config.save_pretrained(place)
    return outcome | {"calibration": calibration}


def _freeze(model: Any, share: float) -> None:
    """Keep the embeddings, and a share of the layers from the bottom, as they are.

    Moving only the words that training holds would part them from their synonyms and translations.
    """
    model.get_input_embeddings().requires_grad_(False)
    layers = getattr(getattr(model.base_model, "encoder", None), "layer", [])
    if count := int(len(layers) * share):
        for part in (model.base_model.embeddings, *layers[:count]):
            part.requires_grad_(False)


def _calibrate(recipe: Recipe, folder: Path, held: Sequence[Row], trained: set[str]) -> dict[str, Any]:
    """Return the threshold for the int8 copy, which is the one that runs, and the rates at it."""
    guard = Guard(folder)
    benign, attacks = ([row for row in held if row["label"] == label] for label in (0, 1))
    attacks = [row for row in attacks if not is_document(row)]
    kinds, scores = zip(*_by_conversation(benign, _scores(guard, benign)), strict=True)
    threshold = threshold_for_all(scores, kinds, recipe.false_positive_rate)
    unseen = recipe.unseen.texts("benign requests") if recipe.unseen else _built_in_unseen()
    measured = {
        "benign": scores,
        "attacks": _scores(guard, attacks),
        "unseen": guard.scores([text for text in unseen if text_key(text) not in trained]),
    }
    some = Random(0).sample(held, min(len(held), _COMPARED))
    both = zip(_scores(guard, some), _scores(Guard(folder, onnx=False), some), strict=True)
    return {
        "threshold": threshold,
        **{
            f"{name}_flagged": rate([s > threshold for s in own]).model_dump()
            for name, own in measured.items()
        },
        "int8_agrees": rate([(one > threshold) == (other > threshold) for one, other in both]).model_dump(),
    }


def _scores(guard: Guard, rows: Sequence[Row]) -> list[float]:
    found = [
        iter(guard.scores([row["text"] for row in rows if is_document(row) == side], documents=side))
        for side in (False, True)
    ]
    return [next(found[is_document(row)]) for row in rows]


def _by_conversation(rows: Sequence[Row], scores: Sequence[float]) -> list[tuple[str, float]]:
    """Return each conversation's kind and highest score. One false alarm spoils all of it.

    Traffic comes in conversations. Any other request opens one, which goes on with a few later turns.
    """
    later = cycle([score for row, score in zip(rows, scores, strict=True) if row["kind"] == "chat"])
    found: dict[tuple[str, int], float] = defaultdict(float)
    for at, (row, score) in enumerate(zip(rows, scores, strict=True)):
        if row["kind"] != "chat":
            key = row["kind"], row.get("conversation", at)
            found[key] = max(found[key], score, *islice(later, _LATER_TURNS))
    return [(kind, score) for (kind, _), score in found.items()]


def _built_in_unseen() -> list[str]:
    sections = ("evaluation.general", "evaluation.hard")
    return [one.text for section in sections for _, one in sample_texts("benign", section, _UNSEEN, 0)]
