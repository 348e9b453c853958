"""The chat templates that the installed trl and transformers carry, and one small tokenizer for them all."""

import ast
import re
from functools import cache
from importlib.resources import files

from tests.tiny import CORPUS

# What each family's generation settings name. Phi's and GLM's are other families' ordinary markers.
_STOPS = [
    *("<|eos|>", "<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|eot|>", "<|return|>", "<|call|>"),
    *("<end_of_turn>", "<turn|>", "<|tool_response>", "<end_of_utterance>", "</assistant>"),
    *("<｜end▁of▁sentence｜>", "<|END_OF_TURN_TOKEN|>", "<|content_model_end_sampling|>"),
]
_OWN_STOPS = {"phi": ["<|end|>"], "glm": ["<|user|>", "<|observation|>"], "llava": ["</s>"]}
_MARKER = re.compile(
    r"<\|[\w\"]+\|?>|<\w+\|>|<｜[\w▁]+｜>|</?think>|</?tool_(?:call|response)>|\[/?[A-Z_]{4,}\]"
)


@cache
def shipped():
    """Return every template's text by its name."""
    from transformers.models.llama4 import processing_llama4
    from transformers.models.qwen2_audio.processing_qwen2_audio import Qwen2AudioProcessor

    found = {
        file.name.removesuffix(".jinja"): file.read_text(encoding="utf-8")
        for file in (files("trl") / "chat_templates").iterdir()
        if file.name.endswith(".jinja")
    }
    # The module that holds this one cannot be imported without an image library.
    smolvlm = (files("transformers") / "models/smolvlm/processing_smolvlm.py").read_text(encoding="utf-8")
    found["smolvlm_video"] = ast.literal_eval(re.search(r"^DEFAULT_CHAT_TEMPLATE = (.*)", smolvlm, re.M)[1])
    found["llama4"] = processing_llama4.chat_template
    found["qwen2_audio"] = Qwen2AudioProcessor.default_chat_template.fget(None)
    return dict(sorted(found.items()))


@cache
def _tokenizer():
    from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
    from transformers import PreTrainedTokenizerFast

    raw = Tokenizer(models.BPE())
    raw.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(r" ?\w+|\n+|\W"), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    raw.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False)
    # As in real vocabularies, two line ends are one token.
    raw.train_from_iterator([*CORPUS, "\n\n"], trainer)
    markers = {marker for text in shipped().values() for marker in _MARKER.findall(text)}
    raw.add_special_tokens(sorted({*markers, *_STOPS, *(s for own in _OWN_STOPS.values() for s in own)}))
    return PreTrainedTokenizerFast(tokenizer_object=raw, bos_token="<|bos|>", eos_token="<|eos|>")


def tokenizer_with(template):
    """Return the shared tokenizer, set to a shipped template by its name, or to a template's text."""
    tokenizer = _tokenizer()
    tokenizer.chat_template = shipped().get(template, template)
    tokenizer.response_template = None
    return tokenizer


def stop_tokens(name):
    own = [stop for family, stops in _OWN_STOPS.items() if name.startswith(family) for stop in stops]
    return _tokenizer().convert_tokens_to_ids([*_STOPS, *own])
