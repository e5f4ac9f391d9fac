"""A webhook is only a hint to look now. The facts are read from the code host, as after a poll."""

import hashlib
import hmac
import json
from typing import Any

from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from harness.runner.engine import Engine

SECRET_VARIABLE = "OPENFLOWS_WEBHOOK_SECRET"
MAX_BYTES = 25 * 1024 * 1024  # the most that GitHub sends
_SUBJECT_FIELDS = {"issue": "number", "pull_request": "number", "check_run": "head_sha"}


def build_router(engine: Engine) -> APIRouter:
    routes, secret = APIRouter(), engine.settings.environ.get(SECRET_VARIABLE, "")

    @routes.post("/webhook", status_code=204)
    async def receive(request: Request) -> None:
        if not secret:
            raise HTTPException(403, f"{SECRET_VARIABLE} is not set, so no delivery is taken.")
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BYTES:
                raise HTTPException(413, f"The limit is {MAX_BYTES >> 20} MiB.")
        expected = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
        given = request.headers.get("x-hub-signature-256", "")
        if not hmac.compare_digest(expected.encode(), given.encode()):
            raise HTTPException(401, f"The signature does not match {SECRET_VARIABLE}.")
        try:
            await run_in_threadpool(_record_hint, engine, json.loads(body))
        except (ValueError, AttributeError) as error:
            raise HTTPException(400, "Send a JSON object: choose application/json.") from error

    return routes


def _record_hint(engine: Engine, payload: Any) -> None:
    name = str((payload.get("repository") or {}).get("full_name")).lower()
    named = ((payload.get(part) or {}).get(field) for part, field in _SUBJECT_FIELDS.items())
    about = next(filter(None, named), payload.get("sha"))
    for tenant in engine.store.tenants.all():
        if tenant.is_hosted and tenant.path.lower().endswith(f"/{name}"):
            engine.store.host_sync(tenant.name).add_webhook_hint(str(about)[:64])
