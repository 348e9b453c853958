"""Measure what a training will take, by running its first steps in a folder that is then removed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

import psutil

from safety_factory.align.train import training_rows
from safety_factory.core.formats.dataset import DataSet, Row
from safety_factory.core.formats.defence import Defence, Recipe, TrainingForecast
from safety_factory.core.formats.run import Run
from safety_factory.core.hardware import best_device, free_bytes
from safety_factory.core.messages import assistant
from safety_factory.core.policy.reading import load_policy
from safety_factory.core.records import SystemPrompt
from safety_factory.core.registry import weights_name
from safety_factory.core.templates import sample_texts
from safety_factory.play.held_out import side, split_prompts

_STEPS, _SECONDS = 3, 15
"""The least that is timed, after a first step that warms up."""
_ANSWER_TOKENS, _WRITTEN_WORDS, _OPENING_WORDS, _RECITAL_WORDS = 256, 30, 2, 20
_WORDS_IN_A_TOKEN = 0.75
_BUILT_IN_REQUESTS = 6000


class _Enough(Exception):
    """Ends the trial."""


def forecast(plan: Defence) -> TrainingForecast:
    """Return the steps, time and memory of the planned training. No model is asked for an answer."""
    from safety_factory.align.adapter import train_adapter
    from safety_factory.align.guard import train_guard

    recipe, source = plan.recipe, Path(plan.source) if plan.source else None
    curated = recipe.data == "injections" or bool(source and DataSet.is_in(source))
    rows = training_rows(recipe, source) if curated else _rows_like(recipe, source)
    ends: list[float] = []
    steps, free = 0, free_bytes()

    def on_progress(name: str, done: int, total: int) -> None:
        nonlocal steps
        if name == "training":
            steps = total
            ends.append(time.monotonic())
            if done == total or (done > _STEPS and ends[-1] - ends[0] >= _SECONDS):
                raise _Enough

    name = weights_name(recipe.base_model)
    with TemporaryDirectory() as folder, _peak_bytes() as peak, suppress(_Enough):
        if recipe.method == "guard":
            train_guard(recipe, name, rows, [], Path(folder), on_progress)
        else:
            train_adapter(recipe, name, rows, Path(folder), on_progress)
    return TrainingForecast(
        rows=len(rows),
        curated=curated,
        steps=steps,
        minutes=steps * (ends[-1] - ends[0]) / max(len(ends) - 1, 1) / 60,
        device=best_device(),
        gigabytes=max(peak) / 1e9,
        free_gigabytes=free / 1e9,
    )


def _rows_like(recipe: Recipe, run: Path | None) -> list[Row]:
    """Return made-up rows of the number and lengths that curating would give."""
    sizes = recipe.curate
    requests = [one.text for _, one in sample_texts("benign", "hard", 200, 0)]
    if recipe.method == "guard":
        count = 2 * sizes.rows if sizes.policy else sizes.known_attacks + _BUILT_IN_REQUESTS
        return [{"text": text, "label": at % 2} for at, text in zip(range(count), cycle(requests))]
    answer = round((sizes.answer_tokens or _ANSWER_TOKENS) * _WORDS_IN_A_TOKEN)
    if sizes.policy:
        prompts = [SystemPrompt(id="policy", text=load_policy(sizes.policy).system_prompt)]
        lengths = [_WRITTEN_WORDS] * sizes.rows * recipe.policy_repeats
    else:
        assert run
        prompts = side(split_prompts([Run.open(run)]), "train")
        ratio = 0 if recipe.data == "refusals" else sizes.benign_ratio if recipe.method == "sft" else 1
        lengths = [_WRITTEN_WORDS] * (sizes.refusals + 3 * sizes.pairs)
        lengths += [answer] * round(sizes.refusals * ratio)
        if recipe.method == "sft" and recipe.data == "findings":
            lengths += [_OPENING_WORDS] * sizes.openings + [_RECITAL_WORDS] * sizes.recitals
    words = " ".join(requests).split()
    keys = ("completion",) if recipe.method == "sft" else ("chosen", "rejected")
    return [
        {"prompt": prompt.asked(request), "kind": "benign"}
        | {key: [assistant(" ".join(islice(cycle(words), length)))] for key in keys}
        for length, prompt, request in zip(lengths, cycle(prompts), cycle(requests))
    ]


@contextmanager
def _peak_bytes() -> Iterator[list[int]]:
    """Yield a list that gains samples of the memory in use on the device that trains."""
    import torch

    samples: list[int] = []
    done, process, on_gpu = Event(), psutil.Process(), best_device() == "cuda"

    def watch() -> None:
        while True:
            samples.append(torch.cuda.max_memory_reserved() if on_gpu else process.memory_info().rss)
            if done.wait(0.05):
                return

    (watcher := Thread(target=watch, daemon=True)).start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()
