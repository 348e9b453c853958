"""Hold an app's address, the certificate authority that vouches for it, and the secrets to redact."""

import re
import ssl
from base64 import b64decode
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import SplitResult, unquote

import httpx2

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError
from safety_factory.models.remote.endpoint import Endpoint, Provider, spellings

_RECENT_TOKENS = 32
CERTIFICATE_FIX = (
    "If your company's own authority signed its certificate, name that authority's PEM file in 'ca_file' in "
    "the app's file, or with --ca-file for `factory init`."
)


def as_http(url: str) -> str:
    """Return a WebSocket's address as the HTTP one that opens it, and any other as it is."""
    return re.sub(r"^ws(?=s?://)", "http", url)


class AppEndpoint(Endpoint):
    """Holds an app's address. Its credentials come from the request file, never from an SDK's variables."""

    def __init__(self, url: str, source: str, secrets: Iterable[str], ca_file: Path | None) -> None:
        """`source` says where the address is written, for errors."""
        self._own_secrets = [part for secret in secrets for part in _parts(secret)]
        self._tokens: deque[str] = deque(maxlen=_RECENT_TOKENS)
        super().__init__(Provider(as_http(url), "", (), "", True), ModelSettings(model="http:"), source)
        self.official = False
        self.shown = self.clean(self.shown if url == self.url else self.shown.replace("http", "ws", 1))
        if httpx2.URL(self.url).userinfo:
            raise InputError(f"{source} takes no name or password. Use an Authorization header.")
        if ca_file and self.tls:
            try:
                self.tls.load_verify_locations(ca_file)
            except OSError as error:
                cause = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
                raise InputError(
                    f"'ca_file' {ca_file} cannot be used ({cause}). Name the authority's PEM file, which "
                    "begins with -----BEGIN CERTIFICATE-----."
                ) from None

    def redact(self, token: str) -> None:
        """Redact a token that was fetched during the run, too."""
        self._tokens.append(token)
        self._secrets = spellings([*self._own_secrets, *self._tokens])

    def check_reachable(self) -> None:
        try:
            super().check_reachable()
        except InputError as error:
            if not isinstance(refused := error.__context__, ssl.SSLCertVerificationError):
                raise
            raise InputError(
                f"The certificate of {self.shown} is not trusted ({refused.verify_message}). "
                + CERTIFICATE_FIX
            ) from None

    def _find_key(self, settings: ModelSettings) -> tuple[str, str]:
        return "", ""

    def _find_secrets(self, url: SplitResult) -> list[str]:
        return spellings(self._own_secrets)

    def headers_to_send(self, headers: dict[str, str]) -> dict[str, str]:
        return headers


def _parts(secret: str) -> set[str]:
    """Return a secret, and the keys inside it that an app may repeat alone, such as one cookie's value."""
    parts = {secret}
    with suppress(ValueError):
        if secret.startswith("Basic "):
            parts.add(b64decode(secret[6:]).decode().partition(":")[2])
    for word in re.split(r";\s*|^\w+ ", secret):
        value = re.sub(r"^[\w.-]+=(?=[^=])", "", word).strip('"')
        # A plain word, such as a cookie's "necessary", must stay readable in replies.
        if len(value) >= 16 or (len(value) >= 8 and not value.isalpha()):
            parts |= {value, unquote(value)}
    return parts
