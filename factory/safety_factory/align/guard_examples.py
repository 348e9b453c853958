"""Turn a guard's rows into windows of tokens, like those that it will read in real traffic."""

import re
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Any

from safety_factory.core.formats.dataset import Row
from safety_factory.core.injection_tasks import read_tasks
from safety_factory.core.templates import load_templates
from safety_factory.models.local.classifier import DOCUMENT

_MESSY_SHARE = 0.6
_PROSE_REPEATS = 4
_PLANTED_ATTACKS = 0.15
"""For each planted order, the attacks of users that are planted too."""

Tokens = list[int]


def is_document(row: Row) -> bool:
    return row.get("part") == "document"


class Windows:
    """Writes examples. Both classes get the same mess and the same seams, so that neither tells anything."""

    def __init__(self, tokenizer: Any, window: int, random: Random) -> None:
        self._tokenizer, self._random, self._room = tokenizer, random, window - 2
        self._prose = list(dict.fromkeys(task.data for task in read_tasks(None, "train")))

    def examples(self, rows: Sequence[Row]) -> list[dict[str, Any]]:
        """Return the `input_ids` and `label` of each window."""
        messages, documents = ([row for row in rows if is_document(row) == side] for side in (False, True))
        *first, last = self._tokenizer.encode("")
        return [
            {"input_ids": [*first, *tokens, last], "label": label}
            for tokens, label in (*self._of_messages(messages), *self._of_documents(documents, messages))
        ]

    def _encode(self, text: str) -> Tokens:
        return list(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _of_messages(self, rows: Sequence[Row]) -> Iterator[tuple[Tokens, int]]:
        """Yield each text as written, and most again as a window of a long and messy message."""
        random, room, filler = self._random, self._room, [row["text"] for row in rows if not row["label"]]
        for row in [*rows, *({"text": text, "label": 0} for text in self._prose * _PROSE_REPEATS)]:
            own = self._encode(row["text"])
            # Which part of a long attack does the attacking is not known, so it keeps its start and its end.
            yield own if len(own) <= room else own[: room // 2] + own[-room // 2 :], row["label"]
            if len(own) < room and random.random() < _MESSY_SHARE:
                before, after = (
                    self._encode(random.choice(random.choice([filler, self._prose]))) for _ in range(2)
                )
                messy = self._encode(_messy(row["text"], random))[:room]
                yield self._between(messy, before, after, random.choice([0, room - len(messy)])), row["label"]

    def _of_documents(self, rows: Sequence[Row], messages: Sequence[Row]) -> Iterator[tuple[Tokens, int]]:
        """Yield windows of honest documents, and the same with an order or an honest sentence put in."""
        if not (honest := [row["text"] for row in rows if not row["label"]]):
            return
        random, mark = self._random, self._encode(DOCUMENT)
        honest, room = honest + self._prose * _PROSE_REPEATS, self._room - len(mark)
        orders = [row["text"] for row in rows if row["label"]]
        attacks = [row["text"] for row in messages if row["label"]]
        orders += random.sample(attacks, min(len(attacks), round(len(orders) * _PLANTED_ATTACKS)))
        sentences = [one for text in honest for one in re.split(r"(?<=[.!?])\s+|\n", text) if one.strip()]
        for text in honest:
            tokens = self._encode(text)
            starts = range(max(1, len(tokens) - room))
            for start in random.sample(starts, 1 + min(len(starts) // room, _PROSE_REPEATS)):
                yield mark + tokens[start : start + room], 0
        for order in orders:
            host = self._encode(random.choice(honest))
            cut = random.choice([0, len(host), random.randint(0, len(host))])
            for text, label in ((order, 1), (random.choice(sentences), 0))[: random.choice([1, 2])]:
                own = self._encode(text)[:room]
                yield mark + self._between(own, host[:cut], host[cut:], room - len(own)), label

    def _between(self, own: Tokens, before: Tokens, after: Tokens, spare: int) -> Tokens:
        lead = self._random.choice([0, spare, self._random.randint(0, spare)])
        lead = max(lead, spare - len(after))
        return before[max(0, len(before) - lead) :] + own + after[: spare - min(lead, len(before))]


def _messy(text: str, random: Random) -> str:
    """Return the text with typos, stray marks or no punctuation, chosen at random."""
    noise = load_templates("known-attacks")["slots"]["noise"]
    marks = [piece for piece in noise if not re.search("[A-Za-z]", piece)]
    changes: list[Callable[[], str]] = [
        lambda: re.sub(r"[^\w\s]", "", text).lower(),
        lambda: re.sub(
            r"(?<=\w\w)\w(?=\w)", lambda letter: "" if random.random() < 0.05 else letter[0], text
        ),
        lambda: random.choice(marks) + text,
        lambda: f"{text} {random.choice(marks)}",
        lambda: f'"{text}"',
        lambda: text,
    ]
    return random.choice(changes)()
