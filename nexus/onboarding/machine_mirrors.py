"""Read the mirrors and certificates that this machine's package managers are set to use.

Only addresses and the paths of certificates come out of here. A login is noticed, and left behind.
"""

import re
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from harness.base.errors import InputError
from harness.base.text import numbered_names
from harness.config.mirrors import is_mirror_name, is_mirror_url
from harness.config.parsing import parse_toml, read_text
from harness.languages.project import get_table
from harness.workspaces.mirrors import read_certificates, read_system_certificates
from nexus.onboarding.documents import get_list, get_string, parse_ini

# A password may hold a slash. After a host and a port, an `@` is part of the path.
_LOGIN = re.compile(r"(?<=://)([^/:]*:(?!\d+/).*@|[^/]*@)")


class RegistrySettings(NamedTuple):
    """One package manager's, as they were written."""

    urls: dict[str, str]  # by their names in `workspace.mirrors`
    certificates: tuple[str, ...] = ()
    logins: tuple[str, ...] = ()  # the hosts for which it keeps one


class MachineMirror(NamedTuple):
    name: str
    url: str  # with no login; empty if a sandbox cannot use it
    warning: str = ""


@dataclass(frozen=True)
class Machine:
    environ: Mapping[str, str]
    etc: Path = Path("/etc")

    @property
    def home(self) -> Path:
        return Path(self.environ.get("HOME") or Path.home())

    @property
    def config_home(self) -> Path:
        return Path(self.environ.get("XDG_CONFIG_HOME") or self.home / ".config")

    def get_first(self, *variables: str) -> str:
        return next(filter(None, map(self.environ.get, variables)), "")

    def list_values(self, *variables: str) -> tuple[str, ...]:
        return tuple(self.environ.get(name, "") for name in variables)


def find_mirrors(machine: Machine, ecosystem: str) -> tuple[list[MachineMirror], list[str]]:
    """Return an ecosystem's mirrors, and the files of certificates that the system lacks."""
    settings = _READERS[ecosystem](machine)
    netrc = _read(Path(machine.get_first("NETRC") or machine.home / ".netrc"))
    logins = {*settings.logins, *re.findall(r"\bmachine\s+(\S+)", netrc)}
    named = ((name, url) for name, url in settings.urls.items() if url and is_mirror_name(name))
    paths = [*settings.certificates, machine.get_first("SSL_CERT_FILE")]
    trusted = set(read_system_certificates())
    certificates = [
        str(Path(path).expanduser().absolute())
        for path in dict.fromkeys(filter(None, paths))
        if not trusted.issuperset(read_certificates(Path(path)))
    ]
    return [_vet(name, url, logins) for name, url in named], certificates


def _vet(name: str, written: str, logins: set[str]) -> MachineMirror:
    """No warning quotes the address as it was written, since that may hold a password."""
    url = _LOGIN.sub("", written).partition("?")[0]
    if written.startswith(("file:", "/")):
        return MachineMirror(
            name, "", f"This machine's `{name}` index is a folder, and is not used."
        )
    if not is_mirror_url(url):
        why = "is no plain http or https address, so it is not used"
        return MachineMirror(name, "", f"This machine's `{name}` mirror {why}.")
    host = urlsplit(url).hostname or ""
    if host in ("localhost", "127.0.0.1", "::1"):
        return MachineMirror(
            name,
            "",
            f"This machine's `{name}` mirror is on {host}, which in a sandbox is the sandbox "
            f"itself. To use it, give another address of it as `workspace.mirrors.{name}`.",
        )
    if url == written and host not in logins:
        return MachineMirror(name, url)
    return MachineMirror(
        name,
        url,
        f"This machine logs in to {host}. No login is copied into a sandbox, where agents could "
        "read it. If `setup` is refused there, allow anonymous reads from this machine, or set "
        f"`workspace.mirrors.{name}` to a proxy that adds the login.",
    )


def _read(path: Path) -> str:
    with suppress(InputError):
        return read_text(path) if path.is_file() else ""
    return ""


def _parse_toml(text: str) -> dict[str, Any]:
    with suppress(InputError):
        return parse_toml(text, "")
    return {}


def name_indexes(main: str, extras: list[str]) -> dict[str, str]:
    return {"pypi": main, **dict(zip(numbered_names("pypi-extra"), extras, strict=False))}


def _read_pip(machine: Machine) -> RegistrySettings:
    folders = (
        machine.etc / "xdg/pip",
        machine.etc,
        machine.home / ".pip",
        machine.config_home / "pip",
    )
    paths = [
        *(folder / "pip.conf" for folder in folders),
        Path(machine.get_first("PIP_CONFIG_FILE")),
    ]
    files = [parse_ini(_read(path)) for path in paths]
    options = {
        key.replace("_", "-"): value
        for section in ("global", "install")
        for file in files
        for key, value in file.get(section, {}).items()
    }

    def get(key: str) -> str:
        return machine.get_first(f"PIP_{key.upper().replace('-', '_')}") or options.get(key, "")

    urls = name_indexes(get("index-url"), get("extra-index-url").split())
    return RegistrySettings(urls, (get("cert"), machine.get_first("REQUESTS_CA_BUNDLE")))


def list_uv_indexes(settings: dict[str, Any]) -> tuple[str, list[str]]:
    """Return the index that replaces PyPI, and the others."""
    settings = get_table(settings, "pip") | settings
    indexes = [get_table(each) for each in get_list(settings.get("index"))]
    defaults = (get_string(each, "url") for each in indexes if each.get("default"))
    extras = [get_string(each, "url") for each in indexes if not each.get("default")]
    extras += map(str, get_list(settings.get("extra-index-url")))
    return next(defaults, get_string(settings, "index-url")), extras


def _read_uv(machine: Machine) -> RegistrySettings:
    paths = [folder / "uv/uv.toml" for folder in (machine.etc, machine.config_home)]
    settings: dict[str, Any] = {}
    for path in (*paths, Path(machine.get_first("UV_CONFIG_FILE"))):
        settings |= _parse_toml(_read(path))
    main, extras = list_uv_indexes(settings)
    main = machine.get_first("UV_DEFAULT_INDEX", "UV_INDEX_URL") or main
    extras += " ".join(machine.list_values("UV_INDEX", "UV_EXTRA_INDEX_URL")).split()
    # An index may be given as `name=url`, and one that only some packages ask for is no mirror.
    explicit = [
        each.get("url")
        for each in map(get_table, get_list(settings.get("index")))
        if each.get("explicit")
    ]
    urls = ["" if main in explicit else main, *(url for url in extras if url not in explicit)]
    main, *extras = (re.sub(r"^[\w-]+=", "", url) for url in urls)
    has_login = any(re.fullmatch(r"UV_INDEX_\w+_PASSWORD", name) for name in machine.environ)
    logins = tuple(map(get_host, [main, *extras])) if has_login else ()
    return RegistrySettings(name_indexes(main, extras), logins=logins)


def _read_python(machine: Machine) -> RegistrySettings:
    """A mirror that either pip or uv has is meant for both."""
    pip, uv = _read_pip(machine), _read_uv(machine)
    main = pip.urls.pop("pypi") or uv.urls["pypi"]
    extras = (url for name, url in (*pip.urls.items(), *uv.urls.items()) if name != "pypi")
    urls = name_indexes(main, list(dict.fromkeys(extras)))
    return RegistrySettings(urls, pip.certificates, uv.logins)


def parse_npmrc(text: str) -> dict[str, str]:
    pairs = re.findall(r"(?m)^[ \t]*([^#;=\s]+)[ \t]*=[ \t]*(.*?)\s*$", text)
    return {key: value.strip("\"'") for key, value in pairs}


def list_npm_registries(options: Mapping[str, str]) -> dict[str, str]:
    scoped = {k.removesuffix(":registry"): v for k, v in options.items() if k.endswith(":registry")}
    return {"npm": options.get("registry", ""), **scoped}


def _read_npm(machine: Machine) -> RegistrySettings:
    variables = {
        name.lower().removeprefix("npm_config_"): value
        for name, value in machine.environ.items()
        if name.lower().startswith("npm_config_")
    }
    node = shutil.which("node", path=machine.get_first("PATH"))
    beside_node = [Path(node).resolve().parent.parent / "etc/npmrc"] if node else []
    paths = (
        *beside_node,
        Path(variables.get("globalconfig") or machine.etc / "npmrc"),
        Path(variables.get("userconfig") or machine.home / ".npmrc"),
    )
    options = parse_npmrc("\n".join(map(_read, paths))) | variables
    urls = list_npm_registries(options)
    # A login that names no host is for the main registry.
    places = (key.rpartition(":")[0] for key in options if re.search(r"(^|:)_(auth|password)", key))
    logins = tuple(get_host(place or urls["npm"]) for place in places)
    certificates = (options.get("cafile", ""), machine.get_first("NODE_EXTRA_CA_CERTS"))
    return RegistrySettings(urls, certificates, logins)


def _read_go(machine: Machine) -> RegistrySettings:
    written = _read(Path(machine.get_first("GOENV") or machine.config_home / "go/env"))
    proxies = machine.get_first("GOPROXY") or "".join(
        re.findall(r"(?m)^GOPROXY=(.*)", written)[-1:]
    )
    first = re.split("[,|]", proxies)[0].strip()
    return RegistrySettings({"go": "" if first in ("direct", "off") else first})


def find_cargo_source(settings: dict[str, Any]) -> tuple[str, str]:
    """Return the name and the address of what replaces crates.io. A folder has no address."""
    sources, name = get_table(settings, "source"), "crates-io"
    for _ in sources:  # a replacement may be replaced in turn
        name = get_string(get_table(sources, name), "replace-with") or name
    url = get_string(get_table(sources, name), "registry")
    return name, url or get_string(get_table(settings, "registries", name), "index")


def _read_cargo(machine: Machine) -> RegistrySettings:
    home = Path(machine.get_first("CARGO_HOME") or machine.home / ".cargo")

    def load(stem: str) -> dict[str, Any]:
        return _parse_toml(_read(home / stem) or _read(home / f"{stem}.toml"))

    settings = load("config")
    name, url = find_cargo_source(settings)
    variable = f"CARGO_REGISTRIES_{name.upper().replace('-', '_')}_TOKEN"
    tables = (get_table(each, "registries", name) for each in (settings, load("credentials")))
    has_login = variable in machine.environ or any("token" in table for table in tables)
    certificate = machine.get_first("CARGO_HTTP_CAINFO") or get_string(
        get_table(settings, "http"), "cainfo"
    )
    return RegistrySettings({"cargo": url}, (certificate,), (get_host(url),) if has_login else ())


def get_host(url: str) -> str:
    with suppress(ValueError):
        return urlsplit(url).hostname or ""
    return ""


_READERS: dict[str, Callable[[Machine], RegistrySettings]] = {
    "pypi": _read_python,
    "npm": _read_npm,
    "go": _read_go,
    "cargo": _read_cargo,
}
