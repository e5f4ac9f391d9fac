"""The HTTP server. It has a process of its own, so no client can hold up the scheduler."""

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse, RedirectResponse
from starlette.exceptions import HTTPException

from harness.base.errors import OpenFlowsError
from harness.runner.engine import Engine
from harness.store.connection import StoreError
from nexus.daemon.worker import build_validators
from nexus.protocol.operations import API_ROOT
from nexus.web import access, api, metrics, pages, webhooks
from nexus.web.addresses import HttpListener
from nexus.web.errors import handle_error

_MAX_CONNECTIONS = 500


def run_server(engine: Engine, http: HttpListener) -> None:
    engine.store.retry.seconds = 0  # a request is answered at once, if only with an error
    build_validators()  # before there are threads
    config = uvicorn.Config(
        build_app(engine, http),
        log_config=None,
        access_log=False,  # a link that logs in holds its token
        limit_concurrency=_MAX_CONNECTIONS,
        server_header=False,
        proxy_headers=False,
    )
    uvicorn.Server(config).run(sockets=[http.listener])


def build_app(engine: Engine, http: HttpListener) -> FastAPI:
    app = FastAPI(
        title="OpenFlows",
        version="1",
        openapi_url=f"{API_ROOT}/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.engine = engine
    app.middleware("http")(access.AccessMiddleware(engine.store, http))
    for kind in OpenFlowsError, StoreError, HTTPException, RequestValidationError:
        app.add_exception_handler(kind, handle_error)
    app.include_router(api.build_router(engine))
    for routes in (
        pages.build_router(),
        webhooks.build_router(engine),
        metrics.build_router(engine),
    ):
        app.include_router(routes, include_in_schema=False)

    @app.api_route("/healthz", methods=["GET", "HEAD"], include_in_schema=False)
    async def is_alive() -> Response:
        return PlainTextResponse("ok\n")

    @app.api_route("/readyz", methods=["GET", "HEAD"], include_in_schema=False)
    def reaches_the_store() -> Response:
        engine.store.now()
        return PlainTextResponse("ok\n")

    @app.api_route("/logout", methods=["GET", "POST"], include_in_schema=False)
    def log_out(request: Request) -> Response:
        """A GET only leads to the board: it comes from the form that asks for a token."""
        return (
            access.log_out_response(request) if request.method == "POST" else RedirectResponse("/")
        )

    return app
