"""Parses the address of a repository or pull request on one of the configured servers."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from harness.base.errors import InputError
from harness.base.text import one_line

HostKind = Literal["github", "gitea"]

GITHUB_URL = "https://github.com"
GITHUB_LOGINS = ("GITHUB_APP_ID", "GITHUB_TOKEN_COMMAND", "GITHUB_TOKEN", "GH_TOKEN")
_NAME = r"([A-Za-z0-9_][\w.-]*/(?!\.\.?(?:/|#|$))[\w.-]+?)"
_REPOSITORY = re.compile(rf"{_NAME}(?:\.git)?/?", re.ASCII)
_PULL = re.compile(r"(.+?)(?:#|/pulls?/)([1-9][0-9]{0,9})(?:/(?:files|commits)?)?")


class RepoAddress(NamedTuple):
    kind: HostKind
    server: str
    name: str  # OWNER/REPO

    @property
    def url(self) -> str:
        return f"{self.server}/{self.name}"


def list_servers(environ: Mapping[str, str]) -> dict[HostKind, str]:
    """List the servers, the default first. A credential goes only to the server named for it."""
    github = environ.get("GITHUB_SERVER_URL", "").strip().rstrip("/") or GITHUB_URL
    gitea = environ.get("GITEA_URL", "").strip().rstrip("/")
    # A login would be stored with the tenant, printed and exported.
    for variable, url in ("GITHUB_SERVER_URL", github), ("GITEA_URL", gitea):
        if "@" in url:
            raise InputError(f"{variable} must have no login in it. Set the token's own variable.")
    known: dict[HostKind, str] = {"gitea": gitea, "github": github} if gitea else {"github": github}
    return dict(reversed(known.items())) if any(map(environ.get, GITHUB_LOGINS)) else known


def is_url(given: str) -> bool:
    return bool(re.match(r"(?!file:)[a-z+]+://|[\w.-]+@[\w.-]+:", given))


def is_remote(given: str) -> bool:
    """Does it look like a URL, or like OWNER/REPO?"""
    return is_url(given) or bool(_REPOSITORY.fullmatch(given))


def parse_address(given: str, environ: Mapping[str, str]) -> RepoAddress:
    known = list_servers(environ)
    for kind, server in known.items():
        host = re.escape(server.partition("://")[2])
        prefix = re.match(rf"(?i){re.escape(server)}/|git@{host}:|ssh://git@{host}/", given)
        if prefix and (found := _REPOSITORY.fullmatch(given, prefix.end())):
            return RepoAddress(kind, server, found[1])
    if found := _REPOSITORY.fullmatch(given):
        return RepoAddress(*next(iter(known.items())), found[1])
    shown = redact_login(given)
    if re.match(r"(?is)https?://.*@", given):
        raise InputError(f"Write {shown} without a login, and set GITHUB_TOKEN or GITEA_TOKEN.")
    raise InputError(
        f"{shown} is not a repository on {' or '.join(known.values())}. For another server, set "
        "GITHUB_SERVER_URL or GITEA_URL; or clone it first."
    )


def parse_pull(given: str, environ: Mapping[str, str]) -> tuple[RepoAddress, int]:
    if not (found := _PULL.fullmatch(given.strip())):
        raise InputError(f"--pr takes OWNER/REPO#NUMBER or a URL, not `{redact_login(given)}`.")
    return parse_address(found[1], environ), int(found[2])


def redact_login(given: str) -> str:
    """Remove the login from a URL, up to the last `@`, since a password may hold a slash."""
    return one_line(re.sub(r"(?s)//.*@", "//", given))
