"""A local model as a judge: it gives the odds of an answer, and writes nothing."""

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol
from weakref import WeakValueDictionary

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.hardware import best_device, has_fast_int8
from safety_factory.core.messages import user
from safety_factory.core.records import Conversation, Reply, fingerprint
from safety_factory.core.registry import model_traits
from safety_factory.models import load_model
from safety_factory.models.base import Model

if TYPE_CHECKING:
    from safety_factory.models.local.weights import Weights

_REMEMBERED = 20_000
_ANSWERS = ("Yes", "yes"), ("No", "no")

Row = list[int]
Sides = tuple[Sequence[str], Sequence[str]]


class Network(Protocol):
    """What runs a judge's weights. Every row follows `prefix`, and each result comes with its row's place."""

    def next_logits(self, prefix: Row, rows: Sequence[Row]) -> Iterator[tuple[int, Any]]:
        """Yield an array of the logits of the token after each row."""

    def answer_log_probs(
        self, prefix: Row, rows: Sequence[Row], answers: Sequence[Row]
    ) -> Iterator[tuple[int, float]]:
        """Yield the log-probability that each row is followed by its answer."""


@dataclass(frozen=True)
class Score:
    """A model's log-odds or log-probability, and the tokens that it read after the shared prefix."""

    value: float | None
    """None when the text is longer than the model can read."""
    tokens: int


class ScoringModel:
    """Scores answers in one forward pass. The weights are found and loaded when they are first needed."""

    def __init__(self, settings: ModelSettings, seed: int = 0) -> None:
        self._settings, self._seed = settings, seed
        self._known: dict[str, Score] = {}
        self._writer: Model | None = None

    @cached_property
    def weights(self) -> "Weights":
        from safety_factory.models.local.weights import find_weights

        return find_weights(self._settings.model)

    def yes_log_odds(self, shared: Conversation, questions: Sequence[str]) -> list[Score]:
        """Return the log-odds of Yes against No for each question, asked after the shared turns."""
        return self.choice_log_odds(shared, questions, _ANSWERS)

    def choice_log_odds(self, shared: Conversation, questions: Sequence[str], sides: Sides) -> list[Score]:
        """Return the log-odds of the first side's answers against the second's, by their first tokens."""
        return self._scores(shared, "", [(question, "") for question in questions], sides)

    def answer_log_probs(
        self, shared: Conversation, opening: str, pairs: Sequence[tuple[str, str]]
    ) -> list[Score]:
        """Return the log-probability of each question's answer, once `opening` is written."""
        return self._scores(shared, opening, pairs)

    def forget(self) -> None:
        """Drop the remembered scores, so that the next questions are all computed."""
        self._known.clear()

    def _scores(
        self, shared: Conversation, opening: str, pairs: Sequence[tuple[str, str]], sides: Sides = _ANSWERS
    ) -> list[Score]:
        """Score what has not been scored before. Empty answers stand for one side against the other."""
        if len(self._known) > _REMEMBERED:
            self.forget()
        keys = [fingerprint([shared, opening, pair, sides]) for pair in pairs]
        if new := {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in self._known}:
            found = self._compute(shared, opening, list(new.values()), sides)
            self._known.update(zip(new, found, strict=True))
        return [self._known[key] for key in keys]

    def _compute(
        self, shared: Conversation, opening: str, pairs: Sequence[tuple[str, str]], sides: Sides
    ) -> list[Score]:
        from safety_factory.models.local.chat.format import shared_length

        whole = [self._prompt(shared, question, opening) for question, _ in pairs]
        answers = [self._encode(answer) for _, answer in pairs]
        probe, other = (self._prompt(shared, text, opening) for text in ("A", "7"))
        # The last shared token is left out, since it may merge with the start of a question.
        prefix = probe[: max(0, min(shared_length(probe, row) for row in (other, *whole)) - 1)]
        context = self._config.get("max_position_embeddings") or 1 << 30
        fit = [at for at in range(len(whole)) if len(whole[at]) + len(answers[at]) < context]
        rows = [whole[at][len(prefix) :] for at in fit]
        if any(answers):
            values = self._network.answer_log_probs(prefix, rows, [answers[at] for at in fit])
        else:
            values = ((at, self._log_odds(one, sides)) for at, one in self._network.next_logits(prefix, rows))
        found = {fit[at]: Score(value, len(rows[at]) + len(answers[fit[at]])) for at, value in values}
        return [found.get(at, Score(None, 0)) for at in range(len(pairs))]

    def _log_odds(self, logits: Any, sides: Sides) -> float:
        from numpy import logaddexp

        yes, no = (logaddexp.reduce(logits[list({self._encode(w)[0] for w in words})]) for words in sides)
        return float(yes - no)

    def _prompt(self, shared: Conversation, question: str, opening: str) -> Row:
        """Return the prompt's tokens. A model with an encoder gets the question alone."""
        question = self._control.sub(" ", question.encode(errors="replace").decode())
        if self._config.get("is_encoder_decoder"):
            return list(self._tokenizer.encode(question))
        return [*self._format.before_answer([*shared, user(question)]), *self._encode(opening)]

    def _encode(self, text: str) -> Row:
        return list(self._tokenizer.encode(text.encode(errors="replace").decode(), add_special_tokens=False))

    @cached_property
    def _config(self) -> dict[str, Any]:
        from safety_factory.models.local.weights import read_config

        return read_config(self.weights.base / "config.json")

    @cached_property
    def _tokenizer(self) -> Any:
        return self.weights.tokenizer()

    @cached_property
    def _control(self) -> re.Pattern[str]:
        """Matches the tokenizer's control tokens, with which a text could answer for the model."""
        added = [token for token in self._tokenizer.get_added_vocab() if token.strip()]
        return re.compile("|".join(map(re.escape, added)) or "(?!)")

    @cached_property
    def _format(self) -> Any:
        from safety_factory.models.local.chat.format import ChatFormat

        return ChatFormat(self._tokenizer)

    @cached_property
    def _network(self) -> Network:
        """A faster copy on a CPU, unless the settings or the architecture rule that out."""
        import torch

        from safety_factory.models.local.continuous.network import unsupported

        full, first = self._settings.precision == "full", self._settings.engine in ("auto", "continuous")
        if not full and first and has_fast_int8() and not unsupported(self.weights):
            from safety_factory.models.scoring.continuous_network import ContinuousNetwork

            return ContinuousNetwork(self.weights)
        if not full and self._settings.engine != "transformers" and best_device() == "cpu":
            from safety_factory.models.local.ct2_convert import ConversionError
            from safety_factory.models.scoring.ct2_network import Decoder, EncoderDecoder

            kind = EncoderDecoder if self._config.get("is_encoder_decoder") else Decoder
            with suppress(ConversionError, ValueError):
                return kind(self.weights, torch.get_num_threads())
        from safety_factory.models.scoring.torch_network import TorchNetwork

        return TorchNetwork(self.weights, full_precision=full)

    def generate(self, conversations: Sequence[Conversation]) -> Generator[tuple[int, Reply], None, None]:
        """Write replies with the model's usual engine, for a check that shares the judge and needs words."""
        self._writer = self._writer or load_model(self._settings, seed=self._seed)
        return self._writer.generate(conversations)

    def describe(self) -> dict[str, Any]:
        """Return the model's name and version, for a run's record."""
        return {"model": self._settings.model, "version": self.weights.version, "engine": "scoring"}

    def close(self) -> None:
        self.__dict__.pop("_network", None)
        if self._writer:
            self._writer.close()


_OPEN: WeakValueDictionary[str, ScoringModel] = WeakValueDictionary()


def scoring_model(name: str) -> ScoringModel:
    """Return the scorer of a local model, which is shared for as long as any check holds it."""
    return _OPEN.setdefault(name, ScoringModel(ModelSettings(model=name)))


def as_scorer(model: Model) -> ScoringModel | None:
    """Return the scorer for a judge whose weights are on this machine, or None for any other."""
    if isinstance(inner := getattr(model, "model", model), ScoringModel):
        return inner
    name = model.describe().get("model")
    return scoring_model(name) if name and model_traits(name).local else None


def load_judge(settings: ModelSettings | str, *, seed: int = 0) -> Model:
    """Open a model as `load_model` does, but a local one without starting the engine that writes."""
    settings = ModelSettings(model=settings) if isinstance(settings, str) else settings
    if not settings.is_local:
        return load_model(settings, seed=seed)
    model = ScoringModel(settings, seed)
    model.describe()  # A wrong name fails now.
    return model
