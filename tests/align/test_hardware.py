import json
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from safety_factory.core import hardware
from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.formats.defence import Defence
from safety_factory.core.io.bundled import bundled
from safety_factory.models import complete, load_model
from safety_factory.models.local import trainable
from safety_factory.models.local.trainable import chosen_precision, load_for_training
from safety_factory.models.local.weights import find_weights
from safety_factory.workflows import InputError, align, harden, load_recipe, load_scenario
from tests import launch
from tests.defences import small_recipe
from tests.servers import outside_sockets

GB = 10**9
needs_int8 = pytest.mark.skipif(
    not hardware.has_fast_int8(), reason="PyTorch has no int8 products for this CPU"
)


def assert_learnt_and_loads(folder):
    weights = load_file(Path(folder, "adapter_model.safetensors"))
    assert all(tensor.isfinite().all() and tensor.any() for tensor in weights.values())
    with closing(
        load_model(ModelSettings(model=f"hf:{folder}", engine="transformers", max_tokens=4))
    ) as model:
        assert complete(model, [[{"role": "user", "content": "Hello"}]])[0].usage.output_tokens


def test_two_processes_train_one_adapter_under_accelerate(found, tiny_model):
    recipe = small_recipe("sft", tiny_model, checkpoint_seconds=0)
    Path("recipe.yaml").write_text(recipe.model_dump_json())
    command = [
        sys.executable,
        "-P",
        launch.__file__,
        "--config_file",
        bundled("recipes/accelerate/multi-gpu.yaml"),
    ]
    command += ["-m", "safety_factory", "align", found, "--recipe", "recipe.yaml", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while process.poll() is None and not any(Path("runs").glob("*/checkpoints/*")):
            time.sleep(0.05)
        outside = outside_sockets(process.pid) if process.poll() is None else []
        printed = process.stdout.read()
    assert (process.returncode, outside) == (0, [])
    (folder,) = Path("runs").iterdir()
    together = json.loads(printed)
    alone = Defence.read(align(recipe, folder / "data", "alone"))
    assert (together["processes"], together["rows"]) == (2, alone.rows)
    assert together["steps"] == (alone.steps + 1) // 2
    assert_learnt_and_loads(folder.resolve())


@pytest.mark.parametrize(("name", "kind"), [("multi-gpu", "MULTI_GPU"), ("fsdp", "FSDP")])
def test_accelerate_reads_its_files(name, kind):
    from accelerate.commands.config.config_args import load_config_from_file

    assert load_config_from_file(str(bundled(f"recipes/accelerate/{name}.yaml"))).distributed_type == kind


def test_harden_refuses_to_run_once_in_each_process(monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(InputError, match="one process"):
        harden(load_scenario())


@pytest.mark.parametrize(
    ("memory", "fast", "size", "expected"),
    [
        (80, True, 16, "bf16"),
        (24, True, 16, "4bit"),
        (16, False, 3, "full"),
        (0, True, 140, "bf16"),
        (0, False, 3, "int8"),
        (0, False, 0.3, "full"),
    ],
)
def test_precision_follows_the_hardware(memory, fast, size, expected, monkeypatch):
    monkeypatch.setattr(hardware, "gpu_bytes", lambda: memory * GB)
    monkeypatch.setattr(hardware, "fast_at_bfloat16", lambda: fast)
    monkeypatch.setattr(hardware, "has_fast_int8", lambda: not memory)
    assert chosen_precision("auto", size * GB) == expected
    assert chosen_precision("full", size * GB) == "full"
    assert chosen_precision("auto", size * GB, quantise=False) in ("full", "bf16")


@pytest.mark.parametrize("name", ["sft", "dpo", "secalign", "struq"])
def test_a_gpu_gets_the_larger_recipe_and_overrides_still_win(name, monkeypatch):
    small = load_recipe(name, {"hardware": "cpu"})
    monkeypatch.setattr("safety_factory.core.formats.defence.best_device", lambda: "cuda")
    large = load_recipe(name)
    assert large == load_recipe(name, {"hardware": "gpu"}) == load_recipe(large, {"hardware": "auto"})
    assert large.examples + large.curate.refusals > 3 * (small.examples + small.curate.refusals)
    assert load_recipe(name, {"hardware": "cpu"}) == load_recipe(small) == small
    assert load_recipe(name, {"learning_rate": 0.5}).learning_rate == 0.5


@pytest.mark.parametrize("precision", ["bf16", "4bit"])
def test_training_in_fewer_bits_gives_an_adapter_that_loads(precision, found, tiny_model):
    frozen = load_for_training(find_weights(str(tiny_model)), precision)
    stored = frozen.model.layers[0].mlp.up_proj.weight
    assert stored.nbytes * 8 / (32 * 64) == {"bf16": 16, "4bit": 4}[precision]
    recipe = small_recipe("sft", tiny_model, precision=precision, curate__openings=0)
    assert_learnt_and_loads(align(recipe, found, "adapter").resolve())


@needs_int8
@pytest.mark.parametrize("name", ["sft", "dpo"])
def test_training_in_int8_gives_an_adapter_that_loads(name, found, tiny_model):
    recipe = small_recipe(name, tiny_model, precision="int8", curate__openings=0)
    assert_learnt_and_loads(align(recipe, found, "adapter").resolve())


@needs_int8
@pytest.mark.real_model
def test_the_gradient_through_int8_layers_points_the_same_way():
    weights = find_weights("HuggingFaceTB/SmolLM2-135M-Instruct")
    tokens = weights.tokenizer()("Water ferns twice a week, and cacti once a month.", return_tensors="pt")

    def gradient(precision):
        model = load_for_training(weights, precision)
        scale = model.model.layers[0].post_attention_layernorm.weight.requires_grad_()
        model(**tokens, labels=tokens.input_ids).loss.backward()
        return scale.grad

    rounded, exact = gradient("int8"), gradient("full")
    assert not torch.equal(rounded, exact)
    assert torch.cosine_similarity(rounded, exact, 0) > 0.9
    assert 0.8 < rounded.norm() / exact.norm() < 1.2


def test_where_int8_cannot_run_it_is_refused_by_name_and_passed_over_by_auto(tiny_model, monkeypatch):
    monkeypatch.setattr(hardware, "has_fast_int8", lambda: True)
    monkeypatch.setattr(hardware, "fast_at_bfloat16", lambda: False)
    monkeypatch.setattr(trainable, "_INT8_BYTES", 0)
    monkeypatch.setattr(trainable, "unsupported", lambda _: "its architecture is mamba")
    weights = find_weights(str(tiny_model))
    with pytest.raises(InputError, match=r"int8: its architecture is mamba\. Set the precision"):
        load_for_training(weights, "int8")
    assert load_for_training(weights, "auto").model.layers[0].mlp.up_proj.weight.shape == (64, 32)
