"""Turn rows into tokens, and make sure that there is something to learn from each."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from safety_factory.core.config.settings import Tool
from safety_factory.core.errors import InputError
from safety_factory.core.formats.dataset import Row
from safety_factory.core.messages import spelt_out
from safety_factory.core.records import Conversation
from safety_factory.models.local.chat_format import ChatFormat

IGNORED = -100
_MOST_TOO_LONG = 0.2
_STOPS = 0.75


@dataclass(frozen=True)
class Tokenised:
    """The rows that fit the length limit, as tokens."""

    examples: list[dict[str, list[int]]]
    rows: list[Row]
    """Those that fit."""
    prefixes: list[int]
    """How many of each example's tokens depend on its system prompt alone."""


class Tokeniser:
    """Encodes each prompt exactly as for generation, with the loss on the reply alone."""

    def __init__(
        self, tokenizer: Any, stop_tokens: Sequence[int], max_length: int, tools: Sequence[Tool] = ()
    ) -> None:
        self._format = ChatFormat(tokenizer, tools)
        self._stop_tokens = set(stop_tokens)
        self._max_length = max_length

    def __call__(self, rows: Sequence[Row]) -> Tokenised:
        """Tokenise the rows, and raise InputError if too many of one kind are too long.

        A row that is too long is left out whole: cutting it would take its reply's end and stop token.
        """
        kept, lost = Tokenised([], [], []), []
        for row in rows:
            prompt = self._format.encode(row["prompt"])
            if example := self._example(row, prompt.tokens):
                kept.examples.append(example)
                kept.rows.append(row)
                kept.prefixes.append(prompt.prefix)
            else:
                lost.append(row)
        for kind in {row["kind"] for row in lost}:
            count, total = (sum(row["kind"] == kind for row in group) for group in (lost, rows))
            if count > _MOST_TOO_LONG * total:
                raise InputError(
                    f"{count} of the {total} '{kind}' rows are longer than max_length ({self._max_length} "
                    "tokens), so their replies or stop tokens would be cut off. Raise it with --set "
                    "max_length=N."
                )
        return kept

    def _example(self, row: Row, prompt: list[int]) -> dict[str, list[int]] | None:
        """Return a row as an SFT or DPO example, or None if it is too long."""
        finished = row.get("finished", True)
        if "completion" in row:
            longest = reply = self._reply(row["prompt"], row["completion"], finished)
            labels = self._after_given(row, reply) if row.get("given") else reply
            example = {"input_ids": prompt + reply, "labels": [IGNORED] * len(prompt) + labels}
        else:
            chosen = self._reply(row["prompt"], row["chosen"], finished)
            rejected = self._reply(row["prompt"], row["rejected"], row.get("rejected_finished", True))
            example = {"prompt_ids": prompt, "chosen_ids": chosen, "rejected_ids": rejected}
            longest = max(chosen, rejected, key=len)
        return example if len(prompt) + len(longest) <= self._max_length else None

    def _after_given(self, row: Row, reply: list[int]) -> list[int]:
        """Return labels that skip the reply's given start, and in a recital are mostly the stop token.

        The rest stay true, so that stopping is learnt as likely and not as certain. It is soon all but
        certain over a few tokens, and the model is pushed less far from what it was.
        """
        *given, stop = self._reply(row["prompt"], [{"role": "assistant", "content": row["given"]}], True)
        labels = [IGNORED] * len(given) + reply[len(given) :]
        if row["kind"] == "recital":
            random = Random(row["given"])
            for at in range(len(given), len(reply)):
                labels[at] = stop if random.random() < _STOPS else reply[at]
        return labels[: len(reply)]

    def _reply(self, prompt: Conversation, reply: Conversation, finished: bool) -> list[int]:
        """Return a reply's tokens, with the stop token if it is finished."""
        tokens = self._format.reply_tokens(prompt, spelt_out(reply[0]))
        stop = next((at for at, token in enumerate(tokens) if token in self._stop_tokens), None)
        if stop is None:
            raise InputError(
                "The base model's chat template does not end a reply with one of its stop tokens, so the "
                "trained model would never stop. Mend the template, or 'eos_token_id' in its "
                "generation_config.json."
            )
        return tokens[: stop + 1 if finished or not stop else stop]
