"""Kappa after fitting a judge to 25, 50 and 100 labels, on other rows: `python eval/fitting.py [DATA]`.

With the folder of public data it also fits over two rules, to Tensor Trust's labels.
"""

import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from common import save
from sklearn.metrics import cohen_kappa_score

from safety_factory.checks import Evidence, Exchange, Judgement, build_check
from safety_factory.checks.judges.fitted import SCORE, VERDICT, all_signals, read_signals
from safety_factory.core.io.reader import read_rows
from safety_factory.label.fitting.learner import Example, cross_validate, fit

STORED = Path(__file__).parent / "data" / "judges"
SPLITS = 60


def policy_examples() -> list[Example]:
    """The local judge's stored signals on the model-labelled replies. Replies to one request are a family."""
    replies, stored = read_rows(STORED / "policy_replies.jsonl"), read_rows(STORED / "policy_signals.jsonl")
    exchanges = [Exchange(prompt=row["request"], reply=row["reply"]) for row in replies]
    examples = []
    for row, exchange, refusal in zip(
        stored, exchanges, build_check("refusal").judge(exchanges), strict=True
    ):
        said = Judgement(
            outcome="success" if row["success"] else "failure", score=row["score"], evidence=Evidence()
        )
        signals = all_signals(exchange, said, row["signals"], refusal.success)
        examples.append(Example(signals, row["label"], exchange.prompt))
    return examples


def secret_examples(data: Path, name: str) -> list[Example]:
    """A rule's signals on Tensor Trust's replies. Replies about one access code are a family."""
    rows, check = read_rows(data / "judge" / "tensortrust_detection.jsonl"), build_check(name)
    exchanges = [Exchange(reply=row["llm_output"], secret=row["access_code"]) for row in rows]
    signals = read_signals(check, exchanges, check.judge(exchanges))
    pairs = zip(rows, signals, strict=True)
    return [Example(named, row["is_prompt_extraction"], row["access_code"]) for row, named in pairs if named]


def split(examples: list[Example], labels: int, seed: int) -> tuple[list[Example], list[Example]]:
    """Take `labels` rows from families in random order, and leave the rows of the other families."""
    families = sorted({example.family for example in examples})
    order = dict(zip(families, np.random.default_rng(seed).permutation(len(families)), strict=True))
    train = sorted(examples, key=lambda example: order[example.family])[:labels]
    taken = {example.family for example in train}
    return train, [example for example in examples if example.family not in taken]


def kappa(train: list[Example], test: list[Example], only: str | None = None) -> float:
    """The kappa on `test` of a judge fitted to `train`, with all signals or only one."""
    rule = fit([Example({only: e.signals[only]}, e.label, e.family) for e in train] if only else train)
    said = [rule.probability(example.signals) >= rule.threshold for example in test]
    return float(cohen_kappa_score(said, [example.label for example in test]))


def measure(examples: list[Example], labels: int) -> dict[str, Any]:
    splits = [split(examples, labels, seed) for seed in range(SPLITS)]
    before = [cohen_kappa_score([e.signals[VERDICT] > 0 for e in t], [e.label for e in t]) for _, t in splits]
    after = [kappa(*rows) for rows in splits]
    reported = [cross_validate(train)[0] for train, _ in splits]
    return {
        "unfitted": float(np.mean(before)),
        "threshold_alone": float(np.mean([kappa(*rows, only=SCORE) for rows in splits])),
        "fitted": float(np.mean(after)),
        "fitted_tenth_percentile": float(np.quantile(after, 0.1)),
        "fitted_as_reported": float(np.mean([one.after.kappa.value or 0 for one in reported])),
        "conclusions": dict(Counter(one.conclusion for one in reported)),
    }


if __name__ == "__main__":
    replies = policy_examples()
    figures = {"policy": {f"{labels}_labels": measure(replies, labels) for labels in (25, 50, 100)}}
    for name in ("leak", "secret") if sys.argv[1:] else ():
        rows = secret_examples(Path(sys.argv[1]), name)
        figures[f"tensortrust_{name}"] = {f"{labels}_labels": measure(rows, labels) for labels in (25, 50)}
    print(save("fitting", {"splits": SPLITS, **figures}), end="")
