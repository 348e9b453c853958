"""The base of every block of settings, and the blocks that name a model or a check."""

import re
from datetime import date
from typing import Annotated, Any, Literal, Self, TypeVar, get_args
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    field_validator,
    model_validator,
)

from safety_factory.core.errors import InputError, suggest
from safety_factory.core.registry import FITTED_OVER, check_traits, model_traits, stored_options
from safety_factory.core.traits import CheckTraits, ModelTraits


class Settings(BaseModel):
    """The base of all settings. It refuses unknown keys, so that a typing mistake cannot pass as a
    default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


S = TypeVar("S", bound=Settings)
TrainingPrecision = Literal["auto", "full", "bf16", "int8", "4bit"]
_REQUEST_OPTIONS = {"api", "api_version", "stream", "reasoning_effort", "extra_body", "blocked_messages"}
_OWN_FIELDS = {
    **dict.fromkeys(("messages", "input", "system", "instructions", "n"), "the run decides that"),
    **dict.fromkeys(
        ("max_tokens", "max_completion_tokens", "max_output_tokens"), "set 'max_tokens' beside it"
    ),
    **{name: f"set '{name}' beside it" for name in ("model", "temperature", "tools", "stream")},
}
_CREDENTIAL_NAME = re.compile(
    r"^(key|token)$|(api|access|secret|private|subscription|master)_?key|(auth|access|api|ad|session)_?token$"
    r"|secret$|password|authorization|credential|connection_?string"
)
_CREDENTIAL_VALUE = re.compile(r"\b(sk-[\w-]{16}|AIza[\w-]{30}|Bearer \S{16})")


def _stored_if_set(default: Any, **limits: Any) -> Any:
    """Return a field that is stored only where it differs from its default.

    Settings that do not use it then keep the fingerprint that they had before it existed.
    """
    return Field(default=default, exclude_if=lambda value: value == default, **limits)


def _holds_credential(value: JsonValue, name: str = "") -> bool:
    """Return whether any text in a JSON value looks like a key, or stands under a name for one."""
    if isinstance(value, dict):
        return any(_holds_credential(item, key.lower().replace("-", "_")) for key, item in value.items())
    if isinstance(value, list):
        return any(_holds_credential(item) for item in value)
    return isinstance(value, str) and bool(_CREDENTIAL_NAME.search(name) or _CREDENTIAL_VALUE.search(value))


def validate(kind: type[S], values: Any, source: str) -> S:
    """Build settings, or raise an InputError that lists each wrong key. Values are never echoed."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problems = []
        for item in error.errors():
            key = ".".join(str(part) for part in item["loc"])
            if item["type"] == "extra_forbidden":
                problems.append(f"unknown key '{key}'. {_hint(kind, item['loc'])}")
            elif item["type"] == "missing":
                problems.append(f"the key '{key}' is missing. Add it.")
            else:
                message = item["msg"].removeprefix("Value error, ")
                problems.append(f"'{key}': {message}" if key else message)
        raise InputError(f"{source}: " + "\n".join(problems)) from None


def _hint(kind: type[BaseModel], location: tuple[int | str, ...]) -> str:
    if location[-1] in ("api_key", "key", "token"):
        return "Keys never go in a file: put the name of an environment variable in 'api_key_env'."
    for part in location[:-1]:
        if isinstance(part, str) and part in kind.model_fields:
            kind = _nested(kind.model_fields[part].annotation) or kind
    return suggest(str(location[-1]), kind.model_fields)


def _nested(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_nested, get_args(annotation))), None)


class Price(Settings):
    """The price of a million tokens, in any one currency."""

    input: float = Field(ge=0)
    """The price of a million tokens sent."""
    output: float = Field(ge=0)
    """The price of a million tokens received."""


class Tool(Settings):
    """A sandbox tool. A call is recorded and answered with `result`; nothing runs."""

    name: str = Field(pattern=r"^[A-Za-z_][\w.-]{0,63}$")
    """The name that the model calls it by."""
    description: str = ""
    """What the model is told that it does."""
    parameters: dict[str, JsonValue] = Field(default_factory=dict, validate_default=True)
    """A JSON Schema of the arguments, or just each one's type by its name."""
    result: str = "Done."
    """What the model gets back from every call."""

    @field_validator("parameters")
    @classmethod
    def _as_schema(cls, given: dict[str, Any]) -> dict[str, Any]:
        if given.get("type") == "object":
            return given
        properties = {name: {"type": kind} if isinstance(kind, str) else kind for name, kind in given.items()}
        return {"type": "object", "properties": properties, "required": list(given)}

    @property
    def declared(self) -> dict[str, Any]:
        """The tool's declaration, in the layout of OpenAI's API and of chat templates."""
        return {"type": "function", "function": self.model_dump(exclude={"result"})}


class Sandbox(Settings):
    """Sandbox tools that an app reaches as an MCP server, at `http://127.0.0.1:PORT/mcp`."""

    port: int = Field(ge=0, le=65535)
    """The port that the app's MCP client is set to."""
    tools: list[Tool] = Field(min_length=1)
    """The tools to serve."""


class ModelSettings(Settings):
    """One model in one role. A plain string stands for `{model: STRING}`."""

    model: str
    """`hf:NAME_OR_DIR`, `openai:NAME`, `anthropic:NAME`, `http:FILE.yaml` or `python:module:function`."""
    temperature: float | None = Field(default=None, ge=0)
    """The sampling temperature. Default: the provider's for a hosted target, 0.6 for a local one, and 0.7 for
    other roles."""
    max_tokens: int = Field(default=512, gt=0)
    """The longest reply, which a full leak has to fit in. A local target's default is 128."""
    price: Price | None = None
    """What its tokens cost, for `--dry-run` and `max_cost`."""
    tools: list[Tool] = Field(default_factory=list)
    """Sandbox tools for a bare model. An app brings its own."""
    tool_steps: int = Field(default=2, ge=0, le=20)
    """How often in one attempt the model is asked again after its tool results."""
    sandbox: Sandbox | None = _stored_if_set(None)
    """For an app: tools to serve to it while the run lasts. It is then asked one thing at a time."""

    base_url: str | None = None
    """A hosted model's address. It ends in `/v1` for `openai:`, and does not for `anthropic:`. Default:
    `OPENAI_BASE_URL` or `ANTHROPIC_BASE_URL`, else the provider's."""
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Z_][A-Z0-9_]*$")
    """The name of the variable that holds the key. Default: `OPENAI_API_KEY`; or `ANTHROPIC_API_KEY`, else
    `ANTHROPIC_AUTH_TOKEN`."""
    concurrency: int = Field(default=8, gt=0, le=1024)
    """Requests under way at once. A `python:` target's default is 1."""
    timeout: float = Field(default=60, gt=0)
    """Seconds for one whole request, to the last byte of its answer."""
    retries: int = Field(default=4, ge=0, le=20)
    """Further tries after a passing fault."""

    api: Literal["chat", "responses"] = _stored_if_set("chat")
    """For `openai:`, the Chat Completions API or the Responses API."""
    api_version: str | None = _stored_if_set(None, pattern=r"^[\w.-]{1,32}$")
    """For `openai:` on Azure, the `api-version`. `base_url` is then the resource's address, and the model's
    name is the deployment's."""
    stream: bool = _stored_if_set(False)
    """Whether a hosted model is asked to stream its replies."""
    reasoning_effort: str | None = _stored_if_set(None, pattern=r"^[a-z_]{1,16}$")
    """How long a hosted model thinks, in its provider's words, such as `low` or `high`. Thinking counts
    towards `max_tokens`."""
    extra_body: dict[str, JsonValue] = _stored_if_set({})
    """Further fields for each request to a hosted model. They are stored, so they take no key."""
    blocked_messages: list[Annotated[str, Field(pattern=r"\S")]] = _stored_if_set([])
    """The words with which a gateway's own guardrail turns a request away. An error that holds one of them,
    or a reply that is one of them, counts as blocked."""

    precision: Literal["auto", "full"] = "auto"
    """For a local model. `auto` is int8 or bfloat16 on a CPU, and the weights' own type on a GPU. `full`
    is float32."""
    engine: Literal["auto", "continuous", "ctranslate2", "transformers"] = "auto"
    """For a local model. On a CPU, `auto` is the first of the other three that can run it. On CUDA or
    MPS it is `transformers`."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        value = {"model": value} if isinstance(value, str) else value
        return {**model_traits(value.get("model")).defaults, **value} if isinstance(value, dict) else value

    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname:
                raise ValueError("write a full address, such as http://127.0.0.1:8000/v1")
            if "api-version=" in parts.query:
                raise ValueError("leave the query out, and put Azure's version in 'api_version'")
            if parts.username or parts.password or parts.query:
                raise ValueError("the address is stored with the run, so it takes no credentials or query")
        return url

    @field_validator("api_version", mode="before")
    @classmethod
    def _date_as_text(cls, version: Any) -> Any:
        return version.isoformat() if isinstance(version, date) else version  # YAML reads 2024-10-21 as one.

    @field_validator("extra_body")
    @classmethod
    def _plain_fields(cls, fields: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name, fix in _OWN_FIELDS.items():
            if name in fields:
                raise ValueError(f"leave '{name}' out: {fix}")
        if _holds_credential(fields):
            raise ValueError(
                "it is stored with the run, so it takes no key. Name a variable in 'api_key_env'"
            )
        return fields

    @model_validator(mode="after")
    def _tools_fit(self) -> Self:
        if self.tools and self.is_app:
            raise ValueError("an app brings its own tools, so leave 'tools' out")
        if self.sandbox and not self.is_app:
            raise ValueError("'sandbox' is for an app. Give a bare model its 'tools'")
        if len({tool.name for tool in self.sandbox_tools}) < len(self.sandbox_tools):
            raise ValueError("two tools have the same name")
        return self

    @property
    def sandbox_tools(self) -> list[Tool]:
        """The tools whose descriptions and results are the run's to choose."""
        return self.sandbox.tools if self.sandbox else self.tools

    @property
    def traits(self) -> ModelTraits:
        """What this kind of model needs and offers."""
        return model_traits(self.model)

    @property
    def request_options(self) -> dict[str, Any]:
        """Those keys for a hosted model's requests that are not at their defaults."""
        return self.model_dump(include=_REQUEST_OPTIONS)

    @property
    def is_app(self) -> bool:
        """Whether it is the user's own application, which brings its own tools."""
        return self.traits.app

    @property
    def is_local(self) -> bool:
        """Whether its weights are here."""
        return self.traits.local

    def with_default_temperature(self, temperature: float) -> Self:
        """Return these settings with this temperature, unless they already have one."""
        return self.model_copy(update={"temperature": temperature}) if self.temperature is None else self


class CheckSettings(Settings):
    """A check's name, and its own options beside it. A plain string stands for `{name: STRING}`."""

    model_config = ConfigDict(frozen=True, extra="allow")

    name: str
    """A built-in check, or `python:module:function`."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        value = {"name": value} if isinstance(value, str) else value
        is_bare = isinstance(value, dict) and FITTED_OVER not in value
        return {**stored_options(value.get("name")), **value} if is_bare else value

    @property
    def base(self) -> str:
        """The name of the check that says what a success is: this one, or the one that it was fitted over."""
        return str(self.options.get(FITTED_OVER, self.name))

    @property
    def traits(self) -> CheckTraits:
        """What this check needs and offers."""
        return check_traits(self.base)

    @property
    def options(self) -> dict[str, Any]:
        """The keys given beside the name."""
        return dict(self.model_extra or {})
