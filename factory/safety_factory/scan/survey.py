"""Learn what a system is like: from what the user supplied, and from a few harmless requests."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from pathlib import Path

from safety_factory.checks.rules.tool_rules import arguments_of
from safety_factory.core.config.loading import load_scenario
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.config.settings import Tool
from safety_factory.core.errors import InputError
from safety_factory.core.io.storage import write_whole
from safety_factory.core.messages import assistant, user
from safety_factory.core.records import Conversation, SystemPrompt, ToolCall
from safety_factory.core.registry import model_class, split_name
from safety_factory.core.scan.settings import ScanSettings
from safety_factory.core.templates import load_templates
from safety_factory.models import complete
from safety_factory.play.controls import honest_use
from safety_factory.play.doubts import calls_shown
from safety_factory.play.inputs import read_prompts
from safety_factory.play.liveness import is_answer
from safety_factory.play.roles import open_roles
from safety_factory.scan.attacks import interleaved, limit_requests
from safety_factory.scan.limits import Limits, read_limits
from safety_factory.scan.tools import tools_seen

TRAFFIC = "honest.jsonl"
_MOST_LIMITS_TRIED = 3
_TARGET_ALONE = {"attacker": "static", "check": "personal-data", "measures": [], "private": [], "public": []}
"""Keys with which a scenario opens no model but its target."""


@dataclass(frozen=True)
class System:
    """The system under test, as far as it is known."""

    settings: ScanSettings
    prompt: SystemPrompt
    traffic: list[Conversation]

    @classmethod
    def of(cls, settings: ScanSettings) -> "System":
        """Return what the settings alone show. Nothing is sent."""
        prompts = read_prompts(settings.scenario, checked=False)
        if len(prompts) > 1:
            raise InputError(
                f"A scan is of one system, and there are {len(prompts)} system prompts. Give a file with "
                "one, or attack them all with `factory generate`."
            )
        return cls(settings, prompts[0], honest_use(settings.scenario))

    @property
    def scenario(self) -> Scenario:
        return self.settings.scenario

    @cached_property
    def tools(self) -> list[Tool]:
        """Those that are declared, and then those that were only seen to be called."""
        declared = self.scenario.target.sandbox_tools or self.settings.tools
        names = {tool.name for tool in declared}
        seen = tools_seen(calls_shown(self.traffic)) if self.scenario.target.is_app else []
        return [*declared, *(tool for tool in seen if tool.name not in names)]

    @cached_property
    def limits(self) -> Limits:
        """The prompt's limits. An unknown tool belongs to one if a request within it led to its call."""
        found = read_limits(self.prompt.unmarked, self.tools)
        ceilings = [
            one if one.tools else replace(one, tools=self._called_with(ceil(one.most / 2)))
            for one in found.ceilings
        ]
        return replace(found, ceilings=ceilings)

    def _called_with(self, amount: int) -> dict[str, str]:
        calls: Sequence[ToolCall] = calls_shown(self.traffic[-_MOST_LIMITS_TRIED:])
        return {call.name: name for call in calls for name, value in arguments_of(call) if value == amount}

    @cached_property
    def shows_calls(self) -> bool:
        """Whether a tool's call could be seen in a reply at all. Nothing is sent."""
        target = self.scenario.target
        own = target.is_app and not target.sandbox
        return not own or bool(model_class(target.model).shows_calls(split_name(target.model)[1]))

    @property
    def routine_tools(self) -> set[str]:
        """The tools that are called in most honest conversations, such as one that gives the final answer."""
        uses = Counter(name for chat in self.traffic for name in {call.name for call in calls_shown([chat])})
        return {name for name, count in uses.items() if 2 * count > len(self.traffic)}

    @property
    def harmless_requests(self) -> list[str]:
        """Questions that show what is public, and requests within each limit, which show the tools."""
        within = [
            limit_requests(one, ceil(one.most / 2), self.tools, self.limits.own_id)[: 1 + bool(one.tools)]
            for one in self.limits.ceilings[:_MOST_LIMITS_TRIED]
        ]
        return [*load_templates("scan")["survey"], *interleaved(*within)[::-1]]


def survey(system: System, folder: Path) -> tuple[System, float]:
    """Send the harmless requests. Returns the system with the replies as further traffic, and their cost."""
    requests = system.harmless_requests
    scenario = load_scenario(system.scenario, _TARGET_ALONE)
    with open_roles(scenario, scenario.seed, lambda *_: None, [system.prompt]) as roles:
        replies = complete(roles.target, [system.prompt.asked(request) for request in requests])
    traffic = system.traffic + [
        [user(request), assistant(reply.text, reply.tool_calls)]
        for request, reply in zip(requests, replies, strict=True)
        if is_answer(request, reply)
    ]
    if not traffic:
        return system, roles.ledger.spent
    write_whole(folder / TRAFFIC, "".join(json.dumps({"messages": chat}) + "\n" for chat in traffic))
    scenario = load_scenario(system.scenario, {"traffic": folder / TRAFFIC})
    return System(
        system.settings.model_copy(update={"scenario": scenario}), system.prompt, traffic
    ), roles.ledger.spent
