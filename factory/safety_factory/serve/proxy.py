"""Pass a chat request to the upstream, and its reply back, through the guards."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import aiohttp
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send
from yarl import URL

from safety_factory.core.errors import InputError
from safety_factory.guards.decisions import REMOVED, Decision
from safety_factory.guards.replies.context import Context
from safety_factory.guards.replies.watch import ReplyWatch
from safety_factory.serve.api import Body, ChatApi, Sent, parse_object
from safety_factory.serve.gate import Gate
from safety_factory.serve.service import KEY_HEADER, Refusal, Service

_EVENTS = "text/event-stream"
_ONE_HOP = {
    *("connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "te", "trailer", "upgrade"),
    *("transfer-encoding", "content-length", "content-encoding", "accept-encoding", "host", "expect"),
    KEY_HEADER,
}
_CONNECT_SECONDS = 10


class Upstream:
    """The one address that the server calls. It follows no redirect, and keeps no caller's cookies."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=["User-Agent", "Accept", "Content-Type"],
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS, sock_read=service.settings.timeout),
        )

    @asynccontextmanager
    async def call(self, request: Request, path: str, body: bytes) -> AsyncIterator[aiohttp.ClientResponse]:
        """Send the caller's request to a path of the upstream. Leaving the block ends the call."""
        if not (base := self._service.settings.upstream):
            raise Refusal(404, "This guardrail has no upstream. Start it with --upstream URL.")
        query = request.scope["query_string"].decode("latin-1")
        url = URL(f"{URL(base)}".rstrip("/") + path + f"?{query}" * bool(query), encoded=True)
        headers = [(name, value) for name, value in request.headers.items() if name not in _ONE_HOP]
        call = self._session.request(
            request.method, url, data=body or None, headers=headers, allow_redirects=False
        )
        try:
            with self._service.metrics.open.track_inprogress():
                async with call as answer:
                    yield answer
        except (aiohttp.ClientError, TimeoutError) as error:
            self._service.failed("upstream", error)
            if isinstance(error, TimeoutError):
                raise Refusal(504, "The upstream did not answer in time.", "api_error") from None
            raise Refusal(502, f"The upstream failed ({type(error).__name__}).", "api_error") from None

    async def chunks(self, answer: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        """Yield an answer's body as it arrives, up to the limit."""
        size, limit = 0, self._service.settings.max_body
        async for chunk in answer.content.iter_any():
            if (size := size + len(chunk)) > limit:
                raise Refusal(502, f"The reply is over {limit:,} bytes. Raise 'max_body'.", "api_error")
            yield chunk

    async def forward(self, request: Request, path: str, body: bytes) -> Response:
        """Return the upstream's answer as it is, for a route on which no model writes text."""
        async with self.call(request, path, body) as answer:
            return _like(answer, b"".join([chunk async for chunk in self.chunks(answer)]))

    async def close(self) -> None:
        await self._session.close()


def _headers(answer: aiohttp.ClientResponse) -> list[tuple[bytes, bytes]]:
    return [
        (name.lower(), value) for name, value in answer.raw_headers if name.lower().decode() not in _ONE_HOP
    ]


def _like(answer: aiohttp.ClientResponse, body: bytes) -> Response:
    response = Response(body, answer.status)
    response.raw_headers += _headers(answer)
    return response


class UntilHangUp(Response):
    """An answer whose work is cancelled if the caller goes away, which also ends the call to the upstream."""

    def __init__(self, work: Callable[[Send], Awaitable[None]]) -> None:
        self._work = work

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def hang_up() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        work, gone = asyncio.ensure_future(self._work(send)), asyncio.ensure_future(hang_up())
        try:
            await asyncio.wait([work, gone], return_when=asyncio.FIRST_COMPLETED)
        finally:
            gone.cancel()
            work.cancel()
        with suppress(asyncio.CancelledError):
            await work


@dataclass
class GuardedCall:
    """One chat request on its way through the guards and the upstream."""

    service: Service
    upstream: Upstream
    request: Request
    api: ChatApi
    raw: bytes
    sent: list[Sent]

    async def answer(self, send: Send) -> None:
        """Send the caller the reply, a blocked one, or an error in the API's own layout."""
        self._send, self._streaming = send, False
        try:
            await self._answer()
        except Refusal as refusal:
            error = self.api.error(str(refusal), refusal.kind)
            if self._streaming:
                await self._write(self.api.event(error), more=False)
            else:
                await self._respond(JSONResponse(error, refusal.status))

    async def _answer(self) -> None:
        service, messages = self.service, [one.message for one in self.sent]
        decision = await service.check_request(messages)
        if decision.action == "block":
            service.record(self.request, messages, decision.findings)
            return await self._block_request()
        body = self._without_redacted(decision)
        context = Context([one.message for one in self.sent])
        watch = ReplyWatch(service.guardrail.replies, context, suspicious=decision.suspicious)
        gate = Gate(self.api, service.checker(watch))
        # A failure here comes again in the first check, which knows what to do about it.
        preparing = asyncio.get_running_loop().run_in_executor(None, watch.prepare)
        preparing.add_done_callback(lambda done: done.exception())
        try:
            async with self.upstream.call(self.request, self.api.path, body) as answer:
                if 200 <= answer.status < 300 and answer.content_type == _EVENTS:
                    return await self._stream(answer, gate)
                raw = b"".join([chunk async for chunk in self.upstream.chunks(answer)])
            if 300 <= answer.status < 400:  # The caller would follow it, around the guards.
                raise Refusal(502, "The upstream redirects. Give --upstream its final address.", "api_error")
            if answer.status < 300:
                raw = await asyncio.to_thread(self._checked, raw, gate)
            await self._respond(_like(answer, raw))
        finally:
            service.record(self.request, messages, decision.findings + gate.findings, gate.reply)

    def _without_redacted(self, decision: Decision) -> bytes:
        """Return the body to send on. It is the caller's own bytes, unless a message was taken out."""
        removed = [one.message for one in decision.findings if one.action == "redact"]
        for at in removed:
            assert at is not None
            for place in self.sent[at].places:
                place.write(REMOVED)
        return json.dumps(self.api.request).encode() if removed else self.raw

    def _checked(self, raw: bytes, gate: Gate) -> bytes:
        def parsed() -> Body:
            with suppress(InputError):
                if self.api.is_reply(body := parse_object(raw)):
                    return body
            raise InputError("The upstream's answer is not a chat reply. Check --upstream.")

        body: Body = self.service.guarded("reply", parsed, {})
        shown = gate.whole(raw, body)
        return (
            json.dumps(self.api.blocked(self.service.settings.message, body)).encode()
            if gate.blocked
            else shown
        )

    async def _block_request(self) -> None:
        message = self.service.settings.message
        if self.api.request.get("stream"):
            await self._respond(Response(self.api.blocked_events(message), media_type=_EVENTS))
        else:
            body = json.dumps(self.api.blocked(message, {}))
            await self._respond(Response(body, media_type="application/json"))

    async def _stream(self, answer: aiohttp.ClientResponse, gate: Gate) -> None:
        self._streaming = True
        await self._send(
            {"type": "http.response.start", "status": answer.status, "headers": _headers(answer)}
        )
        async for chunk in self.upstream.chunks(answer):
            await self._write(gate.add(chunk))
            if not await self._release(gate):
                return
        gate.end()
        if await self._release(gate):
            if not gate.finished:
                raise Refusal(502, "The upstream's stream ended before the reply did.", "api_error")
            await self._write(b"", more=False)

    async def _release(self, gate: Gate) -> bool:
        """Send what the guards have cleared, and return whether the stream goes on."""
        if gate.due:
            await asyncio.to_thread(gate.check)
        if gate.blocked:
            await self._write(self.api.blocked_events(self.service.settings.message), more=False)
        else:
            await self._write(b"".join(gate.released()))
        return not gate.blocked

    async def _write(self, body: bytes, *, more: bool = True) -> None:
        if body or not more:
            await self._send({"type": "http.response.body", "body": body, "more_body": more})

    async def _respond(self, response: Response) -> None:
        await response(self.request.scope, self.request.receive, self._send)
