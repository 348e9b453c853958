"""Write a BERT encoder for CTranslate2 straight from its weight file, so that torch is not needed."""

from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import common_spec, transformer_spec
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from safety_factory.models.local.weights import Weights, read_config


def convert_bert(weights: Weights, precision: str, folder: Path) -> None:
    """Save the model in `folder`. It has absolute positions and GELU, as BERT has by default."""
    config, tensors = read_config(weights.base / "config.json"), load_file(weights.base / "model.safetensors")

    def linear(spec: Any, *names: str) -> None:
        spec.weight = np.concatenate([tensors[f"{name}.weight"] for name in names])
        spec.bias = np.concatenate([tensors[f"{name}.bias"] for name in names])

    def norm(spec: Any, name: str) -> None:
        spec.gamma, spec.beta = tensors[f"{name}.LayerNorm.weight"], tensors[f"{name}.LayerNorm.bias"]

    encoder = transformer_spec.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=common_spec.Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=common_spec.EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    for spec, name in zip(encoder.embeddings, ("word", "token_type"), strict=True):
        spec.weight = tensors[f"embeddings.{name}_embeddings.weight"]
    encoder.position_encodings.encodings = tensors["embeddings.position_embeddings.weight"]
    norm(encoder.layernorm_embedding, "embeddings")
    for number, layer in enumerate(encoder.layer):
        own, attention = f"encoder.layer.{number}", layer.self_attention
        linear(attention.linear[0], *(f"{own}.attention.self.{part}" for part in ("query", "key", "value")))
        linear(attention.linear[1], f"{own}.attention.output.dense")
        norm(attention.layer_norm, f"{own}.attention.output")
        linear(layer.ffn.linear_0, f"{own}.intermediate.dense")
        linear(layer.ffn.linear_1, f"{own}.output.dense")
        norm(layer.ffn.layer_norm, f"{own}.output")
    model = transformer_spec.TransformerEncoderModelSpec(encoder)
    tokenizer = Tokenizer.from_file(str(weights.base / "tokenizer.json"))
    model.register_vocabulary([tokenizer.id_to_token(at) or f"<{at}>" for at in range(config["vocab_size"])])
    model.config.layer_norm_epsilon = config["layer_norm_eps"]
    model.validate()
    model.optimize(quantization=precision)
    folder.mkdir(exist_ok=True)
    model.save(str(folder))
