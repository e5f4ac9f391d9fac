"""Send one request to the provider with the credential, and keep that out of what comes back."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

import httpx

from harness.base.errors import NeedsOperatorError, OpenFlowsError
from harness.base.http import create_client, parse_retry_after
from harness.base.text import one_line
from harness.gateway.failures import build_outage, classify_failure
from harness.gateway.upstream import KeyCommand, ModelUpstream

READ_TIMEOUT_SECONDS = 600  # a provider that is silent for longer has failed
MAX_REPLY_BYTES = 128 << 20  # the longest replies, streamed token by token, take far less
_REPLY_HEADERS = ("content-type", "request-id")
_MAX_ERROR_BYTES = 64 * 1024
# Local providers take a placeholder such as `ollama`, which a model may well write.
_SHORTEST_REAL_SECRET = 16
_SCRUBBED = "[credential]"
_BAD_PROXY = (
    "The model gateway cannot use the worker's proxy settings. HTTPS_PROXY, HTTP_PROXY and "
    "ALL_PROXY must each be unset or like http://HOST:PORT, and NO_PROXY a list of hosts."
)


class ProviderReply:
    def __init__(self, response: httpx.Response, secrets: Iterable[str]) -> None:
        self._response, self.status = response, response.status_code
        shortest = _SHORTEST_REAL_SECRET if response.is_success else 1
        self._secrets = [secret for secret in secrets if len(secret) >= shortest]
        kept = ((k, v) for k, v in response.headers.items() if k in _REPLY_HEADERS)
        self.headers = {name: _redact(value, self._secrets) for name, value in kept}
        self.is_success = response.is_success

    def read_chunks(self) -> Iterator[bytes]:
        chunks = _limit_size(self._response.iter_bytes())
        for secret in self._secrets:
            chunks = _scrub(chunks, secret)
        return chunks

    def read_error(self) -> tuple[bytes, OpenFlowsError]:
        """The body of a reply that is no success, and what it means."""
        body = b""
        for chunk in self.read_chunks():
            if len(body := body + chunk) > _MAX_ERROR_BYTES:
                break
        retry_after = parse_retry_after(self._response.headers)
        return body, classify_failure(self.status, body.decode(errors="replace"), retry_after)


class ProviderClient:
    def __init__(self, upstream: ModelUpstream, read_seconds: float = READ_TIMEOUT_SECONDS) -> None:
        self.upstream = upstream
        self._timeout = httpx.Timeout(read_seconds, connect=min(read_seconds, 20))

    @contextmanager
    def send(
        self, method: str, path: str, headers: Mapping[str, str], body: bytes
    ) -> Iterator[ProviderReply]:
        """`path` is as an agent gives it. A failure of the connection is raised as an outage."""
        upstream, response = self.upstream, None
        url, key = upstream.url + path.removeprefix(upstream.api.root), upstream.get_key()

        def send_with(key: str) -> httpx.Response:
            sent = {**headers, **upstream.build_login_headers(key)}
            request = self._client.build_request(method, url, content=body, headers=sent)
            return self._client.send(request, stream=True)

        try:
            response = send_with(key)
            if response.status_code in (401, 403) and isinstance(upstream.key, KeyCommand):
                response.close()  # the token may have expired
                response = send_with(key := upstream.get_key(renew=True))
            long_values = (v for v in upstream.extra_headers.values() if _may_be_secret(v))
            yield ProviderReply(response, [key, *long_values])
        except httpx.HTTPError as error:
            why = _redact(str(error) or type(error).__name__, [key] if key else [])
            if "CERTIFICATE_VERIFY_FAILED" in why:
                raise _build_certificate_error(why) from None
            what = "'s reply broke off" if response else " cannot be reached"
            cause = "broken_reply" if response else "unreachable"
            raise build_outage(f"The model provider{what}: {why}").with_cause(cause) from None
        finally:
            if response:
                response.close()

    @cached_property
    def _client(self) -> httpx.Client:
        try:
            return create_client(self.upstream.url, timeout=self._timeout)
        # These errors can quote a proxy's password. SOCKS takes a package that is not installed.
        except (ValueError, httpx.InvalidURL, ImportError):
            raise NeedsOperatorError(_BAD_PROXY).with_cause("misconfigured") from None
        except OSError as error:
            raise _build_certificate_error(str(error.strerror)) from error

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()


def _may_be_secret(value: str) -> bool:
    return len(value) >= _SHORTEST_REAL_SECRET


def _build_certificate_error(why: str) -> NeedsOperatorError:
    return NeedsOperatorError(
        f"The model gateway cannot check the provider's certificate: {why}. "
        "Check SSL_CERT_FILE in the worker's environment."
    ).with_cause("misconfigured")


def _redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, _SCRUBBED)
    return one_line(text)


def _limit_size(chunks: Iterable[bytes]) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        if (size := size + len(chunk)) > MAX_REPLY_BYTES:
            limit = f"the limit of {MAX_REPLY_BYTES >> 20} MiB"
            said = f"The model provider's reply is larger than {limit}."
            raise build_outage(said).with_cause("broken_reply")
        yield chunk


def _scrub(chunks: Iterable[bytes], secret: str) -> Iterator[bytes]:
    """Replace the secret in a stream, holding back only an ending that could be its start."""
    sought, held = secret.encode(), b""
    for chunk in chunks:
        data = (held + chunk).replace(sought, _SCRUBBED.encode())
        size = next(n for n in reversed(range(len(sought))) if data.endswith(sought[:n]))
        held = sought[:size]
        yield data.removesuffix(held)
    if held:
        yield held
