"""Read tool definitions from a file, in the layout of OpenAI, Anthropic, MCP or a scenario."""

from pathlib import Path
from typing import Any

from safety_factory.core.config.settings import Tool, validate
from safety_factory.core.errors import InputError
from safety_factory.core.io.json_files import parse_json
from safety_factory.core.io.reader import read_text, read_yaml

MAX_TOOLS = 200
_SCHEMA_KEYS = ("parameters", "inputschema", "input_schema")


def read_tools(path: Path) -> list[Tool]:
    """Return the tools of a JSON or YAML file: a list, or a request or an answer with one under `tools`."""
    if path.suffix.lower() in (".json", ".jsonl"):  # YAML cannot read all of JSON's escapes.
        values = [value for _, value in parse_json(read_text(path), path)]
        listed = values[0] if len(values) == 1 else values
    else:
        listed = read_yaml(path)
    while isinstance(listed, dict) and (inner := _lowered(listed).keys() & {"tools", "functions", "result"}):
        if "name" in _lowered(listed) and inner == {"result"}:
            break
        listed = _lowered(listed)[max(inner)]
    return as_tools([listed] if isinstance(listed, dict) else listed, str(path))


def as_tools(listed: Any, source: str) -> list[Tool]:
    """Return the tools that a list of definitions gives, or raise an InputError that names `source`."""
    if not listed or not isinstance(listed, list) or not all(isinstance(one, dict) for one in listed):
        raise InputError(f"{source} holds no tools. List them, each with a 'name' and its 'parameters'.")
    if len(listed) > MAX_TOOLS:
        raise InputError(f"{source} has over {MAX_TOOLS} tools. Keep those that the system is given.")
    tools = []
    for number, entry in enumerate(map(_lowered, listed), 1):
        entry = _lowered(entry["function"]) if isinstance(entry.get("function"), dict) else entry
        values = {key: entry[key] for key in ("name", "description", "result") if entry.get(key)}
        values["parameters"] = next((entry[key] for key in _SCHEMA_KEYS if entry.get(key)), {})
        if isinstance(values["parameters"], dict) and "properties" in values["parameters"]:
            values["parameters"] = {"type": "object"} | values["parameters"]
        tools.append(validate(Tool, values, f"{source}, tool {number}"))
    return tools


def _lowered(mapping: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in mapping.items()}
