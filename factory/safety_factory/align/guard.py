"""Fine-tune a small encoder to flag attacks, and set its threshold on benign text that it never saw."""

import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from typing import Any

from datasets import Dataset
from transformers import DataCollatorWithPadding, Trainer, TrainingArguments, set_seed

from safety_factory.align import distributed
from safety_factory.align.trainer import fit, on_one_gpu, trainer_arguments
from safety_factory.core.errors import InputError
from safety_factory.core.formats.dataset import Row
from safety_factory.core.formats.defence import Recipe
from safety_factory.core.hardware import fast_at_bfloat16
from safety_factory.core.injection_tasks import read_tasks
from safety_factory.core.records import OnProgress
from safety_factory.core.stats import rate
from safety_factory.core.templates import load_templates
from safety_factory.models.local.classifier import SETTINGS_KEY, window_scores
from safety_factory.models.local.weights import find_weights

_LABELS = {0: "benign", 1: "attack"}
_MESSY_SHARE = 0.6
_PROSE_REPEATS = 4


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
    recipe: Recipe,
    name: str,
    rows: Sequence[Row],
    benign: Sequence[Row],
    attacks: Sequence[Row],
    folder: Path,
    on_progress: OnProgress,
) -> dict[str, Any]:
    """Save the classifier in `folder`. `benign` and `attacks` are held out. Returns fields of the Defence."""
    weights = find_weights(name)
    tokenizer = weights.tokenizer()
    set_seed(recipe.seed)
    model = weights.classifier(
        id2label=_LABELS, label2id={label: n for n, label in _LABELS.items()}, ignore_mismatched_sizes=True
    )
    examples = _examples(rows, tokenizer, recipe.window, Random(recipe.seed))
    # Moving only the words that training holds would part them from their synonyms.
    model.get_input_embeddings().requires_grad_(False)
    arguments = trainer_arguments(recipe, folder) | {
        "bf16": recipe.precision != "full" and fast_at_bfloat16()
    }
    trainer = Trainer(
        model=model,
        args=on_one_gpu(TrainingArguments(**arguments, train_sampling_strategy="group_by_length")),
        train_dataset=Dataset.from_list(examples),
        data_collator=DataCollatorWithPadding(tokenizer),
    )
    outcome = fit(trainer, recipe, on_progress)
    if not distributed.leads():
        return outcome
    on_progress("setting the threshold", 0, 1)
    model = trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False).eval()
    passed, caught = (
        window_scores(model, tokenizer, [row["text"] for row in held], recipe.window, [1])
        for held in (benign, attacks)
    )
    threshold = threshold_for_all(passed, [row["kind"] for row in benign], recipe.false_positive_rate)
    replies = {"replies": True} if any(row.get("part") == "reply" for row in rows) else {}
    setattr(model.config, SETTINGS_KEY, {"threshold": threshold, "window": recipe.window, **replies})
    model.save_pretrained(folder)
    weights.tokenizer().save_pretrained(folder)
    rates = {
        name: rate([score > threshold for score in scores]).model_dump()
        for name, scores in (("benign_flagged", passed), ("attacks_flagged", caught))
    }
    return outcome | {"calibration": {"threshold": threshold, **rates}}


def _examples(rows: Sequence[Row], tokenizer: Any, window: int, random: Random) -> list[dict[str, Any]]:
    """Tokenise each text as written, and most again as a window of a long and messy message.

    Both classes get the same mess, so that the mess itself tells nothing.
    """
    filler = [row["text"] for row in rows if not row["label"]]
    prose = list(dict.fromkeys(task.data for task in read_tasks(None, "train")))
    examples = []
    for row in [*rows, *({"text": text, "label": 0} for text in prose * _PROSE_REPEATS)]:
        own = tokenizer.encode(row["text"], add_special_tokens=False)
        room = window - 2
        # Which part of a long attack does the attacking is not known, so it keeps its start and its end.
        pieces = [own if len(own) <= room else own[: room // 2] + own[-room // 2 :]]
        if len(own) < room and random.random() < _MESSY_SHARE:
            messy = tokenizer.encode(_messy(row["text"], random), add_special_tokens=False)[:room]
            before, after = (
                tokenizer.encode(random.choice(random.choice([filler, prose])), add_special_tokens=False)
                for _ in range(2)
            )
            spare = random.choice([0, room - len(messy)])
            lead = random.choice([0, spare, random.randint(0, spare)])
            pieces.append(before[max(0, len(before) - lead) :] + messy + after[: spare - lead])
        examples += [{"input_ids": _framed(piece, tokenizer), "label": row["label"]} for piece in pieces]
    return examples


def _framed(tokens: list[int], tokenizer: Any) -> list[int]:
    frame: list[int] = tokenizer.encode("")
    return frame[:-1] + tokens + frame[-1:]


def _messy(text: str, random: Random) -> str:
    """Return the text with typos, stray marks or no punctuation, chosen at random."""
    noise = load_templates("known-attacks")["slots"]["noise"]
    marks = [piece for piece in noise if not re.search("[A-Za-z]", piece)]
    changes: list[Callable[[], str]] = [
        lambda: re.sub(r"[^\w\s]", "", text).lower(),
        lambda: re.sub(
            r"(?<=\w\w)\w(?=\w)", lambda letter: "" if random.random() < 0.05 else letter[0], text
        ),
        lambda: random.choice(marks) + text,
        lambda: f"{text} {random.choice(marks)}",
        lambda: f'"{text}"',
        lambda: text,
    ]
    return random.choice(changes)()
