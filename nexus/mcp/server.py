"""Answer an MCP client on standard input and output, until it goes away."""

import asyncio
import itertools
import os
import signal
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from harness.base.errors import ForbiddenError, InputError, OpenFlowsError
from harness.base.record import Record
from harness.base.scopes import Scope
from harness.base.text import one_line, printable
from harness.config.parsing import validate_model
from nexus.cli.backend import open_backend
from nexus.cli.client import Backend
from nexus.cli.main import describe_os_error
from nexus.mcp.arguments import ReviewArguments
from nexus.mcp.pages import shorten
from nexus.mcp.review import review
from nexus.mcp.tools import TOOLS, describe_tools, load_words

Context = ServerRequestContext[Any, Any]


class ToolHandlers:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._one_review = anyio.Lock()  # each may run a whole suite

    async def list_tools(self, _: Context, __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=describe_tools(self._scope))

    async def call_tool(
        self, context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            text, is_error = await self._call(context, call.name, call.arguments or {}), False
        except OpenFlowsError as error:
            text, is_error = shorten(printable(str(error))), True
        except OSError as error:
            text, is_error = describe_os_error(error), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)

    async def _call(self, context: Context, name: str, given: dict[str, Any]) -> str:
        if (tool := TOOLS.get(name)) is None:
            raise InputError(f"There is no tool `{one_line(name, 40)}`.")
        if not tool.is_offered_with(self._scope):
            raise ForbiddenError(load_words()["not_offered"].format(name=name, scope=tool.scope))
        asked = validate_model(tool.arguments, given, name)
        if tool.function:
            return await anyio.to_thread.run_sync(self._perform, tool.function, asked)
        assert isinstance(asked, ReviewArguments)
        count, report = itertools.count(1), context.session.report_progress
        async with self._one_review:
            return await review(asked, lambda line: report(next(count), message=line))

    def _perform(self, function: Callable[[Backend, Any], str], asked: Record) -> str:
        """Each call is as one command: it reads the registry afresh, and holds no Redis after."""
        with open_backend(self._scope, by_agent=True) as backend:
            return function(backend, asked)


def serve(scope: Scope) -> None:
    anyio.run(_serve, scope)


async def _serve(scope: Scope) -> None:
    handlers = ToolHandlers(scope)
    server = Server(
        "openflows",
        version=version("openflows"),
        instructions=load_words()["instructions"],
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
    )
    # Meanwhile, the SDK sends whatever else is printed to standard error.
    async with stdio_server() as (incoming, outgoing):
        with anyio.CancelScope() as calls:
            loop = asyncio.get_running_loop()
            for number in signal.SIGINT, signal.SIGTERM:
                signal.signal(number, lambda *_: loop.call_soon_threadsafe(calls.cancel))
            await server.run(incoming, outgoing, server.create_initialization_options())
        if calls.cancel_called:
            os._exit(0)  # every call has cleaned up, but the SDK's reader cannot be interrupted
