"""Sends one request to GitHub, without retries, using the worker's proxy and certificates."""

import threading
from collections.abc import Callable, Iterator, Mapping
from urllib.parse import urlsplit

from github.Requester import HTTPRequestsConnectionClass, HTTPSRequestsConnectionClass, Requester

from harness.base.errors import InputError, NeedsOperatorError, OpenFlowsError, UnavailableError
from harness.base.http import find_proxy
from harness.hosts.address import GITHUB_URL, RepoAddress
from harness.hosts.github.replies import GitHubReply, Json

PAGE_SIZE = 100
_VERSION = "2022-11-28"  # later ones no longer say which commit a pull request was merged as
_TIMEOUT_SECONDS = 30
_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "CURL_CA_BUNDLE", "SSL_CERT_DIR")


def find_api_root(address: RepoAddress, environ: Mapping[str, str]) -> str:
    if given := environ.get("GITHUB_API_URL", "").strip().rstrip("/"):
        return given
    if _is_cloud(address):
        return address.server.replace("://", "://api.")
    return f"{address.server}/api/v3"


def _is_cloud(address: RepoAddress) -> bool:
    """Enterprise Cloud with data residency is at a subdomain of ghe.com."""
    server = address.server.lower()
    return server == GITHUB_URL or server.endswith(".ghe.com")


class GitHubTransport:
    def __init__(self, address: RepoAddress, environ: Mapping[str, str]) -> None:
        self._environ, self._root = environ, find_api_root(address, environ)
        if not self._root.startswith(("https://", "http://")) or not urlsplit(self._root).hostname:
            raise InputError("GITHUB_SERVER_URL and GITHUB_API_URL must be https:// URLs.")
        self._connection = self._connect(self._root)
        # A connection holds one request's fields at a time, and GitHub asks for no more at once.
        self.lock = threading.RLock()
        # PyGithub takes every POST for a write, and a GraphQL query is not one.
        self._reader = self._create_requester(None)
        self._writer = self._create_requester(1 if _is_cloud(address) else None)
        self.before_write: Callable[[], None] = lambda: None
        self.graphql_url = self._reader.graphql_url

    def send(
        self,
        method: str,
        url: str,
        token: str,
        body: Json | None = None,
        etag: str = "",
        accept: str = "",
    ) -> GitHubReply:
        """Send a request. Only `url`'s path and query are used, so the token goes nowhere else."""
        headers = {"Accept": accept or "application/vnd.github+json"}
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        headers |= {"If-None-Match": etag} if etag else {}
        reads = method == "GET" or (body or {}).get("query", "").startswith("query")
        try:
            with self.lock:
                if not reads:
                    self.before_write()
                status, received, text = (self._reader if reads else self._writer).requestJson(
                    method, url, headers=headers, input=body, cnx=self._connection
                )
        except OSError as error:
            raise _build_connection_error(self._root, error) from None
        except RuntimeError:  # PyGithub will not follow a redirect to another server
            raise NeedsOperatorError(
                "GitHub redirects to another server. Correct GITHUB_SERVER_URL or GITHUB_API_URL."
            ) from None
        if token and status >= 400:
            text = text.replace(token, "[token]")
        return GitHubReply(status, received, text)

    def download(self, url: str, *, follow_redirects: bool = True) -> Iterator[bytes]:
        """Stream a signed link, without sending the token. Yields nothing if the file is gone."""
        if urlsplit(url).scheme not in ("https", urlsplit(self._root).scheme):
            return
        try:
            with (
                self._connect(url).session as session,
                session.get(
                    url, stream=True, allow_redirects=follow_redirects, timeout=_TIMEOUT_SECONDS
                ) as reply,
            ):
                if reply.status_code >= 500:
                    raise UnavailableError(f"GitHub's file store answered {reply.status_code}.")
                if reply.status_code == 200:
                    yield from reply.iter_content(1 << 16)
        except OSError as error:
            raise _build_connection_error(url, error) from None

    def _create_requester(self, seconds_between_writes: float | None) -> Requester:
        return Requester(
            auth=None,
            base_url=self._root,
            timeout=_TIMEOUT_SECONDS,
            user_agent="OpenFlows",
            per_page=PAGE_SIZE,
            verify=True,
            retry=None,
            pool_size=None,
            seconds_between_writes=seconds_between_writes,
            api_version=_VERSION,
        )

    def _connect(self, url: str) -> HTTPRequestsConnectionClass | HTTPSRequestsConnectionClass:
        parts = urlsplit(url)
        host = parts.hostname or ""
        verify = next(filter(None, map(self._environ.get, _CA_VARIABLES)), True)
        secure = parts.scheme == "https"
        kind = HTTPSRequestsConnectionClass if secure else HTTPRequestsConnectionClass
        connection = kind(host, parts.port, timeout=_TIMEOUT_SECONDS, retry=None, verify=verify)
        session = connection.session
        session.trust_env, session.verify = False, verify
        if proxy := find_proxy(parts.netloc, self._environ, parts.scheme, "all"):
            session.proxies = {"all": proxy}
        return connection


def _build_connection_error(url: str, error: OSError) -> OpenFlowsError:
    """Describe the failure without quoting it: it may hold a signed link or a proxy's password."""
    host = urlsplit(url).hostname
    if "CERTIFICATE_VERIFY_FAILED" in str(error) or "CA certificate bundle" in str(error):
        return NeedsOperatorError(
            f"The certificate of {host} is not trusted. Set SSL_CERT_FILE to a file that holds "
            "its authority's."
        )
    return UnavailableError(f"No answer came from {host} ({type(error).__name__}).")
