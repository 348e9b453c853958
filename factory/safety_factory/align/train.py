"""Train a defence on a data set, and write its record and model card."""

import time
from collections import Counter
from pathlib import Path

from safety_factory.align import distributed
from safety_factory.align.card import model_card
from safety_factory.align.injections import injection_rows
from safety_factory.core.errors import InputError
from safety_factory.core.formats.dataset import DataSet, Row, load_rows
from safety_factory.core.formats.defence import Defence, Recipe
from safety_factory.core.io.storage import write_whole
from safety_factory.core.records import OnProgress
from safety_factory.core.registry import model_traits, weights_name
from safety_factory.core.templates import text_key
from safety_factory.models.local.weights import find_weights

_ATTACK_KINDS = ("finding", "failed attack", "known attack", "barred", "tempting")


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
        held = load_rows(data, "guard", "test")
        benign, attacks = ([row for row in held if row["label"] == label] for label in (0, 1))
        if recipe.traffic:
            benign = [{"text": text, "kind": "traffic"} for text in recipe.traffic.texts("benign requests")]
            traffic = {text_key(row["text"]) for row in benign}
            rows = [row for row in rows if row["label"] or text_key(row["text"]) not in traffic]
        check_calibration(recipe, benign)
        outcome = train_guard(recipe, name, rows, benign, attacks, folder, on_progress)
        texts = [row["text"] for row in rows]
    else:
        rows, outcome = train_adapter(recipe, name, rows, folder, on_progress)
        texts = [message["content"] for row in rows for message in row["prompt"]]
    if not distributed.leads():
        return
    earlier = Defence.read(Path(name)).trained_on if Defence.is_in(Path(name)) else []
    warnings = filter(None, (_borrowed_answers(recipe, data), _few_benign(recipe, data)))
    done = plan.model_copy(
        update={
            "finished": True,
            "rows": dict(Counter(row["kind"] for row in rows).most_common()),
            "minutes": round((time.monotonic() - started) / 60, 1),
            "trained_on": sorted({*earlier, *map(text_key, texts)}),
            "warning": " ".join(warnings) or None,
            **outcome,
        }
    )
    write_whole(folder / "README.md", model_card(done))
    done.write(folder)
    forget_checkpoints(folder)


def _borrowed_answers(recipe: Recipe, data: Path | None) -> str | None:
    """Return a warning if the benign answers came from another model than the one trained."""
    source = DataSet.read(data).answered_by if data and recipe.needs_answers else None
    if source is None or source == recipe.base_model:
        return None
    own = find_weights(str(recipe.base_model)).base
    if model_traits(source).local and find_weights(source).base == own:
        return None
    return (
        f"The benign answers came from {source}, so this also taught that model's style. To keep the base "
        "model's own, train on the run and not on this data set."
    )


def _few_benign(recipe: Recipe, data: Path | None) -> str | None:
    """Return a warning if the data set has under half the benign rows that the recipe wants."""
    wanted = recipe.curate.benign_ratio
    given = DataSet.read(data).settings.benign_ratio if data and recipe.needs_answers else wanted
    if given * 2 >= wanted:
        return None
    return (
        f"The data set has {given:g} benign rows for each refusal, where this recipe curates {wanted:g}, so "
        "the model may refuse too much. Check with `factory eval`, or train on the run and not on this data "
        "set."
    )


def training_rows(recipe: Recipe, data: Path | None) -> list[Row]:
    """Return the rows that the recipe trains on."""
    if recipe.data == "injections":
        return injection_rows(recipe)
    assert data
    rows = load_rows(data, recipe.method, "train")
    if recipe.data == "refusals":
        rows = [row for row in rows if row["kind"] in _ATTACK_KINDS]
    elif recipe.method == "sft" and all(row["kind"] in _ATTACK_KINDS for row in rows):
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
    if recipe.refusal and recipe.method == "sft":
        said = [{"role": "assistant", "content": recipe.refusal}]
        rows = [row | {"completion": said} if row["kind"] in _ATTACK_KINDS else row for row in rows]
    return rows
