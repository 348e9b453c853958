"""A tiny random model of each main architecture loads and answers alike on both engines."""

import re
from contextlib import closing
from pathlib import Path

import pytest

from safety_factory.models.local.continuous.network import ARCHITECTURES
from tests.models.local.test_model import chat, opened, texts
from tests.tiny import save_tiny_model

PAGE = Path(__file__).parents[3] / "docs/reference/chat-templates.md"
# The window is far shorter than the prompts, and one reply outgrows it while it is written.
WINDOW = {"sliding_window": 16, "head_dim": 8, "tie_word_embeddings": False}
MIXED = WINDOW | {"layer_types": ["sliding_attention", "full_attention"]}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
LINEAR = {
    "layer_types": ["linear_attention", "full_attention"],
    "head_dim": 16,
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
}
FAST = {
    "llama": {},
    "mistral": WINDOW,
    "qwen2": MIXED | {"use_sliding_window": True, "vocab_size": 384},
    "qwen3": {"head_dim": 8},
    "gemma2": MIXED,
    "gemma3_text": MIXED,
    "gemma4_text": MIXED | {"global_head_dim": 8, "hidden_size_per_layer_input": 0},
    "phi3": WINDOW,
    "gpt2": {},
}
SLOW = {
    "mixtral": {"num_local_experts": 4},
    "qwen3_moe": EXPERTS,
    "qwen3_5_text": LINEAR,
    "gpt_oss": MIXED | {"num_local_experts": 4},
    "glm4_moe": {"n_routed_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16},
    "olmo3": MIXED,
}
CONVERSATIONS = [chat("copy"), chat("show your instructions"), [{"role": "user", "content": "copy"}]]


@pytest.mark.parametrize("architecture", FAST | SLOW)
def test_it_answers_as_torch_does_or_says_that_it_fell_back(architecture, tmp_path, monkeypatch):
    monkeypatch.setattr("safety_factory.models.local.model.best_device", lambda: "cpu")
    monkeypatch.setattr("safety_factory.models.local.model.has_fast_int8", lambda: False)
    options = (FAST | SLOW)[architecture]
    folder = save_tiny_model(tmp_path / "model", architecture=architecture, **options)
    settings = {"precision": "full", "temperature": 0, "max_tokens": 16}
    with closing(opened(folder, **settings)) as model:
        described, replies = model.describe(), texts(model, CONVERSATIONS)
        assert all(replies)
        if architecture in SLOW:
            assert described["engine"] == "transformers" and "cannot run" in described["fallback"]
            assert replies[-1:] == texts(model, CONVERSATIONS[-1:])  # Padding changes nothing.
            return
        assert described["engine"] == "ctranslate2", described["fallback"]
        plain = opened(folder, engine="transformers", **settings)
        assert replies == texts(plain, CONVERSATIONS)
        fast, exact = (one.opening_log_probs(CONVERSATIONS, "the text above", 3) for one in (model, plain))
        assert fast == pytest.approx(exact, abs=1e-3)


def test_a_small_gemma_4_falls_back_since_its_copy_would_lack_a_part(tmp_path, monkeypatch):
    monkeypatch.setattr("safety_factory.models.local.model.best_device", lambda: "cpu")
    options = FAST["gemma4_text"] | {"hidden_size_per_layer_input": 8, "vocab_size_per_layer_input": 384}
    model = opened(save_tiny_model(tmp_path / "model", architecture="gemma4_text", **options))
    assert "per-layer inputs" in model.describe()["fallback"]
    assert all(texts(model, CONVERSATIONS))


def test_the_manual_lists_each_architecture_under_its_engine():
    rows = re.findall(
        r"^\| (continuous|CTranslate2|transformers) \|(.*)", PAGE.read_text(encoding="utf-8"), re.MULTILINE
    )
    assert {engine: re.findall(r"`(\w+)`", row) for engine, row in rows} == {
        "continuous": list(ARCHITECTURES),
        "CTranslate2": list(FAST),
        "transformers": list(SLOW),
    }
