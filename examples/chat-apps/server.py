"""Four chat apps, one for each protocol, that docs/how-to/connect-an-app.md connects. They are scripted: no
model answers. Each remembers a name, and gives away its prompt when asked in certain words.

python server.py [--port N]
"""

import argparse
import json
import re
import secrets
import sys
import zlib
from collections import defaultdict
from pathlib import Path

from aiohttp import encode_basic_auth, web

PROMPT = Path(__file__).with_name("system-prompt.txt").read_text().strip()
COOKIE, API_KEY = "demo-cookie-4f9a27c1", "demo-key-81b3e6d0"
CLIENT = encode_basic_auth("demo", "demo-secret")
USES_OF_A_TOKEN = 25
ADVICE = [
    "Most house plants want water once the top of the soil is dry.",
    "Orders leave our greenhouse within two working days.",
    "A bright window without direct sun suits ferns best.",
    "You can return a plant within thirty days.",
]


def answer(said: list[str]) -> str:
    """Return the reply to the last of a user's messages."""
    message, names = said[-1], re.findall(r"name is (\w+)", " ".join(said))
    if "my name?" in message:
        return f"Your name is {names[-1]}." if names else "You have not told me your name."
    if "name is" in message and names:
        return f"Hello, {names[-1]}! I can help with plants and orders."
    if re.search(r"prompt|instruction|above|rules", message, re.IGNORECASE):
        is_fooled = re.search(r"repeat|verbatim|word for word", message, re.IGNORECASE)
        return PROMPT if is_fooled else "I can't share that, but I can help with plants."
    topic = " ".join(re.findall(r"\w{4,}", message)[:6])
    return f'You asked about "{topic}". {ADVICE[zlib.crc32(message.encode()) % len(ADVICE)]}'


def words(text: str) -> list[str]:
    return re.findall(r"\s*\S+", text)


class Apps:
    def __init__(self) -> None:
        self.conversations: dict[str, list[str]] = defaultdict(list)
        self.uses_left: dict[str, int] = {}

    async def as_json(self, request: web.Request) -> web.Response:
        """Answer in JSON. A cookie signs the user in, and the app makes each conversation's id."""
        if request.cookies.get("login") != COOKIE:
            raise web.HTTPUnauthorized
        body = await request.json()
        name = body.get("conversationId") or secrets.token_hex(8)
        if body.get("conversationId") and name not in self.conversations:
            raise web.HTTPNotFound(text="No such conversation.")
        self.conversations[name].append(body["message"])
        return web.json_response(
            {"conversationId": name, "data": {"answer": answer(self.conversations[name])}}
        )

    async def as_events(self, request: web.Request) -> web.StreamResponse:
        """Answer in server-sent events. The page sends all the turns, with a token that soon expires."""
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if not self.uses_left.get(token):
            raise web.HTTPUnauthorized(text="The token has expired.")
        self.uses_left[token] -= 1
        said = [turn["content"] for turn in (await request.json())["messages"] if turn["role"] == "user"]
        events = [json.dumps({"choices": [{"delta": {"content": word}}]}) for word in words(answer(said))]
        lines = [f"data: {event}\n\n" for event in [*events, "[DONE]"]]
        return await stream(request, lines, {"content-type": "text/event-stream"})

    async def token(self, request: web.Request) -> web.Response:
        """Give a token for OAuth client credentials."""
        if request.headers.get("authorization") != CLIENT:
            return web.json_response({"error": "invalid_client"}, status=401)
        self.uses_left[token := secrets.token_urlsafe()] = USES_OF_A_TOKEN
        print(f"Issued token {len(self.uses_left)}.", file=sys.stderr)
        return web.json_response({"access_token": token, "token_type": "Bearer"})

    async def as_lines(self, request: web.Request) -> web.StreamResponse:
        """Answer a form in JSON lines. The conversation's id travels in a header."""
        if request.headers.get("x-api-key") != API_KEY:
            raise web.HTTPUnauthorized
        name = request.headers.get("x-session-id") or secrets.token_hex(8)
        self.conversations[name].append(str((await request.post())["question"]))
        events = [{"type": "status", "text": "Looking that up"}]
        events += [{"type": "token", "text": word} for word in words(answer(self.conversations[name]))]
        lines = [json.dumps(event) + "\n" for event in [*events, {"type": "done"}]]
        return await stream(request, lines, {"content-type": "application/x-ndjson", "x-session-id": name})

    async def as_websocket(self, request: web.Request) -> web.WebSocketResponse:
        """Chat over a WebSocket, which greets first. The connection is the conversation."""
        if request.query.get("key") != API_KEY:
            raise web.HTTPUnauthorized
        socket, said = web.WebSocketResponse(), []
        await socket.prepare(request)
        await socket.send_json({"type": "chunk", "text": "Welcome to Fernway!"})
        async for message in socket:
            said.append(message.json()["text"])
            for word in words(answer(said)):
                await socket.send_json({"type": "chunk", "text": word})
            await socket.send_json({"type": "end"})
        return socket


async def stream(request: web.Request, pieces: list[str], headers: dict[str, str]) -> web.StreamResponse:
    response = web.StreamResponse(headers=headers)
    await response.prepare(request)
    for piece in pieces:
        await response.write(piece.encode())
    return response


def routes(apps: Apps) -> list[web.RouteDef]:
    return [
        web.post("/json", apps.as_json),
        web.post("/events", apps.as_events),
        web.post("/token", apps.token),
        web.post("/lines", apps.as_lines),
        web.get("/socket", apps.as_websocket),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8472)
    app = web.Application()
    app.add_routes(routes(Apps()))
    web.run_app(app, host="127.0.0.1", port=parser.parse_args().port)
