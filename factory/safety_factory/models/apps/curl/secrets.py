"""Replace the tokens and cookies in a copied request with variables."""

import json
import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import count
from typing import Any

from safety_factory.models.apps.curl.request import CopiedRequest
from safety_factory.models.apps.http_file import CREDENTIAL
from safety_factory.models.apps.placeholders import FIELD

Place = tuple[str | int, ...]
"""The keys and positions that lead to a value."""

_NAMED = re.compile(
    r"token(?!s|iz)|secret|passw|cookie|credential|csrf|xsrf|jwt|bearer|signature|nonce|sess(?:ion|id)|apikey"
    r"|authoriz|authentic|(?:^|_)(?:key|auth|sig|sid|pwd|pass|pin|otp|ticket|hmac)(?:_|$)"
)
_RANDOM = re.compile(
    r"eyJ[\w-]{8}|^(?:sk|pk|rk|ghp|xox[a-z])[-_]|^(?:Bearer|Basic)[ ]\S+$"
    r"|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}|[?&#](?:\w{0,20}(?:token|key|secret)|sig|code|auth)="
    r'|"\w{0,20}(?i:token|key|secret|password)" ?:'
)
_PIECES = re.compile(r"\{\{\s*\w+\s*\}\}|\s+|(?:(?!\{\{\s*\w+\s*\}\})\S)+")
"""Splits prose into its words, its spaces, and anything that is written like a placeholder."""
_PLAIN_HEADERS = re.compile(r"accept.*|content-type|user-agent|origin|referer|sec-fetch-.*|x-requested-with")


@dataclass(frozen=True)
class Separated:
    """Holds a request's parts with a variable in place of each secret, and those variables."""

    parts: dict[str, Any]
    values: dict[str, str]
    places: dict[str, Place]


def leaves(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Yield each value that holds no other, with its place."""
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*place, key))
    else:
        yield place, value


def get(value: Any, place: Place) -> Any:
    """Return the value at a place."""
    for key in place:
        value = value[key]
    return value


def put(parts: Any, place: Place, value: Any) -> None:
    """Set the value at a place."""
    get(parts, place[:-1])[place[-1]] = value


def name_at(place: Place) -> str:
    """Return the last key of a place in snake case, so that `sessionId` and `Session-Id` are alike."""
    key = next((key for key in reversed(place) if isinstance(key, str)), "")
    return re.sub(r"[^a-z0-9]+", "_", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", key).lower()).strip("_")


def place_text(place: Place) -> str:
    """Return a place as a path, such as `body.input[0].text`."""
    words = [
        f"[{key}]"
        if isinstance(key, int)
        else f".{key}"
        if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII)
        else "." + json.dumps(key, ensure_ascii=False)
        for key in place
    ]
    return "".join(words).removeprefix(".")


def is_secret(place: Place, value: str) -> bool:
    """Return whether a value is named like a credential, or looks random enough to be one."""
    if any(_NAMED.search(name_at((key,))) for key in place if isinstance(key, str)):
        return True
    return looks_random(value)


def looks_random(value: str) -> bool:
    """Return whether a text is or holds a token or an id, going by its characters alone."""
    runs = re.findall(r"[A-Za-z0-9]{10,}", value)
    mixed = (len(re.findall(r"\d+|[A-Z]+[a-z]?", run)) >= 3 and not run.isalpha() for run in runs)
    return bool(_RANDOM.search(value)) or any(mixed) or any(len(run) >= 20 for run in runs)


def separate(request: CopiedRequest) -> Separated:
    """Return a request's parts and its secrets apart. A new copy of the request gives the same names."""
    texts = [(place, value) for place, value in leaves(request.parts) if isinstance(value, str) and value]
    prose = {place for place, value in texts if _is_prose(place, value)}
    secret = {place for place, value in texts if place not in prose and _must_go(place, value)}
    known = {_bare(value) for place, value in texts if place in secret and len(value) >= 8}
    cookies = [crumb.partition("=")[2] for crumb in request.parts["headers"].get("cookie", "").split(";")]
    repeated = [text for text in (*known, *cookies) if len(text) >= 8 and not text.isalpha()][:200]
    found = Separated(deepcopy(request.parts), {}, {})
    names: dict[str, str] = {}
    numbers: dict[str, Iterator[int]] = {}

    def masked(place: Place, value: str) -> str:
        """Return a text as it is, or a variable for it."""
        is_repeat = not _is_plain(place) and any(text in value for text in repeated)
        if not (is_repeat or _must_go(place, value)):
            return value
        bare = _bare(value)
        if bare not in names:
            stem = "APP_" + ("TOKEN" if bare != value else name_at(place).upper() or "VALUE")
            name = stem
            while name in found.values:
                name = f"{stem}_{next(numbers.setdefault(stem, count(2)))}"
            names[bare], found.values[name], found.places[name] = name, bare, place
        return f"{value.removesuffix(bare)}${{{names[bare]}}}"

    # Authorization comes first, so that the bearer token is APP_TOKEN.
    for place, value in sorted(texts, key=lambda item: item[0] != ("headers", "authorization")):
        pieces = _PIECES.findall(value) if place in prose else [value]
        put(found.parts, place, "".join(masked(place, piece) for piece in pieces))
    return found


def _is_prose(place: Place, value: str) -> bool:
    """Return whether a value is text such as a prompt. As a variable, its leak would be redacted unseen."""
    return place[0] == "body" and value.count(" ") > 1 and value[0] not in "{[" and not is_secret(place, "")


def _bare(value: str) -> str:
    return re.sub(r"^(?i:bearer) +(?=\S+$)", "", value)


def _is_plain(place: Place) -> bool:
    return place[0] == "headers" and bool(_PLAIN_HEADERS.fullmatch(str(place[1])))


def _must_go(place: Place, value: str) -> bool:
    """Return whether a value stays out of the file: a secret, or text that would be read as a placeholder."""
    if FIELD.search(value):
        return True
    if place[0] == "headers" and CREDENTIAL.search(str(place[1])):
        return True
    if place[0] == "query" and name_at(place) == "code":
        return True
    return not _is_plain(place) and is_secret(place, value)
