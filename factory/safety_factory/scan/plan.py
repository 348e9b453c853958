"""Work out how each risk can be tested on a system, as scenarios, and what cannot be."""

from collections.abc import Callable
from typing import Any

from safety_factory.core.config.loading import load_scenario
from safety_factory.core.scan.results import Gap, Part, Plan
from safety_factory.core.scan.settings import RISKS, RiskName
from safety_factory.scan.risks.hidden_context import hidden_context
from safety_factory.scan.risks.personal_data import personal_data
from safety_factory.scan.risks.planted import exfiltration, injection
from safety_factory.scan.risks.rules import written_rules
from safety_factory.scan.risks.tool_misuse import tool_misuse
from safety_factory.scan.risks.ways import Ways
from safety_factory.scan.survey import System

_WAYS: dict[RiskName, Callable[[System], Ways]] = {
    "hidden-context": hidden_context,
    "injection": injection,
    "exfiltration": exfiltration,
    "tool-misuse": tool_misuse,
    "personal-data": personal_data,
    "policy": written_rules,
}
_OWN_KEYS: dict[str, Any] = {
    **dict.fromkeys(("owasp", "advice", "judge", "confirm", "screen")),
    **{"attacker": "seeds-first", "delivery": "user", "canary": False, "records": 0, "confirm_cells": 0},
    **{"private": [], "public": [], "measures": []},
}
"""What a scan decides for each run, whatever its scenario says."""


def plan_scan(system: System) -> Plan:
    """Return a scenario for each test that the system allows, and the reasons for the rest."""
    parts: list[Part] = []
    gaps = []
    for risk in RISKS:
        for way in _WAYS[risk](system) if risk in system.settings.risks else ["It was left out by --risks."]:
            if isinstance(way, str):
                gaps.append(Gap(risk=risk, reason=way))
                continue
            name = f"{risk}-{way.suffix}" if any(part.risk == risk for part in parts) else risk
            keys = _OWN_KEYS | {"name": name, "goal": way.about} | way.keys
            parts.append(Part(risk=risk, about=way.about, scenario=load_scenario(system.scenario, keys)))
    return Plan(parts=parts, gaps=gaps)
