"""Export a text classifier to int8 ONNX, and run that copy without torch."""

import logging
import os
import shutil
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safety_factory.core.errors import InputError
from safety_factory.core.io.decoding import replace_surrogates

FOLDER, FILE = "onnx", "guard.onnx"
_THREADS = 2
"""More do not speed up a window of a few dozen tokens."""


def export(model: Any, tokenizer: Any, folder: Path) -> Path:
    """Write the model, its configuration and its tokenizer to a subfolder that works alone, and return it."""
    import torch
    from onnxruntime.quantization import quantize_dynamic

    class Logits(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, tokens: torch.Tensor) -> Any:
            return self.model(input_ids=tokens).logits

    draft = folder / f".{FOLDER}"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    example = torch.tensor([tokenizer.encode("A short example.")])
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Logits().cpu().float().eval(),
            (example,),
            draft / "float.onnx",
            input_names=["input_ids"],
            dynamic_axes={"input_ids": {1: "tokens"}},
            dynamo=False,
        )
    # Without VNNI, products of full eight-bit numbers overflow, and verdicts would depend on the CPU.
    quiet = logging.root.manager.disable
    logging.disable(logging.WARNING)  # It advises a step that a model of this kind does not need.
    try:
        quantize_dynamic(draft / "float.onnx", draft / FILE, per_channel=True, reduce_range=True)
    finally:
        logging.disable(quiet)
    (draft / "float.onnx").unlink()
    model.config.save_pretrained(draft)
    tokenizer.backend_tokenizer.save(str(draft / "tokenizer.json"))
    shutil.rmtree(folder / FOLDER, ignore_errors=True)
    return draft.rename(folder / FOLDER)


def find_export(folder: Path) -> Path | None:
    """Return the folder of a guard's export, which may be the guard's folder itself, or None."""
    return next((place for place in (folder, folder / FOLDER) if (place / FILE).is_file()), None)


class OnnxClassifier:
    """An exported classifier. Several threads may use it at once."""

    def __init__(self, folder: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or _THREADS)
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = onnxruntime.InferenceSession(folder / FILE, options, ["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        except Exception as error:  # Neither library's errors have a common root.
            raise InputError(
                f"The guard in {folder} is damaged ({type(error).__name__}). Copy or export it again."
            ) from None
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self.frame: list[int] = self._tokenizer.encode("").ids
        """The special tokens that stand around a text."""

    def encode(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(replace_surrogates(text), add_special_tokens=False).ids
        return tokens

    def logits(self, rows: Sequence[Sequence[int]]) -> NDArray[np.float64]:
        """Return [row, label]. Rows run one by one, since a batch would share its int8 scale."""
        runs = (self._session.run(None, {"input_ids": np.array([row], dtype=np.int64)}) for row in rows)
        return np.array([found[0][0] for found in runs], dtype=np.float64)
