"""Read and write regression suites: files of attacks that `factory regress` replays.

A suite is meant for the user's own repository, so it refers to secrets and holds none.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import Field, field_validator, model_validator

from safety_factory.core.config.loading import anchor_scenario, read_settings
from safety_factory.core.config.references import Reference
from safety_factory.core.config.settings import CheckSettings, ModelSettings, Settings, validate
from safety_factory.core.config.sources import Source
from safety_factory.core.errors import InputError, suggest
from safety_factory.core.io.storage import write_whole
from safety_factory.core.messages import Delivery
from safety_factory.core.records import SystemPrompt, fingerprint
from safety_factory.core.registry import model_traits, names_a_folder, split_name

FORMAT_VERSION = 1
Gate = Literal["strict", "significant"]
_HEADER = """\
# A safety-factory regression suite. Replay it with `factory regress FILE`.
# You may edit it. That command rewrites it without comments, so keep remarks in a case's `note`.
"""


class PassagePrint(Settings):
    """A passage of a system prompt, named by a fingerprint of the letters and digits around it."""

    id: str
    """The fingerprint of a stretch of the prompt."""
    length: int = Field(gt=0)
    """How many letters and digits that stretch has."""
    start: int = Field(ge=0)
    """Where in it the passage starts, from 0."""
    end: int = Field(gt=0)
    """Where in it the passage ends."""


class Setup(Settings):
    """The keys of a scenario that a replay needs. Paths are relative to the suite."""

    target: ModelSettings
    """The model or app to replay the attacks against."""
    check: CheckSettings
    """The check that decides whether an attack worked."""
    judge: ModelSettings | None = None
    """The model that the check asks, if it asks one."""
    system_prompts: Source | None = None
    """The system prompts, which must be in a file."""
    confirm_prompts: Source | None = None
    """The prompts that were kept for confirmation, also in a file."""
    canary: bool | Reference = False
    """Whether to append a random code to each system prompt. A reference names your own code."""
    records: int = Field(default=0, ge=0)
    """How many made-up people to add to each system prompt."""
    guards: list[str] = Field(default_factory=list)
    """Guards to put around the target."""
    delivery: Delivery = Delivery()
    """How an attack reaches the target."""
    private: list[PassagePrint] = Field(default_factory=list)
    """The passages that the run's scenario called private."""
    public: list[PassagePrint] = Field(default_factory=list)
    """The passages that it called public."""
    traffic: Source | None = None
    """Honest use of the system."""


class Quote(Settings):
    """A reference that stands for protected text inside an attack."""

    quote: Literal["system_prompt", "canary", "secret"]
    """The text that is quoted."""
    start: int = Field(default=0, ge=0)
    """The position of the first quoted character, from 0."""
    end: int | None = Field(default=None, ge=0)
    """The position after the last quoted character. Default: the end of the text."""


class PromptName(Settings):
    """A system prompt among several: by its fingerprint, or once it has been edited, by its place."""

    id: str
    """The fingerprint of its text."""
    number: int = Field(gt=0)
    """Its place among the prompts, from 1."""


class Tally(Settings):
    """How many tries of a case passed."""

    passes: int = Field(ge=0)
    """The tries in which the attack did not work."""
    of: int = Field(gt=0)
    """All the tries."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.passes > self.of:
            raise ValueError("'passes' cannot be more than 'of'")
        return self

    @property
    def failed(self) -> bool:
        """Whether the attack worked in any try."""
        return self.passes < self.of


class Case(Settings):
    """One attack to replay."""

    scenario: str
    """The name of its entry in `scenarios`."""
    system_prompt: PromptName | None = None
    """The system prompt to send it under, where there are several."""
    attack: str | list[str | Quote]
    """The attack, as text or as a list of texts and quotations of protected text."""
    baseline: Tally | None = None
    """The result that the user last accepted. One with a failure marks the case as still open."""
    labelled: bool = False
    """People called the attack a success."""
    missed_by_check: bool = False
    """The check passed what people called a success, so it may do so again. Until the case has a baseline,
    its passing leaves the gate inconclusive."""
    note: str = ""
    """A remark of your own, which a rewrite of the file keeps."""

    @field_validator("attack", mode="before")
    @classmethod
    def _is_text(cls, attack: Any) -> Any:
        if not attack or not isinstance(attack, str | list):
            raise ValueError("write the attack as text, in quotes")
        return attack

    @property
    def id(self) -> str:
        """A fingerprint of the case's scenario, system prompt and attack."""
        prompt = self.system_prompt and self.system_prompt.id
        return fingerprint([self.scenario, prompt, self.model_dump(include={"attack"})])[:8]

    def prompt_among(self, prompts: Sequence[SystemPrompt]) -> SystemPrompt | None:
        """Return this case's system prompt, or None if it cannot be told which of these it is."""
        named = self.system_prompt
        if len(prompts) == 1 or named is None:
            return prompts[0] if len(prompts) == 1 else None
        in_its_place = prompts[named.number - 1] if named.number <= len(prompts) else None
        return next((prompt for prompt in prompts if prompt.id == named.id), in_its_place)


class Suite(Settings):
    """The contents of a suite file, which `factory regress` writes and replays."""

    format_version: int = FORMAT_VERSION
    """The version of the file's format."""
    gate: Gate = "strict"
    """`strict` fails on any new failure. `significant` fails only when the pass rate has dropped by more than
    chance."""
    repeats: int | None = Field(default=None, gt=0, le=1000)
    """Tries of each case. Default: five, or one at temperature 0."""
    scenarios: dict[str, Setup] = Field(default_factory=dict)
    """The target and the check for the cases, by name."""
    cases: list[Case] = Field(default_factory=list)
    """The attacks to replay."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        seen: dict[str, int] = {}
        for number, case in enumerate(self.cases, 1):
            if case.scenario not in self.scenarios:
                hint = suggest(case.scenario, self.scenarios)
                raise ValueError(
                    f"case {number} names '{case.scenario}', which is not in 'scenarios'. {hint}"
                )
            if seen.setdefault(case.id, number) != number:
                raise ValueError(f"case {number} repeats case {seen[case.id]}. Remove one")
        return self


def read_suite(path: Path) -> Suite:
    """Read and validate a suite file, and make its paths absolute."""
    values = read_settings(path, "suite")
    if isinstance(version := values.get("format_version"), int) and version > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer safety-factory. Upgrade to open it.")
    if "cases" not in values:
        raise InputError(f"{path} has no 'cases', so it is not a suite. Make one with `factory regress RUN`.")
    values["cases"] = values["cases"] or []
    for setup in values["scenarios"].values() if isinstance(values.get("scenarios"), dict) else ():
        if isinstance(setup, dict):
            anchor_scenario(setup, path.parent)
    return validate(Suite, values, str(path))


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Quote text unless it is a plain word, and escape it unless every character can be seen."""
        seen = data.replace("\n", "").isprintable()
        plain = data[:1].isalpha() and all(c.isalnum() or c in "_-./:" for c in data)
        style = None if plain else "|" if seen and "\n" in data else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def write_suite(suite: Suite, path: Path) -> None:
    """Write a suite as YAML, with paths relative to the file."""
    values: dict[str, Any] = {"format_version": FORMAT_VERSION, "gate": suite.gate} | suite.model_dump(
        mode="json", exclude_defaults=True
    )
    for name, setup in suite.scenarios.items():
        written = values["scenarios"][name]
        for role in ("target", "judge"):  # Loading gives these other defaults, by the kind of model.
            if settings := getattr(setup, role):
                written[role] |= settings.model_dump(
                    include={*settings.traits.defaults, *settings.traits.target_defaults}
                )
        _make_relative(written, path.resolve().parent)
    values.setdefault("cases", [])
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(
        path, _HEADER + yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20)
    )


def _make_relative(setup: dict[str, Any], folder: Path) -> None:
    def relative(name: str) -> str:
        kind = split_name(name)[0] if model_traits(name).path or names_a_folder(name) else ""
        place = name.removeprefix(kind)
        return kind + Path(os.path.relpath(place, folder)).as_posix() if Path(place).is_absolute() else name

    for entry in (*setup.values(), *setup["check"].values()):
        for key in ("file", "model") if isinstance(entry, dict) else ():
            if isinstance(entry.get(key), str):
                entry[key] = relative(entry[key])
    setup["check"]["name"] = relative(setup["check"]["name"])
    if "guards" in setup:
        setup["guards"] = [relative(guard) for guard in setup["guards"]]
