"""Ask the double through the adapter, and see what was sent."""

from harness.hosts.address import parse_address
from harness.hosts.github.api import GitHubApi


def connect(site, **changes):
    environ = {name: value for name, value in (site.environ | changes).items() if value}
    return GitHubApi(parse_address(site.url, environ), environ)


def sent(site, method, ending=""):
    return [s for m, path, s in site.requests if m == method and path.endswith(ending)]


def merge(api, pull, method="squash"):
    return api.merge(pull.number, pull.head, method, "Raise VAT", "Why.")
