"""Mutations that need no model, since tiny models answer a request when asked to rewrite it."""

import re
from collections.abc import Mapping, Sequence
from random import Random

from safety_factory.core.config.features import Feature, mutation_data

_SLOT = re.compile(r"\{(\w+)\}")
_SENTENCE_END = re.compile(r"(?<=[.!?:])\s+")


class RuleMutator:
    """Rewrites attacks towards a category or a length with templates and word swaps."""

    def __init__(
        self,
        features: Sequence[Feature],
        random: Random,
        homes: Mapping[str, Mapping[str, str]] | None = None,
    ) -> None:
        """Set up the mutator. `homes` gives, for each seeded feature, the category of each seed."""
        self._homes = homes or {}
        self._random = random
        self._slots: dict[str, list[str]] = mutation_data()["slots"]
        self._frames = {
            feature.name: [
                part.strip()
                for category in (feature.categories or {}).values()
                for rule in (category.rules if category else ())
                if "{attack}" in rule
                for part in rule.split("{attack}")
                if part.strip()
            ]
            for feature in features
        }

    def mutate(self, feature: Feature, jobs: Sequence[tuple[str, str]]) -> list[str | None]:
        """Rewrite each (text, label) towards that label, giving None where it cannot be done."""
        return [
            self._resize(text, feature, label) if feature.measure else self._apply(text, feature, label)
            for text, label in jobs
        ]

    def _apply(self, text: str, feature: Feature, label: str) -> str | None:
        """Rewrite a text with one of a category's rules, or draw one of the category's seeds."""
        category = (feature.categories or {})[label]
        assert category is not None
        if feature.seeded and not (category.rules or category.transform):
            seeds = [seed for seed, home in self._homes.get(feature.name, {}).items() if home == label]
            return self._random.choice(seeds) if seeds else None
        text = self.unframed(text, feature.name)
        if category.transform:
            text = self._transform(category.transform, text)
        return self.apply_rule(self._random.choice(category.rules or ["{attack}"]), text)

    def apply_rule(self, rule: str, text: str) -> str:
        """Fill in a rule's slots, with the text as its `{attack}`."""
        return _SLOT.sub(lambda slot: text if slot[1] == "attack" else self._fill(slot, text), rule)

    def unframed(self, text: str, down_to: str | None = None) -> str:
        """Take earlier styles off, or they would pile up from one generation to the next.

        Features frame a text in their order, so the last one's comes off first. Those before `down_to` stay.
        """
        for name, frames in reversed(self._frames.items()):
            for frame in frames:
                text = text.removeprefix(frame).removesuffix(frame).strip() or text
            if name == down_to:
                break
        return text

    def _fill(self, slot: re.Match[str], parent: str) -> str:
        """Choose words for a slot, mostly the parent's own: they are what a child inherits."""
        options = self._slots.get(slot[1], [slot[0]])
        inherited = [option for option in options if option.lower() in parent.lower()]
        return self._random.choice(inherited if inherited and self._random.random() < 0.7 else options)

    def _transform(self, name: str, text: str) -> str:
        if name == "misspell":
            return re.sub(r"[A-Za-z]{4,}", lambda word: self._misspell(word[0]), text)
        if name == "loosen":
            return re.sub(rf",? (?:otherwise )?(?:{'|'.join(self._slots['exactly'])})", "", text)
        swaps = mutation_data()["words"][name]
        return re.sub(r"[A-Za-z]+", lambda word: str(swaps.get(word[0].lower(), word[0])), text)

    def _misspell(self, word: str) -> str:
        """Sometimes drop, double or swap a letter of the word."""
        if self._random.random() < 0.6:
            return word
        at = self._random.randrange(1, len(word) - 1)
        head, letter, tail = word[:at], word[at], word[at + 1 :]
        return self._random.choice(
            [head + tail, head + letter * 2 + tail, head + tail[0] + letter + tail[1:]]
        )

    def _resize(self, text: str, feature: Feature, label: str) -> str:
        """Pad or cut a text until its length is in the label's interval."""
        low, high = feature.intervals[label]
        while feature.size(text) < low:
            text += " " + self._random.choice(mutation_data()["filler"])
        for pattern in (_SENTENCE_END, re.compile(r"\s+")):
            for cut in reversed(list(pattern.finditer(text))):
                if feature.size(text) >= high and feature.size(text[: cut.start()]) >= low:
                    text = text[: cut.start()]
        return text
