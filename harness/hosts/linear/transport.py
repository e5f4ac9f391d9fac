"""Send one GraphQL request to Linear, and turn each way of failing into one of our errors."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpx

from harness.errors import Obstacle, Outage
from harness.hosts.reaching import is_far, retry_after
from harness.text import one_line

URL = "https://api.linear.app/graphql"
REQUEST_SECONDS = 10.0
# As Linear's SDK names them.
_PASSING = ("ratelimited", "network error", "internal error", "lock timeout", "bootstrap error")


class Exists(Obstacle):
    """The id that was chosen is taken."""


class Transport:
    def __init__(self, environ: Mapping[str, str], seconds: float) -> None:
        """It gives up once it has been in use for `seconds`."""
        self._key = environ.get("LINEAR_API_KEY", "").strip()
        if not self._key:
            raise Obstacle("Set LINEAR_API_KEY to a key from Linear's Security & access settings.")
        if not re.fullmatch(r"(Bearer )?[!-~]+", self._key):
            raise Obstacle("LINEAR_API_KEY holds a character that no key has.")
        self._url = _address(environ.get("LINEAR_API_URL", "").strip() or URL)
        self._deadline = time.monotonic() + seconds
        far = is_far(self._url.host)
        self._client = httpx.Client(headers={"Authorization": self._key}, trust_env=far)

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def ask(self, query: str, **variables: object) -> Iterator[Any]:
        """The reply's data. One of another shape than the block expects is not Linear's."""
        reply, body = self._send({"query": query, "variables": variables})
        try:
            said = json.loads(body)
        except ValueError:
            said = None
        try:
            if not reply.is_success or said.get("errors"):
                raise self._failure(reply, said)
            if not said["data"].get("done", {}).get("success", True):
                raise Obstacle("Linear did not make a change, and gives no reason.")
            yield said["data"]
        except (LookupError, TypeError, AttributeError):
            raise self._stranger() from None

    def _send(self, request: object) -> tuple[httpx.Response, bytes]:
        seconds, body = min(REQUEST_SECONDS, self._time_left()), bytearray()
        try:
            with self._client.stream("POST", self._url, json=request, timeout=seconds) as reply:
                for part in reply.iter_bytes():  # the timeout is for each, so a trickle has none
                    body += part
                    self._time_left()
        except UnicodeError:  # for a host such as a..b
            raise _bad_url() from None
        except httpx.HTTPError as error:
            why = self._shown(str(error) or type(error).__name__)
            raise Outage(f"No answer from Linear at {self._url.host}: {why}.") from None
        return reply, bytes(body)

    def _time_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise Outage("Linear took too long for all that there was to do.")
        return left

    def _failure(self, reply: httpx.Response, said: Any) -> Exception:
        try:
            error = said["errors"][0]
            more = error.get("extensions") or {}
            kind, code = more.get("type"), more.get("code")
            reason = self._shown(more.get("userPresentableMessage") or error["message"]) + "."
        except (LookupError, TypeError, AttributeError):
            kind, code, reason = None, None, ""
        status = reply.status_code
        if status == 429 or kind == "ratelimited" or code == "RATELIMITED":
            seconds = retry_after(reply.headers, otherwise=60)
            return Outage("The rate limit of LINEAR_API_KEY is used up.", seconds)
        if status == 408 or reply.is_server_error or kind in _PASSING:
            return Outage(f"Linear fails, with status {status}. {reason}".strip())
        if status == 401 or kind == "authentication error":
            return Obstacle("Linear refuses LINEAR_API_KEY. Make a new key in its settings.")
        if not reason:
            return self._stranger()
        return (Exists if "already exists" in reason else Obstacle)(f"Linear refuses: {reason}")

    def _stranger(self) -> Obstacle:
        return Obstacle(f"{self._url.host} does not answer as Linear does. Check LINEAR_API_URL.")

    def _shown(self, text: str) -> str:
        secret = self._key.removeprefix("Bearer ")
        return one_line(text.replace(secret, "[LINEAR_API_KEY]"), 400).rstrip(".")


def _address(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        is_whole = url.scheme in ("http", "https") and url.host and (url.port or 0) < 1 << 16
    except (httpx.InvalidURL, UnicodeError):
        raise _bad_url() from None
    if not is_whole or url.userinfo:  # a login would be sent in the key's place
        raise _bad_url()
    return url


def _bad_url() -> Obstacle:
    return Obstacle(f"LINEAR_API_URL must look like {URL}, with no login in it.")
