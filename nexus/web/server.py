"""The HTTP server, which runs in a process of its own."""

import socket
from urllib.parse import urlsplit

import uvicorn
from fastapi import FastAPI

from harness.errors import BadInput, Fault
from harness.steps.catalog import Platform
from harness.text import one_line
from nexus.web import webhooks


def bind(address: str) -> socket.socket:
    """Before anything starts, so that a port in use is this command's own error."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or port is None:
        raise BadInput(
            f"--listen takes HOST:PORT, such as 127.0.0.1:8040, not `{one_line(address)}`."
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise Fault(f"Cannot listen on {one_line(address)}: {error.strerror}.") from error


def answer(platform: Platform, listener: socket.socket) -> None:
    platform.store.patience.seconds = 0  # a request is answered at once, if only with an error
    app = FastAPI(openapi_url=None)
    app.include_router(webhooks.router(platform))
    config = uvicorn.Config(app, log_level="error", limit_concurrency=64, server_header=False)
    uvicorn.Server(config).run(sockets=[listener])
