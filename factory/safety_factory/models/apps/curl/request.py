"""Read the address, headers and body out of a curl command."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from email import message_from_bytes, policy
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from safety_factory.core.errors import InputError
from safety_factory.core.io.decoding import read_text, strip_fence
from safety_factory.models.apps.answers import parsed
from safety_factory.models.apps.curl.words import split
from safety_factory.models.apps.placeholders import MULTIPART, URL_ENCODED, is_repeated

MAX_CHARACTERS = 1_000_000
_SHORT = {"H": "header", "X": "request", "d": "data", "b": "cookie", "u": "user", "F": "form", "G": "get"} | {
    "A": "user-agent",
    "e": "referer",
    "m": "max-time",
    "o": "output",
}
_DATA = ("data", "data-raw", "data-binary", "data-ascii", "data-urlencode", "json")
_HEADERS = {"cookie": "cookie", "user-agent": "user-agent", "referer": "referer"}
_WITH_A_VALUE = {
    *_DATA,
    *_HEADERS,
    "header",
    "request",
    "url",
    "user",
    "form",
    "form-string",
    "oauth2-bearer",
} | {
    "max-time",
    "connect-timeout",
    "retry",
    "output",
}
_IGNORED = re.compile(
    r"compressed|insecure|globoff|location|silent|show-error|include|verbose|no-buffer|path-as-is|fail.*|http\d.*"
    r"|[kgLsSivNf]"
)
_FIXES = {"cacert": "Name the certificate with --ca-file.", "proxy": "Set HTTPS_PROXY."}
# The connection sets these itself, or they only describe the browser.
_DROPPED = re.compile(
    r":.*|host|authority|content-length|connection|upgrade|te|accept-encoding|transfer-encoding|keep-alive|expect"
    r"|proxy-.*|if-.*|priority|pragma|cache-control|dnt|baggage|sentry-trace|trace(parent|state)"
    r"|sec-(ch-.*|gpc|websocket-(key|version|extensions))"
)


@dataclass(frozen=True)
class CopiedRequest:
    """Holds a request as a browser sent it, secrets included."""

    method: str
    origin: str
    parts: dict[str, Any]
    """Its `path` as a list, its `query` and `headers` by name, and its parsed `body`."""


def read_request(path: Path) -> CopiedRequest:
    """Read the curl command in a file."""
    return parse_request(read_text(path), str(path))


def parse_request(text: str, source: str) -> CopiedRequest:
    """Parse a curl command, or raise an InputError that names `source` and shows no part of the text."""
    try:
        if len(text) > MAX_CHARACTERS:
            raise ValueError(f"it is over the limit of {MAX_CHARACTERS:,} characters. Copy a shorter request")
        command = strip_fence(text.replace("\r\n", "\n")).strip()
        if not (
            start := re.match(r"(?:#.*\n\s*)*(?:[$>%] )?\s*curl(?:\.exe)?(?=\s)", command, re.IGNORECASE)
        ):
            raise ValueError(
                "it is no curl command. In the browser's network panel, right-click the request and choose "
                "Copy as cURL, in its bash or cmd form"
            )
        return _request(list(_options(split(command[start.end() :]))))
    except ValueError as error:
        raise InputError(f"{source} cannot be used: {error}.") from None


def _options(words: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each option's long name and its value. An address is the option `url`."""
    waiting = iter(words)
    for word in waiting:
        if word.lower() in ("curl", "curl.exe"):
            raise ValueError("it holds more than one command. Copy the one request that sends your message")
        if not word.startswith("-"):
            yield "url", word
            continue
        if word.startswith("--"):
            name, equals, attached = word[2:].partition("=")
        else:
            letters = word[1:].lstrip("kgLsSivNf") or "s"
            name, equals, attached = _SHORT.get(letters[0], letters[0]), "", letters[1:]
        if name in _WITH_A_VALUE:
            if (value := attached if attached or equals else next(waiting, None)) is None:
                raise ValueError(f"--{name} has no value, so the copy may be incomplete")
            yield name, value
        elif name == "get":
            yield name, ""
        elif not _IGNORED.fullmatch(name):
            shown = ("--" if name[1:] else "-") + name if re.fullmatch(r"[a-zA-Z-]{1,20}", name) else "one"
            raise ValueError(
                f"curl's option {shown} is not supported. {_FIXES.get(name, '')} Remove it".replace("  ", " ")
            )


def _request(options: list[tuple[str, str]]) -> CopiedRequest:
    given = dict(options)
    for name, value in options:
        if _names_a_file(name, value):
            raise ValueError(f"--{name} names a file, which is never read. Put the text itself in its place")
    if len(urls := [value for name, value in options if name == "url"]) != 1:
        raise ValueError(f"it holds {len(urls)} addresses, not one. Copy the request again, with its quotes")
    # Browsers escape the brackets that curl would expand, and some versions of Firefox write & as ^&.
    url = re.sub(r"\\([\[\]{}])|\^(&)", r"\1\2", urls[0])
    try:
        address = urlsplit(url if "://" in url else f"http://{url}")
        valid = address.scheme in ("http", "https", "ws", "wss") and address.hostname and address.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"[\s{$]", host := address.netloc.rpartition("@")[2]):
        raise ValueError("its address is not one such as https://example.com/chat")
    if address.username:
        options = [("user", unquote(f"{address.username}:{address.password or ''}")), *options]
    headers = _headers(options)
    data = "&".join(_data(name, value) for name, value in options if name in _DATA)
    query, data = (f"{address.query}&{data}", "") if "get" in given else (address.query, data)
    scheme = address.scheme
    if headers.get("upgrade", "").lower() == "websocket":
        scheme = scheme.replace("http", "ws")
    form = [value.partition("=")[::2] for name, value in options if name.startswith("form")]
    body: Any
    if form:
        body, headers["content-type"] = _fields(form), MULTIPART
    else:
        body = _body(data, headers, is_websocket=scheme.startswith("ws")) if data else None
    parts = {
        "path": address.path.split("/")[1:] or [""],
        "query": _fields(parse_qsl(query, keep_blank_values=True), nested=False),
        "headers": {name: value for name, value in headers.items() if value and not _DROPPED.fullmatch(name)},
        "body": body,
    }
    method = given.get("request", "GET" if body is None else "POST").upper()
    return CopiedRequest(method, f"{scheme}://{host}", parts)


def _names_a_file(name: str, value: str) -> bool:
    """Return whether curl would read this option's value from a file."""
    patterns = {"form": r"[^=]*=[@<]", "data-urlencode": r"[^=]*@", "cookie": r"[^=]+$"}
    takes_a_file = name in (*patterns, *_DATA, "header") and name != "data-raw"
    return takes_a_file and bool(re.match(patterns.get(name, "@"), value))


def _data(name: str, value: str) -> str:
    if name != "data-urlencode":
        return value
    field, equals, text = value.partition("=")
    return f"{field}={quote(text)}".lstrip("=") if equals else quote(value)


def _headers(options: list[tuple[str, str]]) -> dict[str, str]:
    """Return the headers that the options set, named in lower case."""
    headers: dict[str, str] = {}
    for option, value in options:
        name = _HEADERS.get(option, "")
        if option == "header" and ":" in value:
            name, value = (text.strip() for text in value.split(":", 1))
        elif option == "user":
            name, value = "authorization", "Basic " + b64encode(value.encode()).decode()
        elif option == "oauth2-bearer":
            name, value = "authorization", f"Bearer {value}"
        elif option == "json":
            headers.setdefault("content-type", "application/json")
        if not (name := name.lower()):
            continue
        if not (re.fullmatch(r"[\w!#%&*+.^|~-]+", name, re.ASCII) and value.isprintable()):
            raise ValueError("a header is malformed or holds a line break. Copy the request again")
        headers[name] = f"{headers[name]}; {value}" if name == "cookie" and name in headers else value
    if referer := re.match(r"(\w+://)(?:[^/?#]*@)?([^/?#]+)", headers.get("referer", "")):
        headers["referer"] = f"{referer[1]}{referer[2]}/"  # The rest may hold a token or a conversation.
    return headers


def _body(data: str, headers: dict[str, str], *, is_websocket: bool) -> Any:
    """Parse a body, and make the content type say how to send it again."""
    kind = headers.get("content-type", "").lower()
    if kind.startswith(MULTIPART):
        # cmd's form has lost its carriage returns, which this parser does not mind.
        form = message_from_bytes(
            f"content-type: {headers['content-type']}\n\n{data}".encode(), policy=policy.HTTP
        )
        fields: Any = [part for part in form.iter_parts() if part.get_filename() is None]
        if not fields:
            raise ValueError("its multipart body holds no text field. Copy the request again")
        headers["content-type"] = MULTIPART
        return _fields(
            (part.get_param("name", "", "content-disposition"), part.get_payload(decode=True).decode())
            for part in fields
        )
    if isinstance(value := json_in(data), dict | list):
        if kind.startswith(URL_ENCODED):
            headers["content-type"] = "application/json"
        return value
    if is_websocket or kind.startswith("text/"):
        return data
    if kind.startswith(URL_ENCODED) or (not kind and "=" in data):
        headers.setdefault("content-type", URL_ENCODED)
        return _fields(parse_qsl(data.replace("^&", "&"), keep_blank_values=True))
    raise ValueError("its body is neither valid JSON, a form nor plain text. Copy the request again")


def json_in(text: str) -> Any:
    """Return the JSON object or list that a text holds, or else the text."""
    try:
        value = json.loads(text, strict=False) if parsed(text) is not None else text  # Secrets stay whole.
    except ValueError:
        return text
    return value if isinstance(value, dict | list) else text


def _fields(pairs: Iterable[tuple[str, str]], *, nested: bool = True) -> dict[str, Any]:
    """Return fields by name, with a repeated one as a list. With `nested`, JSON in a field is parsed."""
    grouped: dict[str, list[str]] = {}
    for name, value in pairs:
        grouped.setdefault(name, []).append(value)
    fields: dict[str, Any] = {name: values if values[1:] else values[0] for name, values in grouped.items()}
    for name, value in fields.items():
        if nested and isinstance(value, str) and not is_repeated(inner := json_in(value)):
            fields[name] = inner
    return fields
