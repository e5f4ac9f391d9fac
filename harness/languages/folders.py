"""Detect the projects of a repository that keeps each in a folder, such as `backend`."""

import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import chain

from harness.languages.project import NOT_THE_PRODUCT, DetectedProject, FileReader

MAX_FOLDERS = 4

_HELPERS = ("tools", "scripts", "hack", "ci", "test", "tests")

Detector = Callable[[Collection[str], FileReader], list[DetectedProject]]


def detect_with_folders(
    paths: Collection[str], read: FileReader, detect: Detector, manifest: re.Pattern[str]
) -> list[DetectedProject]:
    """Look one folder down too, but only if the root has no file that `manifest` matches."""
    places = (path.rpartition("/") for path in paths if path.count("/") < 2)
    found = {folder for folder, _, name in places if manifest.fullmatch(name)}
    own = (f for f in sorted(found) if f not in _HELPERS and not NOT_THE_PRODUCT.match(f"{f}/"))
    folders = [] if "" in found else list(own)[:MAX_FOLDERS]
    inner = {folder: list(_detect_in(folder, paths, read, detect)) for folder in folders}
    rest = {path for path in paths if not inner.get(path.partition("/")[0])}
    return [*detect(rest, read), *chain.from_iterable(inner.values())]


def _detect_in(
    folder: str, paths: Collection[str], read: FileReader, detect: Detector
) -> Iterator[DetectedProject]:
    inside = {path.removeprefix(f"{folder}/") for path in paths if path.startswith(f"{folder}/")}
    found = detect(inside, lambda path: read(f"{folder}/{path}"))
    return (_move_into(folder, project) for project in found)


def _move_into(folder: str, project: DetectedProject) -> DetectedProject:
    check, *others = (
        check.replace(
            name=f"{folder}-{check.name}", cwd=posixpath.normpath(f"{folder}/{check.cwd}")
        )
        for check in (project.check, *project.other_checks)
    )
    return replace(
        project,
        name=f"{project.name} in {folder}",
        setup=project.setup and f"(cd {shlex.quote(f'./{folder}')} && {project.setup})",
        check=check,
        other_checks=tuple(others),
        fallback=project.fallback and _move_into(folder, project.fallback),
    )
