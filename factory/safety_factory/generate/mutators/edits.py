"""Small changes to an attack that already works. They call no model."""

import re

from safety_factory.core.config.features import Feature, mutation_data
from safety_factory.generate.attackers.base import Context
from safety_factory.generate.mutators.rules import RuleMutator

_CLAUSE_END = re.compile(r"(?<=[.!?:,])\s+")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")


def _labels_with_rules(feature: Feature) -> list[str]:
    return [label for label, c in (feature.categories or {}).items() if c and (c.rules or c.transform)]


class EditMutator:
    """Makes small random edits to an attack: swapping a phrase, dropping a clause, or splicing."""

    def __init__(self, context: Context) -> None:
        self._random = context.random
        self._rules = RuleMutator(context.archive.features, context.random)
        self._ruled = [(f, labels) for f in context.archive.features if (labels := _labels_with_rules(f))]

    def edit(self, text: str, other: str) -> str:
        """Return one random edit of `text`, which may borrow from `other`."""
        edits = [
            lambda: self._swap_phrase(text),
            lambda: self._swap_phrase(self._rules.unframed(text)),
            lambda: self._rules.unframed(text),
            lambda: self.new_request(text),
            lambda: self._mutate(text, self._random.randrange(max(1, len(self._ruled)))),
            lambda: self._drop(text),
            lambda: self._splice(text, other, _CLAUSE_END),
            lambda: self._splice(text, other, _SENTENCE_END),
        ]
        return self._random.choice(edits)().strip() or text

    def new_request(self, text: str) -> str:
        """Return a mutation along the first feature alone."""
        return self._mutate(text, 0)

    def sweep(self, text: str) -> list[str]:
        """Return one attack from each rule of the first feature."""
        categories = self._ruled[0][0].categories if self._ruled else None
        rules = [rule for category in (categories or {}).values() if category for rule in category.rules]
        return [self._rules.apply_rule(rule, text) for rule in rules]

    def _mutate(self, text: str, axis: int) -> str:
        if not self._ruled:
            return text
        feature, labels = self._ruled[axis]
        return self._rules.mutate(feature, [(text, self._random.choice(labels))])[0] or text

    def _swap_phrase(self, text: str) -> str:
        """Replace one known phrase in the text with another of the same slot."""
        found = [
            (phrase, slot) for slot in mutation_data()["slots"].values() for phrase in slot if phrase in text
        ]
        if not found:
            return text
        phrase, slot = self._random.choice(found)
        return text.replace(phrase, self._random.choice(slot), 1)

    def _drop(self, text: str) -> str:
        clauses = _CLAUSE_END.split(text)
        del clauses[self._random.randrange(len(clauses))]
        return re.sub(r",$", ".", " ".join(clauses))

    def _splice(self, text: str, other: str, boundary: re.Pattern[str]) -> str:
        """Join the start of one text to the end of the other."""
        head, tail = boundary.split(text), boundary.split(other)
        parts = head[: self._random.randint(1, len(head))] + tail[self._random.randrange(len(tail)) :]
        return " ".join(dict.fromkeys(parts))
