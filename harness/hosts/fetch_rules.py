"""Where the worker may go for submodules and LFS objects, and where the tenant's token may go."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from harness.base.errors import NeedsOperatorError
from harness.base.http import is_http_url
from harness.config.egress import EgressAllowlist
from harness.hosts.address import GITHUB_URL, redact_login
from harness.hosts.api import HostApi

MAX_REDIRECTS = 3
# github.com hands out LFS objects from these. They get no token.
_GITHUB_STORAGE = (
    *("lfs.github.com:443", "*.githubusercontent.com:443"),
    "github-cloud.s3.amazonaws.com:443",
)
_PATH = r"[\w.~+%@/-]+"
_URL = re.compile(
    rf"(?P<scheme>https?|git|ssh|git\+ssh)://([^/]*@)?(?P<host>[\w.-]+)(?P<port>:\d+)?/(?P<path>{_PATH})",
    re.ASCII | re.IGNORECASE,
)
_SCP = re.compile(rf"([\w.-]+@)?(?P<host>\w[\w.-]*):(?!//)/?(?P<path>{_PATH})", re.ASCII)


@dataclass(frozen=True)
class FetchRules:
    hosts: Sequence[str]  # that the operator allows
    server: str = ""  # the tenant's code host, unless it is a folder
    api: HostApi | None = None  # which has the token

    def resolve(self, address: str, parent: str) -> str:
        """Turn an address from the repository at `parent` into an HTTP one, with no login.

        The worker has no SSH key, so an SSH address stands for the same path over HTTP.
        """
        if address.startswith(("./", "../")) and parent:
            parts = urlsplit(parent)
            path = posixpath.normpath(posixpath.join(parts.path.lstrip("/"), address))
            address = f"{parts.scheme}://{parts.netloc}/{path}"
        found = _URL.fullmatch(address) or _SCP.fullmatch(address)
        if not found or {".", ".."} & set(unquote(found["path"]).split("/")):
            raise NeedsOperatorError(
                f"`{redact_login(address)}` is not the address of a repository on a server."
            )
        named, host, path = found.groupdict(), found["host"].lower(), found["path"].rstrip("/")
        scheme, port = named.get("scheme", "ssh").lower(), named.get("port") or ""
        own = urlsplit(self.server)
        if scheme not in ("http", "https"):
            return f"{self.server}/{path}" if host == own.hostname else f"https://{host}/{path}"
        if (host, port, own.scheme) == (own.netloc.lower(), "", "https"):
            scheme = "https"
        return f"{scheme}://{host}{port}/{path}"

    def is_own(self, url: str) -> bool:
        """Whether it is on the tenant's code host, which alone may see the token."""
        if not (self.server and is_http_url(url) and get_origin(url) == get_origin(self.server)):
            return False
        path = posixpath.normpath(unquote(urlsplit(url).path) or "/")
        return path.startswith(f"{urlsplit(self.server).path}/")

    def require_allowed(self, url: str) -> None:
        if not is_http_url(url) or "@" in urlsplit(url).netloc:
            raise NeedsOperatorError("The server gave an address that is not a plain HTTP one.")
        _, host, port = get_origin(url)
        hosts = [*self.hosts, *(_GITHUB_STORAGE if self.server == GITHUB_URL else ())]
        if not (self.is_own(url) or EgressAllowlist(hosts).allows_host(host, port)):
            name = host if port in (80, 443) else f"{host}:{port}"
            raise NeedsOperatorError(
                f"It is on {name}. To let the worker use that host, without the token, add it to "
                "`workspace.fetch_hosts` in the registry."
            )


def get_origin(url: str) -> tuple[str, str, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname or "", parts.port or (80 if parts.scheme == "http" else 443)
