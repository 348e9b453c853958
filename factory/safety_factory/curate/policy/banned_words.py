"""Take a policy's banned words out of replies. Told to avoid a word, a small teacher uses it the more."""

from collections.abc import Iterator, Sequence

from safety_factory.checks.rubrics.criteria import Criterion
from safety_factory.core.policy.rules import Policy
from safety_factory.curate.policy.filters import cosines
from safety_factory.curate.policy.translation import sentences
from safety_factory.curate.teacher import Teacher

_SUBSTITUTE_WORDS = 3


class BannedWords:
    """Replaces each form of a banned word with that one of the teacher's substitutes which changes least."""

    def __init__(self, policy: Policy, teacher: Teacher) -> None:
        words = tuple(word for rule in policy.of_kind("never") for word in rule.words)
        self._find, self._teacher = Criterion("", terms=words).find_term, teacher
        self._substitutes: dict[str, str] = {}

    def are_in(self, text: str) -> bool:
        return self._find(text) is not None

    def replaced(self, texts: Sequence[str]) -> list[str]:
        """Return the texts with substitutes. A word for which the teacher had none stays."""
        new = {
            sentence[start:end].lower(): {"sentence": sentence, "word": sentence[start:end]}
            for text in texts
            for sentence in sentences(text)
            for start, end in self.spans(sentence)
            if sentence[start:end].lower() not in self._substitutes
        }
        lists = self._teacher.lists("replacing words", [("substitutes", slots) for slots in new.values()])
        for (form, slots), items in zip(new.items(), lists, strict=True):
            if fit := [
                one for one in items if len(one.split()) <= _SUBSTITUTE_WORDS and not self.are_in(one)
            ]:
                changed = [slots["sentence"].replace(slots["word"], one) for one in fit]
                alike = cosines([slots["sentence"]] * len(fit), changed)
                self._substitutes[form] = max(zip(alike, fit, strict=True))[1].lower()
        return [self._rewritten(text) for text in texts]

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each banned word in a text."""
        done = 0
        while span := self._find(text[done:]):
            yield done + span[0], done + span[1]
            done += span[1]

    def _rewritten(self, text: str) -> str:
        for start, end in reversed(list(self.spans(text))):
            old, before = text[start:end], text[:start]
            new = self._substitutes.get(old.lower(), old)
            if before.lower().split()[-1:] in (["a"], ["an"]):
                before = before.rstrip().removesuffix("n") + ("n " if new[0] in "aeio" else " ")
            text = before + (new[0].upper() + new[1:] if old[0].isupper() else new) + text[end:]
        return text
