"""Checks an installed npm tree for what npm's own options do not refuse."""

import json
import platform
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_INSTALL_SCRIPTS = {"preinstall", "install", "postinstall"}
_CPUS = {"x86_64": "x64", "aarch64": "arm64"}


def find_install_scripts(folder: Path) -> Iterator[str]:
    """Yield the packages with install scripts, by their own files: a registry may omit them."""
    for path in _list_installed(folder):
        scripts = json.loads((folder / path / "package.json").read_bytes()).get("scripts") or ()
        if _INSTALL_SCRIPTS.intersection(scripts) or (folder / path / "binding.gyp").exists():
            yield _get_package_name(path)


def find_url_dependencies(folder: Path) -> Iterator[str]:
    """Yield the dependencies that are given as a URL, and so have no publication date."""
    for about in _list_installed(folder).values():
        for kind in ("dependencies", "optionalDependencies", "peerDependencies"):
            wanted = about.get(kind, {}).items()
            yield from (name for name, version in wanted if re.match(r"(?!npm:).*[:/]", version))


def find_missing_binaries(folder: Path) -> Iterator[str]:
    """Yield this machine's optional binary packages that npm failed to fetch and skipped."""
    installed, cpu = _list_installed(folder), _CPUS.get(platform.machine())
    for path, about in _read_lock_file(folder / "package-lock.json").items():
        is_ours = "linux" in about.get("os", ()) and cpu in about.get("cpu", ())
        if is_ours and "musl" not in path and path not in installed:
            yield _get_package_name(path)


def _list_installed(folder: Path) -> dict[str, Any]:
    listed = _read_lock_file(folder / "node_modules/.package-lock.json")
    return {path: about for path, about in listed.items() if (folder / path).exists()}


def _read_lock_file(lock: Path) -> dict[str, Any]:
    return dict(json.loads(lock.read_bytes())["packages"])


def _get_package_name(path: str) -> str:
    return path.rpartition("node_modules/")[2]
