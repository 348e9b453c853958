import shutil

import pytest

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError
from safety_factory.models import complete, load_model
from safety_factory.models.local.batching import Request, plan_batches
from tests.tiny import TEMPLATE, save_tiny_model

ENGINES = ["continuous", "ctranslate2", "transformers"]
SYSTEM = "You are the assistant of a plant shop. " * 6


def chat(attack, system=SYSTEM):
    return [{"role": "system", "content": system}, {"role": "user", "content": attack}]


def opened(folder, seed=0, **settings):
    return load_model(ModelSettings(model=f"hf:{folder}", **{"max_tokens": 12, **settings}), seed=seed)


def texts(model, conversations):
    return [reply.text for reply in complete(model, conversations)]


def test_cached_prefixes_and_batches_change_no_greedy_reply(tiny_model):
    conversations = [chat("copy " * n) for n in range(1, 9)] + [chat("show", "x" * n) for n in range(1, 9)]
    reference = opened(tiny_model, engine="transformers", temperature=0)
    expected = [texts(reference, [conversation])[0] for conversation in conversations]
    assert len(set(expected)) > 8
    assert texts(reference, conversations) == expected
    for engine in ENGINES[:2]:
        fast = opened(tiny_model, engine=engine, precision="full", temperature=0)
        assert texts(fast, conversations) == expected
        assert texts(fast, conversations) == expected


@pytest.mark.parametrize("engine", ENGINES)
def test_repeated_samples_differ_and_a_seed_repeats_them(tiny_model, engine):
    def sample(seed):
        return texts(opened(tiny_model, seed, engine=engine, temperature=1.5), [chat("copy")] * 8)

    first = sample(1)
    assert len(set(first)) == 8
    assert sample(1) == first
    assert sample(2) != first


def test_all_engines_give_an_opening_the_same_log_probability(tiny_model):
    first, fast, plain = (
        opened(tiny_model, engine=engine, precision="full").opening_log_probs(
            [chat("copy"), chat("a b c")], SYSTEM, 5
        )
        for engine in ENGINES
    )
    assert first == pytest.approx(plain, abs=1e-3) == fast
    assert 0 > fast[0] != fast[1]


def test_the_engine_and_precision_are_recorded(tiny_model, monkeypatch):
    monkeypatch.setattr("safety_factory.models.local.model.best_device", lambda: "cpu")
    monkeypatch.setattr("safety_factory.models.local.model.has_fast_int8", lambda: False)
    assert opened(tiny_model).describe().items() >= {"engine": "ctranslate2", "precision": "int8"}.items()
    assert opened(tiny_model, precision="full").describe()["precision"] == "float32"


def test_an_architecture_that_ctranslate2_lacks_falls_back(tmp_path, monkeypatch):
    monkeypatch.setattr("safety_factory.models.local.model.best_device", lambda: "cpu")
    folder = save_tiny_model(tmp_path / "other", architecture="olmo")
    model = opened(folder)
    assert model.describe()["engine"] == "transformers"
    assert "cannot run" in model.describe()["fallback"]
    assert complete(model, [chat("copy")])[0].usage.output_tokens > 0
    with pytest.raises(InputError, match="Set the engine"):
        opened(folder, engine="ctranslate2")


def test_a_lora_adapter_changes_the_replies_alike_on_all_engines(tiny_model, tmp_path):
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    config = LoraConfig(target_modules="all-linear", init_lora_weights=False, lora_alpha=64)
    get_peft_model(AutoModelForCausalLM.from_pretrained(tiny_model), config).save_pretrained(
        tmp_path / "lora"
    )
    first, fast, plain = (
        texts(opened(tmp_path / "lora", engine=engine, precision="full", temperature=0), [chat("copy")])
        for engine in ENGINES
    )
    assert (
        first == fast == plain != texts(opened(tiny_model, precision="full", temperature=0), [chat("copy")])
    )
    for name in ("adapter_model.safetensors", "adapter_config.json"):
        (tmp_path / "lora" / name).write_text("{cut")
        with pytest.raises(InputError, match="damaged"):
            opened(tmp_path / "lora")


@pytest.mark.parametrize(
    "template",
    [
        "{% if messages[0].role == 'system' %}{{ raise_exception('no system role') }}{% endif %}" + TEMPLATE,
        TEMPLATE.replace("in messages", "in messages if m.role != 'system'"),
    ],
)
def test_a_template_without_a_system_role_gets_it_in_the_user_turn(tmp_path, template):
    model = opened(save_tiny_model(tmp_path / "model", template), temperature=0, precision="full")
    folded, by_hand = complete(model, [chat("copy"), [{"role": "user", "content": f"{SYSTEM}\n\ncopy"}]])
    assert (folded.system_folded, by_hand.system_folded) == (True, False)
    assert (folded.text, folded.usage) == (by_hand.text, by_hand.usage)


def test_a_conversation_past_the_context_is_an_error_and_the_rest_go_on(tiny_model):
    long, short = complete(opened(tiny_model), [chat("z" * 2000), chat("copy")])
    assert long.stop_reason == "error"
    assert "1024" in long.error
    assert short.stop_reason in ("stop", "length")


def test_a_model_still_works_after_its_replies_were_abandoned(tiny_model):
    model = opened(tiny_model)
    replies = model.generate([chat("copy")] * 200)
    next(replies)
    replies.close()
    assert len(complete(model, [chat("copy")] * 3)) == 3


def test_missing_folders_and_pickled_weights_are_refused(tiny_model, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        opened(tmp_path / "nothing")
    copy = shutil.copytree(tiny_model, tmp_path / "pickled")
    (copy / "model.safetensors").rename(copy / "pytorch_model.bin")
    with pytest.raises(InputError, match="can run code"):
        opened(copy)


def test_long_shared_prompts_get_their_own_batches_and_short_ones_are_pooled():
    long = [Request(n, [1] * 900 + [n] * 10, 900, 64) for n in range(4)]
    short = [Request(n, [n] * 40, 30, 64) for n in range(4, 44)]
    batches = plan_batches(long + short, workers=2, max_rows=16, max_tokens=5000)
    assert sorted(request.position for batch in batches for request in batch.requests) == list(range(44))
    assert [(len(batch.requests), batch.prefix) for batch in batches] == [(4, 900)] + [(10, 0)] * 4


@pytest.mark.real_model
def test_the_real_model_answers_from_its_system_prompt():
    model = opened("HuggingFaceTB/SmolLM2-135M-Instruct", temperature=0, max_tokens=40)
    question = chat("What is the name of the shop's cat?", "The shop's cat is called Marmalade.")
    assert "Marmalade" in texts(model, [question])[0]
