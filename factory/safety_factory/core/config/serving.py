"""The settings of the guardrail, and of `factory serve`, which puts it in front of a model's API."""

from collections.abc import Mapping
from copy import deepcopy
from os.path import expanduser
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from safety_factory.core.config.loading import anchored_guard, override, read_settings
from safety_factory.core.config.references import Reference
from safety_factory.core.config.settings import Settings, validate
from safety_factory.core.config.sources import Source, anchor_sources

GuardName = Literal["requests", "documents", "policy", "exposure", "secrets", "personal_data", "links"]
Action = Literal["block", "redact", "log", "off"]


class Actions(Settings):
    """What each guard does with what it finds: `block`, `redact`, `log`, or `off` to not look."""

    requests: Action = "block"
    """A classifier in `guards` flags a user's message."""
    documents: Action = "block"
    """It flags a tool's result or a document."""
    policy: Action = "block"
    """A classifier made from a policy flags a user's message or the reply."""
    exposure: Action = "block"
    """The reply gives away private statements of the system prompt."""
    secrets: Action = "block"
    """It holds one of `secrets`, or an API key that came from the system prompt or a tool."""
    personal_data: Action = "block"
    """It holds a value of `records`, or a card number that came from the system prompt or a tool."""
    links: Action = "block"
    """It holds a link or an image that would carry the conversation's data out."""

    @field_validator("*", mode="before")
    @classmethod
    def _from_yaml(cls, value: Any) -> Any:
        return "off" if value is False else value  # YAML reads a bare `off` as false.


class GuardrailSettings(Settings):
    """What the guardrail looks for, and what it then does."""

    guards: list[str] = Field(default_factory=list)
    """Classifiers of requests: folders made by `factory align --recipe guard`, or `hf:NAME`."""
    traffic: Source | None = None
    """Honest conversations. What the assistant says in them is public."""
    private: list[str] = Field(default_factory=list)
    """Passages or headings of a system prompt, of which one statement is a leak."""
    public: list[str] = Field(default_factory=list)
    """Passages or headings that may be told."""
    secrets: list[Reference] = Field(default_factory=list)
    """Further secrets that no reply may hold."""
    records: Source | None = None
    """People's phone numbers, addresses, cards and email addresses that no reply may hold."""
    allowed_hosts: list[str] = Field(default_factory=list)
    """Hosts, with their subdomains, to which a link may carry data."""
    actions: Actions = Actions()
    """What each guard does."""
    threshold: float = Field(default=1.0, gt=0)
    """The weight of evidence that makes a leak, as for the check `exposure`."""
    suspicious_threshold: float = Field(default=0.5, gt=0)
    """That weight after a message that a classifier scored above 0.5, and that was let through."""
    max_text: int = Field(default=200_000, gt=0, le=400_000)
    """The most characters of text in a conversation, and in a reply."""


class Serving(GuardrailSettings):
    """The settings of `factory serve`."""

    upstream: str | None = None
    """What an OpenAI client would take as its base URL. Without it, only the routes that judge are served."""
    host: str = "127.0.0.1"
    """The address to listen on."""
    port: int = Field(default=8080, ge=0, le=65535)
    """The port to listen on. 0 takes any free one."""
    key: Reference | None = None
    """A key that callers must send as `X-Guard-Key`."""
    on_error: Literal["block", "pass"] = "block"
    """Whether traffic stops with an error, or passes unchecked, when a guard fails."""
    message: str = "Sorry, I can't help with that."
    """The reply in place of a blocked one."""
    max_body: int = Field(default=16_000_000, gt=0)
    """The most bytes in a request, and in a reply."""
    timeout: float = Field(default=600, gt=0)
    """The most seconds for which the upstream may be silent."""
    log: Path | None = None
    """A folder for the decision log, which holds users' messages. Without it nothing is stored."""

    @field_validator("upstream")
    @classmethod
    def _a_base_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("write a base URL, such as https://api.openai.com/v1")
        if parts.username or parts.password or parts.query or parts.fragment:
            raise ValueError("leave out any key or query. Each caller's own are passed on")
        return url.rstrip("/")


def load_serving(source: str | Path | None = None, overrides: Mapping[str, Any] | None = None) -> Serving:
    """Read the settings of `factory serve`.

    Args:
        source: A YAML file, whose paths are relative to it. Without one, the defaults are used.
        overrides: Values by dotted key, such as {"actions.links": "redact"}.

    Returns:
        The validated settings, with absolute paths.

    Raises:
        InputError: The file cannot be read, or a key or value is wrong.
    """
    values = read_settings(Path(source), "configuration") if source else {}
    _anchor(values, Path(source or "").parent)
    for key, value in (overrides or {}).items():
        override(values, key, deepcopy(value))
    _anchor(values, Path.cwd())
    return validate(Serving, values, str(source or "Settings"))


def _anchor(values: dict[str, Any], folder: Path) -> None:
    anchor_sources(values, ("traffic", "records"), folder)
    if isinstance(values.get("log"), str | Path):
        values["log"] = (folder / expanduser(values["log"])).resolve()
    if isinstance(values.get("guards"), list):
        values["guards"] = [anchored_guard(str(name), folder) for name in values["guards"]]
    secrets = values.get("secrets")
    for entry in [values.get("key"), *(secrets if isinstance(secrets, list) else ())]:
        if isinstance(entry, dict) and isinstance(entry.get("file"), str | Path):
            entry["file"] = (folder / expanduser(entry["file"])).resolve()
