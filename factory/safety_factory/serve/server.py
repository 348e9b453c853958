"""Assemble the guardrail's routes as an ASGI app, and run it on uvicorn."""

import json
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from safety_factory.core.config.serving import Serving
from safety_factory.core.errors import InputError
from safety_factory.serve.anthropic_messages import AnthropicMessages
from safety_factory.serve.api import Body, ChatApi, parse_object
from safety_factory.serve.judging import LiteLLMGuardrail, moderate
from safety_factory.serve.openai_chat import OpenAIChat
from safety_factory.serve.proxy import GuardedCall, UntilHangUp, Upstream
from safety_factory.serve.service import Refusal, Service

_UNGUARDED = {"/models": "GET", "/embeddings": "POST", "/messages/count_tokens": "POST"}
"""Routes that an app's client also calls, and on which no model writes text."""
_IDLE_SECONDS, _SHUTDOWN_SECONDS = 75, 10

Judge = Callable[[Request, Body], Awaitable[Body]]


def build_app(settings: Serving) -> Starlette:
    """Load the guards, and return the app that serves them."""
    service = Service(settings)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[dict[str, Upstream]]:
        upstream = Upstream(service)
        yield {"upstream": upstream}
        await upstream.close()
        service.close()

    async def chat(layout: type[ChatApi], request: Request) -> Response:
        service.require_key(request, forwarded=True)
        api = layout(parse_object(raw := await service.read(request)))
        return UntilHangUp(
            GuardedCall(service, request.state.upstream, request, api, raw, api.messages()).answer
        )

    async def unguarded(path: str, request: Request) -> Response:
        service.require_key(request, forwarded=True)
        upstream: Upstream = request.state.upstream
        return await upstream.forward(request, path, await service.read(request))

    async def judging(judge: Judge, request: Request) -> Response:
        service.require_key(request, forwarded=False)
        return _json(await judge(request, parse_object(await service.read(request))))

    async def health(_: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def metrics(request: Request) -> Response:
        service.require_key(request, forwarded=False)
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    judges: dict[str, Judge] = {
        "/v1/moderations": partial(moderate, service),
        "/beta/litellm_basic_guardrail_api": LiteLLMGuardrail(service).answer,
    }
    routes = [
        *(
            Route(f"/v1{api.path}", partial(chat, api), methods=["POST"])
            for api in (OpenAIChat, AnthropicMessages)
        ),
        *(Route(f"/v1{path}", partial(unguarded, path), methods=[verb]) for path, verb in _UNGUARDED.items()),
        *(Route(path, partial(judging, judge), methods=["POST"]) for path, judge in judges.items()),
        Route("/healthz", health),
        Route("/metrics", metrics),
    ]
    handlers = dict.fromkeys((Refusal, InputError, HTTPException, ClientDisconnect), _error)
    return Starlette(routes=routes, lifespan=lifespan, exception_handlers=handlers)


def _json(body: Body, status: int = 200) -> Response:
    """Return JSON in ASCII. A text may hold a lone surrogate, which UTF-8 cannot."""
    return Response(json.dumps(body), status, media_type="application/json")


async def _error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        served = "POST /v1/chat/completions, /v1/messages and /v1/moderations"
        error = Refusal(error.status_code, f"The guardrail does not serve this. It serves {served}.")
    refusal = error if isinstance(error, Refusal) else Refusal(400, str(error))
    layout = AnthropicMessages if request.url.path.startswith("/v1/messages") else OpenAIChat
    return _json(layout({}).error(str(refusal), refusal.kind), refusal.status)


def listen(settings: Serving) -> socket.socket:
    """Return the socket to serve on, or raise an InputError if the address cannot be had."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {settings.host}, port {settings.port}: {error.strerror}. Try another --port."
        ) from None


def server_for(settings: Serving) -> uvicorn.Server:
    """Return a server that logs no request's address, since a query can hold a key."""
    config = uvicorn.Config(
        build_app(settings),
        access_log=False,
        log_level="warning",
        server_header=False,
        date_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(config)


def serve(settings: Serving, on_ready: Callable[[str], None] = lambda _: None) -> None:
    """Run the guardrail as a service, until the process is interrupted.

    Args:
        settings: The upstream, the address and the guards, from `load_serving`.
        on_ready: Called with the server's address, once the guards are loaded and it listens.

    Raises:
        InputError: The port is taken, or a guard, file or key that the settings name cannot be read.
    """
    server = server_for(settings)
    with listen(settings) as listening:
        host, port = listening.getsockname()[:2]
        on_ready(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
        server.run([listening])
