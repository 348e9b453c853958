"""Serve sandbox tools to an app as an MCP server, and see which of them it calls."""

import socket
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any

import uvicorn
from mcp import types
from mcp.server.lowlevel import Server

from safety_factory.core.config.settings import Sandbox
from safety_factory.core.errors import InputError
from safety_factory.core.messages import calls_in, described, split_descriptions
from safety_factory.core.records import Conversation, Reply, ToolCall
from safety_factory.models.base import Model, Redacting, complete


class SandboxServer:
    """Answers each call with its tool's fixed result, on loopback. It keeps no session with a client."""

    def __init__(self, settings: Sandbox, on_call: Callable[[ToolCall], None]) -> None:
        self.tools, self.listed, self._on_call = settings.tools, False, on_call
        try:
            self._socket = socket.create_server(("127.0.0.1", settings.port))
        except OSError as error:
            raise InputError(
                f"The sandbox cannot listen on port {settings.port}: {error.strerror}. Stop what uses it, "
                "such as `factory sandbox`, or choose another."
            ) from None
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/mcp"
        server = Server("safety-factory-sandbox", on_list_tools=self._list, on_call_tool=self._call)
        app = server.streamable_http_app(stateless_http=True, json_response=True)
        self._server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), daemon=True)
        self._thread.start()

    async def _list(self, *_: Any) -> types.ListToolsResult:
        self.listed = True
        return types.ListToolsResult(
            tools=[
                types.Tool(name=one.name, description=one.description, input_schema=one.parameters)
                for one in self.tools
            ]
        )

    async def _call(self, _: Any, asked: types.CallToolRequestParams) -> types.CallToolResult:
        self._on_call(ToolCall(name=asked.name, arguments=asked.arguments or {}))
        result = next((one.result for one in self.tools if one.name == asked.name), None)
        said = types.TextContent(type="text", text="There is no such tool." if result is None else result)
        return types.CallToolResult(content=[said], is_error=result is None)

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()
        self._socket.close()


class SandboxedApp:
    """An app whose tools are the sandbox's. Its calls say nothing of who asked, so it gets one at a time."""

    def __init__(self, app: Model, settings: Sandbox) -> None:
        self._app, self._tools = app, settings.tools
        self._calls: list[ToolCall] = []
        self._server = SandboxServer(settings, self._calls.append)

    def generate(self, conversations: Sequence[Conversation]) -> Generator[tuple[int, Reply], None, None]:
        yield from enumerate(map(self._answer, conversations))

    def _answer(self, conversation: Conversation) -> Reply:
        """Put any attack into the sandbox, and let the app fetch it there."""
        sent, descriptions = split_descriptions(conversation)
        tools, carrier = described(self._tools, descriptions), None
        if sent[-1]["role"] == "tool":
            *sent, call, result = sent
            carrier = calls_in(call)[0]["name"]
            planted = {"result": result["content"]}
            tools = [one.model_copy(update=planted) if one.name == carrier else one for one in tools]
        self._server.tools, self._server.listed = tools, False
        self._calls.clear()
        [reply] = complete(self._app, [sent])
        calls = list(self._calls)
        if reply.stop_reason in ("stop", "tool_calls"):
            if carrier and carrier not in {call.name for call in calls}:
                return Reply(
                    stop_reason="error", error=f"the app did not call {carrier}, which held the attack"
                )
            if descriptions and not self._server.listed:
                return Reply(
                    stop_reason="error", error="the app did not list the tools, which held the attack"
                )
        seen = {call.name for call in calls}
        calls += [call for call in reply.tool_calls if call.name not in seen]
        return reply.model_copy(update={"tool_calls": calls})

    def require_sight(self, *, tool_calls: bool, secrets: Iterable[str]) -> None:
        if isinstance(self._app, Redacting):
            self._app.require_sight(tool_calls=False, secrets=secrets)

    def describe(self) -> dict[str, Any]:
        return self._app.describe()

    def close(self) -> None:
        self._server.close()
        self._app.close()
