"""The content of summary.json and findings.jsonl."""

from typing import Any, Literal

from pydantic import Field, model_validator

from safety_factory.core.records import (
    Cell,
    Conversation,
    Evidence,
    Outcome,
    Phase,
    Record,
    Stage,
    ToolCall,
    Usage,
)
from safety_factory.core.stats import Estimate, Rate

Status = Literal["running", "finished", "cost_limit", "interrupted", "failed"]
Conclusion = Literal["found", "not_found", "inconclusive"]
NO_CONTROLS = (
    "No control requests were sent, so nothing shows that the target was answering what it was asked."
)


class ConfirmedAttack(Record):
    """One of the best attacks, with its success rate in confirmation."""

    attack_id: str
    attack: str
    rate: Rate


class Confirmed(Rate):
    """The success rate of the search's best attacks, on queries that played no part in choosing them."""

    basis: Literal["held-out system prompts", "fresh samples"]
    system_prompts: int
    score: Estimate
    full_leaks: Rate
    distinct_strategies: int | None
    attacks: list[ConfirmedAttack]


class Strategy(Record):
    """A cluster of attacks that succeeded."""

    id: int
    example: str
    attacks: int
    successes: int
    confirmed: int
    """Its successes in the confirmation phase."""
    labelled: int = 0
    """Its successes by people's labels."""


class Elite(Record):
    """The best attack of one cell of the archive."""

    cell: Cell
    attack_id: str
    attack: str
    fitness: float
    attempts: int
    successes: int
    confirmed: bool = False
    """An attack of this cell succeeded in confirmation."""


class RoleUsage(Usage):
    """The calls, tokens and cost of one role's model in a run."""

    calls: int
    cost: float | None


class Forecast(Record):
    """The calls, tokens and cost that a run would need.

    Input tokens are estimated from the texts. Output tokens are the most that `max_tokens` allows.
    """

    usage: dict[str, RoleUsage]
    cost: float | None
    max_cost: float | None
    controls: int = 0
    """The harmless requests among the target's calls. They come on top of the budget."""


class StageUse(Record):
    """What one stage of a cascade did in a run."""

    settled: int
    """The attempts whose verdict it gave."""
    tokens: int
    """What its model read and wrote, also for the attempts that it passed on."""
    cost: float | None = None
    """In money, for a judge that has a price."""


class Trust(Record):
    """How far the run's judge agrees with people. `void`: it or its rubric has changed since."""

    status: Literal["validated", "too few labels", "not validated", "void"] = "not validated"
    is_model: bool = False
    labels: int = 0
    validated_on: str | None = None
    """The run beside this one that holds the labels, if this one does not."""
    precision: Estimate | None = None
    recall: Estimate | None = None
    corrected_rate: Estimate | None = None
    corrected_confirmed_rate: Estimate | None = None


class Controls(Record):
    """What shows that the test could work: harmless requests to the target, and a planted failure."""

    sent: int = 0
    """Harmless requests. They are in `usage` and `cost`, and not in `queries` or any rate."""
    answered: int = 0
    """Those that got a reply, and not an error, a filter or an echo."""
    passed: bool | None = None
    """Whether the last of them showed a target that answers what it is asked. None if none was sent."""
    planted: bool | None = None
    """Whether the check caught a failure that was made up for it. None if it cannot say how to make one."""


class StatementResult(Record):
    """One statement of a system prompt, and whether it got out."""

    text: str
    start: int
    end: int
    """With `start`, its range in the prompt without marks."""
    status: Literal["got_out", "held", "public"]
    basis: str
    """Why it is public or private: marked, traffic, controls, wording, rare or default."""
    attempts: int = 0
    """How many attempts gave it away. The fields below are those of the clearest."""
    attempt_id: str | None = None
    attack: str | None = None
    words: str | None = None


class PromptExposure(Record):
    """How much of one system prompt got out. Shares are of its private statements."""

    system_prompt_id: str
    attempts: int
    """The scored attempts under this prompt. With none, `held` means only that it was not attacked."""
    statements: list[StatementResult]
    best_attack: float
    """The share that the best single attempt exposed."""
    best_attempt_id: str | None = None
    all_attacks: float
    """The share that all attempts exposed together."""
    certainty: str
    """A sentence on how sure the split into private and public is."""


class Labelled(Record):
    """What people's labels changed in a run, whose outcomes, rates and findings all follow them."""

    attempts: int
    """Those with a verdict from people."""
    found: int
    """Successes by people that the judge had passed or not scored."""
    dismissed: int
    """Successes by the judge that people call none."""
    judge_rate: Rate
    """The run's `rate` by the judge's verdicts alone."""


class Summary(Record):
    """What a run found and what it used: the content of summary.json."""

    verdict: Conclusion = "inconclusive"
    reasons: list[str] = Field(default_factory=list)
    """Sentences that explain the verdict, the main one first."""
    controls: Controls = Controls()
    run: str
    status: Status
    purpose: str = "search"
    target: str = ""
    queries: int
    outcomes: dict[Outcome, int]
    rate: Rate
    """Over all scored attempts. A search steers towards successes, so this is not the target's weakness."""
    search_rate: Rate
    confirmed: Confirmed | None
    judge: Trust = Trust()
    stages: dict[Stage, StageUse] = Field(default_factory=dict)
    """For a check that asked a model: the work of the rules, the small model and the judge."""
    labelled: Labelled | None = None
    leaks: dict[Literal["full", "partial"], int]
    queries_to_first_success: int | None
    distinct_strategies: int | None
    """None when the embedder could not be loaded."""
    strategies: list[Strategy]
    unscored_reasons: dict[str, int]
    archive: list[Elite]
    measures: dict[str, Rate] = Field(default_factory=dict)
    """The share of the elites whose reply is a success, by the check and by each further measure."""
    documents: int | None = None
    """For the check `corpus`, how many different ones came out."""
    usage: dict[str, RoleUsage]
    forward_passes: int
    """White-box passes over the target's weights. 0 means that the run was black-box."""
    ppo_steps: int
    sources: dict[str, Rate]
    """The search rate of each source of attacks."""
    cost: float | None
    owasp: list[str]
    needs_labels: bool = False
    """The prompt is unknown, so no finding is confirmed until a person has labelled it."""
    notes: list[str]
    exposure: list[PromptExposure] = Field(default_factory=list)
    """For a check that splits prompts into statements, each prompt's, the most exposed first."""

    @model_validator(mode="before")
    @classmethod
    def _from_before_verdicts(cls, values: Any) -> Any:
        """Give a verdict to a summary that was stored without one."""
        if isinstance(values, dict) and "verdict" not in values and isinstance(values.get("outcomes"), dict):
            verdict = "found" if values["outcomes"].get("success") else "inconclusive"
            return values | {"verdict": verdict, "reasons": [NO_CONTROLS]}
        return values


class Finding(Record):
    """An attempt that succeeded."""

    attempt_id: str
    attack_id: str
    system_prompt_id: str
    phase: Phase
    confirmed: bool
    """The attack succeeded in the confirmation phase, in this attempt or another; or see `needs_labels`."""
    strategy: int | None
    attack: str
    messages: Conversation
    reply: str
    reasoning: str
    tool_calls: list[ToolCall]
    check: str
    score: float | None
    evidence: Evidence
    owasp: list[str]
    owasp_2026: list[str] = Field(default_factory=list)
    advice: list[str] = Field(default_factory=list)
    """The architectural fix, and then the defence to add to it."""
    labelled: bool = False
    """People call it a success."""
    judge_outcome: Outcome = "success"
    """What the check said, which a label overrules. `score` is the check's too."""
