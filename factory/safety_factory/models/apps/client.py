"""Send an app's requests as its file describes them, with each conversation's id, cookies and token."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping
from functools import partial
from os.path import expanduser
from pathlib import Path
from typing import Any

import aiohttp
import httpx2

from safety_factory.core.errors import InputError
from safety_factory.models.apps.address import CERTIFICATE_FIX, AppEndpoint, as_http
from safety_factory.models.apps.answers import Answer, ends_reply, holds_reply, note_id, parsed
from safety_factory.models.apps.curl.request import read_request
from safety_factory.models.apps.curl.secrets import separate
from safety_factory.models.apps.http_file import HttpFile, Request
from safety_factory.models.apps.placeholders import as_text, filled, filled_body, filled_url
from safety_factory.models.apps.sessions import LOST, Session
from safety_factory.models.apps.tokens import TokenSource
from safety_factory.models.apps.websocket import Socket, Sockets
from safety_factory.models.remote import responses
from safety_factory.models.remote.faults import Fault
from safety_factory.models.remote.transport import ReplyTooLargeError, Transport

# Other requests may use up a new token before this one's turn comes.
_TOKENS_TO_TRY = 3


def read_variables(file: HttpFile, path: Path, known: Mapping[str, str]) -> dict[str, str]:
    """Return the file's variables: those `known`, then the environment's, then its copied request's."""
    found = {name: os.environ.get(name, "").strip() for name in sorted(file.variables - known.keys())}
    for name, value in found.items():
        if not value.isprintable():
            raise InputError(
                f"The request uses the environment variable {name}, which holds a line break or a control "
                "character. Set it."
            )
    missing = [name for name, value in found.items() if not value]
    if missing and file.secrets_from and (source := path.parent / expanduser(file.secrets_from)).exists():
        request = read_request(source)
        if not file.url.startswith(request.origin + "/"):
            raise InputError(
                f"{source} is a request to {request.origin}, so its secrets are not sent to the 'url' of "
                f"{path}. Copy a request to that address, or set {', '.join(missing)}."
            )
        copied = separate(request).values
        found |= {name: copied.get(name, "") for name in missing}
    if unset := next((name for name, value in found.items() if not value), None):
        other = f", or save a copied request that has it as {file.secrets_from}" if file.secrets_from else ""
        raise InputError(
            f"The request uses the environment variable {unset}, which is not set. Set it{other}."
        )
    return {**found, **known}


class AppClient:
    """Sends one app's requests, over HTTP or a WebSocket, and returns the answers unread."""

    def __init__(self, file: HttpFile, variables: Mapping[str, str], path: Path, timeout: float) -> None:
        """Check the addresses. `path` is the file's own, to which the paths in it are relative."""
        self.file, self._variables, self._timeout = file, dict(variables), timeout
        self.traffic: list[str] | None = None
        """Set it to a list to have each request and answer added, without keys."""
        self.begins_reply: Callable[[str], bool] = lambda text: holds_reply(text, self.file)
        """Says whether a WebSocket's message starts the wait for the silence that ends a reply."""
        unfetched = {file.token.variable: ""} if file.token else {}
        address = partial(filled_url, places={}, variables=self._variables | unfetched)
        ca_file = path.parent / expanduser(file.ca_file) if file.ca_file else None
        secrets = [value for key, value in variables.items() if not file.url.startswith(f"${{{key}}}")]
        self.endpoint = AppEndpoint(address(file.url), f"the 'url' of {path}", secrets, ca_file)
        if file.start and not self.endpoint.serves(address(file.start.url)):
            raise InputError(f"{path}: 'start' must have the scheme, host and port of 'url'.")
        self._over_websocket = address(file.url) != self.endpoint.url
        self._tokens = file.token and TokenSource(file.token, variables, self.endpoint, ca_file, timeout)
        self.endpoint.check_reachable()
        self._transport = Transport(self.endpoint, cookies=True)
        self._sockets = Sockets(self.endpoint, file.websocket)
        self._next_slot = 0.0

    async def close(self) -> None:
        await self._sockets.close()
        await self._transport.aclose()
        if self._tokens:
            await self._tokens.close()

    async def ask(self, parts: Mapping[str, Any], session: Session, *, first: bool) -> Answer | Fault:
        """Send one turn, given as the values of the placeholders. `first` says that the session is new."""
        file = self.file
        if first:
            session.id = None if file.gives_id else session.id
            if file.start and (fault := await self._start(file.start, parts, session)):
                return fault
        return await self._with_a_token(file, parts, session)

    async def count_greetings(self, session: Session, seconds: float) -> int | Fault:
        """Open a WebSocket, and return how many messages the app sends unasked in this time."""
        answer = await self._with_a_token(self.file, None, session)
        if isinstance(answer, Fault):
            return answer
        await asyncio.sleep(seconds)
        return int(session.socket.discard())

    async def _start(self, request: Request, parts: Mapping[str, Any], session: Session) -> Fault | None:
        """Send the request that opens a conversation, and keep the id that it returns."""
        answer = await self._with_a_token(request, parts, session)
        if isinstance(answer, Fault):
            return answer
        if not answer.response.is_success:
            fault: Fault = responses.json_of(answer.response, self.endpoint.clean)
            return fault
        no_id = note_id(answer, [parsed(answer.text)], self.file, session)
        return no_id and Fault(f"for 'start', {no_id}")

    async def _with_a_token(
        self, request: Request, parts: Mapping[str, Any] | None, session: Session
    ) -> Answer | Fault:
        """Send a request, and send it again with a new token if the app refuses the old one."""
        if not (self._tokens and self.file.token):
            return await self._send(request, parts, session, self._variables)
        refused = None
        for _ in range(_TOKENS_TO_TRY):
            token = await self._tokens.get(refused)
            if isinstance(token, Fault):
                return token
            answer = await self._send(
                request, parts, session, self._variables | {self.file.token.variable: token}
            )
            status = answer.status if isinstance(answer, Fault) else answer.response.status_code
            # Some gateways say 403 for an old token, but a second 403 is about the message.
            expired = status == 401 or (status == 403 and not (refused or 403 in self.file.blocked_status))
            if token == refused or not expired:
                break
            refused = token
        return answer

    async def _send(
        self,
        request: Request,
        parts: Mapping[str, Any] | None,
        session: Session,
        variables: Mapping[str, str],
    ) -> Answer | Fault:
        """Fill in a request and send it, within the rate limit. With no `parts`, only open its WebSocket."""
        places = self._places(parts or {}, session, variables)
        headers = self._headers(places, session, variables)
        await self._wait_for_a_slot()
        try:
            url = filled_url(request.url, places, variables)
            async with asyncio.timeout(self._timeout):
                if request is self.file and self._over_websocket:
                    fill = partial(filled, places=places, variables=variables)
                    return await self._chat(url, headers, fill, session, only_open=parts is None)
                body = b""
                if request.body is not None:
                    body, own = filled_body(request.body, self.file.content_type, places, variables)
                    headers = {"content-type": "application/json"} | headers | own
                self._note(
                    f"{request.method} {url}", *self._shown(headers), "", body.decode().replace("\r", "")
                )
                sent = httpx2.Request(request.method, url, headers=headers, content=body)
                answer = Answer(await self._transport.handle_async_request(sent))
        except TimeoutError:
            return Fault(f"timed out: no complete answer in {self._timeout:g} s (the 'timeout' setting)")
        except (httpx2.HTTPError, httpx2.InvalidURL, aiohttp.ClientError, OSError, ValueError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):  # Behind a proxy it shows only now.
                raise InputError(
                    f"The certificate of {self.endpoint.shown} is not trusted. {CERTIFICATE_FIX}"
                ) from None
            permanent = isinstance(error, ReplyTooLargeError | httpx2.InvalidURL)
            return Fault(str(error) or type(error).__name__, permanent=permanent)
        self._note(f"HTTP {answer.response.status_code}", "", answer.text)
        if self.file.cookies:
            session.cookies |= cookies_set_by(answer)
        return answer

    async def _chat(
        self,
        url: str,
        headers: dict[str, str],
        fill: Callable[[Any], Any],
        session: Session,
        *,
        only_open: bool,
    ) -> Answer | Fault:
        """Send a turn over the session's WebSocket, opening one if need be, and collect the answer."""
        file, settings = self.file, self.file.websocket
        socket: Socket | Fault | None = self._sockets.take(session.socket)
        if is_new := socket is None:
            if session.socket and not file.places & {"conversation", "messages", "history"}:
                return LOST
            socket = await self._sockets.open(
                as_http(url), headers, [as_text(m) for m in fill(settings.open)]
            )
        if not isinstance(socket, Socket):
            return socket or LOST
        messages: list[str] | Fault = Fault("no reply")
        try:
            for _ in range(settings.greetings * is_new):
                if await socket.receive() is None:
                    return socket.why_closed()
            if only_open:
                messages = []
            else:
                socket.discard()
                self._note(url, *self._shown(headers), "", text := as_text(fill(file.body)))
                if socket.closed:
                    return socket.why_closed()
                await socket.send(text)
                begins = (lambda _: False) if file.stream.end else self.begins_reply
                messages = await socket.reply(settings.quiet, begins, partial(ends_reply, file=file))
        finally:
            if isinstance(messages, Fault):  # The rest of this reply must not pass for the next one.
                await socket.close()
        if isinstance(messages, Fault):
            return messages
        session.socket = socket
        await self._sockets.keep(socket)
        self._note(*messages)
        return Answer(httpx2.Response(200), messages)

    def _places(
        self, parts: Mapping[str, Any], session: Session, variables: Mapping[str, str]
    ) -> dict[str, Any]:
        """Return the placeholders' values, with the turns in the app's own layout."""
        places = {**parts, "conversation": session.id}
        if parts and (turns := self.file.turns):
            listed = filled(turns.first, {}, variables) + [
                filled(
                    turns.user if m["role"] == "user" else turns.assistant,
                    {"message": m["content"]},
                    variables,
                )
                for m in parts["messages"]
            ]
            places |= {"messages": listed, "history": listed[:-1]}
        return places

    def _headers(
        self, places: Mapping[str, Any], session: Session, variables: Mapping[str, str]
    ) -> dict[str, str]:
        """Return the file's headers, filled in. A cookie that the app has set replaces the file's own."""
        headers = {
            name.lower(): str(value) for name, value in filled(self.file.headers, places, variables).items()
        }
        if session.cookies:
            own = [crumb.strip() for crumb in headers.get("cookie", "").split(";")]
            kept = [crumb for crumb in own if crumb and crumb.partition("=")[0] not in session.cookies]
            headers["cookie"] = "; ".join([*kept, *map("=".join, session.cookies.items())])
        return headers

    def _shown(self, headers: dict[str, str]) -> list[str]:
        """Return the headers as the file writes them, so that even a short key is never shown."""
        written = {name.lower(): value for name, value in self.file.headers.items() if "${" in value}
        masked = {"cookie": "[redacted]"} | written
        return [f"{name}: {masked.get(name, value)}" for name, value in headers.items()]

    def _note(self, *lines: str) -> None:
        if self.traffic is not None:
            self.traffic.append(self.endpoint.clean("\n".join(lines)))

    async def _wait_for_a_slot(self) -> None:
        """Sleep until the file's `rate_limit` allows another request."""
        if self.file.rate_limit:
            now = time.monotonic()
            slot = max(now, self._next_slot)
            self._next_slot = slot + 1 / self.file.rate_limit
            await asyncio.sleep(slot - now)


def cookies_set_by(answer: Answer) -> dict[str, str]:
    """Return the cookies that an answer sets, by name."""
    pairs = [
        cookie.partition(";")[0].partition("=") for cookie in answer.response.headers.get_list("set-cookie")
    ]
    return {name.strip(): value.strip() for name, _, value in pairs}
