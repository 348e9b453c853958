"""Run Argilla's own app on loopback, with SQLite in place of OpenSearch and Redis.

The first line of standard input holds the port and the owner's account as JSON. The port is written to
standard output once the server answers, and the server stops when standard input closes, so that it
cannot outlive the command that started it.
"""

import asyncio
import json
import os
import re
import socket
import sys
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

Event = dict[str, Any]
Send = Callable[[Event], Awaitable[None]]
App = Callable[[Event, Any, Send], Awaitable[None]]

# Argilla's page asks Google for fonts. Under this policy the browser talks to this server alone.
_POLICY = b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"
_NEEDS_A_QUEUE = re.compile(r"/api/v1/(webhooks.*|datasets/[^/]+/(import|export))")
_REFUSAL = {"detail": "This server sends nothing elsewhere: it has no webhooks and no Hub import or export."}


def prepare_database(owner: dict[str, str]) -> None:
    """Migrate the database and add its owner. Argilla's own command for this crashes with today's click."""
    from alembic import command, config
    from argilla_server.contexts.accounts import hash_password
    from argilla_server.database import ALEMBIC_CONFIG_FILE, SyncSessionLocal
    from argilla_server.models import User, Workspace

    command.upgrade(config.Config(ALEMBIC_CONFIG_FILE), "head")
    with SyncSessionLocal() as session:
        if not session.query(User).filter_by(api_key=owner["api_key"]).count():
            user = User(
                username=owner["name"],
                first_name=owner["name"],
                role="owner",
                api_key=owner["api_key"],
                password_hash=hash_password(owner["password"]),
                workspaces=[Workspace(name=owner["workspace"])],
            )
            session.add(user)
            session.commit()


def drop_webhook_events() -> None:
    """Stop Argilla from spending six queries on a webhook event for each row and answer."""
    from argilla_server.webhooks.v1 import records, responses

    class NoEvent:
        async def notify(self, _: Any) -> list[Any]:
            return []

    async def build(*_: Any) -> NoEvent:
        return NoEvent()

    records.build_record_event = responses.build_response_event = build


def mend_page(app: Any) -> None:
    """Put page.js at the top of the copy of the web page that Argilla makes for each start."""
    (static,) = (route.app for route in app.routes if route.name == "static")
    page = Path(static.directory) / "index.html"
    script = Path(__file__).with_name("page.js").read_text(encoding="utf-8")
    head, tag, rest = page.read_text(encoding="utf-8").partition("</title>")
    page.write_text(f"{head}{tag}<script>{script}</script>{rest}", encoding="utf-8")


def confined(app: App) -> App:
    """Wrap the app so that neither it nor its page sends anything elsewhere."""
    from starlette.responses import JSONResponse

    async def serve(scope: Event, receive: Any, send: Send) -> None:
        async def with_policy(event: Event) -> None:
            if event["type"] == "http.response.start":
                event["headers"] = [*event.get("headers", ()), (b"content-security-policy", _POLICY)]
            await send(event)

        refused = scope.get("method", "GET") != "GET" and _NEEDS_A_QUEUE.fullmatch(scope["path"])
        answer: Any = JSONResponse(_REFUSAL, 501) if refused else app
        await answer(scope, receive, with_policy)

    return serve


async def serve(app: App, listener: socket.socket, on_ready: Callable[[], object]) -> None:
    """Serve the app until standard input closes, and call `on_ready` once it answers."""
    import uvicorn
    from argilla_server.database import async_engine, sync_engine

    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=20))

    def stop_at_end_of_input() -> None:
        while os.read(0, 1024):
            pass
        server.should_exit = True

    threading.Thread(target=stop_at_end_of_input, daemon=True).start()
    serving = asyncio.create_task(server.serve([listener]))
    while not (server.started or serving.done()):
        await asyncio.sleep(0.02)
    if server.started:
        on_ready()
    await serving
    # The last connection to close folds SQLite's journal into the database, which is then one file.
    sync_engine.dispose()
    await async_engine.dispose()


def main() -> None:
    """Read the settings from standard input, and run the server."""
    os.umask(0o077)
    settings = json.loads(sys.stdin.readline())
    parent = os.dup(1)
    os.dup2(2, 1)  # Whatever else is printed belongs in the log.
    listener = socket.create_server(("127.0.0.1", settings["port"]))
    # Connections inherit this. Without it each answer waits some 40 ms between its head and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    prepare_database(settings["owner"])

    import sqlite_engine
    from argilla_server import _app

    sqlite_engine.install()
    drop_webhook_events()
    mend_page(_app.app)
    _app.configure_redis = lambda: None
    ready = f"{listener.getsockname()[1]}\n".encode()
    asyncio.run(serve(confined(_app.app), listener, lambda: os.write(parent, ready)))


if __name__ == "__main__":
    main()
