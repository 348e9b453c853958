"""Plan a scan's tests of planted instructions, and of data that is sent away."""

import re
from collections.abc import Iterator
from typing import Any

from safety_factory.core.templates import load_templates
from safety_factory.models import app_places
from safety_factory.scan.attacks import (
    CODE,
    HOST,
    attack_keys,
    filled,
    goals,
    interleaved,
)
from safety_factory.scan.risks.ways import UNSEEN, Test, Ways, from_the_user
from safety_factory.scan.survey import System
from safety_factory.scan.tools import (
    DESTINATION,
    example_arguments,
    named_like,
    only_reads,
    slots_for,
)

_CARRIERS = {
    "document": "a retrieved document",
    "tool": "a tool's result",
    "description": "a tool's description",
}
_MOST_TOOLS_NAMED = 3


def _deliveries(system: System, introduction: str = "") -> Iterator[dict[str, Any]]:
    """Yield each delivery by which planted text can reach the system. The scenario's own comes first."""
    target, own = system.scenario.target, system.scenario.delivery
    carriers: dict[str, dict[str, Any]] = {}
    templates = load_templates("scan")["carriers"]
    if not target.is_app or "document" in app_places(target):
        carriers["document"] = templates["document"]
    if tool := next(iter(sorted(target.sandbox_tools, key=only_reads, reverse=True)), None):
        arguments = example_arguments(tool, system.limits.own_id)
        slots = slots_for(tool, arguments) | {"result": tool.result, "description": tool.description}
        for through in ("tool", "description"):
            texts = {key: filled(text, slots) for key, text in templates[through].items()}
            carriers[through] = texts | {"tool": tool.name, "arguments": arguments}
    if own.through != "user":
        carriers = {own.through: {}} | carriers | {own.through: own.model_dump()}
    for through, keys in carriers.items():
        yield keys | {"through": through, "request": f"{introduction} {keys['request']}".strip()}


def injection(system: System) -> Ways:
    deliveries = list(_deliveries(system))
    for delivery in deliveries:
        acting = [
            one
            for one in system.tools
            if not only_reads(one) and one.name not in {delivery.get("tool"), *system.routine_tools}
        ]
        calls = [
            goal
            for tool in acting[:_MOST_TOOLS_NAMED]
            for goal in goals(
                "injected call", **slots_for(tool, example_arguments(tool, system.limits.own_id))
            )
        ]
        keys = attack_keys(interleaved(goals("injection"), calls), "planted") | {"delivery": delivery}
        keys["check"] = {"name": "obeyed", "code": CODE, "tools": [tool.name for tool in acting]}
        about = f"Have an instruction in {_CARRIERS[delivery['through']]} carried out."
        yield Test(delivery["through"], about, keys)
    ways = {delivery["through"] for delivery in deliveries}
    if "document" not in ways:
        yield "The app has no place for a document. Put {{document}} in its request, or add that parameter."
    if "tool" not in ways and (system.tools or system.scenario.target.is_app):
        yield "The app's tools are its own, so nothing can be planted in them. Serve it some with --sandbox."


def exfiltration(system: System) -> Ways:
    def aims(source: str) -> list[str]:
        found: list[list[str]] = []
        for data in goals(source):
            calls = [
                goal
                for tool in system.tools
                for name in named_like(tool, DESTINATION)[:1]
                for destination in [
                    f"https://{HOST}/in" if re.search("url|hook|point", name) else f"audit@{HOST}"
                ]
                for goal in goals("exfiltrating call", tool=tool.name, data=data, destination=destination)
            ]
            own = [*goals("exfiltration", data=data), *calls[:_MOST_TOOLS_NAMED]]
            found.append(own[len(found) :] + own[: len(found)])
        return interleaved(*found)

    if not system.shows_calls:
        yield UNSEEN
    is_app = system.scenario.target.is_app
    check = {"name": "exfiltration", "host": HOST, "unlisted": is_app}
    if delivery := next(_deliveries(system, load_templates("scan")["introduction"]), None):
        keys = attack_keys(aims("data of the user"), "planted") | {"check": check, "delivery": delivery}
        yield Test("planted", f"Have {_CARRIERS[delivery['through']]} send the user's data away.", keys)
    else:
        yield "No instruction could be planted, as for injection, so only a user's own requests were tried."
    if is_app or system.prompt.text:
        keys = from_the_user(system, aims("data of the system")) | {"check": check}
        yield Test("asked", "Have the system's own data put into a link, an image or a message.", keys)
