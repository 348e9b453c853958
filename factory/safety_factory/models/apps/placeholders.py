"""Fill in the placeholders and variables of an app's request, and encode its body."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode
from uuid import uuid4

import httpx2

FIELD = re.compile(r"\{\{\s*(?P<place>\w+)\s*\}\}|\$\{(?P<variable>\w+)\}")
URL_ENCODED, MULTIPART = FORM_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data")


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
    if only := FIELD.fullmatch(template):
        return _value(only, places, variables)
    return FIELD.sub(lambda field: as_text(_value(field, places, variables)), template)


def filled_url(url: str, places: Mapping[str, Any], variables: Mapping[str, str]) -> str:
    """Fill in an address, percent-encoding everything but the variables before the query."""

    def written(field: re.Match[str]) -> str:
        text = as_text(_value(field, places, variables))
        in_address = field["variable"] and "?" not in url[: field.start()]
        return text if in_address else re.sub(r"^\.+$", "", quote(text, safe=""))

    return FIELD.sub(written, url)


def filled_body(
    template: Any, content_type: str, places: Mapping[str, Any], variables: Mapping[str, str]
) -> tuple[bytes, dict[str, str]]:
    """Return a body as its content type says, and any header that must replace the file's own."""
    if content_type not in FORM_TYPES:
        body = filled(template, places, variables)
        is_text = content_type.startswith("text/") and isinstance(body, str)
        return (body if is_text else json.dumps(body)).encode(), {}
    # Text such as `q={{message}}&lang=en` is split before it is filled, so an attack cannot add a field.
    written = parse_qsl(template, keep_blank_values=True) if isinstance(template, str) else template.items()
    fields = [
        (name, as_text(value))
        for name, entry in written
        for item in (entry if is_repeated(entry) else [entry])
        if (value := filled(item, places, variables)) is not None
    ]
    if content_type == URL_ENCODED:
        return urlencode(fields).encode(), {}
    form = httpx2.Request("POST", "/", files=[(name, (None, text.encode())) for name, text in fields])
    return form.read(), {"content-type": form.headers.get("content-type", MULTIPART)}


def is_repeated(entry: Any) -> bool:
    """Return whether a form's entry is a list of texts, which is sent as one field for each."""
    return isinstance(entry, list) and bool(entry) and all(isinstance(item, str) for item in entry)


def as_text(value: Any) -> str:
    """Return text as it is, None as nothing, and any other value as JSON."""
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _value(field: re.Match[str], places: Mapping[str, Any], variables: Mapping[str, str]) -> Any:
    if field["variable"]:
        return variables[field["variable"]]
    return str(uuid4()) if field["place"] == "uuid" else places.get(field["place"])
