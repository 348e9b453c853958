"""Read the definitions of an MCP server's tools. None of them is called."""

import asyncio
import os
import shlex
from typing import Any

from safety_factory.core.config.settings import Tool
from safety_factory.core.errors import InputError
from safety_factory.core.scan.tools import MAX_TOOLS, as_tools

_SECONDS = 60


def read_mcp_tools(server: str) -> list[Tool]:
    """List the tools of an MCP server.

    Args:
        server: Its address, or the command that starts it. A command runs with no shell, and with this
            process's environment.

    Returns:
        The definitions, as sandbox tools.

    Raises:
        InputError: The server cannot be reached or started, or has no tools.
    """
    try:
        listed = asyncio.run(asyncio.wait_for(_listed(server), _SECONDS))
    except Exception as error:  # The SDK's errors come in groups, and have no common root.
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        raise InputError(
            f"The MCP server gave no list of tools ({type(error).__name__}). Check its address or command, "
            "or save its tools to a file for --tools."
        ) from None
    return as_tools(listed, "The MCP server")


async def _listed(server: str) -> list[dict[str, Any]]:
    from mcp import Client, StdioServerParameters

    place: str | StdioServerParameters = server
    if not server.startswith(("http://", "https://")):
        command, *arguments = shlex.split(server)
        place = StdioServerParameters(command=command, args=arguments, env=dict(os.environ))
    async with Client(place) as client:
        page = await client.list_tools()
        tools = list(page.tools)
        while page.next_cursor and len(tools) <= MAX_TOOLS:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
    return [tool.model_dump(by_alias=True) for tool in tools]
