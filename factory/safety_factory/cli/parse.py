"""Turn the values of flags into the settings that the workflows take."""

import json
from collections.abc import Sequence
from typing import Any

from safety_factory.core.errors import InputError

_ALWAYS_TEXT = ("secret", "pattern", "rubric")


def overrides(values: dict[str, Any], settings: Sequence[str] | None = None) -> dict[str, Any]:
    """Return the values of the flags that were given, with the --set pairs laid over them."""
    return {key: value for key, value in values.items() if value is not None} | pairs(settings, "--set")


def pairs(arguments: Sequence[str] | None, flag: str) -> dict[str, Any]:
    """Read KEY=VALUE arguments. A value is JSON where it parses as JSON, and text otherwise."""
    values = {}
    for pair in arguments or ():
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise InputError(f"{flag} takes KEY=VALUE, as in {flag} name=value.")
        try:
            values[key] = value if key.rpartition(".")[2] in _ALWAYS_TEXT else json.loads(value)
        except ValueError:
            values[key] = value
    return values


def columns(**names: str | None) -> dict[str, str]:
    """Return the column that the user named for each field, leaving out the other fields."""
    return {field: name for field, name in names.items() if name}


def source(name: str | None, column: str | None) -> Any:
    """Return the settings that read a column of a file or of hub:NAME, or None if none is named."""
    from safety_factory.core.config.sources import source_keys

    return source_keys(name) | {"column": column} if name else None


def sources(names: Sequence[str] | None, column: str | None) -> list[Any] | None:
    """Return the settings that read the same column of several sources, or None if none is named."""
    return [source(name, column) for name in names] if names else None
