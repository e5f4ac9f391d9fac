"""The hosts behind the addresses that a project's files give for its packages."""

import re
from collections.abc import Iterable
from contextlib import suppress

from harness.config.egress import parse_egress_rule

MAX_HOSTS = 20  # that one repository may name

_HOST = re.compile(r"https?://(?:[^/@\s]*@)?([\w.-]+(?::\d+)?)(?=[/?]|$)")


def list_hosts(urls: Iterable[str]) -> list[str]:
    """List each once, as an entry of `workspace.egress`, without any password."""
    hosts: dict[str, None] = {}
    for found in filter(None, map(_HOST.match, urls)):
        with suppress(ValueError):
            parse_egress_rule(found[1])
            hosts[found[1]] = None
    return list(hosts)[:MAX_HOSTS]
