"""Turn the values of flags into the settings that the workflows take."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from safety_factory.core.errors import InputError

_ALWAYS_TEXT = ("secret", "pattern", "rubric")
_PROSE = ("text", "request", "goal", "advice", "prompt", "refusal", "name", "ending")
_MAIN_KEYS = dict.fromkeys(("target", "mutator", "judge", "moderator", "oracle"), "model") | {"check": "name"}


def overrides(values: dict[str, Any], settings: Sequence[str] | None = None) -> dict[str, Any]:
    """Return the values of the flags that were given, with the --set pairs laid over them."""
    return {key: value for key, value in values.items() if value is not None} | pairs(settings, "--set")


def pairs(arguments: Sequence[str] | None, flag: str) -> dict[str, Any]:
    """Read KEY=VALUE arguments. A value is JSON, a YAML mapping or list, or else text."""
    values: dict[str, Any] = {}
    for pair in arguments or ():
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise InputError(f"{flag} takes KEY=VALUE, as in {flag} name=value.")
        read = _value(key.rpartition(".")[2], value)
        main = _MAIN_KEYS.get(key.rpartition(".")[2])
        if main and isinstance(read, dict) and main not in read:  # It adjusts the model or check in use.
            values |= {f"{key}.{name}": inner for name, inner in read.items()}
        else:
            values[key] = read
    return values


def _value(name: str, text: str) -> Any:
    """Return what the text spells in JSON, or as a YAML mapping or list, or else the text itself."""
    from safety_factory.core.io.yaml_files import parse_yaml

    is_block = text.lstrip().startswith(("{", "["))
    if name in _ALWAYS_TEXT or (is_block and name in _PROSE):
        return text
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with suppress(InputError):
        return parse_yaml(text, Path(name)) if is_block else text
    return text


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
