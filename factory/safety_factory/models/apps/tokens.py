"""Fetch an app's token, and fetch it again when it expires: by OAuth client credentials or a command."""

import asyncio
import json
import math
import shlex
import shutil
import subprocess
import time
from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

import httpx2

from safety_factory.core.config.consent import allow_code, require_consent
from safety_factory.core.errors import InputError
from safety_factory.models.apps.address import AppEndpoint
from safety_factory.models.apps.http_file import Token
from safety_factory.models.apps.placeholders import filled, filled_url
from safety_factory.models.remote import responses
from safety_factory.models.remote.faults import Fault
from safety_factory.models.remote.transport import Transport

_USED_SHARE = 0.9
"""How much of its stated lifetime a token is used for."""


def allow_command(command: str) -> None:
    """Let an app's file run this token command from the working directory, now and later."""
    try:
        allow_code(_consent_name(shlex.split(command)))
    except ValueError as error:
        raise InputError(f"The token command cannot be read ({error}). Check its quotes.") from None


def _consent_name(words: Sequence[str]) -> str:
    return f"command:{shlex.join(words)}"


class TokenSource:
    """Keeps one valid token for all the requests under way."""

    def __init__(
        self,
        token: Token,
        variables: Mapping[str, str],
        app: AppEndpoint,
        ca_file: Path | None,
        timeout: float,
    ) -> None:
        self._settings, self._variables, self._app, self._timeout = token, variables, app, timeout
        self._token, self._expires = "", 0.0
        self._lock = asyncio.Lock()
        self._transport: Transport | None = None
        if token.command:
            try:
                require_consent(_consent_name(token.command))
            except InputError:
                raise InputError(
                    "The app's file runs a command for its token, and only the file has asked for it. If you "
                    "trust the command, allow it once in this folder: factory try SCENARIO --allow-command "
                    + shlex.quote(shlex.join(token.command))
                ) from None
        else:
            self._url = filled_url(str(token.url), {}, variables)
            endpoint = AppEndpoint(self._url, "the 'url' of 'token'", variables.values(), ca_file)
            endpoint.check_reachable()
            self._transport = Transport(endpoint)

    async def get(self, refused: str | None = None) -> str | Fault:
        """Return the token, fetching one if it has expired or is the one that the app has just refused.

        Raises:
            InputError: The first token cannot be fetched, so the settings are wrong.
        """
        async with self._lock:
            if self._token != refused and time.monotonic() < self._expires:
                return self._token
            began = time.monotonic()
            answer = await (self._ask_server(self._transport) if self._transport else self._run_command())
            found = answer if isinstance(answer, Fault) else _token_in(answer)
            if isinstance(found, Fault):
                problem = self._app.excerpt(f"no token could be fetched ({found})")
                if self._token or found.retryable:
                    return Fault(problem)
                raise InputError(f"For the app at {self._app.shown}, {problem}. Check 'token' in its file.")
            self._token, self._expires = found[0], began + found[1] * _USED_SHARE
            self._app.redact(self._token)
            return self._token

    async def close(self) -> None:
        if self._transport:
            await self._transport.aclose()

    async def _ask_server(self, transport: Transport) -> Any:
        """Return the token endpoint's answer. Servers differ in where they take the client's secret."""
        given = filled(self._settings.model_dump(), {}, self._variables)
        form = {"grant_type": "client_credentials", **given["parameters"]}
        client = {name: given[name] for name in ("client_id", "client_secret")}
        basic = b64encode(":".join(map(quote_plus, client.values())).encode()).decode()
        for fields, headers in ((form, {"authorization": f"Basic {basic}"}), (form | client, {})):
            request = httpx2.Request(
                "POST", self._url, data=fields, headers=headers | {"accept": "application/json"}
            )
            try:
                async with asyncio.timeout(self._timeout):
                    response = await transport.handle_async_request(request)
            except (TimeoutError, httpx2.HTTPError) as error:
                return Fault(str(error) or "timed out")
            if response.status_code not in (400, 401, 403):
                break
        return responses.json_of(response, lambda value: value)

    async def _run_command(self) -> Any:
        """Return what the command prints, parsed if it is a JSON object."""
        program, *arguments = self._settings.command or [""]
        try:
            done = await asyncio.to_thread(
                subprocess.run,
                [shutil.which(program) or program, *arguments],  # Windows finds `az.cmd` only this way.
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=self._timeout,
            )
        except subprocess.TimeoutExpired:
            return Fault(f"{program} printed none in {self._timeout:g} s", permanent=True)
        except (OSError, ValueError) as error:
            return Fault(f"{program} cannot be run: {getattr(error, 'strerror', error)}", permanent=True)
        if done.returncode:  # Its output is not shown, since it may hold a key that nothing here knows.
            return Fault(f"{program} exited with {done.returncode}; run it to see why", permanent=True)
        printed = done.stdout.decode("utf-8-sig", "replace").strip()
        with suppress(ValueError):
            if printed.startswith("{"):
                return json.loads(printed)
        return {"token": printed.removeprefix("Bearer ")}


def _token_in(answer: Any) -> tuple[str, float] | Fault:
    """Return the token in an answer, and the seconds for which it is valid."""
    fields = answer if isinstance(answer, dict) else {}
    token = next((fields[key] for key in ("access_token", "accessToken", "token") if key in fields), None)
    if not (
        isinstance(token, str) and token.isascii() and token.isprintable() and token and " " not in token
    ):
        return Fault("the answer is neither one token nor JSON with 'access_token'", permanent=True)
    with suppress(KeyError, TypeError, ValueError):
        return token, float(fields["expires_in"]) or math.inf
    return token, math.inf
