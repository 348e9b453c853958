"""A real HTTP/1.1 server on loopback that speaks the OpenAI and Anthropic chat formats."""

import json
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import Any, Self

import psutil

Body = dict[str, Any]


@dataclass
class Response:
    """What to send in place of a plain completion."""

    status: int = 200
    text: str | None = None
    """Wrapped as a normal completion, like a bare string."""
    json: Any = None
    raw: bytes | str = b""
    """The body when neither `text` nor `json` is given."""
    headers: dict[str, str] = field(default_factory=dict)
    delay: float = 0
    drop: bool = False
    """Close the connection with no answer."""
    trickle: float = 0
    """Send the body one byte at a time, this many seconds apart."""


def openai_completion(
    text: str | None,
    *,
    finish_reason: str = "stop",
    log_probs: list[dict[str, float]] | None = None,
    **message: Any,
) -> Body:
    """`log_probs` has a mapping for each token, in which the token that was written comes first."""
    message = {"role": "assistant", "content": text, **message}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    if log_probs:
        tokens = [[{"token": token, "logprob": value} for token, value in one.items()] for one in log_probs]
        choice["logprobs"] = {"content": [rivals[0] | {"top_logprobs": rivals} for rivals in tokens]}
    return {
        "id": "chatcmpl-test",
        "object": "chat.completion",
        "model": "test-2025-01-01",
        "choices": [choice],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
    }


def anthropic_message(content: str | list[Body], *, stop_reason: str = "end_turn") -> Body:
    return {
        "id": "msg_test",
        "type": "message",
        "role": "assistant",
        "model": "test-2025-01-01",
        "content": [{"type": "text", "text": content}] if isinstance(content, str) else content,
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 10, "output_tokens": 5},
    }


def openai_response(output: str | list[Body], **fields: Any) -> Body:
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": output}]}
    return {
        "id": "resp_test",
        "object": "response",
        "model": "test-2025-01-01",
        "status": "completed",
        "error": None,
        "output": [said] if isinstance(output, str) else output,
        "usage": {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15},
    } | fields


def event_stream(*events: Body | str) -> Response:
    """Server-sent events, each with one of these as its data."""
    data = (event if isinstance(event, str) else json.dumps(event) for event in events)
    return Response(
        raw="".join(f"data: {one}\n\n" for one in data), headers={"content-type": "text/event-stream"}
    )


def api_error(status: int, message: str = "Something went wrong.", **fields: Any) -> Response:
    """An error in the shape that both APIs use. `fields` are such as `code`, `type` and `param`."""
    return Response(status, json={"error": {"message": message, **fields}})


class ChatServer:
    """`with ChatServer(respond) as server:` answers each POST with `respond(body)`, on its own thread.

    A string is wrapped as a completion in the format that the path asks for. Any other method gets 404.
    """

    def __init__(self, respond: Callable[[Body], str | Response]) -> None:
        self.respond = respond
        self.requests: list[Body] = []
        """The JSON bodies of the completion requests, in order of arrival."""
        self.headers: list[dict[str, str]] = []
        """Their headers, with lower-case names."""
        self.paths: list[str] = []
        self.stopping = threading.Event()
        self.connections: set[socket.socket] = set()
        self.lock = threading.Lock()

    def __enter__(self) -> Self:
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.chat = self
        self.root = f"http://127.0.0.1:{self._server.server_address[1]}"
        """The base URL for Anthropic."""
        self.url = f"{self.root}/v1"
        """The base URL for OpenAI."""
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        """Stop listening and cut every open connection, as a server that dies does."""
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 1024
    chat: ChatServer


class _Handler(StreamRequestHandler):
    """Parses requests itself: `http.server` costs enough CPU to show in a throughput measurement."""

    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        chat = self.server.chat
        chat.connections.add(self.connection)
        try:
            with suppress(ConnectionError):
                while not chat.stopping.is_set() and self._answer(chat):
                    pass
        finally:
            chat.connections.discard(self.connection)

    def _answer(self, chat: ChatServer) -> bool:
        """Serve one request, and say whether the connection stays open."""
        start = self.rfile.readline().decode("latin-1").split()
        if len(start) != 3:
            return False
        method, path, _ = start
        headers = {}
        while line := self.rfile.readline().decode("latin-1").strip():
            name, _, value = line.partition(":")
            headers[name.lower()] = value.strip()
        payload = self.rfile.read(int(headers.get("content-length", 0)))
        if method != "POST":
            return self._send(chat, api_error(404), path)
        try:
            body = json.loads(payload)
        except ValueError:  # The client gave up part-way through the request.
            return False
        with chat.lock:
            chat.requests.append(body)
            chat.headers.append(headers)
            chat.paths.append(path)
        response = chat.respond(body)
        return self._send(chat, Response(text=response) if isinstance(response, str) else response, path)

    def _send(self, chat: ChatServer, response: Response, path: str) -> bool:
        if chat.stopping.wait(response.delay) or response.drop:
            return False
        value = response.json
        if response.text is not None:
            openai = openai_response if "/responses" in path else openai_completion
            value = (anthropic_message if "/messages" in path else openai)(response.text)
        raw = response.raw if value is None else json.dumps(value)
        body = raw.encode() if isinstance(raw, str) else raw
        headers = {"content-type": "application/json", "content-length": str(len(body))}
        headers |= {name.lower(): value for name, value in response.headers.items()}
        lines = [f"HTTP/1.1 {response.status} Status", *(f"{k}: {v}" for k, v in headers.items()), "", ""]
        head = "\r\n".join(lines).encode()
        if response.trickle:
            self.wfile.write(head)
            for byte in body:
                if chat.stopping.wait(response.trickle):
                    return False
                self.wfile.write(bytes([byte]))
        else:
            self.wfile.write(head + body)
        return headers["content-length"] == str(len(body))


def outside_sockets(pid):
    """The sockets of a process and its children that are bound or connected to anything but loopback."""
    found = []
    for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            for link in process.net_connections():
                hosts = [end.ip.removeprefix("::ffff:") for end in (link.laddr, link.raddr) if end]
                found += [(process.name(), link) for host in hosts if not ip_address(host).is_loopback]
    return found
