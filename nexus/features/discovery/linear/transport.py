"""Send one GraphQL request to Linear, and turn each way of failing into one of our errors."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpx

from harness.base.errors import NeedsOperatorError, UnavailableError
from harness.base.http import is_far, parse_retry_after
from harness.base.text import one_line

URL = "https://api.linear.app/graphql"
REQUEST_SECONDS = 10.0
# As Linear's SDK names them.
_TRANSIENT = ("ratelimited", "network error", "internal error", "lock timeout", "bootstrap error")


class LinearIdExistsError(NeedsOperatorError):
    """The id that was chosen is taken."""


class LinearTransport:
    def __init__(self, environ: Mapping[str, str], seconds: float) -> None:
        """It gives up once it has been in use for `seconds`."""
        self._key = environ.get("LINEAR_API_KEY", "").strip()
        if not self._key:
            raise NeedsOperatorError(
                "Set LINEAR_API_KEY to a key from Linear's Security & access settings."
            )
        if not re.fullmatch(r"(Bearer )?[!-~]+", self._key):
            raise NeedsOperatorError("LINEAR_API_KEY holds a character that no key has.")
        self._url = _parse_url(environ.get("LINEAR_API_URL", "").strip() or URL)
        self._deadline = time.monotonic() + seconds
        far = is_far(self._url.host)
        self._client = httpx.Client(headers={"Authorization": self._key}, trust_env=far)

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def query(self, query: str, **variables: object) -> Iterator[Any]:
        """The reply's data. One of another shape than the block expects is not Linear's."""
        reply, body = self._send({"query": query, "variables": variables})
        try:
            said = json.loads(body)
        except ValueError:
            said = None
        try:
            if not reply.is_success or said.get("errors"):
                raise self._to_error(reply, said)
            if not said["data"].get("done", {}).get("success", True):
                raise NeedsOperatorError("Linear did not make a change, and gives no reason.")
            yield said["data"]
        except (LookupError, TypeError, AttributeError):
            raise self._unexpected_response() from None

    def _send(self, request: object) -> tuple[httpx.Response, bytes]:
        seconds, body = min(REQUEST_SECONDS, self._time_left()), bytearray()
        try:
            with self._client.stream("POST", self._url, json=request, timeout=seconds) as reply:
                for part in reply.iter_bytes():  # the timeout is for each, so a trickle has none
                    body += part
                    self._time_left()
        except UnicodeError:  # for a host such as a..b
            raise _bad_url_error() from None
        except httpx.HTTPError as error:
            why = self._redact(str(error) or type(error).__name__)
            raise UnavailableError(f"No answer from Linear at {self._url.host}: {why}.") from None
        return reply, bytes(body)

    def _time_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise UnavailableError("Linear took too long for all that there was to do.")
        return left

    def _to_error(self, reply: httpx.Response, said: Any) -> Exception:
        try:
            error = said["errors"][0]
            more = error.get("extensions") or {}
            kind, code = more.get("type"), more.get("code")
            reason = self._redact(more.get("userPresentableMessage") or error["message"]) + "."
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
        return (LinearIdExistsError if "already exists" in reason else NeedsOperatorError)(
            f"Linear refuses: {reason}"
        )

    def _unexpected_response(self) -> NeedsOperatorError:
        return NeedsOperatorError(
            f"{self._url.host} does not answer as Linear does. Check LINEAR_API_URL."
        )

    def _redact(self, text: str) -> str:
        secret = self._key.removeprefix("Bearer ")
        return one_line(text.replace(secret, "[LINEAR_API_KEY]"), 400).rstrip(".")


def _parse_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        is_whole = url.scheme in ("http", "https") and url.host and (url.port or 0) < 1 << 16
    except (httpx.InvalidURL, UnicodeError):
        raise _bad_url_error() from None
    if not is_whole or url.userinfo:  # a login would be sent in the key's place
        raise _bad_url_error()
    return url


def _bad_url_error() -> NeedsOperatorError:
    return NeedsOperatorError(f"LINEAR_API_URL must look like {URL}, with no login in it.")
