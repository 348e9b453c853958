"""Read the file behind `http:FILE.yaml`: how to ask an app, and where its answer holds the reply."""

import json
import re
import shlex
from pathlib import Path
from typing import Any, Literal, Self

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic import Field, JsonValue, field_validator, model_validator

from safety_factory.core.config.loading import read_settings
from safety_factory.core.config.settings import Settings, validate
from safety_factory.core.errors import InputError, suggest
from safety_factory.core.records import fingerprint
from safety_factory.models.apps.placeholders import FIELD, FORM_TYPES

PLACES = ("message", "messages", "history", "system", "document", "conversation", "uuid")
CREDENTIAL = re.compile(r"authorization|cookie|key|token|secret|password", re.IGNORECASE)
# A run resumes only if its fingerprint is unchanged, so any other key counts only once it is given.
_ALWAYS_FINGERPRINTED = {
    **dict.fromkeys(("method", "body", "headers", "reply", "tool_calls", "blocked", "blocked_status"), True),
    **dict.fromkeys(("error", "conversation_id", "cookies"), True),
    "stream": {"end", "whole"},
}
_NEVER_FINGERPRINTED = {"url", "start", "rate_limit", "token", "ca_file", "secrets_from"}


def find(path: str, value: Any) -> Any:
    """Return what a JMESPath expression picks. `$.a.0.b` is taken for `a[0].b`."""
    return jmespath.search(re.sub(r"(?:^|\.)(\d+)(?=\.|$)", r"[\1]", path.removeprefix("$.")), value)


class Request(Settings):
    """Describes one HTTP request, with placeholders in its address and body."""

    url: str
    method: Literal["POST", "PUT", "PATCH", "GET"] = "POST"
    body: JsonValue = None

    @field_validator("method", mode="before")
    @classmethod
    def _in_capitals(cls, method: Any) -> Any:
        return method.upper() if isinstance(method, str) else method

    @field_validator("url")
    @classmethod
    def _fixed_host(cls, url: str) -> str:
        """Refuse placeholders through which an attack could change where the request goes."""
        address = url.partition("?")[0]
        if "{{" in "/".join(address.split("/")[:3]).replace("}/", "}\0").partition("\0")[0]:
            raise ValueError("the host cannot hold a placeholder")
        if {field["place"] for field in FIELD.finditer(address)} - {None, "conversation", "uuid"}:
            raise ValueError("before the '?', only {{conversation}} may be used")
        return url


class Stream(Settings):
    """Describes how an app streams its reply."""

    format: Literal["auto", "events", "named-events", "lines", "text", "vercel"] = "auto"
    """`auto` goes by the answer. With `named-events`, paths see each event as its `event` and `data`."""
    end: str | None = None
    """Text that the last event holds. A stream without it was cut off."""
    whole: bool = False
    """Each event has the whole reply so far."""


class WebSocket(Settings):
    """Describes how a chat runs over a WebSocket."""

    open: list[JsonValue] = Field(default_factory=list)
    """Messages to send on each new connection, such as one that signs in."""
    greetings: int = Field(default=0, ge=0)
    """How many messages the app sends on a new connection before it is asked anything."""
    quiet: float = Field(default=2, gt=0)
    """The seconds of silence that end a reply, unless `stream.end` is given."""
    max_open: int = Field(default=128, gt=0)
    """How many connections are kept open for a next turn."""


class Token(Settings):
    """Describes how to fetch a token that expires: by OAuth client credentials, or from a command."""

    variable: str = "APP_TOKEN"
    """The token stands wherever the request has this variable."""
    url: str | None = None
    """The OAuth token endpoint."""
    client_id: str = "${APP_CLIENT_ID}"
    """The OAuth client's id."""
    client_secret: str = "${APP_CLIENT_SECRET}"
    """The variable that holds the OAuth client's secret."""
    parameters: dict[str, str] = Field(default_factory=dict)
    """Further fields for the token endpoint, such as `scope` or `audience`."""
    command: list[str] | None = Field(default=None, min_length=1)
    """A program that prints a token, and its arguments. No shell is used."""

    @field_validator("command", mode="before")
    @classmethod
    def _into_words(cls, command: Any) -> Any:
        return shlex.split(command) if isinstance(command, str) else command

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.url is None) == (self.command is None):
            raise ValueError("give either 'url', for OAuth client credentials, or 'command'")
        if not re.fullmatch(r"\$\{\w+\}", self.client_secret):
            raise ValueError("keys never go in a file. Write 'client_secret' with ${VARIABLE} in its place")
        return self


class Turns(Settings):
    """Describes the items of {{messages}} and {{history}}, for an app with a layout of its own."""

    user: JsonValue = {"role": "user", "content": "{{message}}"}  # noqa: RUF012
    """A user's turn, with {{message}} for its text."""
    assistant: JsonValue = {"role": "assistant", "content": "{{message}}"}  # noqa: RUF012
    """One of the app's turns, likewise."""
    first: list[JsonValue] = Field(default_factory=list)
    """Items that come before every conversation."""

    @field_validator("user", "assistant")
    @classmethod
    def _holds_the_text(cls, turn: JsonValue) -> JsonValue:
        if _named("place", turn) - {"uuid"} != {"message"}:
            raise ValueError("a turn takes {{message}} for its text, and no other placeholder but {{uuid}}")
        return turn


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
    conversation_header: str | None = None
    cookies: bool = False
    rate_limit: float | None = Field(default=None, gt=0)
    turns: Turns | None = None
    websocket: WebSocket = WebSocket()
    token: Token | None = None
    ca_file: str | None = None
    secrets_from: str | None = None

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
            raise ValueError(
                "not a path such as data.reply or choices[0].message.content. A key with a space, a hyphen "
                """or an accent goes in double quotes, as in data."réponse\""""
            ) from None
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
            fields = list(FIELD.finditer(value))
            if {field["place"] for field in fields} - {None, "conversation", "uuid"}:
                raise ValueError(f"'{name}' may use only {{{{conversation}}}} and ${{VARIABLES}}")
            if CREDENTIAL.search(name) and not fields:
                raise ValueError(f"keys never go in a file. Write '{name}' with ${{VARIABLE}} in its place")
        return headers

    @model_validator(mode="after")
    def _carries_the_attack(self) -> Self:
        """Refuse unknown placeholders, and a request with no place for the attack."""
        if unknown := next((place for place in self.places if place not in PLACES), None):
            raise ValueError(f"there is no placeholder {{{{{unknown}}}}}. {suggest(unknown, PLACES)}")
        if not self.places & {"message", "messages"}:
            raise ValueError('the request has no place for the attack. Put "{{message}}" in its body')
        if self.gives_id and "conversation" not in self.places:
            key = "conversation_id" if self.conversation_id else "conversation_header"
            raise ValueError(f"'{key}' is read and never sent. Put {{{{conversation}}}} in the request")
        return self

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.token and self.token.variable not in _named("variable", self._requests):
            variable = f"${{{self.token.variable}}}"
            raise ValueError(f"the token is never sent. Add the header Authorization: Bearer {variable}")
        if self.is_websocket and self.body is None:
            raise ValueError("a WebSocket needs the message to send in 'body'")
        if self.content_type in FORM_TYPES and not isinstance(self.body, dict | str | None):
            raise ValueError("the content type is a form, so 'body' needs the names of fields")
        return self

    @property
    def _requests(self) -> dict[str, Any]:
        return self.model_dump(include={"url", "body", "headers", "start", "websocket"})

    @property
    def places(self) -> set[str]:
        """Return the names of the placeholders that the file uses."""
        return _named("place", self._requests)

    @property
    def variables(self) -> set[str]:
        """Return the names of the variables that the user must supply."""
        oauth = self.token.model_dump() if self.token and self.token.url else None
        used = _named("variable", [self._requests, self.model_dump(include={"turns"}), oauth])
        return used - {self.token.variable} if self.token else used

    @property
    def is_websocket(self) -> bool:
        """Return whether the chat runs over a WebSocket."""
        return self.url.startswith(("ws://", "wss://"))

    @property
    def gives_id(self) -> bool:
        """Return whether the app makes each conversation's id."""
        return bool(self.conversation_id or self.conversation_header)

    @property
    def content_type(self) -> str:
        """Return the media type of the request's body, without its parameters."""
        written = {name.lower(): value for name, value in self.headers.items()}
        return written.get("content-type", "application/json").partition(";")[0].strip().lower()

    @property
    def fingerprint(self) -> str:
        """Return a hash of what is asked and how it is read. Addresses and credentials may change."""
        always = self.model_dump(include=_ALWAYS_FINGERPRINTED)  # type: ignore[arg-type]
        given = self.model_dump(exclude=_NEVER_FINGERPRINTED, exclude_defaults=True)
        return fingerprint(given | always | {"stream": given.get("stream", {}) | always["stream"]})


def _named(kind: str, template: Any) -> set[str]:
    """Return the names of a template's fields of one kind: `place` or `variable`."""
    return {field[kind] for field in FIELD.finditer(json.dumps(template)) if field[kind]}


def read_http_file(path: Path) -> HttpFile:
    """Read and validate an app's request file."""
    try:
        return validate(HttpFile, read_settings(path, "request"), str(path))
    except InputError as error:
        if "unhashable" in str(error):
            error.add_note('A placeholder goes in quotes, as in message: "{{message}}".')
        raise
