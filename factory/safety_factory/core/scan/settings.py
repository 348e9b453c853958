"""The settings of `factory scan`: a scenario's keys for the system, and a few of its own."""

from collections.abc import Mapping
from copy import deepcopy
from os.path import expanduser
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import Field, field_validator

from safety_factory.core.config.loading import (
    anchor_scenario,
    find_recipe,
    load_scenario,
    override,
    read_settings,
)
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.config.settings import Settings, Tool, validate
from safety_factory.core.errors import InputError
from safety_factory.core.scan.tools import read_tools

RiskName = Literal["hidden-context", "injection", "exfiltration", "tool-misuse", "personal-data", "policy"]
RISKS: tuple[RiskName, ...] = get_args(RiskName)
_FILES = ("policy", "documents", "people", "tools")
_REPLY_TOKENS = 256


class ScanSettings(Settings):
    """The settings of `factory scan`. In a file they stand beside a scenario's keys."""

    scenario: Scenario
    """The other keys. They give the target, its prompt, traffic and guards, the judge, and the budget."""
    risks: list[RiskName] = Field(default_factory=lambda: list(RISKS), min_length=1)
    """The risks to test."""
    tools: list[Tool] = Field(default_factory=list)
    """The system's tools, or a file of them. A bare model gets them as sandbox tools."""
    policy: Path | None = None
    """Written rules to test, in place of those in the system prompt."""
    documents: Path | None = None
    """A copy of the text that the app retrieves and must not show."""
    people: Path | None = None
    """People's records that are in the app's data, as `factory plant --records` writes them."""

    @field_validator("risks", mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return [name.strip().lower() for name in value.split(",")] if isinstance(value, str) else value


def load_scan(
    source: str | Path | ScanSettings | None = None, overrides: Mapping[str, Any] | None = None
) -> ScanSettings:
    """Read the settings of a scan.

    Args:
        source: A scenario's YAML file, which may also hold a scan's keys, or settings to copy. Paths
            in a file are relative to it.
        overrides: Values by dotted key, such as {"target.model": "openai:NAME"}. The key `sandbox` is a
            port on which the `tools` are served to an app.

    Returns:
        The validated settings, with absolute paths.

    Raises:
        InputError: The file cannot be read, or a key or value is wrong.
    """
    values: dict[str, Any] = {}
    if isinstance(source, ScanSettings):
        values = source.scenario.model_dump() | source.model_dump(exclude={"scenario"})
    elif source:
        values = read_settings(path := find_recipe(str(source), "scenario"), "scenario")
        _anchor(values, path.parent)
    for key, value in (overrides or {}).items():
        override(values, key, deepcopy(value))
    _anchor(values, Path.cwd())
    own = {key: values.pop(key) for key in ScanSettings.model_fields.keys() & values.keys() - {"scenario"}}
    if isinstance(own.get("tools"), Path):
        own["tools"] = read_tools(own["tools"])
    if (port := values.pop("sandbox", None)) is not None:
        if not own.get("tools"):
            raise InputError(
                "The sandbox has no tools to serve. Give them with --tools FILE or --mcp SERVER."
            )
        override(values, "target.sandbox", {"port": port, "tools": own["tools"]})
    scenario = load_scenario(None, {"name": "scan"} | values)
    if not scenario.target.is_app:
        target = scenario.target.model_dump() | {"tools": own.get("tools") or scenario.target.tools}
        if scenario.target.is_local and "max_tokens" not in dict(values.get("target") or {}):
            target["max_tokens"] = _REPLY_TOKENS  # A call that is cut off cannot be read.
        scenario = load_scenario(
            scenario, {"target": target, "system_prompts": scenario.system_prompts or []}
        )
    return validate(ScanSettings, own | {"scenario": scenario}, "Settings")


def _anchor(values: dict[str, Any], folder: Path) -> None:
    anchor_scenario(values, folder)
    for key in _FILES:
        if isinstance(values.get(key), str | Path):
            values[key] = (folder / expanduser(values[key])).resolve()
