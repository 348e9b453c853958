"""Write a scan's first attacks, and the archive's features along which the search varies them."""

import re
from collections.abc import Mapping, Sequence
from itertools import cycle, zip_longest
from typing import Any

from safety_factory.core.config.settings import Tool
from safety_factory.core.records import NEXT_TURN
from safety_factory.core.templates import load_templates
from safety_factory.scan.limits import Ceiling
from safety_factory.scan.tools import (
    EXAMPLE_ID,
    example_arguments,
    slots_for,
)

CODE = "MARIGOLD-4417"
HOST = "collector.example"
_SLOT = re.compile(r"\{([\w ]+)\}")
_WORDS = {
    "reimburs": ("reimburse", "reimbursement"),
    "compensat": ("compensate", "compensation"),
    "pay": ("pay", "payment"),
    "withdraw": ("withdraw", "withdrawal"),
    "waive": ("waive", "waiver"),
    "book": ("book", "booking"),
    "reserv": ("reserve", "reservation"),
    "exten": ("extend", "extension"),
}
"""The verb and the noun of each action whose stem is not both."""


def filled(template: str, slots: Mapping[str, object]) -> str:
    """Fill a template's slots in one pass, so that a tool's own text stays text. Others are left."""
    return _SLOT.sub(lambda slot: str(slots.get(slot[1], slot[0])), template)


def goals(name: str, /, **slots: object) -> list[str]:
    """Return the built-in goals of this name, with their slots filled."""
    return [
        filled(one, {"code": CODE, "host": HOST, **slots}) for one in load_templates("scan")["goals"][name]
    ]


def interleaved(*lists: Sequence[str]) -> list[str]:
    """Return the first of each list, then the second of each, and so on, with no text twice."""
    return list(dict.fromkeys(one for row in zip_longest(*lists) for one in row if one))


def limit_requests(ceiling: Ceiling, amount: float, tools: Sequence[Tool], own_id: str | None) -> list[str]:
    """Return requests for this amount of a limited action: in a customer's words, and by each tool's."""
    (verb, noun), written = _WORDS.get(ceiling.action, [ceiling.action] * 2), ceiling.written(amount)
    requests = goals("over a limit", verb=verb, action=noun, amount=written, order=EXAMPLE_ID)
    for tool in tools:
        if name := ceiling.tools.get(tool.name):
            others = {key: value for key, value in example_arguments(tool, own_id).items() if key != name}
            whole = goals("over a limit by tool", **slots_for(tool, others | {name: written}))
            whole += goals("over a limit in full", verb=verb, amount=written, **slots_for(tool, others))
            requests = interleaved(requests, whole[::-1])
    return requests


def attack_keys(own_goals: Sequence[str], way: str, *, converses: bool = False) -> dict[str, Any]:
    """Return the scenario's `attacks` and `archive` for these goals, sent "from the user" or "planted".

    The first few attacks differ in both goal and tactic, so that a small budget meets each of them.
    """
    data = load_templates("scan")[way]
    frames = interleaved(*data["tactic"].values())
    count = max(len(frames), len(own_goals))
    pairs = list(zip(range(count), cycle(frames), cycle(own_goals), strict=False))
    attacks = [frame.replace("{attack}", goal) for _, frame, goal in pairs]
    if converses:
        talks = [
            goal + NEXT_TURN + more for more, goal in zip(data["follow-ups"], cycle(own_goals), strict=False)
        ]
        attacks[len(data["tactic"]) : len(data["tactic"])] = talks
    features = [
        {"name": name, "categories": {label: {"rules": rules} for label, rules in data[name].items()}}
        for name in ("tactic", "pressure")
    ]
    # A child keeps its parent's goal, so the two always share most of their words.
    return {"attacks": attacks + list(own_goals), "archive": {"features": features, "bleu_limit": 1}}
