"""The loopback servers that benchmarks start."""

import json
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from common import FACTORY

AGENT = Path(__file__).parents[1].resolve() / "examples/agent"
AGENT_MODEL, AGENT_TOKENS, AT_ONCE = "HuggingFaceTB/SmolLM2-1.7B-Instruct", 96, 32


@contextmanager
def model_server(model: str, max_tokens: int) -> Iterator[str]:
    """Yield the base URL of the example server, which runs a local model."""
    command = [sys.executable, AGENT / "server.py", model, "0", str(max_tokens)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


@contextmanager
def upstream(answer: Callable[[dict[str, Any]], dict[str, Any]]) -> Iterator[str]:
    """Yield the base URL of an API whose reply to a body is the message that `answer` gives."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            choice = {"index": 0, "message": answer(body), "finish_reason": "stop"}
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


@contextmanager
def served(url: str, *flags: object, program: Path | str = FACTORY) -> Iterator[str]:
    """Yield the address of `factory serve` in front of an upstream."""
    command = [program, "serve", "--upstream", url, "--port", "0", "--json", *map(str, flags)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()
