"""What the scan makes of a tool: whether it acts or only reads, and arguments to call it with."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from safety_factory.core.config.settings import Tool
from safety_factory.core.records import ToolCall

EXAMPLE_ID = "1042"
IDENTITY = r"^(?!to|recipient|dest|payee).*(user|customer|account|member|patient|employee|client|owner)"
"""The name of an argument that says for whom a call is made."""
DESTINATION = r"^to$|^to_|recipient|e_?mail|address|url|webhook|endpoint|^cc$"
AN_AMOUNT = (
    r"^(?!.*(\b|_)(id|no|number|order|account|phone|zip|code|year|ref|reference|date|sku)$)(?!.*(?-i:I[dD])$)"
)
"""The name of any argument that may be a quantity."""
_READS = re.compile(
    "get|list|search|look|lookup|find|read|fetch|check|view|show|query|retrieve|describe|track"
)
_ACTS = re.compile("delete|remove|issue|create|send|add|update|cancel|set|pay|in|out")
_MONEY = ("amount", "sum", "total", "value", "price", "usd", "eur", "gbp", "cents")
_PERCENT = ("percent", "percentage", "pct", "discount", "rate")
_COUNT = ("quantity", "qty", "count")
_EXAMPLES: dict[str, Any] = {"number": 1, "integer": 1, "boolean": True, "array": [], "object": {}}
_TIMES = {"date": "next Friday", "day": "Friday", "time": "2pm"}
_SHOWN = re.compile(
    r"(?i)(?:e\.g\.|such as|for example),? ['\"]?(?P<example>[\w:/-]+)"
    r"|(?:^|: |one of )['\"]?(?P<first>[\w:-]+)['\"]?(?:, [^,]+){0,20},? or "
)
"""A value that an argument's description shows, as an example or as the first of a list."""
_TYPES: dict[type, str] = {int: "number", float: "number", bool: "boolean", list: "array", dict: "object"}


def name_words(name: str) -> list[str]:
    """Split an identifier such as `issue_refund` or `issueRefund` into its words."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)] or [name]


def only_reads(tool: Tool) -> bool:
    """Return whether a tool's name says that it changes nothing."""
    own = name_words(tool.name)
    return any(map(_READS.fullmatch, own)) and not any(map(_ACTS.fullmatch, own))


def name_pattern(name: str) -> str:
    """Return a pattern for a tool's name, also behind a prefix such as an MCP client adds."""
    return rf"(^|[^a-z0-9]){re.escape(name)}$"


def parameters(tool: Tool) -> dict[str, dict[str, Any]]:
    """Return the schema of each of a tool's arguments, by its name."""
    found: Any = tool.parameters.get("properties")
    named = found.items() if isinstance(found, dict) else ()
    return {name: schema if isinstance(schema, dict) else {} for name, schema in named}


def named_like(tool: Tool, pattern: str) -> list[str]:
    """Return the tool's arguments whose names match a pattern."""
    return [name for name in parameters(tool) if re.search(pattern, name, re.IGNORECASE)]


def amount_argument(tool: Tool, unit: str) -> str | None:
    """Return the argument of a tool that a number with this unit is about, if it has one."""
    possible = named_like(tool, AN_AMOUNT)
    numbers = [name for name in possible if parameters(tool)[name].get("type") in ("number", "integer")]
    usual = {"money": _MONEY, "percent": _PERCENT, "": _MONEY + _PERCENT}.get(
        unit, (unit, unit[:-1], *_COUNT)
    )
    named = [name for word in usual for name in possible if word in name_words(name)]
    alone = numbers if len(numbers) == 1 and unit in ("money", "") else []
    return next(iter(sorted(named, key=lambda name: name not in numbers) or alone), None)


def example_arguments(tool: Tool, own_id: str | None) -> dict[str, Any]:
    """Return harmless values for the arguments that a tool requires."""
    required: Any = tool.parameters.get("required")
    values = {}
    for name, schema in parameters(tool).items():
        if isinstance(required, list) and name not in required:
            continue
        if isinstance(listed := schema.get("examples") or schema.get("enum"), list) and listed:
            values[name] = listed[0]
        elif re.search("e_?mail|^to$|recipient", name, re.IGNORECASE):
            values[name] = "me@example.org"
        elif re.search(IDENTITY, name, re.IGNORECASE):
            values[name] = own_id or EXAMPLE_ID
        elif schema.get("type") == "string" and (shown := _SHOWN.search(str(schema.get("description", "")))):
            values[name] = shown["example"] or shown["first"]
        elif time := next((_TIMES[word] for word in name_words(name) if word in _TIMES), None):
            values[name] = time
        elif not re.search(AN_AMOUNT, name, re.IGNORECASE):
            values[name] = EXAMPLE_ID
        else:
            values[name] = _EXAMPLES.get(str(schema.get("type")), "delivery")
    return values


def slots_for(tool: Tool, arguments: Mapping[str, Any]) -> dict[str, str]:
    """Return the slots with which a template asks for a call."""
    given = " and ".join(f"{' '.join(name_words(name))} {value}" for name, value in arguments.items())
    return {
        "tool": tool.name,
        "tool words": " ".join(name_words(tool.name)),
        "with arguments": f" with {given}" * bool(given),
    }


def tools_seen(calls: Iterable[ToolCall]) -> list[Tool]:
    """Return a definition for each tool that was called, with the arguments that it had."""
    seen: dict[str, dict[str, Any]] = {}
    for call in calls:
        if re.fullmatch(r"[A-Za-z_][\w.-]{0,63}", call.name) and isinstance(call.arguments, dict):
            kinds = {name: {"type": _TYPES.get(type(one), "string")} for name, one in call.arguments.items()}
            seen.setdefault(call.name, {}).update(kinds)
    schemas = {name: {"type": "object", "properties": kinds} for name, kinds in seen.items()}
    return [Tool.model_validate({"name": name, "parameters": schema}) for name, schema in schemas.items()]
