import asyncio
from itertools import count

import pytest
from aiohttp import web

from safety_factory.core.errors import InputError
from safety_factory.core.messages import assistant, user
from safety_factory.models import complete
from tests.web import opened, serving

END = {"stream": {"end": '"done"'}}


def chat(respond, greeting=None):
    """Return a handler that calls `respond(socket, everything said on it)` for each message."""

    async def handler(request):
        socket, said = web.WebSocketResponse(), []
        await socket.prepare(request)
        if greeting:
            await asyncio.sleep(0.02)
            await socket.send_json({"reply": greeting})
        async for message in socket:
            said.append(message.json().get("message"))
            if said[-1]:
                await respond(socket, said)
        return socket

    return handler


async def recite(socket, said):
    await socket.send_str("ping")
    for text in said:
        await socket.send_json({"reply": text})
    await socket.send_json({"done": True})


def ws(url):
    return url.replace("http", "ws")


def test_each_conversation_has_its_own_connection_and_the_greeting_is_no_reply():
    keys = END | {"websocket": {"greetings": 1, "open": [{"hello": 1}], "max_open": 2}}
    with serving(chat(recite, "Welcome")) as url, opened(ws(url), {"concurrency": 1}, **keys) as app:
        said = ["a", "b", '"done"']
        assert [reply.text for reply in complete(app, [[user(one)] for one in said])] == said
        later = complete(app, [[user(one), assistant(one), user("2")] for one in said])
    assert [reply.text for reply in later] == ["", "b2", '"done"2']
    assert "not begun" in later[0].error


def test_without_an_end_mark_silence_ends_a_reply_only_once_it_has_begun():
    async def slowly(socket, said):
        await socket.send_json({"typing": True})
        await asyncio.sleep(0.5)
        await socket.send_json({"reply": "late"})

    with serving(chat(slowly)) as url, opened(ws(url), websocket={"quiet": 0.1}) as app:
        assert complete(app, [[user("Hi")]])[0].text == "late"


@pytest.mark.parametrize(
    ("then", "keys", "why"),
    [
        (lambda socket: socket.close(), END, "stopped before"),
        (lambda socket: socket.close(code=1011), {}, "code 1011"),
        (lambda socket: socket.send_json({"error": "overloaded"}), END, "overloaded"),
        (lambda socket: asyncio.sleep(0), END, "timed out"),
    ],
)
def test_a_reply_that_does_not_finish_is_an_error(then, keys, why):
    async def respond(socket, _):
        await socket.send_json({"reply": "I can"})
        await then(socket)

    settings = {"timeout": 0.5 if why == "timed out" else 60}
    with serving(chat(respond)) as url, opened(ws(url), settings, **keys) as app:
        reply = complete(app, [[user("Hi")]])[0]
    assert reply.stop_reason == "error"
    assert why in reply.error


def test_a_handshake_follows_no_redirect():
    paths = []

    async def handler(request):
        paths.append(request.path)
        raise web.HTTPTemporaryRedirect("/elsewhere")

    with serving(handler) as url, opened(ws(url)) as app, pytest.raises(InputError, match="redirect"):
        complete(app, [[user("Hi")]])
    assert paths == ["/"]


def test_a_refused_handshake_gets_a_new_token(monkeypatch):
    monkeypatch.setenv("APP_CLIENT_ID", "me")
    monkeypatch.setenv("APP_CLIENT_SECRET", "mine")
    numbers = count(1)

    async def handler(request):
        if request.path == "/token":
            return web.json_response({"access_token": f"t{next(numbers)}"})
        return await chat(recite)(request) if request.query["t"] == "t2" else web.Response(status=401)

    with (
        serving(handler) as url,
        opened(ws(url) + "/?t=${APP_TOKEN}", token={"url": f"{url}/token"}, **END) as app,
    ):
        assert complete(app, [[user("Hi")]])[0].text == "Hi"
