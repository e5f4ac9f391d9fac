"""What the clients of all outside servers share: which proxy to take, and how long to wait."""

import re
import urllib.request
from collections.abc import Mapping


def is_far(host: str | None) -> bool:
    """The worker's proxy would not find a server on the worker's own loopback."""
    return host not in ("localhost", "127.0.0.1", "::1")


def find_proxy(authority: str, environ: Mapping[str, str], *schemes: str) -> str:
    """The proxy of the first scheme that has one. Empty if there is none, or NO_PROXY says so."""

    def setting(name: str) -> str:
        return environ.get(f"{name}_proxy") or environ.get(f"{name.upper()}_PROXY", "")

    proxy = next(filter(None, map(setting, schemes)), "")
    bypass = urllib.request.proxy_bypass_environment  # type: ignore[attr-defined]
    exempt = {"no": setting("no").replace("*.", ".")}  # urllib knows only `.example.com`
    return proxy if proxy and not bypass(authority, exempt) else ""


def parse_retry_after(headers: Mapping[str, str], otherwise: int = 0) -> int:
    """The seconds that a reply asks for."""
    given = headers.get("retry-after", "")
    return int(given) if re.fullmatch("[0-9]{1,6}", given) else otherwise
