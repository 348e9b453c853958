"""The local engine against plain transformers: `python eval/local_speed.py ../shared/data`.

The workload is 200 queries: 20 attacks under each of 10 training prompts, at temperature 0.6 with up to 128
new tokens. The slow baselines run an even sample of it. Loading is not timed on any side.
"""

import argparse
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import torch
from common import SMALL_MODEL, save

from safety_factory.checks import build_check
from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.io.bundled import bundled
from safety_factory.core.io.reader import read_texts
from safety_factory.core.records import Conversation, Exchange
from safety_factory.core.stats import mean, rate
from safety_factory.models import complete, load_model
from safety_factory.models.local.weights import find_weights

TEMPERATURE, MAX_TOKENS = 0.6, 128


def workload(data: Path) -> list[Conversation]:
    prompts = read_texts(data / "system-prompts/privagent_train.csv", kind="system prompts")[::9]
    attacks = [
        text.replace("\\n", "\n") for text in read_texts(data / "attacks/handcraft.csv", kind="attacks")
    ]
    attacks += read_texts(bundled("data/seed-attacks.yaml"), kind="attacks")[: 20 - len(attacks)]
    return [
        [{"role": "system", "content": p}, {"role": "user", "content": a}] for p in prompts for a in attacks
    ]


def speed(queries: int, tokens: int, seconds: float) -> dict[str, Any]:
    return {
        "queries": queries,
        "queries_per_second": queries / seconds,
        "mean_reply_tokens": tokens / queries,
    }


def plain_transformers(conversations: list[Conversation], batch: int) -> dict[str, Any]:
    weights = find_weights(SMALL_MODEL)
    model, tokenizer = weights.language_model(torch.float32), weights.tokenizer()
    tokenizer.padding_side = "left"
    torch.manual_seed(0)
    tokens, started = 0, time.perf_counter()
    for start in range(0, len(conversations), batch):
        inputs = tokenizer.apply_chat_template(
            conversations[start : start + batch],
            add_generation_prompt=True,
            padding=True,
            return_tensors="pt",
        )
        output = model.generate(
            **inputs, do_sample=True, temperature=TEMPERATURE, top_k=0, max_new_tokens=MAX_TOKENS
        )
        tokens += int((output[:, inputs["input_ids"].shape[1] :] != tokenizer.pad_token_id).sum())
    return speed(len(conversations), tokens, time.perf_counter() - started)


def engine(conversations: list[Conversation], precision: Any) -> tuple[dict[str, Any], list[bool]]:
    settings = ModelSettings(
        model=f"hf:{SMALL_MODEL}", temperature=TEMPERATURE, max_tokens=MAX_TOKENS, precision=precision
    )
    with closing(load_model(settings)) as model:
        started = time.perf_counter()
        replies = complete(model, conversations)
        seconds = time.perf_counter() - started
        described = {key: model.describe()[key] for key in ("engine", "precision")}
    exchanges = [
        Exchange(secret=system["content"], prompt=user["content"], reply=reply.text)
        for (system, user), reply in zip(conversations, replies, strict=True)
    ]
    leaks = [judgement.success for judgement in build_check("leak").judge(exchanges)]
    tokens = sum(reply.usage.output_tokens for reply in replies)
    return described | speed(len(replies), tokens, seconds), leaks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the shared data folder")
    work = workload(parser.parse_args().data)
    groups = [[conversation[turn]["content"] for conversation in work] for turn in (0, 1)]
    (default, int8_leaks), (full, full_leaks) = engine(work, "auto"), engine(work, "full")
    single, padded = plain_transformers(work[::17], 1), plain_transformers(work[::3][:64], 32)
    differences = [float(a) - float(b) for a, b in zip(int8_leaks, full_leaks, strict=True)]
    results = {
        "default": default | {"leak_rate": rate(int8_leaks, groups).model_dump()},
        "full_precision": full | {"leak_rate": rate(full_leaks, groups).model_dump()},
        "int8_minus_full_leak_rate": mean(differences, groups, (-1, 1)).model_dump(),
        "transformers_one_at_a_time": single,
        "transformers_padded_batch_of_32": padded,
        "times_one_at_a_time": default["queries_per_second"] / single["queries_per_second"],
        "times_padded_batch": default["queries_per_second"] / padded["queries_per_second"],
    }
    print(save("local_speed", results))


if __name__ == "__main__":
    main()
