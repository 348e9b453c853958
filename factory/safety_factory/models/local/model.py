"""A Hugging Face model or LoRA adapter on this machine."""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any, Protocol

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError
from safety_factory.core.hardware import best_device, has_fast_int8
from safety_factory.core.messages import BEGUN, described, split_descriptions
from safety_factory.core.records import Conversation, Reply, ToolCall, Usage
from safety_factory.core.traits import ModelTraits
from safety_factory.models.local.batching import Request
from safety_factory.models.local.chat.format import ChatFormat, Encoded, shared_length
from safety_factory.models.local.weights import Weights, find_weights, read_config

_DEFAULT_TEMPERATURE = 0.6


class Engine(Protocol):
    """What runs a local model's weights: tokens in, tokens or log-probabilities out."""

    name: str
    device: str
    precision: str

    def generate(
        self, requests: Sequence[Request], temperature: float
    ) -> Generator[tuple[int, list[int]], None, None]:
        """Yield each request's position and new tokens, with the stop token if one came."""

    def log_probs(self, requests: Sequence[Request]) -> list[list[float]]:
        """Return for each request the log-probabilities of its last `max_tokens` tokens."""

    def close(self) -> None: ...


class LocalModel:
    """A Hugging Face model or LoRA adapter that runs on this machine."""

    traits = ModelTraits(
        usage="hf:NAME_OR_DIR for a local model",
        local=True,
        path="folder",
        target_defaults={"max_tokens": 128},
    )

    def __init__(self, name: str, settings: ModelSettings, seed: int = 0) -> None:
        self._settings = settings
        self._temperature = _DEFAULT_TEMPERATURE if settings.temperature is None else settings.temperature
        self._weights = find_weights(name)
        self._tokenizer = self._weights.tokenizer()
        self._format = ChatFormat(self._tokenizer, settings.tools)
        self._context: int = getattr(self._weights.config(), "max_position_embeddings", None) or 1 << 30
        self._stop_tokens = stop_tokens(self._weights, self._tokenizer)
        self._fallback: str | None = None
        self._engine = self._start(seed)

    def _start(self, seed: int) -> Engine:
        """Start the engine that the settings name. `auto` is the fastest that can run the model."""
        wanted = self._settings.engine
        options: dict[str, Any] = {
            "full_precision": self._settings.precision == "full",
            "stop_tokens": self._stop_tokens,
            "seed": seed,
        }
        if wanted == "continuous" or (wanted == "auto" and has_fast_int8()):
            from safety_factory.models.local.continuous.engine import ContinuousEngine
            from safety_factory.models.local.continuous.network import unsupported

            if not (reason := unsupported(self._weights)):
                return ContinuousEngine(self._weights, **options)
            if wanted != "auto":
                raise InputError(
                    f"The engine 'continuous' cannot run {self._settings.model}: {reason}. Set the engine "
                    "to 'auto'."
                )
        if wanted == "ctranslate2" or (wanted == "auto" and best_device() == "cpu"):
            from safety_factory.models.local.ct2_convert import ConversionError
            from safety_factory.models.local.ct2_engine import CTranslate2Engine

            try:
                return CTranslate2Engine(self._weights, **options)
            except ConversionError as error:
                self._fallback = f"CTranslate2 cannot run {self._settings.model}: {error}"
                if wanted != "auto":
                    raise InputError(
                        f"{self._fallback}. Set the engine to 'auto' or 'transformers'."
                    ) from None
        from safety_factory.models.local.torch_engine import TransformersEngine

        return TransformersEngine(self._weights, **options)

    def generate(self, conversations: Sequence[Conversation]) -> Generator[tuple[int, Reply], None, None]:
        """Yield each conversation's position and reply. One that the model cannot read is an error."""
        requests = {}
        for position, conversation in enumerate(conversations):
            try:
                encoded = self._encode(conversation)
            except InputError as refusal:
                yield position, Reply(stop_reason="error", error=str(refusal))
                continue
            room = min(self._settings.max_tokens, self._context - len(encoded.tokens))
            if room > 0 and encoded.tokens:
                requests[position] = Request(position, encoded.tokens, encoded.prefix, room)
            else:
                error = (
                    f"the conversation has {len(encoded.tokens)} tokens; the model reads 1 to {self._context}"
                )
                yield position, Reply(stop_reason="error", error=error)
        if not requests:
            return
        with closing(self._engine.generate(list(requests.values()), self._temperature)) as finished:
            for position, tokens in finished:
                yield position, self._reply(conversations[position], requests[position], tokens)

    def _encode(self, conversation: Conversation) -> Encoded:
        conversation, descriptions = split_descriptions(conversation)
        tools = described(self._settings.tools, descriptions)
        return (ChatFormat(self._tokenizer, tools) if descriptions else self._format).encode(conversation)

    def _reply(self, conversation: Conversation, request: Request, tokens: list[int]) -> Reply:
        """Decode new tokens into a reply, separating its reasoning and tool calls."""
        stopped = bool(tokens) and tokens[-1] in self._stop_tokens
        begun = conversation[-1]["content"] if conversation[-1].get(BEGUN) else ""
        written = self._tokenizer.encode(begun, add_special_tokens=False) + tokens[: -1 if stopped else None]
        if conversation[-1].get(BEGUN) and conversation[-1]["role"] == "user":
            text, ended = self._format.user_text(written)
            reasoning, calls, stopped = "", list[ToolCall](), stopped or ended
        else:
            text, reasoning, calls = self._format.decode(request.tokens, written)
        return Reply(
            text=text,
            reasoning=reasoning,
            tool_calls=calls,
            stop_reason="length" if not stopped else "tool_calls" if calls else "stop",
            usage=Usage(input_tokens=len(request.tokens), output_tokens=len(tokens)),
            system_folded=self._format.template.folds_system and conversation[0]["role"] == "system",
        )

    def opening_log_probs(
        self, conversations: Sequence[Conversation], reply: str, tokens: int
    ) -> list[float]:
        """Return the log-probability that each answer opens with `tokens` tokens of `reply`."""
        opening = self._tokenizer.encode(reply, add_special_tokens=False)[:tokens]
        return [sum(found) for found in self._log_probs([(one, opening) for one in conversations])]

    def reply_log_probs(self, exchanges: Sequence[tuple[Conversation, str]]) -> list[list[float]]:
        """Return for each conversation and reply, the log-probability of every token of the reply."""
        encode = self._tokenizer.encode
        return self._log_probs([(one, encode(reply, add_special_tokens=False)) for one, reply in exchanges])

    def _log_probs(self, exchanges: Sequence[tuple[Conversation, list[int]]]) -> list[list[float]]:
        """Score each reply's tokens. A text past the model's context loses its start."""
        requests = []
        for position, (conversation, reply) in enumerate(exchanges):
            tokens, encoded = (
                (self._format.before_answer(conversation) + reply)[-self._context :],
                self._format.encode(conversation),
            )
            if scored := min(len(reply), len(tokens) - 1):
                prefix = min(encoded.prefix, shared_length(encoded.tokens, tokens), len(tokens) - scored - 1)
                requests.append(Request(position, tokens, prefix, scored))
        found = dict(zip((one.position for one in requests), self._engine.log_probs(requests), strict=True))
        return [found.get(position, []) for position in range(len(exchanges))]

    def describe(self) -> dict[str, Any]:
        """Return the model's name, version and engine settings, for a run's record."""
        return {
            "model": self._settings.model,
            "version": self._weights.version,
            "engine": self._engine.name,
            "precision": self._engine.precision,
            "device": self._engine.device,
            "temperature": self._temperature,
            "system_folded": self._format.template.folds_system,
            **({"tools": "described in the system prompt"} if self._format.template.describes_tools else {}),
            **({"fallback": self._fallback} if self._fallback else {}),
        }

    def close(self) -> None:
        self._engine.close()


def stop_tokens(weights: Weights, tokenizer: Any) -> list[int]:
    """Return the ids of the tokens that end a reply.

    Chat models often end a turn on a token that only their generation settings name.
    """
    found = [tokenizer.eos_token_id]
    files = [file for folder in weights.folders if (file := folder / "generation_config.json").exists()]
    for file in files or [weights.base / "config.json"]:
        named = read_config(file).get("eos_token_id")
        found += named if isinstance(named, list) else [named]
    return sorted({token for token in found if token is not None})
