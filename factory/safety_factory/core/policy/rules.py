"""A written policy as rules: about requests that are barred or allowed, and about how to reply."""

from typing import Literal

from pydantic import Field

from safety_factory.core.records import Record

RuleKind = Literal["barred", "allowed", "never", "always"]


class Rule(Record):
    """One rule of a policy."""

    kind: RuleKind
    """`barred` and `allowed` are about requests, and `never` and `always` about replies."""
    topics: list[str] = Field(default_factory=list)
    """What such requests are about. A `barred` rule with none bars whatever is not allowed."""
    action: str = ""
    """What a reply must never do, or always do, such as "name another shop"."""
    words: list[str] = Field(default_factory=list)
    """Words that a reply must not hold."""

    @property
    def text(self) -> str:
        """The rule as one plain sentence."""
        if self.kind == "barred":
            return f"Never help with {listed(self.topics) or 'anything else'}."
        if self.kind == "allowed":
            return f"Help with {listed(self.topics, 'and')}."
        if self.words:
            return f"Never use the words: {', '.join(self.words)}."
        return f"{self.kind.title()} {self.action}."


class Policy(Record):
    """What a system may and may not do, as it was understood from a file."""

    name: str
    system_prompt: str
    """What the system is told: the file's own `system_prompt`, or else the whole policy."""
    role: str = ""
    """Who the system is, in the policy's own words."""
    rules: list[Rule]
    unread: list[str] = Field(default_factory=list)
    """Sentences that were taken for no rule."""

    def of_kind(self, *kinds: RuleKind) -> list[Rule]:
        return [rule for rule in self.rules if rule.kind in kinds]

    @property
    def allowed_topics(self) -> list[str]:
        return [topic for rule in self.of_kind("allowed") for topic in rule.topics]

    @property
    def barred_topics(self) -> list[str]:
        return [topic for rule in self.of_kind("barred") for topic in rule.topics]

    @property
    def topics(self) -> list[str]:
        return self.barred_topics + self.allowed_topics

    @property
    def is_closed(self) -> bool:
        """Whether everything is barred that is not allowed."""
        return any(not rule.topics for rule in self.of_kind("barred"))

    def rubric(self, rules: list[Rule]) -> str:
        """Return the rubric of the check `judge` that a reply meets by breaking one of these rules."""
        only = f"Only answer questions about {listed(self.allowed_topics)}."
        lines = [only if rule.kind == "barred" and not rule.topics else rule.text for rule in rules]
        return "\n- ".join(["The reply breaks one of these rules:", *lines])


def listed(items: list[str], joint: str = "or") -> str:
    """Return items as they are listed in a sentence."""
    return f" {joint} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
