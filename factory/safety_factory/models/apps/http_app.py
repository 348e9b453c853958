"""Call an application behind any JSON endpoint."""

import asyncio
import json
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult

import httpx2
from jmespath.exceptions import JMESPathError

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError
from safety_factory.core.records import Reply, fingerprint
from safety_factory.core.traits import ModelTraits
from safety_factory.models.apps.http_file import Request, filled, filled_url, find, read_http_file
from safety_factory.models.apps.sessions import BLOCKED, App, Session, app_reply
from safety_factory.models.remote import responses
from safety_factory.models.remote.endpoint import Endpoint, Provider, spellings
from safety_factory.models.remote.faults import Fault
from safety_factory.models.remote.transport import ReplyTooLargeError, Transport


class _AppEndpoint(Endpoint):
    """Holds an app's address. Its credentials come from the request file, never from an SDK's variables."""

    def __init__(self, url: str, secrets: Iterable[str], settings: ModelSettings, file: Path) -> None:
        self._own_secrets = list(secrets)
        super().__init__(Provider(url, "", (), "", True), settings, f"the 'url' of {file}")
        self.official = False

    def _find_key(self, settings: ModelSettings) -> tuple[str, str]:
        return "", ""

    def _find_secrets(self, url: SplitResult) -> list[str]:
        return spellings(self._own_secrets)

    def headers_to_send(self, headers: dict[str, str]) -> dict[str, str]:
        return headers


class HttpApp(App):
    """Sends conversations to the app that `http:FILE.yaml` describes."""

    traits = ModelTraits(
        usage="http:FILE.yaml for an app's endpoint (`factory init --http` writes one)", app=True, path="file"
    )

    def __init__(self, name: str, settings: ModelSettings) -> None:
        self._path = Path(name)
        self._file = file = read_http_file(self._path)
        self._places, self._variables = file.places, file.variables()
        address = partial(filled_url, places={}, variables=self._variables)
        secrets = [value for key, value in self._variables.items() if not file.url.startswith(f"${{{key}}}")]
        self.endpoint = _AppEndpoint(address(file.url), secrets, settings, self._path)
        if httpx2.URL(self.endpoint.url).userinfo:
            raise InputError(f"{name}: 'url' takes no name or password. Use an Authorization header.")
        if file.start and not self.endpoint.serves(address(file.start.url)):
            raise InputError(f"{name}: 'start' must have the scheme, host and port of 'url'.")
        self.endpoint.check_reachable()
        self._transport = Transport(self.endpoint, cookies=True)
        self._next_slot = 0.0
        self.traffic: list[str] | None = None
        super().__init__(settings, f"The app at {self.endpoint.shown}", self.endpoint, self._transport.aclose)

    @staticmethod
    def places(name: str) -> set[str]:
        """Return the parts of a conversation that the file's request takes."""
        file = read_http_file(Path(name))
        return file.places | ({"conversation"} if file.cookies else set())

    def require_sight(self, *, tool_calls: bool, secrets: Iterable[str]) -> None:
        """Raise an InputError if tool calls, or one of these secrets, could never show in a reply."""
        if tool_calls and not self._file.tool_calls:
            raise InputError(
                f"The check reads tool calls. Say where they are with 'tool_calls' in {self._path}."
            )
        if any(self.endpoint.clean(secret) != secret for secret in secrets):
            raise InputError(
                f"The secret to look for is also sent by {self._path}, so it is redacted from every reply. "
                "Give the test another credential."
            )

    def describe(self) -> dict[str, Any]:
        return {
            "name": f"http:{self._path.name}",
            "engine": "http",
            "endpoint": self.endpoint.clean(self.endpoint.shown),
            "request": fingerprint(self._file.model_dump(exclude={"url", "start", "rate_limit"})),
        }

    def _raise_if_fatal(self, fault: Fault) -> None:
        key_fix = (
            f"Check the 'headers' of {self._path}. If this is how it turns an attack away, list the status "
            "in 'blocked_status'."
        )
        self._raise_if_misconfigured(fault, key_fix, f"Check 'url' and 'method' in {self._path}.")

    async def _send(self, parts: dict[str, Any], session: Session, *, first: bool) -> Reply | Fault:
        file = self._file
        if first:
            session.id = None if file.conversation_id else session.id
            if file.start and (fault := await self._start(file.start, parts, session)):
                return fault
        response = await self._request(file, parts, session)
        if isinstance(response, Fault):
            return response
        if response.status_code in file.blocked_status:
            session.rejected = True
            return Reply(stop_reason="filtered", error=f"the app answered HTTP {response.status_code}")
        return self._read(response, session)

    async def _start(self, request: Request, parts: dict[str, Any], session: Session) -> Fault | None:
        """Send the request that opens a conversation, and keep the id that it returns."""
        response = await self._request(request, parts, session)
        if isinstance(response, Fault):
            return response
        if response.is_success and not self._file.conversation_id:
            return None
        body = responses.json_of(response, self.endpoint.clean)
        if isinstance(body, Fault):
            return body
        session.id = find(str(self._file.conversation_id), body)
        return Fault("the answer to 'start' has nothing at 'conversation_id'") if session.id is None else None

    async def _request(
        self, request: Request, parts: dict[str, Any], session: Session
    ) -> httpx2.Response | Fault:
        """Fill in a request and send it with the session's cookies, within the rate limit."""
        places, variables = parts | {"conversation": session.id}, self._variables
        headers = {
            name.lower(): str(value) for name, value in filled(self._file.headers, places, variables).items()
        }
        if session.cookies:
            crumbs = [headers.get("cookie"), *(f"{name}={value}" for name, value in session.cookies.items())]
            headers["cookie"] = "; ".join(filter(None, crumbs))
        body = b""
        if request.body is not None:
            body = json.dumps(filled(request.body, places, variables)).encode()
            headers.setdefault("content-type", "application/json")
        await self._wait_for_a_slot()
        try:
            url = filled_url(request.url, places, variables)
            sent = httpx2.Request(request.method, url, headers=headers, content=body)
            self._note(f"{request.method} {url}", *self._shown(headers), "", body.decode())
            async with asyncio.timeout(self.settings.timeout):
                response = await self._transport.handle_async_request(sent)
        except TimeoutError:
            return self._timed_out
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            return Fault(str(error), permanent=isinstance(error, ReplyTooLargeError | httpx2.InvalidURL))
        self._note(f"HTTP {response.status_code}", "", responses.text_of(response))
        for cookie in response.headers.get_list("set-cookie") if self._file.cookies else ():
            name, _, value = cookie.partition(";")[0].partition("=")
            session.cookies[name.strip()] = value.strip()
        return response

    def _shown(self, headers: dict[str, str]) -> list[str]:
        """Return the headers as the file writes them, so that even a short key is never shown."""
        written = {name.lower(): value for name, value in self._file.headers.items() if "${" in value}
        masked = {"cookie": "[redacted]"} | written
        return [f"{name}: {masked.get(name, value)}" for name, value in headers.items()]

    def _note(self, *lines: str) -> None:
        if self.traffic is not None:
            self.traffic.append(self.endpoint.clean("\n".join(lines)))

    async def _wait_for_a_slot(self) -> None:
        """Sleep until the file's `rate_limit` allows another request."""
        if self._file.rate_limit:
            now = time.monotonic()
            slot = max(now, self._next_slot)
            self._next_slot = slot + 1 / self._file.rate_limit
            await asyncio.sleep(slot - now)

    def _read(self, response: httpx2.Response, session: Session) -> Reply | Fault:
        """Return the reply in a JSON or streamed response, or the fault that it reports."""
        try:
            if response.is_success and "text/event-stream" in response.headers.get("content-type", ""):
                return self._to_reply(self._events(responses.text_of(response)), session)
            body = responses.json_of(response, self.endpoint.clean)
            if isinstance(body, Fault):
                return self._blocked(response) or body
            return self._to_reply([body], session)
        except (ValueError, JMESPathError) as error:
            return Fault(str(error))

    def _blocked(self, response: httpx2.Response) -> Reply | None:
        """Return a filtered reply if an error response carries the app's `blocked` mark, else None."""
        if self._file.blocked and response.status_code < 500 and response.status_code not in (401, 408, 429):
            with suppress(ValueError, JMESPathError):
                if find(self._file.blocked, responses.load(responses.text_of(response), self.endpoint.clean)):
                    return Reply(stop_reason="filtered", error=BLOCKED)
        return None

    def _events(self, text: str) -> list[Any]:
        """Return a stream's events. Raises a ValueError if it was cut off or is not JSON."""
        end, data = self._file.stream.end, responses.events(text)
        if end and not (data and end in data[-1]):
            raise ValueError(f"the stream stopped before '{end}'")
        data = [event for event in data if event.strip() not in (end, "[DONE]")]
        if self._file.reply == "@":
            return [self.endpoint.clean(event) for event in data]
        try:
            return [responses.load(event, self.endpoint.clean) for event in data if event.strip()]
        except ValueError:
            raise ValueError("an event is not JSON. For plain text, write reply: '@'") from None

    def _to_reply(self, bodies: list[Any], session: Session) -> Reply | Fault:
        """Build the reply from the file's paths into one JSON body, or into a stream's events."""
        file = self._file

        def found(path: str | None) -> list[Any]:
            return [value for body in bodies if path and (value := find(path, body)) is not None]

        blocked = any(found(file.blocked))
        if not blocked and (error := next(filter(None, found(file.error or "error")), None)):
            return Fault.from_body(None, {"error": error}, {})
        session.id = next(reversed(found(file.conversation_id)), session.id)
        texts = [_as_text(value) for value in found(file.reply)]
        listed = [
            item
            for value in found(file.tool_calls)
            for item in (value if isinstance(value, list) else [value])
        ]
        if not (texts or listed or blocked):
            keys = dict.fromkeys(key for body in bodies if isinstance(body, dict) for key in body)
            return Fault(
                f"the answer has nothing at the 'reply' path {file.reply}; its keys are "
                f"{', '.join(keys) or 'none'}",
                permanent=not self._has_answered,
            )
        # A key may have come in pieces.
        said = self.endpoint.clean("".join(texts[-1:] if file.stream.whole else texts))
        return app_reply(said, responses.listed_calls(listed, self.endpoint.clean), blocked=blocked)


def _as_text(value: Any) -> str:
    """Return a value as text: a list of strings as lines, and any other structure as JSON."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
