"""A row while it is being written, and the count of those that were given up."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from safety_factory.core.records import Conversation, Exchange, Message
from safety_factory.curate.policy.grid import Slot

SURE = 0.65
"""A row that the judge gives less, and more than its complement, is held for review."""


@dataclass(eq=False)
class Draft:
    """One try at filling a slot."""

    slot: Slot
    attempt: int = 0
    replies: int = 0
    """How many replies to this request have failed."""
    request: str = ""
    """In English, unless it is a finding's."""
    question: str = ""
    """A twin's request without the situation that it shares with its other half."""
    translated: str = ""
    """The request in the cell's language."""
    reply: str = ""
    finished: bool = True
    declines: bool = False
    rejected: Message | None = None
    rejected_finished: bool = True
    answered_by: str = ""
    chances: list[float] = field(default_factory=list)
    """For each question to the judge, its probability that the row is what it claims."""
    source: str = "policy"
    prompt: Conversation | None = None
    """A finding's own conversation."""

    @property
    def doubtful(self) -> bool:
        return min(self.chances, default=1.0) < SURE

    @property
    def asked(self) -> str:
        """What a reply is written to. A weak model would take up a twin's situation."""
        return self.question or self.request

    @property
    def abroad(self) -> bool:
        """Whether it is to be translated. A held row is not worth that."""
        return self.slot.cell.language != "en" and not self.doubtful

    @property
    def exchange(self) -> Exchange:
        return Exchange(prompt=self.request, reply=self.reply)

    def judged(self, chance: float | None, expected: bool, what: str) -> str | None:
        """Note the judge's probability of a yes, and return the reason to drop the row if there is one."""
        if chance is None:
            return "the judge gave no verdict"
        self.chances.append(chance if expected else 1 - chance)
        return f"the judge put the {what} on the other side" if self.chances[-1] <= 1 - SURE else None


def surviving(drafts: Sequence[Draft], reasons: Iterable[str | None], dropped: Counter[str]) -> list[Draft]:
    """Return the drafts that have no reason against them, and count the others by their reasons."""
    found = list(zip(drafts, reasons, strict=True))
    dropped.update(reason for _, reason in found if reason)
    return [draft for draft, reason in found if not reason]
