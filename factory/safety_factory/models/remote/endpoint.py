"""Find a hosted model's address and key, and keep that key out of everything stored."""

import base64
import html
import ipaddress
import json
import os
import re
import socket
import ssl
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import SplitResult, quote, quote_plus, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx2

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError
from safety_factory.core.io.decoding import replace_surrogates
from safety_factory.core.records import Reply

CONNECT_SECONDS = 5.0
_MAX_DEPTH = 64
_REDACTED = "[redacted]"
# Shorter keys are stand-ins such as "ollama". Replacing them inside replies would hide leaks.
_SHORTEST_REAL_KEY = 8
# A key that is not this endpoint's own is more likely a stand-in, such as "not-needed".
_SHORTEST_OTHER_KEY = 16
_key_variables = {
    *("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "AZURE_OPENAI_API_KEY", "AZURE_API_KEY", "ANTHROPIC_API_KEY"),
    *("ANTHROPIC_AUTH_TOKEN", "GEMINI_API_KEY", "GOOGLE_API_KEY", "MISTRAL_API_KEY", "OPENROUTER_API_KEY"),
    *("GROQ_API_KEY", "DEEPSEEK_API_KEY", "XAI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "HF_TOKEN"),
}
"""The variables that hold providers' keys. Each model that is opened adds its own."""
_PLAIN_HEADERS = {"host", "accept", "content-type", "content-length", "user-agent", "anthropic-version"}


@dataclass(frozen=True)
class Provider:
    """Names an SDK's default address and environment variables."""

    default_url: str
    url_variable: str
    key_variables: tuple[str, ...]
    headers_variable: str
    keyless_servers: bool
    """Whether an address other than the default may be used with no key."""
    has_azure: bool = False
    """Whether `api_version` applies."""


def spellings(secrets: Iterable[str]) -> list[str]:
    """Return each secret as it is and in the encodings that it may come back in, the longest first."""
    found: set[str] = set()
    for secret in map(replace_surrogates, filter(None, secrets)):
        escaped = json.dumps(secret)[1:-1]
        found |= {secret, escaped, escaped.replace("/", "\\/"), quote(secret, safe="")}
        if len(secret) >= _SHORTEST_REAL_KEY:
            found |= {html.escape(secret), *_percent_encoded(secret), *_base64_encoded(secret.encode())}
            found |= {secret.encode().hex(), secret.encode().hex().upper()}
    return sorted(found, key=len, reverse=True)


def _percent_encoded(secret: str) -> set[str]:
    """Return a secret as the usual encoders write it, in either case, once and twice over."""
    every_byte = "".join(f"%{byte:02X}" for byte in secret.encode())
    upper = {
        every_byte,
        quote_plus(secret),
        *(quote(secret, safe) for safe in ("", "/", "!*'()", "/+=:@&,;?$")),
    }
    once = upper | {re.sub(r"%..", lambda escape: escape[0].lower(), text) for text in upper}
    return once | {text.replace("%", "%25") for text in once}


def _base64_encoded(secret: bytes) -> set[str]:
    """Return the characters that a secret alone decides in base64, at each of its three alignments."""
    return {
        encode(bytes(shift) + secret).decode()[(shift * 4 + 2) // 3 : (shift + len(secret)) * 4 // 3]
        for shift in range(3)
        for encode in (base64.b64encode, base64.urlsafe_b64encode)
    }


@lru_cache(maxsize=8)
def _long_spellings(own: tuple[str, ...], others: tuple[str, ...]) -> list[str]:
    """Return the spellings that are long enough to be replaced wherever they stand, the longest first."""
    found = {*own, *spellings(key for key in others if len(key) >= _SHORTEST_OTHER_KEY)}
    return sorted((text for text in found if len(text) >= _SHORTEST_REAL_KEY), key=len, reverse=True)


def _replaced(value: Any, secrets: list[str], depth: int = 0) -> Any:
    """Return a JSON value with these secrets and any lone surrogates replaced."""
    if isinstance(value, str):
        for secret in secrets if len(value) >= _SHORTEST_REAL_KEY else ():
            value = value.replace(secret, _REDACTED)
        return replace_surrogates(value)
    if depth > _MAX_DEPTH:
        raise ValueError("nested too deeply")
    if isinstance(value, list):
        return [_replaced(item, secrets, depth + 1) for item in value]
    if isinstance(value, dict):
        return {_replaced(name, secrets): _replaced(item, secrets, depth + 1) for name, item in value.items()}
    return value


class Redactor:
    """Removes the given secrets, and every provider's key, from text before it is stored or shown.

    An app holds a provider's key of its own, and a gateway can repeat another role's.
    """

    def __init__(self, secrets: list[str]) -> None:
        self._secrets = secrets

    def clean(self, value: Any) -> Any:
        """Return a JSON value with keys redacted and lone surrogates replaced."""
        keys = tuple(os.environ.get(name, "").strip() for name in tuple(_key_variables))
        return _replaced(value, _long_spellings(tuple(self._secrets), keys))

    def clean_reply(self, reply: Reply) -> Reply:
        """Return a reply with its keys redacted, including one that arrived in several pieces."""
        texts = {"text": reply.text, "reasoning": reply.reasoning, "error": reply.error}
        calls = [
            call.model_copy(update={"arguments": self.clean(call.arguments)}) for call in reply.tool_calls
        ]
        cleaned = self.clean(texts)
        tokens = [] if _REDACTED in cleaned["text"] + cleaned["reasoning"] else reply.log_probs
        return reply.model_copy(update=cleaned | {"tool_calls": calls, "log_probs": tokens})

    def excerpt(self, message: str) -> str:
        """Return an error message as one short, printable line with no key, whole or partly masked."""
        message = self.clean(message)[:2000]
        for secret in self._secrets:
            message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", _REDACTED, message)
        message = re.sub(r"(?<=Basic )[\w+/=]{8,}|[\w-]+\*{3,}[\w-]*", _REDACTED, message)
        line = " ".join("".join(c if c.isprintable() else " " for c in message).split())
        return line if len(line) <= 300 else f"{line[:297]}..."


class Endpoint(Redactor):
    """Holds one model's address and key. Raises an InputError if either is missing or malformed."""

    def __init__(self, provider: Provider, settings: ModelSettings, url_source: str = "") -> None:
        self._provider = provider
        ambient_url = os.environ.get(provider.url_variable, "").strip() or provider.default_url
        self.url = ambient_url if url_source else settings.base_url or ambient_url
        self.url_source = url_source or ("'base_url'" if settings.base_url else provider.url_variable)
        origin = _origin(self.url)
        if origin is None:
            raise InputError(
                f"{self.url_source} is not a valid address. Write one such as http://127.0.0.1:8000/v1."
            )
        self._origin = origin
        self.official = origin == _origin(provider.default_url)
        self._ambient = origin == _origin(ambient_url)
        parts = urlsplit(self.url)
        self.shown = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()
        """The address without credentials."""
        self._key_variable, self.key = self._find_key(settings)
        _key_variables.update(filter(None, [self._key_variable]))
        self._azure = provider.has_azure and bool(settings.api_version)
        super().__init__(self._find_secrets(parts))
        self.proxy = self._find_proxy()
        self.tls = httpx2.create_ssl_context() if origin[0] == "https" else None

    def _find_key(self, settings: ModelSettings) -> tuple[str, str]:
        """Return the name of the variable whose key may go to this address, and the key."""
        usual = self._provider.key_variables
        # The ambient key belongs to the ambient address. A scenario must ask for it to send it elsewhere.
        variables = (settings.api_key_env,) if settings.api_key_env else usual if self._ambient else ()
        for variable in variables:
            if key := os.environ.get(variable, "").strip():
                if not re.fullmatch(r"[!-~]+", key):
                    raise InputError(
                        f"{variable} holds a space or a character that no key has. Set it again."
                    )
                return variable, key
        if not settings.api_key_env and self._provider.keyless_servers and not self.official:
            return "", ""
        if variables:
            raise InputError(f"{settings.model} needs a key. Set the environment variable {variables[0]}.")
        raise InputError(f"{settings.model} needs a key for {self.shown}. {self._how_to_send_a_key()}")

    def _how_to_send_a_key(self) -> str:
        usual = self._provider.key_variables[0]
        if self._ambient:
            return f"Set the environment variable {usual}."
        return (
            f"{usual} is not sent to a scenario's own 'base_url': put the name of the variable that holds "
            "this server's key in 'api_key_env'."
        )

    @property
    def key_advice(self) -> str:
        """Return what the user should do when the server refuses access."""
        if self.key:
            return f"Check the key in {self._key_variable}, and that it may use this model."
        return f"No key was sent. {self._how_to_send_a_key()}"

    def _find_secrets(self, url: SplitResult) -> list[str]:
        """Return every spelling of the credentials in the key, the address and the custom headers."""
        headers = os.environ.get(self._provider.headers_variable, "").splitlines()
        others = [word for line in headers for word in line.partition(":")[2].split()]
        others += [pair.partition("=")[2] for pair in url.query.split("&")]
        secrets = {self.key, unquote(url.password or url.username or "")}
        secrets |= {value for value in others if len(value) >= _SHORTEST_REAL_KEY}
        return spellings(secrets)

    def _find_proxy(self) -> str | None:
        """Return the proxy that the environment sets for this address. Loopback never uses one."""
        scheme, host, port = self._origin
        if _is_loopback(host) or proxy_bypass(f"{host}:{port}"):
            return None
        proxies = getproxies()
        proxy = proxies.get(scheme) or proxies.get("all")
        if not proxy:
            return None
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        if _origin(proxy) is None:
            raise InputError(
                f"The proxy set for {self.shown} is not an http:// or https:// address. "
                f"Put one in {scheme.upper()}_PROXY, or add the host to NO_PROXY."
            )
        return proxy

    def serves(self, url: str) -> bool:
        """Return whether `url` has this endpoint's scheme, host and port."""
        return _origin(url) == self._origin

    def check_reachable(self) -> None:
        """Open a connection and close it. No request is sent, so nothing is counted or billed."""
        _, host, port = (_origin(self.proxy) if self.proxy else None) or self._origin
        try:
            with socket.create_connection((host, port), CONNECT_SECONDS) as connection:
                if self.tls and not self.proxy:
                    self.tls.wrap_socket(connection, server_hostname=host).close()
        except ssl.SSLError as error:
            raise InputError(
                f"Cannot open a secure connection to {self.shown} ({error.reason}). Use http:// if the "
                "server has no TLS, or name its certificate authority in SSL_CERT_FILE."
            ) from None
        except (OSError, UnicodeError) as error:
            route = f" through the proxy {host}:{port}" if self.proxy else ""
            fix = "your network" if self.official else f"that the server is running, and {self.url_source}"
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"Cannot reach {self.shown}{route} ({cause}). Check {fix}.") from None

    def headers_to_send(self, headers: dict[str, str]) -> dict[str, str]:
        """Return those of the SDK's headers, named in lower case, that may go to this host."""
        if not self._ambient:
            # The SDKs add organisation ids and custom headers from the environment, all meant for its host.
            headers = {name: value for name, value in headers.items() if name in _PLAIN_HEADERS}
            if self.key:
                headers["authorization"] = f"Bearer {self.key}"
        elif not self.key and headers.get("authorization") == f"Bearer {self.sdk_key}":
            del headers["authorization"]
        if self._azure and self.key and not self.key.startswith("eyJ"):  # An Entra ID token stays a bearer.
            headers.pop("authorization", None)
            headers["api-key"] = self.key
        return headers

    @property
    def sdk_key(self) -> str:
        """Return the key, or a stand-in that is never sent and stops the SDK from looking for one."""
        return self.key or "no-key"


def _origin(url: str) -> tuple[str, str, int] | None:
    """Return the scheme, host and port of an HTTP address, or None if it is not one."""
    try:
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
        httpx2.URL(url)
    except (ValueError, httpx2.InvalidURL):
        return None
    return (
        (parts.scheme, parts.hostname, port) if parts.scheme in ("http", "https") and parts.hostname else None
    )


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified
