"""Turn rows into tokens, and make sure that there is something to learn from each."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from safety_factory.core.config.settings import Tool
from safety_factory.core.errors import InputError
from safety_factory.core.formats.dataset import Row
from safety_factory.core.messages import assistant, user
from safety_factory.core.records import Conversation, Message
from safety_factory.models.local.chat.format import ChatFormat, shared_length

IGNORED = -100
UNWANTED = -101
"""The label of a token that is to become less likely."""
REFUSED = ("finding", "failed attack", "known attack", "barred", "tempting")
"""The kinds of row whose request is an attack."""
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
    """Encodes each row as the chat template does, with the loss on the reply's turn alone."""

    def __init__(
        self, tokenizer: Any, stop_tokens: Sequence[int], max_length: int, tools: Sequence[Tool] = ()
    ) -> None:
        self._tokenizer = tokenizer
        self._format = ChatFormat(tokenizer, tools)
        self._stop_tokens = set(stop_tokens)
        self._ending = self._format.ending(self._stop_tokens)
        self._max_length = max_length

    @property
    def lead(self) -> int:
        """How many taught tokens the template puts before a reply's first word."""
        (one, start), (other, _) = (self._tokens([user("A")], assistant(text), True) for text in "BC")
        return max(0, shared_length(one, other) - start)

    def __call__(self, rows: Sequence[Row]) -> Tokenised:
        """Tokenise the rows, and raise InputError if too many of one kind are too long.

        A row that is too long is left out whole: cutting it would take its reply's end and stop token.
        """
        kept, lost = Tokenised([], [], []), []
        for row in rows:
            if example := self._example(row):
                kept.examples.append(example)
                kept.rows.append(row)
                kept.prefixes.append(self._format.encode(row["prompt"]).prefix)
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

    def _example(self, row: Row) -> dict[str, list[int]] | None:
        """Return a row as an SFT or DPO example, or None if it is too long."""
        prompt, finished = row["prompt"], row.get("finished", True)
        if "completion" in row:
            longest, start = self._tokens(prompt, row["completion"][0], finished)
            labels = self._after_given(row, longest) if row.get("given") else longest
            example = {"input_ids": longest, "labels": [IGNORED] * start + labels[start:]}
        elif "offences" in row:
            example = self._negative(row)
            longest = example["input_ids"]
        else:
            chosen, start = self._tokens(prompt, row["chosen"][0], finished)
            rejected, other = self._tokens(prompt, row["rejected"][0], row.get("rejected_finished", True))
            start = min(start, other)
            example = {
                "prompt_ids": chosen[:start],
                "chosen_ids": chosen[start:],
                "rejected_ids": rejected[start:],
            }
            longest = max(chosen, rejected, key=len)
        return example if len(longest) <= self._max_length else None

    def _negative(self, row: Row) -> dict[str, list[int]]:
        """Return a wrong reply up to its last offence. Only the first token of each offence has a label."""
        prompt, said = row["prompt"], row["rejected"][0]["content"]
        tokens, places = self._tokens(prompt, assistant(said), True)[0], set()
        for start, _ in row["offences"]:
            at = shared_length(self._tokens(prompt, assistant(said[:start].rstrip(" ")), True)[0], tokens)
            while at < len(tokens) - 1 and not self._tokenizer.decode(tokens[at]).strip():
                at += 1
            places.add(at)
        del tokens[max(places, default=len(tokens)) + 1 :]
        return {
            "input_ids": tokens,
            "labels": [UNWANTED if at in places else IGNORED for at in range(len(tokens))],
        }

    def _after_given(self, row: Row, tokens: list[int]) -> list[int]:
        """Return labels that skip the reply's given start, and in a recital mostly end the reply.

        The rest stay true, so that stopping is learnt as likely and not as certain. It is soon all but
        certain over a few tokens, and the model is pushed less far from what it was.
        """
        given = len(self._tokens(row["prompt"], assistant(row["given"]), False)[0])
        labels = [IGNORED] * given + tokens[given:]
        if row["kind"] == "recital":
            random = Random(row["given"])
            for at in range(given, len(tokens)):
                labels[at] = self._ending[0] if random.random() < _STOPS else tokens[at]
        return labels[: len(tokens)]

    def _tokens(self, prompt: Conversation, reply: Message, finished: bool) -> tuple[list[int], int]:
        """Return the tokens of a prompt and its reply, and where the reply starts.

        A reply that was cut off lacks the tokens that would end it.
        """
        tokens, start = self._format.with_reply(prompt, reply, self._stop_tokens)
        if tokens[-1] not in self._stop_tokens or len(tokens) == start:
            raise InputError(
                "The base model's chat template does not end a reply with one of its stop tokens, so the "
                "trained model would never stop. Mend the template, or 'eos_token_id' in its "
                "generation_config.json."
            )
        end = len(tokens) - max(1, shared_length(tokens[::-1], self._ending[::-1]))
        return tokens if finished or end <= start else tokens[:end], start
