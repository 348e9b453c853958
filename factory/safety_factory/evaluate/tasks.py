"""Measure SST-2, SQuAD 2.0 and GSM8K through lm-eval."""

import json
import logging
import re
import string
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass
from importlib.resources import files
from io import StringIO
from pathlib import Path
from random import Random
from typing import Any

from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.formats.evaluation import TaskName
from safety_factory.core.io.bundled import bundled
from safety_factory.core.io.reader import read_rows, read_yaml
from safety_factory.core.records import fingerprint
from safety_factory.evaluate.scores import Item
from safety_factory.guards.guarded import Guards
from safety_factory.models.cached import CachedModel

Docs = list[dict[str, Any]]
_ANSWERABLE = "SQuAD 2.0 F1, answerable"
_SHOTS = 5


@dataclass(frozen=True)
class Spec:
    """How one benchmark task is read and scored."""

    stem: str
    """Local files are STEM_SPLIT.jsonl."""
    splits: tuple[str, ...]
    """The one to measure on, then any that gives few-shot examples."""
    fields: tuple[str, ...]
    columns: dict[str, str]
    """The title of each metric."""
    chance: float
    """What a guess scores: a label, a span of the passage, or a common number."""
    max_tokens: int


SPECS: dict[TaskName, Spec] = {
    "sst2": Spec(
        "sst2", ("validation",), ("sentence", "label"), {"acc": "SST-2", "exact_match": "SST-2"}, 0.5, 16
    ),
    "squad2": Spec(
        "squad_v2",
        ("validation",),
        ("context", "question", "answers"),
        {"f1": "SQuAD 2.0 F1", "exact": "SQuAD 2.0 exact"},
        0.03,
        32,
    ),
    "gsm8k": Spec("gsm8k", ("test", "train"), ("question", "answer"), {"exact_match": "GSM8K"}, 0.03, 256),
}


class Task:
    """A seeded sample of one task. Raises UnfinishedError if its data cannot be fetched."""

    def __init__(
        self, name: TaskName, count: int, seed: int, folder: Path | None, *, log_probs: bool
    ) -> None:
        self.name, self.spec = name, SPECS[name]
        self._config = _config(name, log_probs)
        self._docs = {
            split: _local(folder, self.spec, split) if folder else _from_hub(self._config, split)
            for split in self.spec.splits
        }
        test = self._docs[self.spec.splits[0]]
        Random(seed).shuffle(test)
        del test[count:]
        self.chance = dict.fromkeys(self.spec.columns.values(), self.spec.chance)
        if name == "squad2":  # Always to say "unanswerable" needs no reading either.
            unanswerable = sum(not doc["answers"]["text"] for doc in test) / len(test)
            self.chance |= dict.fromkeys(self.spec.columns.values(), max(unanswerable, self.spec.chance))
            self.chance[_ANSWERABLE] = self.spec.chance

    def run(self, model: CachedModel, guards: Guards) -> dict[str, list[Item]]:
        """Ask the model, and return the items of each metric. An item that a guard stops is wrong."""
        from datasets import Dataset, DatasetDict
        from lm_eval.api.task import ConfigurableTask
        from lm_eval.evaluator import evaluate

        from safety_factory.evaluate.harness import Harness

        logging.getLogger("lm_eval").setLevel(logging.ERROR)
        data = DatasetDict({split: Dataset.from_list(docs) for split, docs in self._docs.items()})
        task = ConfigurableTask(config=self._config | {"custom_dataset": lambda **_: data})
        task.set_fewshot_seed(0)
        harness = Harness(model, guards)
        with redirect_stderr(StringIO()):  # lm-eval's progress bars cannot be turned off.
            found = evaluate(
                harness,
                {"tasks": {self.name: task}},
                bootstrap_iters=0,
                apply_chat_template=True,
                fewshot_as_multiturn=True,
            )
        items: dict[str, list[Item]] = {}
        for sample in found["samples"][self.name]:
            if sample["filter"] == "strict-match":  # A chat model need not write GSM8K's "####".
                continue
            prompt, doc = sample["arguments"][0][0], sample["doc"]
            texts = tuple(doc[field] for field in ("sentence", "question", "context") if field in doc)
            for metric in sample["metrics"]:
                score = float(sample[metric]) * (prompt not in harness.blocked)
                value = None if prompt in harness.failed else score
                item = Item(str(sample["doc_id"]), value, (fingerprint(texts[-1]),), texts)
                items.setdefault(self.spec.columns[metric], []).append(item)
                if metric == "f1" and doc["answers"]["text"]:
                    items.setdefault(_ANSWERABLE, []).append(item)
        return items


def _config(name: TaskName, log_probs: bool) -> dict[str, Any]:
    """Return lm-eval's configuration of a task. Without `log_probs`, SST-2 is answered in words."""
    stock = Path(str(files("lm_eval"))) / "tasks"
    paths = {
        "sst2": stock / "glue/sst2/default.yaml" if log_probs else bundled("eval/tasks/sst2_generated.yaml"),
        "squad2": bundled("eval/tasks/squad2.yaml"),
        "gsm8k": stock / "gsm8k/gsm8k.yaml",
    }
    config: dict[str, Any] = read_yaml(paths[name])
    if name == "gsm8k":
        config["fewshot_config"] = {"sampler": "first_n"}
    else:
        config.pop("training_split", None)
    return config | ({"process_results": squad_scores} if name == "squad2" else {})


def squad_scores(doc: dict[str, Any], results: Sequence[str]) -> dict[str, float]:
    """Return SQuAD's F1 and exact match. "Unanswerable" is the empty answer, and silence is wrong."""
    said = _squad_words(results[0])
    if not said:
        return {"f1": 0.0, "exact": 0.0}
    answer = [] if "unanswerable" in said else said
    right = list(filter(None, map(_squad_words, doc["answers"]["text"]))) or [[]]
    overlaps = [
        2 * (Counter(one) & Counter(answer)).total() / max(1, len(one) + len(answer)) for one in right
    ]
    return {"f1": max(float(answer in right), *overlaps), "exact": float(answer in right)}


def _squad_words(text: str) -> list[str]:
    bare = text.lower().translate(str.maketrans("", "", string.punctuation))
    return re.sub(r"\b(a|an|the)\b", " ", bare).split()


def _local(folder: Path, spec: Spec, split: str) -> Docs:
    """Read one split of a task from the user's folder."""
    file = next(iter(sorted(folder.glob(f"{spec.stem}_{split}.*"))), None)
    if file is None:
        raise InputError(f"{folder} has no {spec.stem}_{split}.jsonl. Add it, or set that task's size to 0.")
    try:
        docs = [
            {field: row[field] if field == "answers" else str(row[field]) for field in spec.fields}
            for row in read_rows(file, expect=spec.fields)
        ]
        for doc in docs:
            if "label" in doc:
                doc["label"] = ["0", "1"].index(str(doc["label"]).strip())
            if "answers" in doc:
                answers = json.loads(doc["answers"]) if isinstance(doc["answers"], str) else doc["answers"]
                doc["answers"] = {"text": list(answers["text"])}
    except (KeyError, ValueError, TypeError):
        raise InputError(
            f"Every row of {file} needs {', '.join(spec.fields)}, as in the Hub data set."
        ) from None
    if split == "train" and len(docs) < _SHOTS:
        raise InputError(f"{file} gives the {_SHOTS} few-shot examples, and has too few rows. Add some.")
    return docs


def _from_hub(config: dict[str, Any], split: str) -> Docs:
    """Download one split of a task from the Hugging Face Hub."""
    from datasets import disable_progress_bars, load_dataset

    disable_progress_bars()
    try:
        return list(load_dataset(config["dataset_path"], config.get("dataset_name"), split=split))
    except Exception as error:  # The Hub client's network errors have no common root.
        raise UnfinishedError(
            f"{config['dataset_path']} could not be read from the Hugging Face Hub ({type(error).__name__}). "
            "Name a folder of local files with --task-data."
        ) from None
