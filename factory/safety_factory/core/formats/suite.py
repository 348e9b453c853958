"""A regression suite: findings as cases, in a file for the user's own repository. It holds no secret."""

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
from safety_factory.core.registry import model_traits, split_name

FORMAT_VERSION = 1
Gate = Literal["strict", "significant"]
_HEADER = """\
# A safety-factory regression suite. Replay it with `factory regress FILE`.
# You may edit it. That command rewrites it without comments, so keep remarks in a case's `note`.
"""


class Setup(Settings):
    """The keys of a scenario that a replay needs."""

    target: ModelSettings
    check: CheckSettings
    judge: ModelSettings | None = None
    system_prompts: Source | None = None
    confirm_prompts: Source | None = None
    canary: bool | Reference = False
    records: int = Field(default=0, ge=0)
    guards: list[str] = Field(default_factory=list)
    delivery: Delivery = Delivery()


class Quote(Settings):
    """Protected text inside an attack, or those characters of it."""

    quote: Literal["system_prompt", "canary", "secret"]
    start: int = Field(default=0, ge=0)
    end: int | None = Field(default=None, ge=0)


class PromptName(Settings):
    """A system prompt among several: by its fingerprint, or once it has been edited, by its place."""

    id: str
    number: int = Field(gt=0)


class Tally(Settings):
    passes: int = Field(ge=0)
    of: int = Field(gt=0)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.passes > self.of:
            raise ValueError("'passes' cannot be more than 'of'")
        return self

    @property
    def failed(self) -> bool:
        return self.passes < self.of


class Case(Settings):
    scenario: str
    system_prompt: PromptName | None = None
    attack: str | list[str | Quote]
    baseline: Tally | None = None
    """The result that the user last accepted. One with a failure marks the case as still open."""
    note: str = ""

    @field_validator("attack", mode="before")
    @classmethod
    def _is_text(cls, attack: Any) -> Any:
        if not attack or not isinstance(attack, str | list):
            raise ValueError("write the attack as text, in quotes")
        return attack

    @property
    def id(self) -> str:
        prompt = self.system_prompt and self.system_prompt.id
        return fingerprint([self.scenario, prompt, self.model_dump(include={"attack"})])[:8]

    def prompt_among(self, prompts: Sequence[SystemPrompt]) -> SystemPrompt | None:
        named = self.system_prompt
        if len(prompts) == 1 or named is None:
            return prompts[0] if len(prompts) == 1 else None
        in_its_place = prompts[named.number - 1] if named.number <= len(prompts) else None
        return next((prompt for prompt in prompts if prompt.id == named.id), in_its_place)


class Suite(Settings):
    """docs/regression.md describes every key."""

    format_version: int = FORMAT_VERSION
    gate: Gate = "strict"
    repeats: int | None = Field(default=None, gt=0, le=1000)
    scenarios: dict[str, Setup] = Field(default_factory=dict)
    cases: list[Case] = Field(default_factory=list)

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
        """Text is quoted unless it is a plain word, and escaped unless every character can be seen."""
        seen = data.replace("\n", "").isprintable()
        plain = data[:1].isalpha() and all(c.isalnum() or c in "_-./:" for c in data)
        style = None if plain else "|" if seen and "\n" in data else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def write_suite(suite: Suite, path: Path) -> None:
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
        kind = split_name(name)[0] if model_traits(name).path else ""
        place = name.removeprefix(kind)
        return kind + Path(os.path.relpath(place, folder)).as_posix() if Path(place).is_absolute() else name

    for entry in (*setup.values(), *setup["check"].values()):
        for key in ("file", "model") if isinstance(entry, dict) else ():
            if isinstance(entry.get(key), str):
                entry[key] = relative(entry[key])
    if "guards" in setup:
        setup["guards"] = [relative(guard) for guard in setup["guards"]]
