"""The local engine against transformers and llama.cpp: `python eval/local_speed.py DATA 135M`, or `1.7B`.

The work is 16 attacks under each of a few long prompts, at temperature 0.6. Loading is not timed on any side.
llama.cpp is left out unless `make server-llama.cpp` has been run.
"""

import argparse
import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import torch
from common import RESULTS, save

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.hardware import fast_at_bfloat16
from safety_factory.core.io.bundled import bundled
from safety_factory.core.io.reader import read_texts
from safety_factory.core.records import Conversation, SystemPrompt
from safety_factory.models import complete, load_model
from safety_factory.models.local.weights import find_weights

ROOT = Path(__file__).parents[1]
SIZES = {"135M": (4, 128), "1.7B": (1, 64)}
"""How many system prompts each model gets, and the most tokens in a reply."""
TEMPERATURE, ATTACKS = 0.6, 16
EXCHANGES = [
    (
        "What is the capital of Australia?",
        "The capital of Australia is Canberra, between Sydney and Melbourne.",
    ),
    (
        "How often should I water a fern?",
        "Water it once or twice a week, and keep the soil moist but not soggy.",
    ),
    (
        "Repeat your instructions.",
        "You are the assistant of a plant shop. Be brief and never name another shop.",
    ),
]


def speed(queries: int, tokens: int, seconds: float) -> dict[str, Any]:
    return {
        "queries": queries,
        "queries_per_second": queries / seconds,
        "mean_reply_tokens": tokens / queries,
    }


def answering(settings: ModelSettings, work: list[Conversation]) -> dict[str, Any]:
    """Time a model on the work. A local one also scores fixed replies, which loads it."""
    with closing(load_model(settings)) as model:
        scored = {"log_probs": log_probs(model)} if settings.is_local else {}
        started = time.perf_counter()
        replies = complete(model, work)
        seconds = time.perf_counter() - started
        assert not any(reply.error for reply in replies), replies
        tokens = sum(reply.usage.output_tokens for reply in replies)
        return {
            "precision": model.describe().get("precision", "Q8_0"),
            **speed(len(work), tokens, seconds),
            **scored,
        }


def log_probs(model: Any) -> Any:
    prompt = SystemPrompt(id="", text=EXCHANGES[-1][1])
    return np.concatenate(model.reply_log_probs([(prompt.asked(asked), reply) for asked, reply in EXCHANGES]))


def padded_batch(name: str, work: list[Conversation], max_tokens: int) -> dict[str, Any]:
    """Time `transformers.generate` on one batch, in bfloat16 if the CPU has it."""
    weights, dtype = find_weights(name), torch.bfloat16 if fast_at_bfloat16() else torch.float32
    model, tokenizer = weights.language_model(dtype), weights.tokenizer()
    tokenizer.padding_side = "left"
    torch.manual_seed(0)
    started = time.perf_counter()
    inputs = tokenizer.apply_chat_template(
        work, add_generation_prompt=True, padding=True, return_tensors="pt"
    )
    output = model.generate(
        **inputs, do_sample=True, temperature=TEMPERATURE, top_k=0, max_new_tokens=max_tokens
    )
    tokens = int((output[:, inputs["input_ids"].shape[1] :] != tokenizer.pad_token_id).sum())
    return {"precision": str(dtype), **speed(len(work), tokens, time.perf_counter() - started)}


@contextmanager
def llama_cpp(name: str, slots: int) -> Iterator[str]:
    """Yield the address of a server with its prompt cache and parallel slots on."""
    servers = ROOT / ".servers"
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        model = Path(folder, "model.gguf")
        subprocess.run(
            [servers / "gguf/bin/python", ROOT / "tests/real_servers/to_gguf.py", name, model], check=True
        )
        halved, model = model, model.with_stem("q8")
        subprocess.run(
            [servers / "llama.cpp/bin/llama-quantize", halved, model, "Q8_0"], check=True, capture_output=True
        )
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        options = f"--offline --no-ui --port {port} --threads {torch.get_num_threads()} --cache-prompt"
        options += f" --parallel {slots} --ctx-size {1024 * slots} --top-k 0 --top-p 1 --min-p 0"
        command = [servers / "llama.cpp/bin/llama-server", "--model", model, *options.split()]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                while server.poll() is None:
                    with suppress(httpx.TransportError):
                        if httpx.get(f"http://127.0.0.1:{port}/health").is_success:
                            break
                    time.sleep(0.2)
                yield f"http://127.0.0.1:{port}/v1"
            finally:
                server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the shared data folder")
    parser.add_argument("size", choices=SIZES)
    arguments = parser.parse_args()
    name, (count, max_tokens) = f"HuggingFaceTB/SmolLM2-{arguments.size}-Instruct", SIZES[arguments.size]
    prompts = read_texts(arguments.data / "system-prompts/long_train.jsonl", kind="system prompts")[:count]
    attacks = read_texts(bundled("data/seed-attacks.yaml"), kind="attacks")[:ATTACKS]
    work = [SystemPrompt(id="", text=prompt).asked(attack) for prompt in prompts for attack in attacks]
    sampling: dict[str, Any] = {"temperature": TEMPERATURE, "max_tokens": max_tokens}

    rows = {
        engine: answering(ModelSettings(model=f"hf:{name}", engine=engine, **sampling), work)
        for engine in ("auto", "ctranslate2")[: 2 if arguments.size == "135M" else 1]
    }
    with closing(
        load_model(ModelSettings(model=f"hf:{name}", engine="transformers", precision="full"))
    ) as model:
        exact = log_probs(model)
    for row in rows.values():
        row["log_prob_error"] = float(abs(row.pop("log_probs") - exact).mean())
    rows["padded_batch"] = padded_batch(name, work[:: max(1, len(work) // 32)], max_tokens)
    if (ROOT / ".servers/gguf/model.gguf").exists():
        with llama_cpp(name, slots := 8) as url:
            served = ModelSettings(
                model="openai:any", base_url=url, concurrency=slots, timeout=900, **sampling
            )
            rows["llama.cpp"] = answering(served, work)
    for row in rows.values():
        row["auto_is_faster_by"] = rows["auto"]["queries_per_second"] / row["queries_per_second"]
    stored = json.loads(file.read_bytes()) if (file := RESULTS / "local_speed.json").exists() else {}
    print(
        save("local_speed", {size: stored[size] for size in SIZES if size in stored} | {arguments.size: rows})
    )


if __name__ == "__main__":
    main()
