"""Read Cargo.toml and Cargo.lock."""

from collections.abc import Iterator
from typing import Any

from harness.languages.documents import flatten, read_toml
from harness.languages.manifests import (
    Dependency,
    DependencyRole,
    Manifest,
    ManifestFormat,
    pop_keys,
    split_version,
)

_DESCRIPTIVE = (
    *("description", "authors", "documentation", "homepage", "repository", "readme"),
    *("keywords", "categories"),
)
_ROLES: dict[str, DependencyRole] = {
    "dependencies": "runtime",
    "build-dependencies": "runtime",
    "dev-dependencies": "development",
}


def read_manifest(text: str) -> Manifest:
    document = read_toml(text)
    workspace = document.get("workspace", {})
    packages = (document.get("package", {}), workspace.get("package", {}))
    versions = [p.pop("version") for p in packages if isinstance(p.get("version"), str)]
    description = [pop_keys(package, _DESCRIPTIVE) for package in packages]
    description += [pop_keys(document, ["badges"])]
    description += [pop_keys(packages[0].get("metadata", {}), ["docs", "playground"])]
    if not packages[0].get("metadata"):
        packages[0].pop("metadata", None)
    tables = {"": document, "workspace": workspace, **document.get("target", {})}
    dependencies = [d for place, table in tables.items() for d in _pop_dependencies(place, table)]
    version = versions[0] if versions else ""
    return Manifest(version, dependencies, (), description, settings=flatten(document))


def _pop_dependencies(place: str, table: dict[str, Any]) -> Iterator[Dependency]:
    for group, role in _ROLES.items():
        for name, entry in table.pop(group, {}).items():
            version, source = split_version(entry)
            yield Dependency(name, version, role, source, f"{place} {group}")


def read_lock(text: str) -> Manifest:
    document = read_toml(text)
    document.pop("version", None)
    # The project's own crates have no source, and their manifests speak for them.
    packages = [package for package in document.pop("package", ()) if "source" in package]
    dependencies = [
        Dependency(
            p["name"],
            p["version"],
            "locked",
            p["source"],
            "",
            frozenset(p.get("checksum", "").split()),
        )
        for p in packages
    ]
    needs = [(p["name"], need.split()[0]) for p in packages for need in p.get("dependencies", ())]
    return Manifest("", dependencies, needs, settings=flatten(document))


MANIFESTS = (
    ManifestFormat(r"Cargo\.toml", read_manifest),
    ManifestFormat(r"Cargo\.lock", read_lock),
)
