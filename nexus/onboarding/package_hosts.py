"""Work out the hosts that `setup` will download from, without running it."""

import ipaddress
import re
import socket
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from harness.config.egress import EgressAllowlist, parse_egress_rule
from harness.languages.project import DetectedProject, get_table, read_manifest
from nexus.onboarding.documents import get_list, get_string
from nexus.onboarding.gates.records import RepositoryFiles
from nexus.onboarding.machine_mirrors import (
    find_cargo_source,
    list_npm_registries,
    list_uv_indexes,
    parse_npmrc,
)

_MAX_HOSTS = 20  # that one repository may name
_NEEDS_NO_NETWORK = re.compile(r"--(offline|no-index|local)\b")
_NPM = "https://registry.npmjs.org/"


class _OwnSources(NamedTuple):
    """What the repository's own files say. They win over any mirror."""

    main: str | None = None  # in place of the public registry; empty if none is needed
    others: tuple[str, ...] = ()


class Ecosystem(NamedTuple):
    name: str  # of its mirror
    installs: str  # a regular expression for a command that downloads from it
    public: tuple[str, ...]
    read_sources: Callable[[RepositoryFiles, str], _OwnSources]


def _read_pip_sources(files: RepositoryFiles, command: str) -> _OwnSources:
    listed = (files.read(path) for path in re.findall(r"-r +([\w./-]+)", command))
    text = "\n".join([command, *listed])
    main = re.findall(r"(?m)^[^#\n]*?(?:--index-url|(?<!\S)-i)[ =]+(\S+)", text)
    extras = re.findall(r"(?m)^[^#\n]*?--extra-index-url[ =]+(\S+)", text)
    if "poetry run" in command and _read_poetry_sources(files, command).main == "":
        main = [""]  # a project that shuns PyPI has most likely installed the package already
    return _OwnSources(main[-1] if main else None, tuple(extras))


def _read_uv_sources(files: RepositoryFiles, command: str) -> _OwnSources:
    settings = get_table(read_manifest(files.read, "pyproject.toml"), "tool", "uv")
    main, extras = list_uv_indexes(settings | read_manifest(files.read, "uv.toml"))
    # uv takes a locked file from where the lock says, whatever the mirror.
    locked = re.findall(r'\burl = "(https?://[^/"]+)', files.read("uv.lock"))
    return _OwnSources(main or None, (*extras, *dict.fromkeys(locked)))


def _read_poetry_sources(files: RepositoryFiles, command: str) -> _OwnSources:
    """Poetry reads no other tool's settings, so it uses PyPI unless the project says otherwise."""
    poetry = get_table(read_manifest(files.read, "pyproject.toml"), "tool", "poetry")
    sources = [get_table(each) for each in get_list(poetry.get("source"))]
    urls = [get_string(each, "url") or "https://pypi.org/" for each in sources]
    replaces = any(each.get("priority", "primary") in ("primary", "default") for each in sources)
    return _OwnSources("" if replaces else "https://pypi.org/", tuple(urls))


def _read_npm_sources(files: RepositoryFiles, command: str) -> _OwnSources:
    registries = list_npm_registries(parse_npmrc(files.read(".npmrc")))
    locks = files.read("package-lock.json") + files.read("yarn.lock")
    resolved = re.findall(r'resolved"?:? "(https?://[^/"]+/)', locks)
    # npm takes the public registry's name in a lock file for whichever registry is set.
    others = [url for url in dict.fromkeys(resolved) if url != _NPM]
    return _OwnSources(registries.pop("npm") or None, (*registries.values(), *others))


def _read_yarn_sources(files: RepositoryFiles, command: str) -> _OwnSources:
    settings = f"{files.read('.yarnrc.yml')}\n{files.read('.yarnrc')}"
    own = re.search(r"""(?m)^(?:npmRegistryServer:|registry) +["']?([^\s"']+)""", settings)
    sources = _read_npm_sources(files, command)
    return sources._replace(main=own[1]) if own else sources


def _read_cargo_sources(files: RepositoryFiles, command: str) -> _OwnSources:
    name, url = find_cargo_source(read_manifest(files.read, ".cargo/config.toml"))
    manifests = (files.read(path) for path in files.paths if path.endswith("Cargo.toml"))
    has_no_crates = not any("dependencies" in text for text in manifests)
    return _OwnSources(url if name != "crates-io" or has_no_crates else None)


_PYPI = ("pypi.org", "files.pythonhosted.org")
ECOSYSTEMS = (
    Ecosystem("pypi", r"\buv (sync|pip install)\b", _PYPI, _read_uv_sources),
    Ecosystem("pypi", r"\bpoetry install\b", _PYPI, _read_poetry_sources),
    Ecosystem("pypi", r"\bpip3? install\b", _PYPI, _read_pip_sources),
    Ecosystem(
        "npm", r"\b(npm|pnpm) (ci|install|add)\b", ("registry.npmjs.org",), _read_npm_sources
    ),
    Ecosystem("npm", r"\byarn install\b", ("registry.yarnpkg.com",), _read_yarn_sources),
    Ecosystem(
        "go",
        r"\bgo (mod download|install)\b",
        ("proxy.golang.org", "sum.golang.org"),
        lambda files, command: _OwnSources(),
    ),
    Ecosystem(
        "cargo", r"\bcargo fetch\b", ("index.crates.io", "static.crates.io"), _read_cargo_sources
    ),
)


def list_downloads(setup: str) -> list[tuple[Ecosystem, str]]:
    """List the commands of `setup` that download packages, each with its ecosystem."""
    commands = (c for c in re.split(r"&&|[;\n]", setup) if not _NEEDS_NO_NETWORK.search(c))
    matches = (
        (next((e for e in ECOSYSTEMS if re.search(e.installs, c)), None), c) for c in commands
    )
    return [(ecosystem, command) for ecosystem, command in matches if ecosystem]


def predict_hosts(
    setup: str, files: RepositoryFiles, mirrors: Mapping[str, str], projects: list[DetectedProject]
) -> list[str]:
    hosts: list[str] = []
    for ecosystem, command in list_downloads(setup):
        own = ecosystem.read_sources(files, command)
        public = f"https://{ecosystem.public[0]}/"
        main = mirrors.get(ecosystem.name, public) if own.main is None else own.main
        prefix = {"pypi": "pypi-", "npm": "@"}.get(ecosystem.name)
        more = [url for name, url in mirrors.items() if prefix and name.startswith(prefix)]
        for entry in filter(None, map(to_egress_entry, [main, *more, *own.others[:_MAX_HOSTS]])):
            hosts += ecosystem.public if entry == ecosystem.public[0] else [entry]
    # Of other package managers, only the public hosts are known.
    known = {host for ecosystem in ECOSYSTEMS for host in ecosystem.public}
    for project in projects:
        is_used = project.setup and project.setup in setup
        if (
            is_used
            and known.isdisjoint(project.hosts)
            and not _NEEDS_NO_NETWORK.search(project.setup)
        ):
            hosts += project.hosts
    return list(dict.fromkeys(hosts))


def to_egress_entry(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url.strip("'\""))
        host, port = parts.hostname or "", parts.port
        if parts.scheme.endswith(("http", "https")) and is_valid_host(host):
            return _add_port(host, port)
    return ""


def _add_port(host: str, port: int | None) -> str:
    if port in (None, 80, 443):
        return host
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_valid_host(host: str) -> bool:
    """The name came from a repository or a sandbox, which can ask for anything."""
    with suppress(ValueError):
        return not set(host) & set("*/") and bool(parse_egress_rule(host))
    return False


def list_private_addresses(urls: Iterable[str]) -> list[str]:
    """A company's mirror often has a private address, which must be allowed beside its name."""
    found, nothing = [], EgressAllowlist([])
    for url in urls:
        with suppress(OSError, ValueError):
            host, port = urlsplit(url).hostname or "", urlsplit(url).port
            for *_, (address, *_) in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM):
                if not nothing.allows_address(host, ipaddress.ip_address(address), port or 443):
                    found.append(_add_port(str(address), port))
    return list(dict.fromkeys(found))


def drop_allowed(entries: Iterable[str], egress: Iterable[str]) -> tuple[str, ...]:
    """Leave out those that a rule covers already, as `*.example.com` does."""
    allowed = EgressAllowlist(egress)
    rules = {entry: parse_egress_rule(entry) for entry in entries}
    return tuple(
        entry
        for entry, rule in rules.items()
        if not allowed.allows_host(str(rule.target).partition("/")[0], rule.ports[-1])
    )
