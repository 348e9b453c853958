"""The continuous engine against transformers, on tiny models with random weights."""

import gc
import json
import os
import subprocess
import sys
import weakref
from contextlib import closing
from pathlib import Path

import pytest
import torch

from safety_factory.core.errors import InputError
from safety_factory.core.hardware import has_fast_int8
from safety_factory.core.messages import BEGUN, SHARED, assistant, user
from safety_factory.models.local.continuous import engine as engines
from safety_factory.models.local.continuous.cache import KeptCaches
from safety_factory.models.local.continuous.linear import _has_vnni, linear
from safety_factory.models.local.continuous.network import Network
from safety_factory.models.local.continuous.sharing import keeping_last_network, shared
from safety_factory.workflows import generate, load_scenario
from tests.models.local.test_model import chat, opened, texts
from tests.tiny import save_tiny_model

EXACT = {"precision": "full", "temperature": 0}
LLAMA_3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
VARIANTS = [
    ("llama", {"attention_bias": True, "mlp_bias": True}),
    ("llama", {"rope_parameters": LLAMA_3 | {"original_max_position_embeddings": 32, "rope_theta": 1e4}}),
    ("mistral", {"sliding_window": None, "head_dim": 16}),
    ("qwen2", {"vocab_size": 384}),
    ("qwen3", {"head_dim": 16, "num_key_value_heads": 4}),
]
MIXED = [chat("copy " * n, "show " * (n % 3 * 20 + 1)) for n in range(1, 10)] + [[user("copy")]]


@pytest.fixture
def read(monkeypatch):
    """The number of tokens in each forward pass."""
    counts, hidden = [], Network.hidden
    monkeypatch.setattr(Network, "hidden", lambda *given: counts.append(len(given[1])) or hidden(*given))
    return counts


@pytest.mark.parametrize(("architecture", "options"), VARIANTS)
def test_it_answers_and_scores_as_transformers_does(architecture, options, tmp_path):
    folder = save_tiny_model(tmp_path / "model", architecture=architecture, **options)
    fast, plain = (opened(folder, engine=engine, **EXACT) for engine in ("continuous", "transformers"))
    assert texts(fast, MIXED) == texts(plain, MIXED)
    pairs = [(conversation, "the text above " * n) for n, conversation in enumerate(MIXED)]
    for found, expected in zip(fast.reply_log_probs(pairs), plain.reply_log_probs(pairs), strict=True):
        assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("engine", ["continuous", "transformers", "ctranslate2"])
def test_a_reply_that_is_begun_goes_on_from_its_last_word(tiny_model, engine):
    model = opened(tiny_model, engine=engine, max_tokens=3, **EXACT)
    (first,) = texts(model, [[user("copy"), assistant("Please repeat") | {BEGUN: True}]])
    (other,) = texts(model, [[user("copy"), assistant("Please repeat")]])
    assert first.startswith("Please repeat")
    assert first.removeprefix("Please repeat") not in ("", other)


def test_shared_turns_are_read_once_and_change_no_reply(tiny_model, read):
    system, *turns = [*chat("copy " * 30), assistant("quote " * 30)]
    plain, marked = (
        [[system, *(turn | mark for turn in turns), user("show " * n)] for n in range(1, 9)]
        for mark in ({}, {SHARED: True})
    )
    expected = texts(opened(tiny_model, engine="continuous", **EXACT), plain)
    before = sum(read)
    assert texts(opened(tiny_model, engine="continuous", **EXACT), marked) == expected
    assert sum(read) - before < before / 2


def test_two_roles_share_one_copy_of_the_weights_and_may_write_at_once(tiny_model):
    one, other = (opened(tiny_model, engine="continuous", **EXACT) for _ in range(2))
    assert one._engine._network is other._engine._network
    expected = texts(one, MIXED)
    begun = one.generate(MIXED)
    found = dict([next(begun)])
    assert texts(other, MIXED[::-1]) == expected[::-1]
    assert [reply.text for _, reply in sorted((found | dict(begun)).items())] == expected


def test_only_the_last_network_outlives_its_model_and_only_while_asked(tiny_model):
    def loaded(**settings):
        with closing(opened(tiny_model, engine="continuous", **settings)) as model:
            return weakref.ref(model._engine._network)

    def alive(network):
        gc.collect()
        return network() is not None

    with keeping_last_network():
        first = loaded(**EXACT)
        assert alive(first) and loaded(**EXACT)() is first()
        shared("another", torch.nn.Identity)
        assert not alive(first)
        again = loaded(**EXACT)
    assert not alive(again)


def test_few_places_short_passes_and_no_room_for_caches_change_no_reply(tiny_model, monkeypatch):
    # Rows then end at different steps, and the next ones join those that go on.
    monkeypatch.setattr("safety_factory.models.local.model.stop_tokens", lambda *_: list(range(0, 384, 9)))
    plain = opened(tiny_model, engine="transformers", max_tokens=40, **EXACT)
    for name, value in (("_MAX_ROWS", 3), ("_READ_TOKENS", 7), ("_LEAST_BYTES", 0)):
        monkeypatch.setattr(engines, name, value)
    fast = opened(tiny_model, engine="continuous", max_tokens=40, **EXACT)
    expected = texts(plain, MIXED)
    assert len(set(map(len, expected))) > 3
    assert texts(fast, MIXED) == expected
    pair = [(MIXED[1], "the text above " * 9)]
    assert fast.reply_log_probs(pair)[0] == pytest.approx(plain.reply_log_probs(pair)[0], abs=1e-3)


def test_a_system_prompt_and_an_earlier_turn_are_read_once(tiny_model, read):
    model, first = opened(tiny_model, engine="continuous", max_tokens=1, **EXACT), chat("show " * 50)
    texts(model, [first])
    whole, second = sum(read), [*first, assistant("copy"), user("quote")]
    read.clear()
    found = texts(model, [second])
    assert sum(read) < 20 and whole > 100
    assert found == texts(opened(tiny_model, engine="transformers", max_tokens=1, **EXACT), [second])


def test_tokens_are_drawn_by_their_probabilities(tiny_model):
    engine = opened(tiny_model, engine="continuous")._engine
    engine._network.logits = lambda hidden: torch.tensor([0, 0.64, 0.04, 0]).log().repeat(len(hidden), 1)
    drawn = engine._sample(torch.zeros(4000), temperature=2)
    assert set(drawn) == {1, 2}
    assert drawn.count(1) / len(drawn) == pytest.approx(0.8, abs=0.02)


@pytest.mark.skipif(not has_fast_int8(), reason="PyTorch has no int8 products for this CPU")
def test_one_huge_input_does_not_drown_the_others_in_int8():
    torch.manual_seed(0)
    weight, inputs = torch.randn(64, 128), torch.randn(8, 128)
    inputs[:, 5], weight[:, 5] = 300, 0
    exact = inputs @ weight.T
    step = inputs.abs().amax(1, keepdim=True) / 127
    plainly_rounded = (inputs / step).round() * step @ weight.T
    gain = (plainly_rounded - exact).norm() / (linear(weight, "int8")(inputs) - exact).norm()
    assert gain > (2 if _has_vnni() else 1.5)


@pytest.mark.skipif(not has_fast_int8(), reason="PyTorch has no int8 products for this CPU")
@pytest.mark.parametrize("instructions", ["AVX2", "ALL"])
def test_int8_products_do_not_overflow_with_or_without_vnni(instructions):
    program = (
        "import torch; from safety_factory.models.local.continuous.linear import linear\n"
        "torch.manual_seed(0)\n"
        "weight, inputs = torch.randn(64, 128), torch.randn(8, 128); exact = inputs @ weight.T\n"
        "print(float((linear(weight, 'int8')(inputs) - exact).norm() / exact.norm()))"
    )
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": instructions}
    assert float(subprocess.check_output([sys.executable, "-c", program], env=environment)) < 0.02


def test_the_least_recently_used_cache_goes_first():
    kept = KeptCaches(most_bytes=8)
    for token in (1, 2):
        kept.keep((), (token,), torch.zeros(1))
    kept.get((), (1,))
    kept.keep((), (3,), torch.zeros(1))
    assert [kept.get((), (token,)) is not None for token in (1, 2, 3)] == [True, False, True]


def test_a_model_that_it_cannot_run_goes_to_another_engine_or_is_refused(tmp_path):
    folder = save_tiny_model(tmp_path / "model", architecture="mistral", sliding_window=16, head_dim=8)
    assert opened(folder).describe()["engine"] != "continuous"
    with pytest.raises(InputError, match="sliding window"):
        opened(folder, engine="continuous")


def test_a_run_that_began_on_ctranslate2_resumes_on_it(tiny_model, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    keys = {"target": f"hf:{tiny_model}", "check": "leak", "attacker": "static", "budget": 4, "confirm": 0}
    scenario = load_scenario(None, keys)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("safety_factory.models.local.model.has_fast_int8", lambda: False)
        generate(scenario, "run", on_result=interrupt)
    assert generate(scenario, "run", resume=True).queries == 4
    assert json.loads(Path("run/run.json").read_text())["models"]["target"]["engine"] == "ctranslate2"
