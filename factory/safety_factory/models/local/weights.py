"""Find a Hugging Face model or LoRA adapter on disk or the Hub, and load it. No pickles, no remote code."""

import json
from dataclasses import dataclass
from os.path import expanduser
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from safety_factory.core.errors import InputError, UnavailableError
from safety_factory.core.records import fingerprint
from safety_factory.core.registry import weights_name

_FILES = ["*.json", "*.safetensors", "*.model", "*.txt", "*.jinja", "*.tiktoken"]
# Mistral's folders hold the weights twice, and transformers never reads the copy in Mistral's own layout.
_UNUSED = ["*/*", "consolidated*"]


@dataclass(frozen=True)
class Weights:
    """The folders of a model and its optional LoRA adapter, with a loader for each part."""

    base: Path
    adapter: Path | None = None

    @property
    def folders(self) -> list[Path]:
        return [self.base, self.adapter] if self.adapter else [self.base]

    @property
    def version(self) -> str:
        """Return the Hub commit, or a hash of a folder's file sizes and dates. An adapter adds its own."""
        return "+".join(_version(folder) for folder in self.folders)

    @property
    def size(self) -> int:
        """Return the bytes of the weight files that are loaded."""
        return sum((self.base / file).stat().st_size for file in _weight_files(self.base))

    def tokenizer(self) -> Any:
        """Load the tokenizer: the adapter's if it has one, as training may have changed the template."""
        from transformers import AutoTokenizer

        own = self.adapter is not None and (self.adapter / "tokenizer_config.json").exists()
        folder = self.folders[-1] if own else self.base
        # With mistral-common installed, transformers would pick a tokenizer that has no chat template.
        tokenizer = _load(AutoTokenizer, folder, mistral_format=False)
        if not tokenizer.chat_template and (file := folder / "chat_template.json").exists():
            tokenizer.chat_template = read_config(file).get("chat_template")  # An image model's processor's.
        return tokenizer

    def config(self) -> Any:
        from transformers import AutoConfig

        return _load(AutoConfig, self.base).get_text_config()

    def windows(self) -> list[int]:
        """Return for each layer how many tokens its attention looks back over, or 0 for all of them.

        The list is empty for a model with no sliding window.
        """
        config = self.config()
        window = getattr(config, "sliding_window", None) or 0
        if not window or window >= (getattr(config, "max_position_embeddings", None) or window + 1):
            return []
        kinds = getattr(config, "layer_types", None) or ["sliding_attention"] * config.num_hidden_layers
        return [window if kind == "sliding_attention" else 0 for kind in kinds]

    def language_model(self, dtype: Any, *, exact: bool = False, **options: Any) -> Any:
        """Load the causal language model in evaluation mode, with the adapter merged in.

        The sum is taken in float32, but 16-bit weights then round part of it away. With `exact`, the adapter
        of such a model stays beside its weights, as it was in training.
        """
        import torch
        from transformers import AutoModelForCausalLM

        model = _load(AutoModelForCausalLM, self.base, dtype=dtype, use_safetensors=True, **options)
        if self.adapter:
            from peft import PeftModel

            try:
                adapted = PeftModel.from_pretrained(model, str(self.adapter), autocast_adapter_dtype=True)
                apart = exact and model.dtype != torch.float32
                model = adapted.get_base_model() if apart else adapted.merge_and_unload()
            except (SafetensorError, ValueError, RuntimeError) as error:
                raise InputError(
                    f"The adapter {self.adapter} is damaged, or does not fit its base model "
                    f"({type(error).__name__}). Download or save it again."
                ) from None
        return model.eval()

    def encoder(self) -> Any:
        from transformers import AutoModel

        return _load(AutoModel, self.base, use_safetensors=True).eval()

    def encoder_decoder(self, **options: Any) -> Any:
        from transformers import AutoModelForSeq2SeqLM

        return _load(AutoModelForSeq2SeqLM, self.base, use_safetensors=True, **options).eval()

    def classifier(self, **options: Any) -> Any:
        from transformers import AutoModelForSequenceClassification

        return _load(AutoModelForSequenceClassification, self.base, use_safetensors=True, **options).eval()


def find_weights(name: str) -> Weights:
    """Resolve a folder or a Hub name. A model that is already downloaded is used without the network."""
    name = weights_name(name)
    folder = _folder(name)
    adapter_config = folder / "adapter_config.json"
    if not adapter_config.exists():
        return Weights(folder)
    base = read_config(adapter_config).get("base_model_name_or_path")
    if not base:
        raise InputError(f"{adapter_config} names no base model. Set 'base_model_name_or_path' in it.")
    return Weights(_folder(base), folder)


def read_config(file: Path) -> dict[str, Any]:
    """Read one of a model's JSON files, or raise an InputError if it is damaged."""
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError):
        raise InputError(f"{file} is damaged. Download or save the model again.") from None


def _folder(name: str) -> Path:
    """Return the folder of a complete model, downloading it if the name is the Hub's."""
    folder = Path(expanduser(name))
    if not folder.is_dir():
        if folder.is_absolute() or name.startswith(".") or name.count("/") > 1:
            raise InputError(f"The model folder {name} does not exist. Check the path.")
        folder = _download(name)
    if not _complete(folder):
        if (folder / "params.json").exists() and not any(folder.glob("model*.safetensors")):
            raise InputError(
                f"{name} has weights only in Mistral's or Meta's own layout (params.json, consolidated.*), "
                "which transformers cannot load. Name the model's Hugging Face version, or serve it yourself "
                "and use openai:NAME."
            )
        raise InputError(
            f"{name} lacks a configuration, a tokenizer or .safetensors weights. Name a folder written by "
            "save_pretrained(). Pickled weights (.bin) are not loaded, because they can run code."
        )
    return folder.resolve()


def _download(name: str) -> Path:
    """Return the cached folder of a Hub model, and download it only if it is incomplete."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache
    from huggingface_hub.errors import GatedRepoError

    try:
        for marker in ("config.json", "adapter_config.json"):
            cached = try_to_load_from_cache(name, marker)
            if isinstance(cached, str) and _complete(folder := Path(cached).parent):
                return folder
        return Path(snapshot_download(name, allow_patterns=_FILES, ignore_patterns=_UNUSED))
    except GatedRepoError:
        raise UnavailableError(
            f"{name} is gated. Ask for access at https://huggingface.co/{name}, then run `hf auth login`."
        ) from None
    except Exception as error:  # The Hub client's network errors have no common root.
        raise UnavailableError(
            f"{name} is not a folder here and could not be downloaded from the Hugging Face Hub "
            f"({type(error).__name__}). Check the name and the network, or name a local folder. A gated "
            "model, such as Prompt Guard, needs access granted on its Hub page and `hf auth login`."
        ) from None


def _complete(folder: Path) -> bool:
    """Return whether the folder holds every file that loading needs."""
    if (folder / "adapter_config.json").exists():
        return (folder / "adapter_model.safetensors").exists()
    has_vocabulary = any(any(folder.glob(name)) for name in ("tokenizer.*", "vocab.*", "tekken.json"))
    return has_vocabulary and all(
        (folder / file).exists() for file in ("config.json", *_weight_files(folder))
    )


def _weight_files(folder: Path) -> set[str]:
    """Return the names of the weight files that transformers reads: the single file, or else the shards."""
    index = folder / "model.safetensors.index.json"
    if (folder / "model.safetensors").exists() or not index.exists():
        return {"model.safetensors"}
    return set(read_config(index).get("weight_map", {}).values())


def _version(folder: Path) -> str:
    if folder.parent.name == "snapshots":
        return folder.name[:12]
    files = sorted(file for pattern in _FILES for file in folder.glob(pattern))
    return fingerprint([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])


def _load(loader: Any, folder: Path, **options: Any) -> Any:
    """Call `from_pretrained` quietly and with no remote code, turning its failures into an InputError."""
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        return loader.from_pretrained(str(folder), trust_remote_code=False, **options)
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"transformers cannot load {folder}: {cause} Models that bring their own code are not run here; "
            "serve such a model yourself and use openai:NAME."
        ) from None
