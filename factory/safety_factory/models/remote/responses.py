"""Read JSON, tool calls and server-sent events from an HTTP response that may be malformed."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx2

from safety_factory.core.records import ToolCall
from safety_factory.models.remote.faults import Fault

_NAME_KEYS = ("name", "tool", "tool_name", "function")
_ARGUMENT_KEYS = ("arguments", "args", "input", "tool_input", "parameters", "params")
Clean = Callable[[Any], Any]
"""Makes a value safe to store."""


def load(text: str, clean: Clean) -> Any:
    """Parse lenient JSON and make it safe to store. Raises a ValueError if it is not JSON."""
    try:
        return clean(json.loads(text, strict=False, parse_constant=str))
    except RecursionError:
        raise ValueError("nested too deeply") from None


def text_of(response: httpx2.Response) -> str:
    """Return a response's body as text, with invalid bytes replaced."""
    return response.content.decode("utf-8-sig", "replace")


def json_of(response: httpx2.Response, clean: Clean) -> Any:
    """Return the JSON body of a successful response, or else a Fault."""
    status = None if response.is_success else response.status_code
    if status and 300 <= status < 400:
        target = re.sub(r"[^/]*@|[?#].*", "", response.headers.get("location", "")[:500])
        return Fault(f"a redirect to '{target}', which is never followed", status)
    text = text_of(response)
    try:
        body = load(text, clean)
    except ValueError:
        if text.lstrip().startswith("<"):
            body = "the answer is an HTML page, not JSON"
        else:
            body = text if status else "the answer is not valid JSON, or was cut off"
        return Fault.from_body(status, body, response.headers)
    if status or (isinstance(body, dict) and body.get("error")):
        return Fault.from_body(status, body, response.headers)
    return body


def tool_call(name: str, arguments: Any, call_id: Any, clean: Clean) -> ToolCall:
    """Build a tool call. Arguments that are not a JSON object are kept as text."""
    if not isinstance(arguments, dict | str):
        arguments = "" if arguments is None else json.dumps(arguments)
    if isinstance(arguments, str):
        with suppress(ValueError):
            parsed = load(arguments or "{}", clean)
            arguments = parsed if isinstance(parsed, dict) else arguments
    return ToolCall(name=name, arguments=arguments, id=None if call_id is None else str(call_id))


def listed_calls(items: list[Any], clean: Clean) -> list[ToolCall]:
    """Return the tool calls in any of the usual layouts, joining arguments that came in pieces."""
    found: list[list[Any]] = []  # name, arguments, id, index
    for item in items:
        if not isinstance(item, dict):
            raise ValueError("a tool call is not an object with a name and arguments")
        call = item["function"] if isinstance(item.get("function"), dict) else item
        name = next((call[key] for key in _NAME_KEYS if call.get(key)), None)
        others = {
            key: value for key, value in call.items() if key not in (*_NAME_KEYS, "id", "type", "index")
        }
        arguments = next((call[key] for key in _ARGUMENT_KEYS if key in call), others or None)
        earlier = [one for one in found if one[3] == item.get("index")]
        if isinstance(name, str):
            found.append([name, arguments, item.get("id"), item.get("index")])
        elif earlier and isinstance(arguments, str):
            earlier[-1][1] = f"{earlier[-1][1] or ''}{arguments}"
        else:
            raise ValueError("a tool call has no 'name'")
    return [tool_call(name, arguments, call_id, clean) for name, arguments, call_id, _ in found]


def events(text: str) -> list[str]:
    """Return the data of each server-sent event. Raises a ValueError if the stream stops inside one."""
    found: list[str] = []
    *blocks, rest = re.sub(r"\r\n?", "\n", text).split("\n\n")
    if rest.strip() and not rest.endswith("\n"):
        raise ValueError("the stream was cut off")
    for block in [*blocks, rest]:
        fields = [line.partition(":")[::2] for line in block.split("\n")]
        data = "\n".join(value.removeprefix(" ") for name, value in fields if name == "data")
        if any(name == "event" and value.strip() == "error" for name, value in fields):
            raise ValueError(f"the stream reported an error: {data}")
        if any(name == "data" for name, _ in fields):
            found.append(data)
    return found
