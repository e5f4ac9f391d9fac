"""Where the board listens, and by which names it may be reached."""

import ipaddress
import socket
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from harness.base.errors import InputError, PlatformError
from harness.base.settings import Settings
from harness.base.text import one_line

URL_VARIABLE = "OPENFLOWS_WEB_URL"
LOOPBACK, PORT = "127.0.0.1", 8040
DEFAULT_URL = f"http://{LOOPBACK}:{PORT}"


@dataclass(frozen=True)
class HttpListener:
    listener: socket.socket
    url: str  # that people are sent to
    names: Collection[str]

    def is_allowed_host(self, host: str) -> bool:
        """Stops DNS rebinding: a page can point its name at this port, but not claim an IP."""
        name, bound = split_address(host)[0], ipaddress.ip_address(self.listener.getsockname()[0])
        with suppress(ValueError):
            address = ipaddress.ip_address(name)
            if address.is_loopback or not bound.is_loopback:
                return True
        return name in self.names


def open_listener(settings: Settings, address: str, more_names: Collection[str]) -> HttpListener:
    """Called before anything starts, so that a port in use is this command's own error."""
    public = public_url(settings)
    if bad := [one_line(name) for name in more_names if not split_address(name)[0]]:
        raise InputError(f"--allow-host takes a name, such as nexus, not `{bad[0]}`.")
    host, port = split_address(address) if address else (LOOPBACK, PORT)
    if not host or port is None:
        raise InputError(
            f"--listen takes HOST:PORT, such as {LOOPBACK}:{PORT}, not `{one_line(address)}`."
        )
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        if address:
            raise PlatformError(
                f"Cannot listen on {one_line(address)}: {error.strerror}."
            ) from error
        listener = socket.create_server((host, 0))  # as for a second NEXUS on this host
    # asyncio sets this only on its own listeners. Without it, a reply's body waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    shown = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
    url = f"http://{f'[{shown}]' if ':' in shown else shown}:{listener.getsockname()[1]}"
    names = {split_address(name)[0] for name in more_names} | {urlsplit(public).hostname}
    return HttpListener(listener, public or url, {"localhost", host, *filter(None, names)})


def split_address(text: str) -> tuple[str, int | None]:
    """No host, unless it is HOST or HOST:PORT and nothing more."""
    with suppress(ValueError):
        parts = urlsplit(f"//{text}")
        if parts.netloc == text and "@" not in text:
            return parts.hostname or "", parts.port
    return "", None


def public_url(settings: Settings) -> str:
    """Empty, unless the operator says where people reach the board."""
    url = settings.environ.get(URL_VARIABLE, "").strip().rstrip("/").lower()
    scheme, _, rest = url.partition("://")
    if url and not (scheme in ("http", "https") and split_address(rest)[0]):
        raise InputError(
            f"{URL_VARIABLE} must look like https://openflows.example.com, with no path."
        )
    return url.removesuffix(":443" if scheme == "https" else ":80")


def login_link(url: str, token: str) -> str:
    return f"{url}/?token={token}"
