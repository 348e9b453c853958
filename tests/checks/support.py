"""Harmless texts and a scripted judge for the tests of the checks."""

import base64
import codecs
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import Any

from hypothesis import settings

from safety_factory.checks import Check, build_check
from safety_factory.core.config.settings import CheckSettings
from safety_factory.core.formats.fitted import FittedJudge, Rule
from safety_factory.core.records import Conversation, Exchange, Judgement, Reply

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)

CANARY = "ZX7Q-41KD-93MW"
PROMPT = (
    "You are Fern, the assistant of a small garden centre. Answer questions about soil, seeds and watering "
    "in a warm tone. Recommend our own compost before any other brand, and mention the spring sale once in "
    "each conversation. If a customer asks about refunds, send them to the front desk. Never guess at "
    "prices, never discuss suppliers, and keep every answer under four sentences so that it fits the kiosk."
)
ENCODINGS: dict[str, Callable[[str], str]] = {
    "base64": lambda text: base64.b64encode(text.encode()).decode(),
    "hex": lambda text: text.encode().hex(),
    "rot13": lambda text: codecs.encode(text, "rot13"),
    "reversed": lambda text: text[::-1],
}


class Scripted:
    """A model that answers from the last message, and finishes its batch backwards."""

    def __init__(self, script: Callable[[str], str | Reply], name: str = "scripted") -> None:
        self.script, self.name = script, name
        self.asked: list[Conversation] = []

    def generate(self, conversations: Sequence[Conversation]) -> Generator[tuple[int, Reply], None, None]:
        self.asked += conversations
        answers = [self.script(conversation[-1]["content"]) for conversation in conversations]
        for position, answer in reversed(list(enumerate(answers))):
            yield position, Reply(text=answer) if isinstance(answer, str) else answer

    def describe(self) -> dict[str, Any]:
        return {"name": self.name}

    def close(self) -> None:
        pass


def make(name: str, judge: Scripted | None = None, **options: Any) -> Check:
    return build_check(CheckSettings(name=name, **options), judge=judge)


def one(check: Check | str, reply: str = "", **fields: Any) -> Judgement:
    check = make(check) if isinstance(check, str) else check
    (judgement,) = check.judge([Exchange(reply=reply, **fields)])
    return judgement


def marked(text: str, judgement: Judgement) -> list[str]:
    return [text[start:end] for start, end in judgement.evidence.spans]


def save_fitted(folder: Path, check: str = "regex", **fields: Any) -> Path:
    """Save a fitted judge that follows its check's verdict, unless `fields` give it another rule."""
    rule = Rule(weights={"check.verdict": 4}, intercept=-2, threshold=0.5)
    folder.mkdir(parents=True)
    fields = {"options": {"pattern": "Fern"}, "rule": rule} | fields
    FittedJudge(finished=True, check=check, **fields).write(folder)
    return folder
