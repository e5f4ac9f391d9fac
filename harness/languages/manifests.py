"""A manifest or a lock file, in one form for every package manager."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from harness.languages.documents import KeyPath

DependencyRole = Literal["runtime", "development", "locked", "checksum"]
ANY_PACKAGE = "*"  # as the package that needs another, where the file does not say which
# A file that a package ships only to be read by people. Its licence is not one.
SHIPPED_NOTES = re.compile(
    r"(?i)(readme|changes|changelog|history|news|authors|contributing|security)(\.(md|rst|txt))?"
)


class Dependency(NamedTuple):
    name: str
    version: str  # or a range of versions
    role: DependencyRole
    source: str = ""  # all else that says what is installed; empty for the default registry
    group: str = ""  # the list that it is in
    checksums: frozenset[str] = frozenset()
    has_install_script: bool = False


@dataclass(frozen=True)
class Manifest:
    """Whatever a reader does not know goes into `settings`, and so may not change."""

    version: str = ""  # the project's own
    dependencies: Sequence[Dependency] = ()
    needs: Collection[tuple[str, str]] = ()  # a locked package's name, and one that it needs
    description: object = None  # what only people read
    linting: object = None  # the settings of linters and formatters
    settings: Mapping[KeyPath, str] = field(default_factory=dict)
    registrations: Collection[str] = ()  # that make tests run, so they may come but not go

    def __post_init__(self) -> None:
        """A reader passes on what the file has, which may be a number or a list."""
        named = ((d.name, d.version, d.source, d.group, *d.checksums) for d in self.dependencies)
        if not all(isinstance(text, str) for row in (*named, *self.needs) for text in row):
            raise TypeError("A package's name, version or source is not text.")


class ManifestFormat(NamedTuple):
    path: str  # a regular expression for the end of a path
    read: Callable[[str], Manifest]
    # Regular expressions for its lines that name a dependency, and that say how tests run, where
    # the common ones do not fit.
    requirement: str = ""
    runner_setting: str = ""


def split_version(entry: str | Mapping[str, Any]) -> tuple[str, str]:
    """Return the version of a dependency in Poetry's or Cargo's form, and its other options."""
    options = {"version": entry} if isinstance(entry, str) else dict(entry)
    version = str(options.pop("version", ""))
    return version, ", ".join(f"{key} = {value}" for key, value in sorted(options.items()))


def pop_keys(table: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    return {key: table.pop(key) for key in keys if key in table}
