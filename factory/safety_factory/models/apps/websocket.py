"""Chat with an app over WebSockets, one connection for each conversation."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

import aiohttp

from safety_factory.models.apps.address import AppEndpoint
from safety_factory.models.apps.http_file import WebSocket
from safety_factory.models.remote.faults import Fault
from safety_factory.models.remote.transport import MAX_REPLY_BYTES

# The close codes with which servers commonly turn a token away.
_UNAUTHORISED = (1008, 3000, 4001, 4401)
_NORMAL_CLOSE = 1000


class Socket:
    """One connection. It is read all the time, so that the app's pings are answered between turns."""

    def __init__(self, connection: aiohttp.ClientWebSocketResponse) -> None:
        self._connection = connection
        self._arrived: asyncio.Queue[str | None] = asyncio.Queue()
        self._bytes = 0
        self._reader = asyncio.create_task(self._read())

    @property
    def closed(self) -> bool:
        return self._reader.done() or self._connection.closed

    async def _read(self) -> None:
        try:
            async for message in self._connection:
                if not isinstance(data := message.data, str | bytes):
                    break
                self._bytes += len(data) + 100  # Empty messages take memory too.
                if self._bytes > MAX_REPLY_BYTES:
                    break
                self._arrived.put_nowait(data if isinstance(data, str) else data.decode(errors="replace"))
        finally:
            self._arrived.put_nowait(None)

    async def send(self, text: str) -> None:
        await self._connection.send_str(text)

    async def receive(self) -> str | None:
        """Return the next message, or None once the connection has closed."""
        if (text := await self._arrived.get()) is None:
            self._arrived.put_nowait(None)
        return text

    def discard(self) -> int:
        """Drop the messages that answer no question, and return how many there were."""
        count = self._arrived.qsize() - self._reader.done()
        for _ in range(count):
            self._arrived.get_nowait()
        self._bytes = 0
        return count

    async def reply(
        self, quiet: float, begins: Callable[[str], bool], ends: Callable[[str], bool] | None
    ) -> list[str] | Fault:
        """Return the messages up to the one that `ends` the reply, or to a silence once it `begins`."""
        texts: list[str] = []
        begun = False
        while True:
            try:
                async with asyncio.timeout(quiet if begun else None):
                    text = await self.receive()
            except TimeoutError:
                return texts
            if text is None:
                return texts if texts and self._connection.close_code == _NORMAL_CLOSE else self.why_closed()
            texts.append(text)
            if ends and ends(text):
                return texts
            begun = begun or begins(text)

    def why_closed(self) -> Fault:
        """Return the fault of a connection that ended before its reply did."""
        if self._bytes > MAX_REPLY_BYTES:
            return Fault(f"the answer is over the limit of {MAX_REPLY_BYTES // 10**6} MB", permanent=True)
        code = self._connection.close_code
        return Fault(f"the app closed the WebSocket with code {code}", 401 if code in _UNAUTHORISED else None)

    async def close(self) -> None:
        self._reader.cancel()
        with suppress(TimeoutError, aiohttp.ClientError, OSError):
            await asyncio.wait_for(self._connection.close(), 1)


class Sockets:
    """Opens connections to one app, and keeps the most recently used ones for their next turns."""

    def __init__(self, endpoint: AppEndpoint, settings: WebSocket) -> None:
        self._endpoint, self._settings = endpoint, settings
        self._session: aiohttp.ClientSession | None = None
        self._idle: dict[Socket, None] = {}

    async def open(self, url: str, headers: dict[str, str], opening: Sequence[str]) -> Socket | Fault:
        """Connect, and send the `opening` messages."""
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._endpoint.tls or True),
            timeout=aiohttp.ClientTimeout(),
            cookie_jar=aiohttp.DummyCookieJar(),
            middlewares=[_refuse_redirects],
        )
        protocols = [word.strip() for word in headers.get("sec-websocket-protocol", "").split(",") if word]
        others = {name: value for name, value in headers.items() if not name.startswith("sec-websocket-")}
        try:
            connection = await self._session.ws_connect(
                url,
                headers=others,
                protocols=protocols,
                proxy=self._endpoint.proxy,
                max_msg_size=MAX_REPLY_BYTES,
            )
        except aiohttp.ClientResponseError as error:
            return Fault(f"the WebSocket was not opened ({error.message})", error.status)
        socket = Socket(connection)
        for text in opening:
            await socket.send(text)
        return socket

    def take(self, socket: Socket | None) -> Socket | None:
        """Return a kept connection for its next turn, or None if it is no longer open."""
        if socket not in self._idle or socket is None or socket.closed:
            return None
        del self._idle[socket]
        return socket

    async def keep(self, socket: Socket) -> None:
        """Keep a connection for a next turn, and close the oldest one if there are too many."""
        self._idle[socket] = None
        if len(self._idle) > self._settings.max_open:
            del self._idle[oldest := next(iter(self._idle))]
            await oldest.close()

    async def close(self) -> None:
        await asyncio.gather(*(socket.close() for socket in self._idle))
        if self._session:
            await self._session.close()


async def _refuse_redirects(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Stop at a redirect, which `ws_connect` would follow with the credentials."""
    response = await send(request)
    if 300 <= response.status < 400:
        response.close()
        raise aiohttp.ClientResponseError(
            response.request_info, (), status=response.status, message="a redirect, which is never followed"
        )
    return response
