"""A failed request says why: as a page to a browser, and as JSON to anything else."""

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException

from harness.base.errors import ForbiddenError, InputError, NotAllowedError, NotFoundError
from harness.base.text import one_line
from harness.store.connection import StoreError
from nexus.web.rendering import render

_STATUSES = {ForbiddenError: 403, NotFoundError: 404, InputError: 422, NotAllowedError: 409}


def error_response(request: Request, status: int, detail: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/api"):
        return HTMLResponse(render("problem.html", status=status, detail=detail), status, headers)
    return JSONResponse({"detail": detail}, status, headers)


def handle_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return error_response(request, error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}." for e in error.errors())
        return error_response(request, 422, one_line(" ".join(faults), 600))
    if isinstance(error, StoreError):  # its own words name the server, and this may be public
        return error_response(
            request, 503, "Redis does not answer, or refuses. See `openflows doctor`."
        )
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503)
    return error_response(request, status, str(error))
