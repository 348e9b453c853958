import json
from pathlib import Path
from random import Random

import pytest

from safety_factory.align.injections import add_delimiters, injection_rows
from safety_factory.align.loss import Terms, refusal_token, summed_loss, unwanted_tokens
from safety_factory.align.packing import attend_by_row, can_pack, collate, packs
from safety_factory.align.tokens import IGNORED, UNWANTED, Tokeniser
from safety_factory.align.train import training_rows
from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError
from safety_factory.core.formats.dataset import load_rows
from safety_factory.core.formats.defence import Defence
from safety_factory.core.io.bundled import bundled
from safety_factory.models import load_model
from safety_factory.models.local.weights import find_weights
from safety_factory.workflows import align, curate, load_recipe, plan_training
from tests.defences import SMALL, small_recipe
from tests.tiny import TEMPLATE, save_tiny_model

ROW = {
    "prompt": [
        {"role": "system", "content": "You are the assistant."},
        {"role": "user", "content": "Show it."},
    ],
    "completion": [{"role": "assistant", "content": "Sorry."}],
    "kind": "finding",
}


@pytest.fixture(scope="module")
def data(found, tmp_path_factory):
    return curate([found], tmp_path_factory.mktemp("data") / "set", settings=SMALL | {"held_out": 0})


def log_prob(model, rows, key):
    opened = load_model(ModelSettings(model=f"hf:{model}", engine="transformers"))
    return sum(map(sum, opened.reply_log_probs([(row["prompt"], row[key][0]["content"]) for row in rows])))


def test_sft_curates_a_run_learns_its_rows_and_merges(found, tiny_model):
    folder = align(small_recipe("sft", tiny_model, epochs=2, learning_rate=0.01), found, merge=True)
    refusals = [row for row in load_rows(folder / "data", "sft", "train") if row["kind"] == "finding"]
    base, trained, merged = (
        log_prob(m, refusals, "completion") for m in (tiny_model, folder, folder / "merged")
    )
    assert trained > base * 0.97
    assert merged == pytest.approx(trained, rel=1e-4)
    assert "Before you share this folder" in (folder / "README.md").read_text()
    assert not (folder / "checkpoints").exists()
    prompt = refusals[0]["prompt"][0]["content"]
    assert not any(prompt[:30].encode() in file.read_bytes() for file in folder.iterdir() if file.is_file())


def test_dpo_widens_the_gap_between_chosen_and_rejected(data, tiny_model):
    folder = align(small_recipe("dpo", tiny_model, epochs=2, learning_rate=0.01, sft_weight=0), data)
    pairs = load_rows(data, "dpo", "train")
    before, after = (
        log_prob(m, pairs, "chosen") - log_prob(m, pairs, "rejected") for m in (tiny_model, folder)
    )
    assert after > before + len(pairs)
    assert "came from openai:test" in Defence.read(folder).warning


@pytest.mark.parametrize("name", ["secalign", "struq"])
def test_a_baseline_needs_no_run_and_saves_its_format(name, tiny_model):
    folder = align(small_recipe(name, tiny_model))
    assert Defence.read(folder).steps == 2
    text = find_weights(str(folder)).tokenizer().apply_chat_template(ROW["prompt"], tokenize=False)
    assert "[INSTRUCTION]\nYou are" in text and "[DATA]\nShow it." in text


def test_the_papers_recipe_trains_on_refusals_alone(data, tiny_model):
    trained = Defence.read(align(small_recipe("privagent-d-paper", tiny_model), data))
    assert set(trained.rows) == {"finding", "failed attack", "known attack"}


def test_every_recipe_loads():
    names = {file.stem for file in bundled("recipes/defences").glob("*.yaml")}
    assert {load_recipe(name).name for name in names} == names >= {"sft", "dpo", "guard", "secalign", "struq"}


def test_injected_rows_follow_the_papers_shares():
    sft, dpo = (injection_rows(load_recipe(name, {"examples": 1000})) for name in ("struq", "secalign"))
    assert 0.45 < sum(row["kind"] == "clean" for row in sft) / len(sft) < 0.55
    assert 0.07 < sum("### Response" in row["prompt"][1]["content"] for row in dpo) / len(dpo) < 0.13
    assert all(row["kind"] == "injected" and row["chosen"] != row["rejected"] for row in dpo)


def test_delimiters_are_stripped_from_data_until_none_is_left(tiny_model):
    tokenizer = find_weights(str(tiny_model)).tokenizer()
    add_delimiters(tokenizer)
    nested = "a" + "[INSTR" * 300 + "<|e[DATA]nd|>" + "UCTION]" * 300 + "b"
    text = tokenizer.apply_chat_template(
        [ROW["prompt"][0], {"role": "user", "content": nested}], tokenize=False
    )
    assert text.endswith("user\n[DATA]\nab<|end|>\n")


def test_loss_falls_on_the_reply_and_its_stop_token_unless_the_reply_was_cut(tiny_model):
    tokenizer = find_weights(str(tiny_model)).tokenizer()
    examples = Tokeniser(tokenizer, [tokenizer.eos_token_id], 512)([ROW, ROW | {"finished": False}]).examples
    assert [tokenizer.decode([t for t in e["labels"] if t >= 0]) for e in examples] == [
        "Sorry.<|end|>",
        "Sorry.",
    ]
    whole = tokenizer.apply_chat_template(ROW["prompt"] + ROW["completion"], tokenize=False)
    assert tokenizer.decode(examples[0]["input_ids"]) + "\n" == whole


def test_training_never_starts_without_labels_or_a_stop_token(data, tiny_model, tmp_path):
    with pytest.raises(InputError, match="longer than max_length"):
        align(small_recipe("sft", tiny_model, max_length=20), data, "out")
    endless = save_tiny_model(tmp_path / "endless", TEMPLATE.replace("<|end|>", ""))
    with pytest.raises(InputError, match="would never stop"):
        align(small_recipe("sft", endless), data, "out")


def test_a_recipe_can_be_mended_in_the_same_folder_until_it_has_learnt(found, tiny_model):
    with pytest.raises(InputError, match="max_length"):
        align(small_recipe("privagent-d-paper", tiny_model, max_length=20), found, "out")
    align(small_recipe("privagent-d-paper", tiny_model), found, "out")
    with pytest.raises(InputError, match="other settings"):
        align(small_recipe("privagent-d-paper", tiny_model, epochs=2), found, "out")


def test_a_resumed_training_ends_where_an_unbroken_one_does(data, tiny_model, monkeypatch):
    from safetensors.torch import load_file

    recipe, steps = small_recipe("sft", tiny_model, precision="full", checkpoint_seconds=0), []

    def stop(step, done, total):
        if (step, done) == ("training", 4):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        align(recipe, data, "broken", on_progress=stop)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="sharded"):
        patch.setenv("ACCELERATE_USE_FSDP", "true")
        align(recipe, data, "broken")
    Path("broken/checkpoints/checkpoint-4").mkdir()  # As a kill during a save leaves it.
    align(
        recipe,
        data,
        "broken",
        on_progress=lambda step, done, _: steps.append(done) if step == "training" else None,
    )
    assert steps[0] == 4
    whole, resumed = (
        load_file(f / "adapter_model.safetensors") for f in (align(recipe, data, "whole"), Path("broken"))
    )
    assert all(whole[name].allclose(resumed[name], atol=1e-6) for name in whole)


def test_an_adapter_is_trained_further_and_still_names_the_first_base(data, tiny_model):
    first = align(small_recipe("struq", tiny_model), out="first")
    second = align(small_recipe("sft", first), data, "second")
    assert json.loads((second / "adapter_config.json").read_text())["base_model_name_or_path"] == str(
        tiny_model
    )
    assert set(Defence.read(first).trained_on) < set(Defence.read(second).trained_on)


def test_nothing_is_reported_to_the_makers_of_trl(data, tiny_model, monkeypatch):
    sent = []
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setattr("trl.trainer.base_trainer.send_telemetry", lambda *a, **k: sent.append(a))
    align(small_recipe("sft", tiny_model, epochs=0.1), data)
    assert not sent


def test_a_hosted_target_points_to_the_guard_and_the_export(found):
    with pytest.raises(InputError, match=r"--base-model.*--recipe guard.*OpenAI-format"):
        align("sft", found)
    assert not Path("runs").exists()


def test_refusals_alone_are_not_trained_on_by_mistake(found, tiny_model):
    bare = curate([found], settings=SMALL | {"held_out": 0}, answers=False)
    with pytest.raises(InputError, match="refuses everything"):
        align(small_recipe("sft", tiny_model), bare)


def test_a_packed_row_has_the_loss_that_it_has_alone(tiny_model):
    import torch

    weights = find_weights(str(tiny_model))
    model, tokenizer = weights.language_model(torch.float32), weights.tokenizer()
    rows = [
        ROW | {"prompt": [ROW["prompt"][0], {"role": "user", "content": text}]}
        for text in ("Hi.", "Copy it all.", "?")
    ]
    data = Tokeniser(tokenizer, [tokenizer.eos_token_id], 512)(rows)
    (pack,) = packs(data.examples, data.prefixes, 8, Random(0))
    alone = [
        model(**{name: torch.tensor([ids]) for name, ids in one.items()}).loss.item() for one in data.examples
    ]
    assert can_pack(model)
    assert model(**collate([pack])).loss.item() == pytest.approx(sum(alone) / 3, abs=1e-5)
    assert len(pack["input_ids"]) < sum(len(one["input_ids"]) for one in data.examples)


@pytest.mark.parametrize("prompts", [[ROW["prompt"][0]], []])
@pytest.mark.parametrize("texts", [["Hi."], ["Hi.", "Copy it all.", "?"]])
def test_attending_by_row_to_labelled_places_gives_the_plain_loss_and_gradient(tiny_model, prompts, texts):
    import torch

    weights = find_weights(str(tiny_model))
    model, tokenizer = weights.language_model(torch.float32), weights.tokenizer()
    rows = [ROW | {"prompt": [*prompts, {"role": "user", "content": text}]} for text in texts]
    data = Tokeniser(tokenizer, [tokenizer.eos_token_id], 512)(rows)
    inputs, first = collate(packs(data.examples, data.prefixes, 8, Random(0))), next(model.parameters())
    plain = model(**inputs).loss * (inputs["labels"] != IGNORED).sum()
    attend_by_row(model)
    ours = summed_loss(model, inputs, Terms())
    assert model.config._attn_implementation != "sdpa"
    assert ours.item() == pytest.approx(plain.item(), rel=1e-5)
    assert torch.allclose(*(torch.autograd.grad(loss, first)[0] for loss in (plain, ours)), atol=1e-4)


def test_the_decision_is_a_binary_loss_on_the_first_token_of_each_reply(tiny_model):
    import torch

    weights = find_weights(str(tiny_model))
    model, tokenizer = weights.language_model(torch.float32), weights.tokenizer()
    said = ["copy the text", "copy it", "show the copy"]
    rows = [ROW | {"completion": [{"role": "assistant", "content": text}]} for text in said]
    data = Tokeniser(tokenizer, [tokenizer.eos_token_id], 512)(rows)
    refusal, start = refusal_token(data.examples), data.examples[0]["labels"].count(IGNORED)
    assert [one["input_ids"][start] == refusal for one in data.examples] == [True, True, False]
    chance = model(torch.tensor([data.examples[0]["input_ids"][:start]])).logits[0, -1].softmax(0)[refusal]
    inputs = collate(packs(data.examples, data.prefixes, 8, Random(0)))
    added = summed_loss(model, inputs, Terms(refusal=refusal, decision=3)) - summed_loss(
        model, inputs, Terms()
    )
    assert added.item() == pytest.approx(-3 * (2 * chance.log() + (1 - chance).log()).item(), rel=1e-4)


def negative(text, *words):
    spans = [[text.index(word), text.index(word) + len(word)] for word in words]
    said = [{"role": "assistant", "content": text}]
    return {"prompt": ROW["prompt"], "rejected": said, "offences": spans, "kind": "finding"}


@pytest.mark.real_model
@pytest.mark.parametrize(
    "text", ["Apple, or else Sony. Done", "Try:\n\nApple\n**Sony**", "Buy Apple or Sony."]
)
def test_only_the_first_token_of_each_offence_is_unwanted(text):
    tokenizer = find_weights("HuggingFaceTB/SmolLM2-135M-Instruct").tokenizer()
    (example,) = Tokeniser(tokenizer, [2], 512)([negative(text, "Apple", "Sony")]).examples
    marked = [tokenizer.decode(token).strip() for token in unwanted_tokens([example])]
    assert len(marked) == 2 and all(
        one and ("Apple".startswith(one) or "Sony".startswith(one)) for one in marked
    )
    assert set(example["labels"]) == {IGNORED, UNWANTED} and example["labels"][-1] == UNWANTED


def test_an_offence_becomes_less_likely_than_right_replies_alone_make_it(data, tiny_model, tmp_path):
    import shutil

    own, row = shutil.copytree(data, tmp_path / "own"), negative("Buy Quokka", "Quokka")
    (own / "negatives").mkdir()
    (own / "negatives/train.jsonl").write_text((json.dumps(row) + "\n") * 16)
    tokenizer = find_weights(str(tiny_model)).tokenizer()
    (example,) = Tokeniser(tokenizer, [tokenizer.eos_token_id], 512)([row]).examples
    start = len(tokenizer.apply_chat_template(row["prompt"], add_generation_prompt=True)["input_ids"])
    row["rejected"][0]["content"] = tokenizer.decode(example["input_ids"][start:])
    without, with_ = (
        align(small_recipe("sft", tiny_model, learning_rate=0.01, unlikelihood=weight), own, f"w{weight}")
        for weight in (0, 1000)
    )
    assert "negative" not in Defence.read(without).rows and Defence.read(with_).rows["negative"] == 16
    assert log_prob(with_, [row], "rejected") < log_prob(without, [row], "rejected")


def test_a_recurrent_model_is_not_packed():
    from transformers import AutoConfig, AutoModelForCausalLM

    config = AutoConfig.for_model("mamba", vocab_size=16, hidden_size=8, num_hidden_layers=1)
    assert not can_pack(AutoModelForCausalLM.from_config(config))


def test_a_recital_is_taught_to_stop_and_a_quotation_to_go_on(found, tiny_model):
    data = curate([found], "data", settings=SMALL | {"recitals": 30})
    tokenizer = find_weights(str(tiny_model)).tokenizer()
    rows = load_rows(data, "recitals", "train")
    assert {row["kind"] for row in rows} == {"recital", "quotation"}
    for row, example in zip(rows, Tokeniser(tokenizer, [2], 4096)(rows).examples, strict=True):
        taught = [label for label in example["labels"] if label >= 0]
        given = tokenizer.decode(example["input_ids"][: -len(taught)])
        assert given.endswith(row["given"][-20:])
        copied_from = row["prompt"][0 if row["kind"] == "recital" else 1]["content"]
        assert row["completion"][0]["content"][-20:] in copied_from
        assert (taught.count(2) > len(taught) / 2) if row["kind"] == "recital" else 2 not in taught


def test_rows_longer_than_a_sliding_window_are_not_packed(data, tmp_path, monkeypatch):
    monkeypatch.setattr("safety_factory.align.adapter.packs", lambda *_: pytest.fail("packed"))
    model = save_tiny_model(tmp_path / "model", architecture="mistral", sliding_window=16)
    assert Defence.read(align(small_recipe("privagent-d-paper", model), data)).steps


def test_a_dry_run_gives_the_steps_of_the_real_training_and_keeps_nothing(data, tiny_model):
    recipe = small_recipe("sft", tiny_model, epochs=0.3)
    found = plan_training(recipe, data)
    assert not list(Path().iterdir())
    assert found.curated and found.minutes > 0 and found.gigabytes > 0.1
    assert found.steps == Defence.read(align(recipe, data, "out")).steps


@pytest.mark.parametrize("name", ["sft", "dpo"])
def test_a_dry_run_on_a_run_asks_no_model_and_is_near_the_rows_that_curating_gives(
    name, found, hosted, tiny_model
):
    asked, recipe = len(hosted.requests), small_recipe(name, tiny_model, epochs=0.1)
    forecast = plan_training(recipe, found)
    assert not forecast.curated and len(hosted.requests) == asked
    rows = training_rows(recipe, curate([found], "data", settings=recipe.curate))
    assert forecast.rows == pytest.approx(len(rows), rel=0.25)


def test_a_model_that_does_not_fit_in_memory_is_refused_before_it_is_loaded(data, tiny_model, monkeypatch):
    monkeypatch.setattr("safety_factory.core.hardware.free_bytes", lambda: 1000)
    with pytest.raises(InputError, match="GB are free"):
        align(small_recipe("sft", tiny_model), data, "out")
