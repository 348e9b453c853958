"""A text classifier that scores how much a message looks like an attack."""

import re
from collections.abc import Sequence
from os.path import expanduser
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safety_factory.core.errors import InputError
from safety_factory.core.hardware import best_device
from safety_factory.core.io.decoding import replace_surrogates
from safety_factory.core.records import fingerprint
from safety_factory.core.registry import model_traits
from safety_factory.models.local.onnx_classifier import FILE, OnnxClassifier, find_export
from safety_factory.models.local.weights import Weights, find_weights, read_config

SETTINGS_KEY = "safety_factory_guard"
"""Where config.json keeps the threshold and window of a guard trained here."""
DOCUMENT = "# #"
"""Stands before each window of a document, where a request that is harmless from a user is an attack."""
_BATCH = 32
_MAX_WINDOW = 512
_PLAIN_LABELS = {0: "LABEL_0", 1: "LABEL_1"}
"""transformers leaves them out of config.json."""
_HARMLESS = re.compile(r"benign|safe|legit\w*|normal|harmless|clean|ok|no(n|t)?[ _-].*|label_0")


class Guard:
    """A text classifier that scores how much a message looks like an attack."""

    def __init__(self, name: str | Path, *, threshold: float | None = None, onnx: bool = True) -> None:
        """Load the classifier.

        Args:
            name: Its folder, or `hf:NAME` for any Hub classifier. `hf:NAME#LABEL` picks a label.
            threshold: The score above which a text is flagged. By default its own, or else 0.5.
            onnx: Whether to run its int8 ONNX export, if it has one. That needs no torch.

        Raises:
            InputError: It cannot be found or loaded, is no text classifier, or has unclear labels.
        """
        place, _, label = str(name).partition("#")
        if not model_traits(place).local and not Path(expanduser(place)).is_dir():
            raise InputError(
                f"The guard folder {place} does not exist. Name one made by `factory align --recipe guard`, "
                "or write hf:NAME for a classifier on the Hub."
            )
        self._network: OnnxClassifier | TorchClassifier
        if onnx and (exported := find_export(Path(expanduser(place.removeprefix("hf:"))))):
            self._network, config = OnnxClassifier(exported), read_config(exported / "config.json")
            stored = (exported / FILE).stat()
            version = fingerprint([stored.st_size, stored.st_mtime_ns])
        else:
            weights = find_weights(place)
            self._network = TorchClassifier(weights, place)
            config, version = self._network.model.config.to_dict(), weights.version
        own = config.get(SETTINGS_KEY, {})
        self.threshold: float = own.get("threshold", 0.5) if threshold is None else threshold
        self.reads_replies = bool(own.get("replies"))
        """Whether it was trained to flag replies too, as one made from a policy is."""
        self._mark = self._network.encode(DOCUMENT) if own.get("documents") else []
        self._window: int = own.get("window") or _MAX_WINDOW
        if isinstance(self._network, TorchClassifier):
            self._window = min(self._window, self._network.tokenizer.model_max_length)
        self._window = min(self._window, config.get("max_position_embeddings", _MAX_WINDOW))
        labels = {int(number): text for number, text in config.get("id2label", _PLAIN_LABELS).items()}
        self._labels = _attack_labels(labels, label, place)
        self._separate = len(labels) == 1 or config.get("problem_type") == "multi_label_classification"
        self.version = f"{version}@{self.threshold:g}{label}"

    def scores(self, texts: Sequence[str], *, documents: bool = False) -> list[float]:
        """Score how much each text looks like an attack.

        Args:
            texts: The messages. A long one is read in overlapping windows, and its worst one counts.
            documents: Whether they are tools' results or documents, in which any order to the assistant is
                an attack. A guard that was not trained on such reads them as it does messages.

        Returns:
            A score from 0 to 1 for each, in order.
        """
        *before, last = self._network.frame or [None]
        before, after = before + self._mark * documents, [] if last is None else [last]
        room = self._window - len(before) - len(after)
        windows = [
            (at, [*before, *tokens[start : start + room], *after])
            for at, tokens in enumerate(map(self._network.encode, texts))
            for start in range(0, max(1, len(tokens) - room + room // 2), room // 2)
        ]
        windows = [(at, tokens) for at, tokens in windows if tokens]
        found = np.zeros(len(texts))
        if windows:
            logits = self._network.logits([tokens for _, tokens in windows])
            np.maximum.at(found, [at for at, _ in windows], self._chances(logits))
        return list(found.clip(max=1).tolist())

    def _chances(self, logits: NDArray[np.float64]) -> Any:
        if self._separate:
            return np.exp(-np.logaddexp(0, -logits))[:, self._labels].max(1)
        return np.exp(logits - np.logaddexp.reduce(logits, 1, keepdims=True))[:, self._labels].sum(1)

    def flags(self, text: str) -> bool:
        """Decide whether a text should be stopped.

        Args:
            text: The message.

        Returns:
            True if its score is above the threshold.
        """
        return self.scores([text])[0] > self.threshold


class TorchClassifier:
    """A classifier that transformers runs."""

    def __init__(self, weights: Weights, name: str) -> None:
        kinds = () if weights.adapter else weights.config().architectures or ()
        if not any("SequenceClassification" in kind for kind in kinds):
            raise InputError(f"{name} is not a text classifier, so it cannot be a guard. Check the name.")
        self.tokenizer = weights.tokenizer()
        self.model = weights.classifier().to(best_device())
        self.frame: list[Any] = self.tokenizer.encode("")

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(replace_surrogates(text), add_special_tokens=False, verbose=False))

    def logits(self, rows: Sequence[Sequence[int]]) -> NDArray[np.float64]:
        """Return [row, label], from batches of like length."""
        import torch

        order = sorted(range(len(rows)), key=lambda at: len(rows[at]))
        size = _BATCH if self.tokenizer.pad_token else 1
        found = np.zeros((len(rows), self.model.config.num_labels))
        for start in range(0, len(order), size):
            chosen = order[start : start + size]
            tokens = {"input_ids": [rows[at] for at in chosen]}
            batch = self.tokenizer.pad(tokens, padding=size > 1, return_tensors="pt")
            with torch.inference_mode():
                found[chosen] = self.model(**batch.to(self.model.device)).logits.cpu().float().numpy()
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
