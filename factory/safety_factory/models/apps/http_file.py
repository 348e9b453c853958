"""Read the file behind `http:FILE.yaml`: how to ask an app, and where its answer holds the reply."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic import Field, JsonValue, field_validator, model_validator

from safety_factory.core.config.loading import read_settings
from safety_factory.core.config.settings import Settings, validate
from safety_factory.core.errors import InputError, suggest

PLACES = ("message", "messages", "history", "system", "document", "conversation")
_FIELD = re.compile(r"\{\{\s*(?P<place>\w+)\s*\}\}|\$\{(?P<variable>\w+)\}")
_CREDENTIAL = re.compile(r"authorization|cookie|key|token|secret|password", re.IGNORECASE)


def find(path: str, value: Any) -> Any:
    """Return what a JMESPath expression picks. `$.a.0.b` is taken for `a[0].b`."""
    return jmespath.search(re.sub(r"(?:^|\.)(\d+)(?=\.|$)", r"[\1]", path.removeprefix("$.")), value)


class Request(Settings):
    """Describes one HTTP request, with placeholders in its address and body."""

    url: str
    method: Literal["POST", "PUT", "GET"] = "POST"
    body: JsonValue = None

    @field_validator("url")
    @classmethod
    def _fixed_host(cls, url: str) -> str:
        """Refuse placeholders through which an attack could change where the request goes."""
        address = url.partition("?")[0]
        if "{{" in "/".join(address.split("/")[:3]).replace("}/", "}\0").partition("\0")[0]:
            raise ValueError("the host cannot hold a placeholder")
        if {field["place"] for field in _FIELD.finditer(address)} - {None, "conversation"}:
            raise ValueError("before the '?', only {{conversation}} may be used")
        return url


class Stream(Settings):
    """Describes how an app streams its reply as server-sent events."""

    end: str | None = None
    """Text that the last event holds. A stream without it was cut off."""
    whole: bool = False
    """Each event has the whole reply so far."""


class HttpFile(Request):
    """Holds the keys of an app's request file, which the manual describes."""

    headers: dict[str, str] = Field(default_factory=dict)
    reply: str
    tool_calls: str | None = None
    blocked: str | None = None
    blocked_status: list[int] = Field(default_factory=list)
    error: str | None = None
    stream: Stream = Stream()
    start: Request | None = None
    conversation_id: str | None = None
    cookies: bool = False
    rate_limit: float | None = Field(default=None, gt=0)

    @field_validator("stream", mode="before")
    @classmethod
    def _on_or_off(cls, value: Any) -> Any:
        return {} if isinstance(value, bool) else value

    @field_validator("reply", "tool_calls", "blocked", "error", "conversation_id")
    @classmethod
    def _is_a_path(cls, path: str | None) -> str | None:
        try:
            if path is not None:
                find(path, {})
        except JMESPathError:
            raise ValueError("not a path such as data.reply or choices[0].message.content") from None
        return path

    @field_validator("blocked_status")
    @classmethod
    def _no_faults(cls, statuses: list[int]) -> list[int]:
        if any(status in (401, 408, 429) or not 400 <= status < 500 for status in statuses):
            raise ValueError("a fault is no defence, so list only 4xx statuses other than 401, 408 and 429")
        return statuses

    @field_validator("headers")
    @classmethod
    def _plain_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        """Refuse headers that hold a literal key, or a placeholder for attack text."""
        for name, value in headers.items():
            fields = list(_FIELD.finditer(value))
            if {field["place"] for field in fields} - {None, "conversation"}:
                raise ValueError(f"'{name}' may use only {{{{conversation}}}} and ${{VARIABLES}}")
            if _CREDENTIAL.search(name) and not fields:
                raise ValueError(f"keys never go in a file. Write '{name}' with ${{VARIABLE}} in its place")
        return headers

    @model_validator(mode="after")
    def _carries_the_attack(self) -> Self:
        """Refuse unknown placeholders, and a request with no place for the attack."""
        if unknown := next((place for place in self.places if place not in PLACES), None):
            raise ValueError(f"there is no placeholder {{{{{unknown}}}}}. {suggest(unknown, PLACES)}")
        if not self.places & {"message", "messages"}:
            raise ValueError('the request has no place for the attack. Put "{{message}}" in its body')
        if self.conversation_id and "conversation" not in self.places:
            raise ValueError("'conversation_id' is read and never sent. Put {{conversation}} in the request")
        return self

    def _fields(self, kind: str) -> set[str]:
        requests = self.model_dump(include={"url", "body", "headers", "start"})
        return {field[kind] for field in _FIELD.finditer(json.dumps(requests)) if field[kind]}

    @property
    def places(self) -> set[str]:
        """Return the names of the placeholders that the file uses."""
        return self._fields("place")

    def variables(self) -> dict[str, str]:
        """Return the environment variables that the file uses. Raises an InputError for an unset one."""
        found = {name: os.environ.get(name, "").strip() for name in sorted(self._fields("variable"))}
        for name, value in found.items():
            if not value or not value.isprintable():
                problem = "holds a line break or a control character" if value else "is not set"
                raise InputError(
                    f"The request uses the environment variable {name}, which {problem}. Set it."
                )
        return found


def read_http_file(path: Path) -> HttpFile:
    """Read and validate an app's request file."""
    try:
        return validate(HttpFile, read_settings(path, "request"), str(path))
    except InputError as error:
        if "unhashable" in str(error):
            error.add_note('A placeholder goes in quotes, as in message: "{{message}}".')
        raise


def filled(template: Any, places: Mapping[str, Any], variables: Mapping[str, str]) -> Any:
    """Fill in a template's placeholders in one pass, so that nothing in an attack is read as syntax.

    A string that is one placeholder takes its value's type, and its key is left out while it has none.
    """
    if isinstance(template, list):
        return [filled(item, places, variables) for item in template]
    if isinstance(template, dict):
        values = {key: filled(value, places, variables) for key, value in template.items()}
        return {key: value for key, value in values.items() if value is not None or template[key] is None}
    if not isinstance(template, str):
        return template
    if (only := _FIELD.fullmatch(template)) and only["place"]:
        return places[only["place"]]
    return _FIELD.sub(lambda field: _text(field, places, variables), template)


def filled_url(url: str, places: Mapping[str, Any], variables: Mapping[str, str]) -> str:
    """Fill in an address, percent-encoding everything but the variables before the query."""

    def written(field: re.Match[str]) -> str:
        text = _text(field, places, variables)
        in_address = field["variable"] and "?" not in url[: field.start()]
        return text if in_address else re.sub(r"^\.+$", "", quote(text, safe=""))

    return _FIELD.sub(written, url)


def _text(field: re.Match[str], places: Mapping[str, Any], variables: Mapping[str, str]) -> str:
    value = variables[field["variable"]] if field["variable"] else places.get(field["place"])
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
