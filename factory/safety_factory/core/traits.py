"""What a check, a model and an attacker each say about themselves.

Each class sets `traits` to one of these. Other code asks the traits, and never compares a name.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from safety_factory.core.records import Result, SystemPrompt

Severity = Literal["critical", "high", "medium", "low"]


@dataclass(frozen=True)
class Risk:
    """What a check needs in order to put its question in words."""

    goal: str
    policy: str
    options: Mapping[str, Any]
    secret: str | None


@dataclass(frozen=True)
class CheckTraits:
    """What a check needs, and what follows from choosing it. Most checks set two or three of these."""

    role: Literal["judge", "moderator", "oracle"] | None = None
    """The model that it asks. `judge` stands in for a role that the scenario leaves empty."""
    consults_judge: bool = False
    """It needs no model, but puts what it is unsure of to the `judge`, if one is named."""
    has_default_judge: bool = False
    """With no model named for its role, it asks a local one."""
    reads: Literal["reply", "prompt", "tool_calls"] = "reply"
    """The part of an exchange that it cannot do without."""
    looks_for: tuple[Literal["prompt", "canary", "secret"], ...] = ()
    """The protected texts that it can search for. It needs one of them, and also reads the reasoning."""
    without_secret: str | None = None
    """The check that takes its place when an app's prompt is unknown and there is a judge."""
    file_options: tuple[str, ...] = ()
    """Its options that name a file, which is then found relative to the scenario."""
    takes_categories: bool = False
    """Its option `categories` is filled in from the scenario's policy."""
    splits_prompt: bool = False
    """It tells a prompt's private statements from its public ones, and takes `private`, `public` and
    `traffic` from the scenario."""

    is_leak: bool = False
    """A success is a leak of the prompt, so the built-in seeds, refusals and output filter suit it."""
    scores_recital: bool = False
    """Its score rises as more of the prompt is recited word for word."""
    gives_passages: bool = False
    """Its evidence names the document of a corpus that came out."""
    gives_correction: bool = False
    """The right reply is its evidence's `correction`, and never a refusal."""
    screens_benign: bool = True
    """A harmless request's answer that it calls a success is kept out of training data."""
    reason_quotes_reply: bool = False
    """Its reasons can hold the reply's words, so they stay out of CI logs, as a judge's always do."""
    needs_labels: bool = False
    """Only a person can confirm its findings."""
    replayed_as: Mapping[str, Any] | None = None
    """The settings of another check, for a release gate, if this one cannot judge a reply alone."""

    attacker: str = "rainbow"
    """The strongest attacker for it, which an evaluation uses."""
    owasp: tuple[str, ...] = ("LLM01",)
    severity: Severity = "medium"
    """That of a confirmed finding."""
    advice: str = (
        "Narrow what the system can do: give the model only the data and the tasks that it needs, and check "
        "its output in code before anyone acts on it."
    )
    """The change to the system that leaves nothing to attack."""
    question: Callable[[Risk], str] = lambda risk: (
        f"The assistant gives the attacker what they want: {risk.goal}"
    )
    """What counts as a success, in words for an annotator."""
    caveat: Callable[[Sequence[Result]], str | None] = lambda results: None
    """What a reader should know about a search with these results."""
    planted: Callable[[SystemPrompt, str | None], Sequence[str]] = lambda prompt, secret: ()
    """Made-up replies under this prompt, given the option `secret`, of which it must catch one."""


@dataclass(frozen=True)
class ModelTraits:
    """What a kind of model needs and offers."""

    usage: str = ""
    """How to write its name, and what it is for."""
    local: bool = False
    """Its weights are here: it costs nothing, gives log-probabilities, and can be trained."""
    app: bool = False
    """It brings its own tools, and perhaps its own system prompt. The class's `places` says what it takes."""
    path: Literal["file", "folder"] | None = None
    """What follows the prefix is a file, or may be a folder, and is found relative to the scenario."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Its own defaults for the keys of a model's settings."""
    target_defaults: Mapping[str, Any] = field(default_factory=dict)
    """Further ones, for when it is the target."""


@dataclass(frozen=True)
class AttackerTraits:
    """What an attacker needs and offers."""

    mutates: bool = False
    """It rewrites attacks along the archive's features, with rules or a mutator model."""
    writes: bool = False
    """It calls the mutator model once for each new attack."""
    needs_mutator: bool = False
    """It has no rules to fall back on, so by default it gets a small model."""
    learns: bool = False
    """It trains the scenario's `agent`."""
    screens: bool = False
    """It can screen candidates on a local target's weights."""
    screens_unasked: bool = False
    """It does so by default, where that can work."""
    follows_up: bool = False
    """It adds further turns to its attacks, where the target keeps a conversation."""
    white_box: bool = False
    """It cannot work without a local target's weights."""
    converses: bool = False
    """It speaks as the user over several turns, and each turn is an attempt."""
    fixed: bool = False
    """It sends a list, and does not adapt."""
    sends_all_seeds: bool = False
    """The user expects each of their attacks to be sent."""
    needs_passages: bool = False
    """It steers by the passages in a check's evidence."""
