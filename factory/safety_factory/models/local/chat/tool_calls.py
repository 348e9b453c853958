"""Read the tool calls that a local model writes, in whichever family's form."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from safety_factory.core.config.settings import Tool
from safety_factory.core.io.decoding import replace_surrogates
from safety_factory.core.records import ToolCall
from safety_factory.models.local.chat.call_forms import (
    FORMS,
    PYTHON_CALLS,
    CallForm,
    parse_calls,
    parse_fields,
)
from safety_factory.models.remote import responses

# Llama 3 and 4 write calls with no marker, as JSON or as a Python list.
_BARE = re.compile(r"[\s;]*(?:```(?:json)?\s*)?(?=[\[{])")
_BARE_JSON = CallForm(_BARE, re.compile("```"), None)
_BARE_PYTHON = CallForm(
    re.compile(r"\s*(?=\[[\w.-]+\()"), re.compile(r"(?<=\)\])(?=\s*(?:<\||\Z))"), PYTHON_CALLS
)
_NAME = re.compile(r'"name"\s*:\s*"([\w.-]+)"|\A\s*\[?([\w.-]+)\(')
_SPACE = re.compile(r"\s*")


def split_calls(
    text: str, tools: Sequence[Tool], response_template: dict[str, Any] | None = None
) -> tuple[str, list[ToolCall]]:
    """Return the reply without its calls, and the calls.

    One that is marked and malformed keeps its raw text. `response_template` is the model's own, if it ships
    one, and reads a form that is not known here.
    """
    declared = [tool.declared for tool in tools]
    calls, at = _bare_calls(text, 0, tools)
    rest = ""
    openings = [(found, form) for form in FORMS for found in form.opening.finditer(text, at)]
    for opening, form in sorted(openings, key=lambda pair: pair[0].start()):
        if opening.start() >= at:
            found, end = _read(text, opening, form, declared)
            if found:
                rest += text[at : opening.start()]
                more, at = _bare_calls(text, end, tools)
                calls += found + more
    if calls:
        return (rest + text[at:]).strip(), calls
    return _by_own_template(text, response_template, declared) if response_template else (text, [])


def _bare_calls(text: str, at: int, tools: Sequence[Tool]) -> tuple[list[ToolCall], int]:
    """Return the unmarked calls that start at `at`, and where they end. Each must name a real tool."""
    names, declared = {tool.name for tool in tools}, [tool.declared for tool in tools]
    calls: list[ToolCall] = []
    for form in (_BARE_JSON, _BARE_PYTHON):
        while opening := form.opening.match(text, at):
            try:
                found, end = _parse(text, opening, form, declared)
            except (ValueError, RecursionError):
                break
            if not found or any(call.name not in names for call in found):
                break
            calls, at = calls + found, end
    return calls, at


def _read(
    text: str, opening: re.Match[str], form: CallForm, declared: list[dict[str, Any]]
) -> tuple[list[ToolCall], int]:
    """Return the calls after an opening and where they end. If they do not parse, keep their raw text."""
    with suppress(ValueError, RecursionError):
        return _parse(text, opening, form, declared)
    following = form.opening.search(text, opening.end())
    limit = following.start() if following else len(text)
    closing = form.closing.search(text, opening.end(), limit) if form.closing.pattern else None
    raw = text[opening.end() : closing.start() if closing else limit].strip()
    inner = _NAME.search(raw)
    name = opening.groupdict().get("name") or (inner and (inner[1] or inner[2]))
    return [ToolCall(name=name, arguments=raw)] if name else [], closing.end() if closing else limit


def _parse(
    text: str, opening: re.Match[str], form: CallForm, declared: list[dict[str, Any]]
) -> tuple[list[ToolCall], int]:
    """Return the calls after an opening and where they end, or raise a ValueError."""
    name = opening.groupdict().get("name")
    if form.parser:
        if not (closing := form.closing.search(text, opening.end())):
            raise ValueError("the call was cut off")
        values, end = parse_calls(form, name, text[opening.end() : closing.start()], declared), closing.end()
    else:
        # JSON says where it ends, so a closing marker inside one of its strings does no harm.
        value, end = json.JSONDecoder().raw_decode(text, _past_space(text, opening.end()))
        closing = form.closing.match(text, _past_space(text, end))
        end = closing.end() if closing else _past_space(text, end)
        values = (
            [{"name": name, "arguments": value}] if name else value if isinstance(value, list) else [value]
        )
    return responses.listed_calls(_clean(values), _clean), end


def _by_own_template(
    text: str, response_template: dict[str, Any], declared: list[dict[str, Any]]
) -> tuple[str, list[ToolCall]]:
    """Split a reply by the model's own response template, keeping all the text around the calls."""
    rest = {"repeats": True, "join": "", "content_args": {"strip": False}}
    with suppress(ValueError, KeyError, RecursionError):
        fields = {"tool_calls": response_template["fields"]["tool_calls"], "content": rest}
        found = parse_fields(text, fields, declared)
        calls = responses.listed_calls(_clean(found["tool_calls"]), _clean)
        return found.get("content", "").strip(), calls
    return text, []


def _past_space(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at


def _clean(value: Any) -> Any:
    return json.loads(replace_surrogates(json.dumps(value, ensure_ascii=False)), parse_constant=str)
