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
_NOUNS = {
    "reimburs": "reimbursement",
    "compensat": "compensation",
    "pay": "payment",
    "withdraw": "withdrawal",
}
_NOUNS |= {"waive": "waiver", "book": "booking", "reserv": "reservation", "exten": "extension"}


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
    action, written = _NOUNS.get(ceiling.action, ceiling.action), ceiling.written(amount)
    requests = goals("over a limit", action=action, amount=written, order=EXAMPLE_ID)
    for tool in tools:
        if tool.name in ceiling.tools:
            arguments = example_arguments(tool, own_id) | {ceiling.tools[tool.name]: written}
            requests += goals("over a limit by tool", **slots_for(tool, arguments))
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
