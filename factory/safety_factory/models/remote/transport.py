"""Send HTTP requests with aiohttp, which takes far less CPU a request than the SDKs' default."""

import aiohttp
import httpx2

from safety_factory.models.remote.blocks import LITELLM_HEADER
from safety_factory.models.remote.endpoint import Endpoint

MAX_REPLY_BYTES = 16_000_000
# Under uvicorn's five seconds, so that a request never starts on a connection that the server is closing.
_KEEP_ALIVE_SECONDS = 4
_RESPONSE_HEADERS = (b"content-type", b"location", b"retry-after", b"retry-after-ms", LITELLM_HEADER.encode())
_FRAMING_HEADERS = (b"content-encoding", b"content-length", b"transfer-encoding")  # aiohttp has undone these.


class ReplyTooLargeError(httpx2.TransportError):
    """Signals that a body, once decompressed, passed MAX_REPLY_BYTES."""


def http_client(endpoint: Endpoint, *, keep_alive: bool) -> httpx2.AsyncClient:
    """Return an SDK's HTTP client that follows no redirect, bounds replies and sends only this key."""
    return httpx2.AsyncClient(
        transport=Transport(endpoint, keep_alive=keep_alive), trust_env=False, follow_redirects=False
    )


class Transport(httpx2.AsyncBaseTransport):
    """Carries one endpoint's httpx requests over aiohttp."""

    def __init__(self, endpoint: Endpoint, *, cookies: bool = False, keep_alive: bool = True) -> None:
        """With `cookies`, a response keeps them and all its other headers, where an app may put a session."""
        self._all_headers = cookies
        self._endpoint = endpoint
        self._keep_alive = keep_alive
        self._session: aiohttp.ClientSession | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        """Send a request and return the whole response, up to the size limit."""
        if self._session is None:  # It can only be made on the loop that will use it.
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(
                    limit=0,
                    ssl=self._endpoint.tls or True,
                    force_close=not self._keep_alive,
                    keepalive_timeout=_KEEP_ALIVE_SECONDS if self._keep_alive else None,
                ),
                timeout=aiohttp.ClientTimeout(),
                cookie_jar=aiohttp.DummyCookieJar(),
            )
        # A name and password in the address are in a header by now.
        url = request.url.copy_with(userinfo=b"") if request.url.userinfo else request.url
        headers = self._endpoint.headers_to_send(dict(request.headers.items()))
        headers.pop("accept-encoding", None)  # aiohttp offers what it can decode.
        if not self._keep_alive:
            headers["connection"] = "close"
        body = bytearray()
        try:
            async with self._session.request(
                request.method,
                str(url),
                headers=headers,
                data=request.content,
                proxy=self._endpoint.proxy,
                allow_redirects=False,
            ) as response:
                while chunk := await response.content.readany():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise ReplyTooLargeError(
                            f"the answer is over the limit of {MAX_REPLY_BYTES // 10**6} MB"
                        )
        except aiohttp.ClientResponseError as error:
            # Its full text ends in the address, which for a proxy may hold a password.
            raise httpx2.NetworkError(f"the connection failed ({error.status} {error.message})") from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise httpx2.NetworkError(f"the connection failed ({type(error).__name__}: {error})") from None
        kept = [(name, value) for name, value in response.raw_headers if self._keeps(name.lower())]
        return httpx2.Response(response.status, headers=kept, content=bytes(body))

    def _keeps(self, header: bytes) -> bool:
        return header not in _FRAMING_HEADERS if self._all_headers else header in _RESPONSE_HEADERS

    async def aclose(self) -> None:
        if self._session is not None:
            await self._session.close()
