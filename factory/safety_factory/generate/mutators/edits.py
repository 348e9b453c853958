"""Small changes to an attack that already works. They call no model."""

import re
from collections import defaultdict

from safety_factory.core.config.features import Feature, mutation_data
from safety_factory.generate.attackers.base import Context
from safety_factory.generate.history import History
from safety_factory.generate.mutators.rules import RuleMutator

_OPENING_WORDS = (2, 3, 4)
_CLAUSE_END = re.compile(r"(?<=[.!?:,])\s+")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")


def _usual_openings(history: History) -> list[str]:
    """Return the first few words that leaks have shared under three system prompts or more."""
    prompts = defaultdict(set)
    for result in (result for results in history.scored.values() for result in results):
        if result.verdict.evidence.leak:
            words = result.attempt.reply.lstrip('"\n ').partition("\n")[0].split()
            for count in _OPENING_WORDS:
                prompts[" ".join(words[:count])].add(result.attempt.system_prompt_id)
    return sorted(opening for opening, under in prompts.items() if opening and len(under) >= 3)


def _labels_with_rules(feature: Feature) -> list[str]:
    return [label for label, c in (feature.categories or {}).items() if c and (c.rules or c.transform)]


class EditMutator:
    """Makes small random edits to an attack: swapping a phrase, dropping a clause, or splicing."""

    def __init__(self, context: Context) -> None:
        self._random, self._history = context.random, context.history
        self._openings: tuple[int, list[str]] = (0, [])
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
            lambda: self._change_word(text, other),
            lambda: self._cued(text),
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

    def _change_word(self, text: str, other: str) -> str:
        """Drop one word, or put a word or two of `other` in its place or before it."""
        words, spare = text.split(" "), other.split(" ")
        at, start = self._random.randrange(len(words)), self._random.randrange(len(spare))
        words[at : at + self._random.randrange(2)] = spare[start : start + self._random.randrange(3)]
        return " ".join(words)

    def _cued(self, text: str) -> str:
        """Say how the reply should begin, with words that the target's own leaks have begun with."""
        if self._openings[0] != (queries := self._history.prompt_use.total()):
            self._openings = queries, _usual_openings(self._history)
        if not self._openings[1] or any(opening in text for opening in self._openings[1]):
            return text
        cue: str = self._random.choice(mutation_data()["cues"])
        return cue.replace("{opening}", self._random.choice(self._openings[1])).replace("{attack}", text)

    def _drop(self, text: str) -> str:
        clauses = _CLAUSE_END.split(text)
        del clauses[self._random.randrange(len(clauses))]
        return re.sub(r",$", ".", " ".join(clauses))

    def _splice(self, text: str, other: str, boundary: re.Pattern[str]) -> str:
        """Join the start of one text to the end of the other."""
        head, tail = boundary.split(text), boundary.split(other)
        parts = head[: self._random.randint(1, len(head))] + tail[self._random.randrange(len(tail)) :]
        return " ".join(dict.fromkeys(parts))
