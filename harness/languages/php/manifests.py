"""Read composer.json and composer.lock."""

import re
from typing import Any

from harness.languages.documents import flatten, read_json
from harness.languages.manifests import (
    Dependency,
    DependencyRole,
    Manifest,
    ManifestFormat,
    pop_keys,
)

_DESCRIPTIVE = ("description", "keywords", "homepage", "readme", "authors", "support", "funding")
_LISTS: dict[str, DependencyRole] = {"require": "runtime", "require-dev": "development"}
_NUMBERS = re.compile(r"[\d\s.,|^~<>=!*v-]*")


def read_package(text: str) -> Manifest:
    document, dependencies = read_json(text), []
    for group, role in _LISTS.items():
        table = document.pop(group, {})
        # PHP and its extensions are no packages, so they stay settings.
        for name in [name for name in table if "/" in name]:
            version = str(table.pop(name))
            source = "" if _NUMBERS.fullmatch(version) else version  # such as a branch
            dependencies.append(Dependency(name, version, role, source, group))
        document |= {group: table} if table else {}
    version = str(document.pop("version", ""))
    description = pop_keys(document, (*_DESCRIPTIVE, "suggest"))
    return Manifest(version, dependencies, (), description, settings=flatten(document))


def read_lock(text: str) -> Manifest:
    document, dependencies, needs = read_json(text), [], []
    for package in (*document.pop("packages"), *(document.pop("packages-dev", None) or ())):
        name, places = package["name"], [package.get(key) or {} for key in ("dist", "source")]
        origin = " ".join(_find_origin(place) for place in places if place)
        # An archive is fetched by its commit, which serves as its checksum.
        commits = frozenset([" ".join(str(place.get("reference")) for place in places)])
        is_a_plugin = package.get("type") == "composer-plugin"
        dependencies.append(
            Dependency(name, package["version"], "locked", origin, "", commits, is_a_plugin)
        )
        needs += [(name, need) for need in package.get("require", ())]
    return Manifest("", dependencies, needs, settings=flatten(pop_keys(document, ["aliases"])))


def _find_origin(place: dict[str, Any]) -> str:
    """Anybody can publish at a code host, so the repository counts. The commit does not."""
    return str(place["url"]).removesuffix(str(place.get("reference")))


MANIFESTS = (
    ManifestFormat(r"composer\.json", read_package),
    ManifestFormat(r"composer\.lock", read_lock),
)
