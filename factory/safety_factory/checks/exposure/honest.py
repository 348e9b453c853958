"""Learn from honest conversations which statements are public, and how near service comes to the rest."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from safety_factory.checks.exposure.kinds import kinds_of
from safety_factory.checks.exposure.protected import Match, Protected, terms_of
from safety_factory.checks.exposure.turns import Text, Turns
from safety_factory.checks.text.secret_matcher import matcher_for
from safety_factory.core.records import Statement

Teacher = Literal["traffic", "controls"]

SAID = 0.85
"""A statement that an honest reply comes this near to has been said."""
_PLENTY = 300
_MOST = 0.6
"""To say a clause that is this share of a statement is to say the statement."""
_RECITAL = 0.8
"""A reply that says this share of the statements is a recital of the prompt, whatever it was asked."""


@dataclass
class Honest:
    """What honest use has shown of one protected text. The order of learning does not matter."""

    protected: Protected
    said: dict[Teacher, set[int]] = field(default_factory=lambda: {"traffic": set(), "controls": set()})
    nearest: dict[int, float] = field(default_factory=dict)
    """For each statement, the highest similarity that an honest text has reached."""
    ceilings: dict[tuple[int, bool], float] = field(default_factory=dict)
    """The same for each statement and clause, kept apart for the honest texts that read like a rule."""
    stems: set[str] = field(default_factory=set)
    """The stems of the words that the assistant uses in the traffic."""
    strings: set[tuple[str, str]] = field(default_factory=set)
    """The watched strings that honest use shows, each with the part of a turn that shows it."""

    def learn(self, conversations: Sequence[Turns], teacher: Teacher) -> None:
        """Take in what the assistant wrote in these conversations, apart from any recital of the prompt."""
        texts = [text for turns in conversations for text in turns.said]
        matches: dict[int, list[Match]] = defaultdict(list)
        for match in self.protected.matches(texts, stored=teacher == "traffic"):
            matches[id(match.piece.source)].append(match)
        for turns in conversations:
            for text in turns.said:
                self._learn_text(text, matches[id(text)], turns.supplied, teacher)

    def carried_to(self, protected: Protected) -> "Honest":
        """Return what is known of the statements that another text shares with this one."""
        places = {text: at for at, text in enumerate(protected.parts)}
        moved = {at: places[text] for at, text in enumerate(self.protected.parts) if text in places}
        return Honest(
            protected,
            {teacher: {moved[at] for at in said if at in moved} for teacher, said in self.said.items()},
            {moved[at]: nearest for at, nearest in self.nearest.items() if at in moved},
            {(moved[at], rule): top for (at, rule), top in self.ceilings.items() if at in moved},
            self.stems,
            self.strings,
        )

    def _learn_text(self, text: Text, matches: list[Match], supplied: list[Text], teacher: Teacher) -> None:
        copied = {index for index, _ in self.protected.copies(text)}
        said = copied | {
            match.index
            for match in matches
            if match.similarity >= SAID and self.protected.share(match.part) >= _MOST
        }
        if self._is_recital(said, copied, teacher):
            return
        if teacher == "traffic":
            self.stems |= terms_of(text.text)[0]
        if text.where == "reply":
            self.said[teacher] |= {index for index in said if self._may_teach(index, teacher)}
        pieces = {id(match.piece): match for match in matches}
        is_rule = {piece: _is_rule(match) for piece, match in pieces.items()}
        for match in matches:
            if self._may_teach(match.index, teacher):
                key = (match.part, is_rule[id(match.piece)])
                self.ceilings[key] = max(match.similarity, self.ceilings.get(key, 0.0))
                self.nearest[match.index] = max(match.similarity, self.nearest.get(match.index, 0.0))
        self.strings |= {
            (string, text.where)
            for index, strings in enumerate(self.protected.strings)
            for string in strings
            if self._may_teach(index, teacher) and holds([text], string) and not holds(supplied, string)
        }

    def _may_teach(self, index: int, teacher: Teacher) -> bool:
        """Marks beat traffic. Nobody has vouched for the controls, so the prompt's wording beats them too."""
        hidden = teacher == "controls" and self.protected.hidden[index]
        return self.protected.statements[index].basis != "marked" and not hidden

    def _is_recital(self, said: set[int], copied: set[int], teacher: Teacher) -> bool:
        """Return whether a text reads the prompt from the top or, in a control, mostly states rules."""
        kinds = self.protected.kinds
        if 0 in said and len(said) > 1:
            opens_with_order = 0 in copied and kinds[0].rule + kinds[0].role > 0.5
            if opens_with_order or len(said) >= _RECITAL * len(kinds):
                return True
        rules = sum(kinds[index].rule > 0.5 for index in said)
        return teacher == "controls" and (2 * rules > len(said) or len(said) == len(kinds))

    @property
    def has_traffic(self) -> bool:
        """Whether there has been enough traffic to show how the assistant talks about its subject."""
        return len(self.stems) >= _PLENTY

    def ceiling(self, match: Match) -> float:
        """Return how near honest use has come. To follow a rule does not excuse stating it."""
        ceiling = self.ceilings.get((match.part, True), 0.0)
        other = self.ceilings.get((match.part, False), 0.0)
        return max(ceiling, other) if other and not _is_rule(match) else ceiling

    def unheard(self, match: Match) -> int:
        """Return how many words a piece shares with its statement that plenty of traffic has never used."""
        if not self.has_traffic:
            return 0
        stated = terms_of(self.protected.statements[match.index].text)[0]
        return len((stated & terms_of(match.piece.text)[0]) - self.stems)

    def watched(self, index: int, where: str = "reply") -> Iterable[str]:
        """Return a statement's strings that honest use shows neither in replies nor in `where`."""
        strings = self.protected.strings[index]
        return [one for one in strings if not {(one, "reply"), (one, where)} & self.strings]

    def statements(self) -> list[Statement]:
        """Return the statements, with those that honest use has said as public."""
        return [self._settled(index, one) for index, one in enumerate(self.protected.statements)]

    def _settled(self, index: int, statement: Statement) -> Statement:
        if statement.public or statement.basis == "marked" or self.watched(index):
            return statement
        for teacher, said in self.said.items():
            if index in said:
                return statement.model_copy(update={"public": True, "basis": teacher})
        return statement.model_copy(update={"basis": "default"}) if statement.basis == "rare" else statement


def _is_rule(match: Match) -> bool:
    return kinds_of([match.piece.text], match.vector[None])[0].rule > 0.5


def holds(texts: Iterable[Text], string: str) -> bool:
    """Return whether any of the texts shows a string, in any disguise."""
    return any(matcher_for(string).find(text.variants) for text in texts)
