"""The HTTP server. It has a process of its own, so no client can hold up the scheduler."""

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse, RedirectResponse
from starlette.exceptions import HTTPException

from harness.errors import OpenFlowsError
from harness.steps.catalog import Platform
from harness.store.client import StoreError
from nexus.engine.workers import build_validators
from nexus.web import access, api, metrics, pages, webhooks
from nexus.web.addresses import Door
from nexus.web.problems import explain

_MOST_CONNECTIONS = 500


def answer(platform: Platform, door: Door) -> None:
    platform.store.patience.seconds = 0  # a request is answered at once, if only with an error
    build_validators()  # before there are threads
    config = uvicorn.Config(
        application(platform, door),
        log_config=None,
        access_log=False,  # a link that logs in holds its token
        limit_concurrency=_MOST_CONNECTIONS,
        server_header=False,
        proxy_headers=False,
    )
    uvicorn.Server(config).run(sockets=[door.listener])


def application(platform: Platform, door: Door) -> FastAPI:
    app = FastAPI(
        title="OpenFlows",
        version="1",
        openapi_url=f"{api.ROOT}/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.middleware("http")(access.Guard(platform.store, door))
    for kind in OpenFlowsError, StoreError, HTTPException, RequestValidationError:
        app.add_exception_handler(kind, explain)
    app.include_router(api.router(platform))
    for routes in pages.router(platform), webhooks.router(platform), metrics.router(platform):
        app.include_router(routes, include_in_schema=False)

    @app.api_route("/healthz", methods=["GET", "HEAD"], include_in_schema=False)
    async def is_alive() -> Response:
        return PlainTextResponse("ok\n")

    @app.api_route("/readyz", methods=["GET", "HEAD"], include_in_schema=False)
    def reaches_the_store() -> Response:
        platform.store.now()
        return PlainTextResponse("ok\n")

    @app.api_route("/logout", methods=["GET", "POST"], include_in_schema=False)
    def log_out(request: Request) -> Response:
        """A GET only leads to the board: it comes from the form that asks for a token."""
        return access.logged_out(request) if request.method == "POST" else RedirectResponse("/")

    return app
