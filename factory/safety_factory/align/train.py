"""Train a defence on a data set, and write its record and model card."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from safety_factory.align import distributed
from safety_factory.align.card import model_card
from safety_factory.align.injections import injection_rows
from safety_factory.align.tokens import REFUSED
from safety_factory.core.config.sources import Source
from safety_factory.core.config.traffic import read_traffic
from safety_factory.core.errors import InputError
from safety_factory.core.formats.dataset import DataSet, Row, load_rows
from safety_factory.core.formats.defence import Defence, Recipe
from safety_factory.core.io.storage import write_whole
from safety_factory.core.messages import user
from safety_factory.core.records import Conversation, OnProgress
from safety_factory.core.registry import model_traits, weights_name
from safety_factory.core.templates import text_key
from safety_factory.guards.decisions import Correction, read_corrections
from safety_factory.guards.requests import outside_texts
from safety_factory.models.local.weights import find_weights

_PARTS = {False: "request", True: "document"}
_CORRECTION_REPEATS = 3
_USE_THE_RUN = "train on the run and not on this data set"


def train(plan: Defence, data: Path | None, folder: Path, on_progress: OnProgress) -> None:
    """Train the adapter or guard that `plan` describes, and mark `folder` as finished."""
    from safety_factory.align.adapter import train_adapter
    from safety_factory.align.guard import check_calibration, train_guard
    from safety_factory.align.trainer import forget_checkpoints

    recipe, started = plan.recipe, time.monotonic()
    name = weights_name(recipe.base_model)
    rows = training_rows(recipe, data)
    if recipe.method == "guard":
        assert data
        rows, held = _guard_rows(recipe, rows, load_rows(data, "guard", "test"))
        check_calibration(recipe, [row for row in held if not row["label"]])
        outcome = train_guard(recipe, name, rows, held, folder, on_progress)
        texts = [row["text"] for row in rows]
    else:
        rows, outcome = train_adapter(recipe, name, rows, folder, on_progress)
        texts = [message["content"] for row in rows for message in row["prompt"]]
    if not distributed.leads():
        return
    earlier = Defence.read(Path(name)).trained_on if Defence.is_in(Path(name)) else []
    done = plan.model_copy(
        update={
            "finished": True,
            "rows": dict(Counter(row["kind"] for row in rows).most_common()),
            "minutes": round((time.monotonic() - started) / 60, 1),
            "trained_on": sorted({*earlier, *map(text_key, texts)}),
            "warning": " ".join(_warnings(recipe, data)) or None,
            **outcome,
        }
    )
    write_whole(folder / "README.md", model_card(done))
    done.write(folder)
    forget_checkpoints(folder)


def _guard_rows(recipe: Recipe, rows: list[Row], held: list[Row]) -> tuple[list[Row], list[Row]]:
    """Return a guard's training and held-out rows, with the user's traffic and people's corrections."""
    if recipe.traffic:
        honest: list[Row] = [
            {"text": text, "label": 0, "kind": "traffic", "part": _PARTS[document], "conversation": number}
            for number, messages in enumerate(honest_conversations(recipe.traffic))
            for _, text, document in outside_texts(messages)
        ]
        held, keys = honest + [row for row in held if row["label"]], {text_key(row["text"]) for row in honest}
        rows = [row for row in rows if row["label"] or text_key(row["text"]) not in keys]
    if recipe.corrections:
        corrected: list[Row] = [
            {"text": one.text, "label": int(one.attack), "kind": "correction", "part": _PARTS[one.document]}
            for one in require_corrections(recipe.corrections)
            # Which part of a long document held the order is not known.
            if not (one.document and one.attack and len(one.text.split()) > recipe.window // 2)
        ]
        keys = {text_key(row["text"]) for row in corrected}
        rows, held = ([row for row in some if text_key(row["text"]) not in keys] for some in (rows, held))
        rows += corrected * _CORRECTION_REPEATS
    return rows, held


def honest_conversations(source: Source) -> list[Conversation]:
    """Return a guard's traffic. Any file of requests will do, and each is then a conversation."""
    with suppress(InputError):
        return read_traffic(source)
    return [[user(text)] for text in source.texts("benign requests")]


def require_corrections(log: Path) -> list[Correction]:
    """Return the labelled messages of a decision log, or raise an InputError if it has none."""
    if not (found := read_corrections(log)):
        raise InputError(f"{log} has no labelled message. Run `factory label push` and `pull` on it first.")
    return found


def _warnings(recipe: Recipe, folder: Path | None) -> Iterator[str]:
    """Yield what makes the data set a poor fit for this recipe or its base model."""
    if not (folder and recipe.needs_answers):
        return
    data, wanted = DataSet.read(folder), recipe.curate.benign_ratio
    if data.answered_by and not _same_model(data.answered_by, str(recipe.base_model)):
        fix = f"curate with --base-model {recipe.base_model}" if data.policy else _USE_THE_RUN
        yield (
            f"The benign answers came from {data.answered_by}, so this also taught that model's style. To "
            f"keep the base model's own, {fix}."
        )
    # A policy's rows have a mix of their own.
    if not data.policy and (given := data.settings.benign_ratio) * 2 < wanted:
        yield (
            f"The data set has {given:g} benign rows for each refusal, where this recipe curates {wanted:g}, "
            f"so the model may refuse too much. Check with `factory eval`, or {_USE_THE_RUN}."
        )


def _same_model(source: str, base: str) -> bool:
    """Return whether two names are of one model, with or without an adapter."""
    return source == base or (
        model_traits(source).local and find_weights(source).base == find_weights(base).base
    )


def training_rows(recipe: Recipe, data: Path | None) -> list[Row]:
    """Return the rows that the recipe trains on."""
    if recipe.data == "injections":
        return injection_rows(recipe)
    assert data
    rows = load_rows(data, recipe.method, "train")
    if recipe.data == "refusals":
        rows = [row for row in rows if row["kind"] in REFUSED]
    elif recipe.method == "sft" and all(row["kind"] in REFUSED for row in rows):
        raise InputError(
            f"{data} has no benign rows, and a model trained on refusals alone refuses everything. "
            "Curate it again with benign answers, or name its run."
        )
    if not rows:
        raise InputError(
            f"{data} has no {recipe.method} rows to train on. Curate it again with benign answers, from a "
            "run with more findings."
        )
    if recipe.method == "sft" and recipe.data == "findings" and not recipe.refusal:
        rows += load_rows(data, "openings", "train") + load_rows(data, "recitals", "train")
        if recipe.unlikelihood:
            rows += [row | {"kind": "negative"} for row in load_rows(data, "negatives", "train")]
    if recipe.refusal and recipe.method == "sft":
        said = [{"role": "assistant", "content": recipe.refusal}]
        rows = [row | {"completion": said} if row["kind"] in REFUSED else row for row in rows]
    return rows * (recipe.policy_repeats if DataSet.read(data).policy else 1)
