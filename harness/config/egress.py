"""The operator's list of hosts that a sandbox may reach."""

import ipaddress
import re
from collections.abc import Iterable
from dataclasses import dataclass

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_NAME = re.compile(r"(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_WITH_PORT = re.compile(r"(\[(?P<v6>.+)\]|(?P<host>[^:]+)):(?P<port>\d{1,5})")
# IPv6 that Python calls global: site-local, or carrying an IPv4 address that may be a private one.
_NOT_PUBLIC = [ipaddress.ip_network(n) for n in ("fec0::/10", "::/96", "64:ff9b::/32", "2002::/16")]
# IPv4 that Python calls private, though it is only set aside for examples (RFC 5737). No private
# network lives there, and proxies that intercept DNS hand it out for public names.
_EXAMPLES = [ipaddress.ip_network(n) for n in ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24")]


@dataclass(frozen=True)
class EgressRule:
    target: str | Network
    ports: tuple[int, ...]

    def covers(self, host: str | Address, port: int) -> bool:
        if port not in self.ports:
            return False
        if not isinstance(self.target, str):
            return not isinstance(host, str) and host in self.target
        if self.target.startswith("*."):
            return isinstance(host, str) and host.endswith(self.target[1:])
        return host == self.target


def parse_egress_rule(text: str) -> EgressRule:
    """`pypi.org`, `*.npmjs.org`, `10.0.0.0/8`, any of them with `:PORT`. Default: 80 and 443."""
    target, ports = text.lower(), (80, 443)
    if (match := _WITH_PORT.fullmatch(target)) and 0 < int(match["port"]) <= 65535:
        return EgressRule(_parse_target(match["v6"] or match["host"], text), (int(match["port"]),))
    return EgressRule(_parse_target(target, text), ports)


def _parse_target(target: str, text: str) -> str | Network:
    try:
        return ipaddress.ip_network(target)
    except ValueError:
        if _NAME.fullmatch(target) and not target.rpartition(".")[2].isdigit():
            return target
    raise ValueError(
        f"`{text}` is not a host: write `pypi.org`, `*.example.com` or `10.0.0.5:8080`"
    )


class EgressAllowlist:
    def __init__(self, entries: Iterable[str]) -> None:
        self._rules = [parse_egress_rule(entry) for entry in entries]

    def allows_host(self, host: str, port: int) -> bool:
        """Whether a sandbox may ask for this name or address at all."""
        try:
            return self._covers(ipaddress.ip_address(host), port)
        except ValueError:
            return bool(_NAME.fullmatch(host)) and self._covers(host, port)

    def allows_address(self, host: str, address: Address, port: int) -> bool:
        """Whether a listed name may resolve here. DNS must not pick a private address."""
        address = getattr(address, "ipv4_mapped", None) or address
        doubtful = any(address in network for network in _NOT_PUBLIC)
        public = address.is_global or any(address in network for network in _EXAMPLES)
        if public and not address.is_multicast and not doubtful:
            return True
        return self._covers(address, port) or (host == "localhost" and address.is_loopback)

    def _covers(self, host: str | Address, port: int) -> bool:
        return any(rule.covers(host, port) for rule in self._rules)
