"""`mcp`: serve the tools on standard input and output."""

from typing import Annotated

import typer

from harness.base.scopes import Scope


def mcp(
    scope: Annotated[
        Scope, typer.Option(help="What the agent may do. With `decide`, it can approve.")
    ] = "submit",
) -> None:
    from nexus.mcp.server import serve  # the SDK is slow to import

    serve(scope)
