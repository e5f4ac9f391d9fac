"""The HTTP client factory, proxy selection, and error handling that all outside clients share."""

import re
import urllib.request
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from harness.base.errors import NeedsOperatorError, UnavailableError
from harness.base.text import one_line

if TYPE_CHECKING:
    import httpx  # loaded on first use, since it is slow to import


def create_client(url: str, **options: Any) -> "httpx.Client":
    """Create a client for `url`. Loopback bypasses the worker's proxy, which could not reach it."""
    import httpx

    is_loopback = urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
    return httpx.Client(trust_env=not is_loopback, **options)


class ExternalHttpService:
    """Base class for the client of a service. It turns the common failures into our errors."""

    NAME: str
    URL_VARIABLE: str
    TOKEN_VARIABLE: str
    EXAMPLE_URL: str
    server: str  # as shown in messages
    token: str

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        import httpx

        try:
            yield
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):  # the last: host a..b
            raise self._bad_url_error() from None
        except httpx.HTTPError as error:
            why = self._redact(str(error) or type(error).__name__)
            raise UnavailableError(f"No answer from {self.NAME} at {self.server}: {why}") from None

    def _bad_url_error(self) -> NeedsOperatorError:
        form = f"{self.EXAMPLE_URL}, with no login in it"
        return NeedsOperatorError(f"{self.URL_VARIABLE} must look like {form}.")

    def _unexpected_response(self) -> NeedsOperatorError:
        problem = f"{self.server} does not answer as {self.NAME} does."
        return NeedsOperatorError(f"{problem} Check {self.URL_VARIABLE}.")

    def _redact(self, text: str) -> str:
        secret = self.token.removeprefix("Bearer ")
        return one_line(text.replace(secret, f"[{self.TOKEN_VARIABLE}]") if secret else text, 400)


def is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def find_proxy(authority: str, environ: Mapping[str, str], *schemes: str) -> str:
    """Return the proxy of the first scheme that has one. Empty if none, or NO_PROXY applies."""

    def setting(name: str) -> str:
        return environ.get(f"{name}_proxy") or environ.get(f"{name.upper()}_PROXY", "")

    proxy = next(filter(None, map(setting, schemes)), "")
    bypass = urllib.request.proxy_bypass_environment  # type: ignore[attr-defined]
    exempt = {"no": setting("no").replace("*.", ".")}  # urllib knows only `.example.com`
    return proxy if proxy and not bypass(authority, exempt) else ""


def parse_retry_after(headers: Mapping[str, str], otherwise: int = 0) -> int:
    """Return the seconds in a reply's Retry-After header."""
    given = headers.get("retry-after", "")
    return int(given) if re.fullmatch("[0-9]{1,6}", given) else otherwise


def read_within(chunks: Iterable[bytes], limit: int) -> bytes | None:
    """Join a reply's chunks. None, with the rest unread, if there are more than `limit` bytes."""
    content = bytearray()
    for chunk in chunks:
        content += chunk
        if len(content) > limit:
            return None
    return bytes(content)
