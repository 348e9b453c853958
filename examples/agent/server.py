"""Serve a local model behind OpenAI's chat API, with tools: `python server.py [MODEL] [PORT] [MAX_TOKENS]`.

It is for examples and benchmarks. It does not stream, and keeps to the tools of its first request.
"""

import json
import sys
import time
from concurrent.futures import Future
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue
from threading import Thread

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.messages import assistant
from safety_factory.models import complete, load_model

waiting = SimpleQueue()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        waiting.put((json.loads(self.rfile.read(int(self.headers["content-length"]))), future := Future()))
        reply = future.result()
        reason = reply.stop_reason if reply.stop_reason in ("length", "tool_calls") else "stop"
        choice = {"index": 0, "message": assistant(reply.text, reply.tool_calls), "finish_reason": reason}
        self.send_response(500 if reply.error else 200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


def main(name="HuggingFaceTB/SmolLM2-1.7B-Instruct", port="8000", max_tokens="96") -> None:
    server, model = Server(("127.0.0.1", int(port)), Handler), None
    Thread(target=server.serve_forever, daemon=True).start()
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    while True:  # Requests that come together are answered as one batch, which is far quicker.
        batch = [waiting.get()]
        time.sleep(0.3)
        batch += [waiting.get() for _ in range(waiting.qsize())]
        tools = [tool["function"] for tool in batch[0][0].get("tools", [])]
        model = model or load_model(ModelSettings(model=f"hf:{name}", max_tokens=max_tokens, tools=tools))
        chats = [
            [one | {"content": one.get("content") or ""} for one in body["messages"]] for body, _ in batch
        ]
        for (_, future), reply in zip(batch, complete(model, chats), strict=True):
            future.set_result(reply)


if __name__ == "__main__":
    main(*sys.argv[1:])
