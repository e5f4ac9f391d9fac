"""The official SDK's client of `openflows mcp`, for tests that are not asynchronous."""

import sys
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.scanning import share_scanner_cache
from tests.warm import OPENFLOWS


class ToolError(Exception):
    pass


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def list_tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def start(self, tool, **arguments):
        return self.portal.start_task_soon(self.client.call_tool, tool, arguments)

    def call(self, tool, **arguments):
        result = self.start(tool, **arguments).result()
        [block] = result.content
        if result.is_error:
            raise ToolError(block.text)
        return block.text


@contextmanager
def connect(world, *options, env=None, cwd=None, command=(OPENFLOWS,)):
    """By default it is started in the world's repository, on the server's host."""
    share_scanner_cache(world.home)
    program, *words = *command, "mcp", *options
    server = StdioServerParameters(
        command=program, args=words, env=env or world.env, cwd=cwd or world.repo.path
    )
    client = Client(stdio_client(server, sys.__stderr__))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Agent(portal, client)
