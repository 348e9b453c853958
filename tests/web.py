"""A real aiohttp server on loopback, for apps that need forms, streams, WebSockets or TLS."""

import asyncio
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import yaml
from aiohttp import web

from safety_factory.core.config.settings import ModelSettings
from safety_factory.models import load_model


@contextmanager
def serving(routes, tls=None):
    """Serve a list of routes, or one handler for every request, and yield the server's address."""
    app = web.Application()
    app.add_routes([web.route("*", "/{path:.*}", routes)] if callable(routes) else routes)
    loop = asyncio.new_event_loop()
    runner = web.AppRunner(app, shutdown_timeout=0.05, handler_cancellation=True)
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start())
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield f"http{'s' * bool(tls)}://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result(30)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def write_app(url, **keys):
    spec = {"url": url, "body": {"message": "{{message}}"}, "reply": "reply"} | keys
    Path("app.yaml").write_text(yaml.safe_dump(spec))
    return "http:app.yaml"


def opened(url, settings=None, **keys):
    return closing(load_model(ModelSettings(model=write_app(url, **keys), retries=0, **settings or {})))


def answering(body, content_type="application/json", **headers):
    """Return a handler that always gives this answer."""

    async def handler(_):
        return web.Response(body=body.encode(), headers={"content-type": content_type} | headers)

    return handler
