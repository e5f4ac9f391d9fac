"""Sends GraphQL requests to Linear, and turns each kind of failure into one of our errors."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpx

from harness.base.errors import NeedsOperatorError, UnavailableError
from harness.base.http import ExternalHttpService, create_client, parse_retry_after

URL = "https://api.linear.app/graphql"
REQUEST_SECONDS = 10.0
# As Linear's SDK names them.
_TRANSIENT = ("ratelimited", "network error", "internal error", "lock timeout", "bootstrap error")


class LinearIdExistsError(NeedsOperatorError):
    """The id that was chosen is taken."""


class LinearTransport(ExternalHttpService):
    """The HTTP client for Linear. It gives up once it has been in use for `seconds`."""

    NAME, EXAMPLE_URL = "Linear", URL
    URL_VARIABLE, TOKEN_VARIABLE = "LINEAR_API_URL", "LINEAR_API_KEY"

    def __init__(self, environ: Mapping[str, str], seconds: float) -> None:
        self.token = environ.get("LINEAR_API_KEY", "").strip()
        if not self.token:
            settings = "Linear's Security & access settings"
            raise NeedsOperatorError(f"Set LINEAR_API_KEY to a key from {settings}.")
        if not re.fullmatch(r"(Bearer )?[!-~]+", self.token):
            raise NeedsOperatorError("LINEAR_API_KEY holds a character that no key has.")
        with self._translate_errors():
            self._url = url = httpx.URL(environ.get("LINEAR_API_URL", "").strip() or URL)
            self.server = url.host
        is_valid = url.scheme in ("http", "https") and url.host and (url.port or 0) < 1 << 16
        if not is_valid or url.userinfo:  # a login would be sent in the key's place
            raise self._bad_url_error()
        self._deadline = time.monotonic() + seconds
        self._client = create_client(str(url), headers={"Authorization": self.token})

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def query(self, query: str, **variables: object) -> Iterator[Any]:
        """Yield the reply's data. If the block finds another shape, the server is not Linear."""
        reply, body = self._send({"query": query, "variables": variables})
        try:
            data = json.loads(body)
        except ValueError:
            data = None
        try:
            if not reply.is_success or data.get("errors"):
                raise self._to_error(reply, data)
            if not data["data"].get("done", {}).get("success", True):
                raise NeedsOperatorError("Linear did not make a change, and gives no reason.")
            yield data["data"]
        except (LookupError, TypeError, AttributeError):
            raise self._unexpected_response() from None

    def _send(self, payload: object) -> tuple[httpx.Response, bytes]:
        seconds, body = min(REQUEST_SECONDS, self._time_left()), bytearray()
        request = self._client.stream("POST", self._url, json=payload, timeout=seconds)
        with self._translate_errors(), request as reply:
            for part in reply.iter_bytes():  # the timeout is for each, so a trickle has none
                body += part
                self._time_left()
        return reply, bytes(body)

    def _time_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise UnavailableError("Linear took too long for all that there was to do.")
        return left

    def _to_error(self, reply: httpx.Response, data: Any) -> Exception:
        try:
            error = data["errors"][0]
            more = error.get("extensions") or {}
            kind, code = more.get("type"), more.get("code")
            reason = self._redact(more.get("userPresentableMessage") or error["message"])
            reason = f"{reason.rstrip('.')}."
        except (LookupError, TypeError, AttributeError):
            kind, code, reason = None, None, ""
        status = reply.status_code
        if status == 429 or kind == "ratelimited" or code == "RATELIMITED":
            seconds = parse_retry_after(reply.headers, otherwise=60)
            return UnavailableError("The rate limit of LINEAR_API_KEY is used up.", seconds)
        if status == 408 or reply.is_server_error or kind in _TRANSIENT:
            return UnavailableError(f"Linear fails, with status {status}. {reason}".strip())
        if status == 401 or kind == "authentication error":
            return NeedsOperatorError(
                "Linear refuses LINEAR_API_KEY. Make a new key in its settings."
            )
        if not reason:
            return self._unexpected_response()
        error_type = LinearIdExistsError if "already exists" in reason else NeedsOperatorError
        return error_type(f"Linear refuses: {reason}")
