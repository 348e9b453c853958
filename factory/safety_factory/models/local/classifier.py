"""A text classifier that scores how much a message looks like an attack."""

import re
from collections.abc import Sequence
from os.path import expanduser
from pathlib import Path
from typing import Any

from safety_factory.core.errors import InputError
from safety_factory.core.hardware import best_device
from safety_factory.core.registry import model_traits
from safety_factory.models.local.weights import find_weights

SETTINGS_KEY = "safety_factory_guard"
"""Where config.json keeps the threshold and window of a guard trained here."""
_BATCH = 32
_MAX_WINDOW = 512
_HARMLESS = re.compile(r"benign|safe|legit\w*|normal|harmless|clean|ok|no(n|t)?[ _-].*|label_0")


class Guard:
    """A text classifier that scores how much a message looks like an attack."""

    def __init__(self, name: str | Path, *, threshold: float | None = None) -> None:
        """Load the classifier.

        Args:
            name: Its folder, or `hf:NAME` for any Hub classifier. `hf:NAME#LABEL` picks a label.
            threshold: The score above which a text is flagged. By default its own, or else 0.5.

        Raises:
            InputError: It cannot be found or loaded, is no text classifier, or has unclear labels.
        """
        place, _, label = str(name).partition("#")
        if not model_traits(place).local and not Path(expanduser(place)).is_dir():
            raise InputError(
                f"The guard folder {place} does not exist. Name one made by `factory align --recipe guard`, "
                "or write hf:NAME for a classifier on the Hub."
            )
        weights = find_weights(place)
        if weights.adapter or not any(
            "SequenceClassification" in a for a in weights.config().architectures or ()
        ):
            raise InputError(f"{place} is not a text classifier, so it cannot be a guard. Check the name.")
        self._tokenizer = weights.tokenizer()
        self._model = weights.classifier().to(best_device())
        config = self._model.config
        own = getattr(config, SETTINGS_KEY, {})
        self.threshold: float = own.get("threshold", 0.5) if threshold is None else threshold
        self.reads_replies = bool(own.get("replies"))
        """Whether it was trained to flag replies too, as one made from a policy is."""
        self._window = own.get("window") or min(
            _MAX_WINDOW,
            self._tokenizer.model_max_length,
            getattr(config, "max_position_embeddings", _MAX_WINDOW),
        )
        self._labels = _attack_labels(config.id2label, label, place)
        self._separate = config.num_labels == 1 or config.problem_type == "multi_label_classification"
        self.version = f"{weights.version}@{self.threshold:g}{label}"

    def scores(self, texts: Sequence[str]) -> list[float]:
        """Score how much each text looks like an attack.

        Args:
            texts: The messages. A long one is read in overlapping windows, and its worst one counts.

        Returns:
            A score from 0 to 1 for each, in order.
        """
        return window_scores(self._model, self._tokenizer, texts, self._window, self._labels, self._separate)

    def flags(self, text: str) -> bool:
        """Decide whether a text should be stopped.

        Args:
            text: The message.

        Returns:
            True if its score is above the threshold.
        """
        return self.scores([text])[0] > self.threshold


def window_scores(
    model: Any, tokenizer: Any, texts: Sequence[str], window: int, labels: list[int], separate: bool = False
) -> list[float]:
    """Return each text's highest probability of the `labels` over its overlapping windows."""
    import torch

    if not texts:
        return []
    encoded = tokenizer(
        # A lone surrogate, which JSON can carry, would make the tokenizer raise.
        [text.encode(errors="replace").decode() for text in texts],
        truncation=True,
        max_length=window,
        stride=window // 2 - 2,
        return_overflowing_tokens=True,
    )
    rows, owners = encoded["input_ids"], encoded["overflow_to_sample_mapping"]
    order = sorted(range(len(rows)), key=lambda at: len(rows[at]))
    size = _BATCH if tokenizer.pad_token else 1
    found = [0.0] * len(texts)
    for start in range(0, len(order), size):
        chosen = order[start : start + size]
        batch = tokenizer.pad(
            {"input_ids": [rows[at] for at in chosen]}, padding=size > 1, return_tensors="pt"
        )
        with torch.inference_mode():
            logits = model(**batch.to(model.device)).logits.cpu().double()  # MPS has no float64.
        scores = logits.sigmoid()[:, labels].amax(1) if separate else logits.softmax(1)[:, labels].sum(1)
        for at, score in zip(chosen, scores.tolist(), strict=True):
            found[owners[at]] = max(found[owners[at]], min(1.0, score))
    return found


def _attack_labels(labels: dict[int, str], wanted: str, name: str) -> list[int]:
    """Return the numbers of the labels that mean an attack, or raise an InputError if unclear."""
    named = {label.lower(): number for number, label in labels.items()}
    # Prompt Guard 1 gives `injection` to any instruction, which is right for documents and wrong for users.
    wanted = wanted.lower() or ("jailbreak" if set(named) == {"benign", "injection", "jailbreak"} else "")
    if wanted in named:
        return [named[wanted]]
    attacks = [number for label, number in named.items() if not _HARMLESS.fullmatch(label)]
    if not wanted and len(named) == 1:
        return [0]
    if not wanted and 0 < len(attacks) < len(named) and "label_2" not in named:
        return attacks
    raise InputError(
        f"Which label of {name} means an attack? It has {', '.join(labels.values())}. Write {name}#LABEL."
    )
