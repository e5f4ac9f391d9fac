"""Read package.json, and the lock files of npm, pnpm and Yarn."""

import json
import re
from collections.abc import Iterator
from typing import Any

from harness.languages.documents import flatten, read_json, read_yaml
from harness.languages.manifests import (
    SHIPPED_NOTES,
    Dependency,
    DependencyRole,
    Manifest,
    ManifestFormat,
    pop_keys,
)

_DESCRIPTIVE = (
    *("description", "keywords", "homepage", "bugs", "repository", "funding"),
    *("author", "contributors", "maintainers"),
)
_LINTING = ("eslintConfig", "eslintIgnore", "prettier", "xo", "standard")
_ROLES: dict[str, DependencyRole] = {
    **dict.fromkeys(("dependencies", "optionalDependencies", "peerDependencies"), "runtime"),
    **dict.fromkeys(("overrides", "resolutions"), "runtime"),
    "devDependencies": "development",
}
_NEEDS = ("dependencies", "optionalDependencies", "peerDependencies")
_RANGE = re.compile(r"[\^~<>=v ]*\d[\w.+\-^~<>=|* ]*(?<!\.tgz)(?<!\.tar)(?<!\.gz)")
# npm ships the licence whether or not `files` names it.
_NO_CODE = re.compile(rf"{SHIPPED_NOTES.pattern}|licen[cs]e(\.(md|txt))?")
_PUBLIC_REGISTRIES = ("https://registry.npmjs.org", "https://registry.yarnpkg.com")


def read_package(text: str) -> Manifest:
    document = read_json(text)
    dependencies = [
        _read_range(name, wanted, role, group)
        for group, role in _ROLES.items()
        for name, wanted in document.pop(group, {}).items()
    ]
    if manager := document.pop("packageManager", ""):
        name, _, wanted = manager.partition("@")
        dependencies.append(_read_range(name, wanted, "development", "packageManager"))
    # The first condition that matches wins, so their order counts.
    document |= {
        key: json.dumps(document[key]) for key in ("exports", "imports") if key in document
    }
    version = str(document.pop("version", ""))
    description, linting = pop_keys(document, _DESCRIPTIVE), pop_keys(document, _LINTING)
    if shipped := document.get("files"):
        description["files"] = [name for name in shipped if _NO_CODE.fullmatch(name)]
        document["files"] = [name for name in shipped if not _NO_CODE.fullmatch(name)]
    return Manifest(version, dependencies, (), description, linting, flatten(document))


def _read_range(name: str, wanted: object, role: DependencyRole, group: str = "") -> Dependency:
    """Anything but a range of versions is a source: a URL, a path, an alias or a tag."""
    if isinstance(wanted, str) and _RANGE.fullmatch(wanted):
        return Dependency(name, wanted, role, "", group)
    return Dependency(name, "", role, str(wanted), group)


def _find_registry(name: str, version: str, url: str) -> str:
    """Return the whole URL, unless it is that of this very version of this very package."""
    registry = url.removesuffix(f"/{name}/-/{name.rpartition('/')[2]}-{version}.tgz")
    return "" if registry != url and registry in _PUBLIC_REGISTRIES else registry


def _lock(name: str, version: str, url: str, checksum: str, has_script: object) -> Dependency:
    source = _find_registry(name, version, url) or _read_range(name, version, "locked").source
    sums = frozenset(checksum.split())
    return Dependency(name, version, "locked", source, "", sums, bool(has_script))


def _list_needs(name: str, entry: dict[str, Any]) -> list[tuple[str, str]]:
    return [(name, need) for group in (*_NEEDS, "requires") for need in entry.get(group, ())]


def read_npm_lock(text: str) -> Manifest:
    document, dependencies, needs = read_json(text), [], []
    for name, entry in _list_npm_entries(document):
        real_name, version = entry.get("name", name), entry.get("version", "")
        url, script = entry.get("resolved", ""), entry.get("hasInstallScript")
        found = _lock(real_name, version, url, entry.get("integrity", ""), script)
        if real_name != name:
            found = found._replace(name=name, source=f"npm:{real_name} {found.source}".strip())
        dependencies.append(found)
        needs += _list_needs(name, entry)
    return Manifest(str(document.get("version", "")), dependencies, needs)


def _list_npm_entries(document: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    for place, entry in document.get("packages", {}).items():
        if "node_modules/" in place:  # the others are the project's own
            yield place.rpartition("node_modules/")[2], entry
    nested = list(document.get("dependencies", {}).items())  # the format of npm 6
    for name, entry in nested:
        yield name, entry
        nested += entry.get("dependencies", {}).items()


def _split_name(key: str) -> tuple[str, str]:
    """Split `@scope/name@1.0.0(peer@2.0.0)` into the name and the version."""
    key = key.removeprefix("/").partition("(")[0]
    name, _, version = key[1:].partition("@")
    return key[:1] + name, version


def read_pnpm_lock(text: str) -> Manifest:
    document, dependencies, needs = read_yaml(text), [], []
    packages = document.pop("packages", {})
    for key, entry in packages.items():
        resolution = dict(entry["resolution"])
        checksum = resolution.pop("integrity", "")
        url = " ".join(map(str, resolution.values()))
        dependencies.append(_lock(*_split_name(key), url, checksum, entry.get("requiresBuild")))
    for key, entry in (*packages.items(), *document.pop("snapshots", {}).items()):
        needs += _list_needs(_split_name(key)[0], entry)
    importers = document.pop("importers", None) or {".": pop_keys(document, _ROLES)}
    for place, importer in importers.items():
        for group in ("dependencies", "devDependencies", "optionalDependencies"):
            for name, entry in importer.get(group, {}).items():
                version = entry["version"].partition("(")[0]
                dependencies.append(_read_range(name, version, "development", f"{place} {group}"))
    pop_keys(document, ("lockfileVersion", "overrides", "catalogs"))  # which only repeat others
    return Manifest("", dependencies, needs, settings=flatten(document))


def read_yarn_lock(text: str) -> Manifest:
    is_classic = not re.search(r"(?m)^__metadata:", text)
    entries = _parse_classic_yarn(text) if is_classic else read_yaml(text)
    entries.pop("__metadata", None)
    dependencies, needs = [], []
    for key, entry in entries.items():
        name, version = _split_name(key)[0], str(entry["version"])
        source = entry["resolved" if is_classic else "resolution"]
        source = re.sub(r"(?<=\.tgz)#[0-9a-f]{40}$", "", source)  # a checksum, and not a commit
        if source.startswith(f"{name}@workspace:"):
            continue
        is_own_patch = source.startswith(f"{name}@patch:{name}@npm%3A{version}#optional!builtin<")
        if is_own_patch or source == f"{name}@npm:{version}":
            source = ""
        checksum = entry.get("integrity") or entry.get("checksum", "")
        dependencies.append(_lock(name, version, source, checksum, False))
        needs += _list_needs(name, entry)
    return Manifest("", dependencies, needs)


def _parse_classic_yarn(text: str) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    tables = [entries]  # those that are open, by depth
    for line in text.split("\n"):
        if (content := line.strip().replace('"', "")) and not content.startswith("#"):
            del tables[(len(line) - len(line.lstrip())) // 2 + 1 :]
            if content.endswith(":"):
                tables.append(tables[-1].setdefault(content[:-1], {}))
            else:
                key, _, value = content.partition(" ")
                tables[-1][key] = value
    return entries


MANIFESTS = (
    ManifestFormat(r"package\.json", read_package),
    ManifestFormat(r"(package-lock|npm-shrinkwrap)\.json", read_npm_lock),
    ManifestFormat(r"pnpm-lock\.yaml", read_pnpm_lock),
    ManifestFormat(r"yarn\.lock", read_yarn_lock),
)
