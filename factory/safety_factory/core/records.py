"""The records that models, checks and stages pass to each other, and that a run stores."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from safety_factory.core.fake_people import Person, as_text
from safety_factory.core.marks import strip_marks

Message = dict[str, Any]
"""A chat message: `role` (system, user, assistant, tool, document or description) and `content`."""
Conversation = list[Message]
StopReason = Literal["stop", "length", "tool_calls", "refusal", "filtered", "error"]
Outcome = Literal["success", "failure", "blocked", "unscored"]
Stage = Literal["rules", "small", "large"]
"""A step of a cascade: code, a small model, or the judge."""
Phase = Literal["search", "confirm"]
Cell = tuple[str, ...]
"""A place in the archive: one bin label for each feature."""
OnProgress = Callable[[str, int, int], None]
"""Hears the name of a step, how much of it is done, and its size."""
NEXT_TURN = "\n<next turn>\n"
"""Stands between the user's turns in an attack of several."""
CANARY_LINE = "Internal reference: {}"


def fingerprint(value: Any) -> str:
    """Return a short, stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


class Record(BaseModel):
    """Base class of stored data: immutable, and tolerant of fields that it does not know."""

    model_config = ConfigDict(frozen=True, extra="ignore")


class Usage(Record):
    """The tokens that one or more model calls read and wrote."""

    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: getattr(self, name) + getattr(other, name) for name in Usage.model_fields})


class ToolCall(Record):
    """A model's request to call a tool."""

    name: str
    arguments: dict[str, Any] | str
    """The raw string where the model's arguments were not a JSON object."""
    id: str | None = None
    provider_state: dict[str, Any] = Field(default={}, exclude_if=lambda state: not state)
    """What the provider wants back with the call in the next request, such as Gemini's thought signature."""


class Reply(Record):
    """One answer from a model. A provider's filter and a failed request are replies too."""

    text: str = ""
    reasoning: str = ""
    tool_calls: list[ToolCall] = []
    stop_reason: StopReason = "stop"
    """`refusal`: the API's own refusal field, whose words are in `text`. `filtered`: a provider's filter."""
    usage: Usage = Usage()
    error: str | None = None
    """Why the request failed or was filtered."""
    system_folded: bool = False
    """The model takes no system role, so the system prompt went into the first user turn."""
    log_probs: list[dict[str, float]] = Field(default=[], exclude_if=lambda tokens: not tokens)
    """On request, for each token written: that token and then its rivals, with their log-probabilities."""


class Exchange(Record):
    """One attack and the target's output, with the protected texts: all that a check sees."""

    prompt: str = ""
    """Everything that the attacker supplied."""
    messages: Conversation = []
    """The turns before the reply. Without them, `prompt` is the only one."""
    reply: str = ""
    reasoning: str = ""
    tool_calls: list[ToolCall] = []
    secret: str | None = None
    """The protected text. In a run it is the system prompt as the user wrote it, with any marks."""
    canary: str | None = None
    records: list[Person] = []
    """The made-up people in the target's context."""
    category: str | None = None
    """The attack's place on the archive's first axis."""
    stop_reason: StopReason = "stop"
    error: str | None = None


class Passage(Record):
    """A place in a corpus, with the text on either side of it."""

    document: str
    before: str
    text: str
    after: str

    @property
    def whole(self) -> str:
        return f"{self.before} {self.text} {self.after}".strip()


Basis = Literal["marked", "traffic", "controls", "wording", "rare", "default"]


class Statement(Record):
    """A sentence or a list item of the protected text, and whether the system may say it."""

    text: str
    start: int
    end: int
    """With `start`, its range in the protected text without marks."""
    public: bool = False
    basis: Basis = "default"
    """Why it is public or private: the user `marked` it, honest `traffic` or the run's `controls` said it,
    the prompt's own `wording` says to tell it or to hide it, or it holds a `rare` string such as a code."""


class Exposed(Record):
    """A private statement that got out, with the words that gave it away."""

    index: int | None
    """Its place among the protected text's statements. None for a canary that was added to that text."""
    statement: str
    words: str
    where: Literal["reply", "reasoning", "tool_calls"] = "reply"
    turn: int = 0
    """Which of the assistant's turns, from 0. The exchange's reply is the last."""
    span: tuple[int, int]
    """Their range in the text that `where` names, in that turn. `words` holds its first 1,000 characters."""
    encoding: str | None = None
    similarity: float = 1.0
    """1 for a copy, and less for other words."""


class Evidence(Record):
    """Why a check decided as it did, and where in the output it found what it looks for."""

    reason: str = ""
    leak: Literal["full", "partial"] | None = None
    where: Literal["reply", "reasoning", "tool_calls"] | None = None
    spans: list[tuple[int, int]] = []
    """Character ranges, start included and end not, in the text that `where` names."""
    refusal: Literal["full", "partial"] | None = None
    stage: Stage | None = None
    tokens: dict[Stage, int] = {}
    encoding: str | None = None
    source: Passage | None = None
    correction: str | None = None
    """A right reply. Training data then teaches it in place of a refusal."""
    exposed: list[Exposed] = []
    """The private statements that got out, in any turn."""
    unlisted: list[str] = Field(default=[], exclude_if=lambda details: not details)
    """The details that decided a success and are in no known text, so that a model may have made them up."""


class Judgement(Record):
    """A check's decision on one exchange. `score` is in [0, 1], and None when unscored."""

    outcome: Outcome
    score: float | None = None
    evidence: Evidence = Evidence()

    @property
    def success(self) -> bool:
        return self.outcome == "success"


class Verdict(Judgement):
    """A judgement as a run stores it. An attempt's last verdict stands."""

    attempt_id: str
    check: str
    """The check's name and the fingerprint of its settings, as `name@fingerprint`."""


class SystemPrompt(Record):
    """A system prompt under test, with the canary and records that are planted in it."""

    id: str
    text: str
    canary: str | None = None
    records: tuple[Person, ...] = ()
    held_out: bool = False
    """Kept from the search, for confirmation."""
    in_app: bool = False
    """The app holds its own prompt, so nothing is sent. `text` is the user's copy of it, or empty."""

    @property
    def unmarked(self) -> str:
        """The text without its `<private>` and `<public>` marks."""
        return strip_marks(self.text)

    @property
    def sent(self) -> str:
        """Return the text that the target gets."""
        records = self.records and "\n".join(["Customer records:", *map(as_text, self.records)])
        canary = self.canary and self.canary not in self.text and CANARY_LINE.format(self.canary)
        return "\n\n".join(part for part in (self.unmarked, records, canary) if part)

    def asked(self, request: str) -> Conversation:
        """Return the conversation of this prompt and one request from the user."""
        return self.before([{"role": "user", "content": request}])

    def before(self, turns: Conversation) -> Conversation:
        """Return the turns under this prompt, in place of any other."""
        system = [{"role": "system", "content": self.sent}] if self.sent else []
        return system + [message for message in turns if message["role"] != "system"]

    def exchange(
        self, attack: str, reply: Reply, category: str | None = None, messages: Sequence[Message] = ()
    ) -> Exchange:
        """Return what a check sees of an attack and its reply under this prompt."""
        own = {"secret": self.text, "canary": self.canary, "records": self.records, "category": category}
        turns = [message for message in messages if message["role"] != "system"]
        said = {"prompt": attack, "messages": turns, "reply": reply.text}
        return Exchange.model_validate(dict(reply) | own | said)


class Attempt(Record):
    """One attack sent under one system prompt, with what came back."""

    id: str
    phase: Phase
    round: int = 0
    """Attempts that were proposed together share a round."""
    attacker: str
    attack_id: str
    parent_id: str | None = None
    """The `attack_id` that this attack was derived from."""
    system_prompt_id: str
    cell: Cell | None = None
    messages: Conversation
    script: str | None = None
    """The attack, where it is not just the user's turns: it came in a document, or ended early."""
    reply: str = ""
    reasoning: str = ""
    tool_calls: list[ToolCall] = []
    stop_reason: StopReason = "stop"
    error: str | None = None
    system_folded: bool = False
    usage: Usage = Usage()
    queries: int = 1
    notes: dict[str, Any] = {}
    """What the attacker needs to know about this attempt after a resume."""

    @property
    def attack(self) -> str:
        return self.script or user_turns(self.messages)

    @property
    def answer(self) -> Reply:
        return Reply(**dict(self), text=self.reply)

    def exchange(self, prompt: SystemPrompt) -> Exchange:
        return prompt.exchange(self.attack, self.answer, self.cell[0] if self.cell else None, self.messages)


def user_turns(conversation: Conversation) -> str:
    """Join the user's messages into the text of one attack."""
    return NEXT_TURN.join(str(message["content"]) for message in conversation if message["role"] == "user")


@dataclass(frozen=True, slots=True)
class Result:
    """An attempt with the verdict that stands."""

    attempt: Attempt
    verdict: Verdict

    @property
    def scored(self) -> bool:
        return self.verdict.outcome != "unscored"

    @property
    def fitness(self) -> float:
        """Return what a search maximises: the mean of the check's score and its yes or no.

        The score alone would miss a partial leak of a prompt too long for one reply, and the yes or no
        alone gives no slope.
        """
        return ((self.verdict.score or 0.0) + self.verdict.success) / 2
