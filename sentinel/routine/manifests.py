"""Decide whether an edit of a manifest or a lock file only moves versions."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from harness.base.errors import InputError
from harness.base.text import one_line
from harness.languages.catalog import LANGUAGES
from harness.languages.documents import KeyPath
from harness.languages.manifests import ANY_PACKAGE, Dependency, Manifest, ManifestFormat
from sentinel.routine.outcomes import FileChange, Outcome, Releases, RoutineEdit, UnexplainedEdit
from sentinel.routine.versions import describe_move, is_later

# What a reader raises when a file has some other shape than its format's.
_MALFORMED = (
    *(InputError, AttributeError, LookupError, TypeError, ValueError),
    *(SyntaxError, RecursionError, MemoryError),
)
_Versions = dict[tuple[str, str], list[Dependency]]  # by group and name


def find_format(path: str) -> ManifestFormat | None:
    formats = (each for language in LANGUAGES for each in language.manifests)
    return next((each for each in formats if re.search(rf"(^|/)({each.path})$", path)), None)


def read_manifest(path: str, content: bytes) -> Manifest | None:
    """Return None if the file is no manifest, is absent or is malformed."""
    known = find_format(path)
    try:
        return known.read(content.decode("utf-8-sig")) if known and content else None
    except _MALFORMED:
        return None


def compare_manifests(
    change: FileChange, old: Manifest, new: Manifest, releases: Releases, *, has_linter: bool
) -> Iterator[Outcome]:
    path = change.path
    yield from compare_settings(change, old.settings, new.settings, releases)
    yield from _compare_dependencies(change, old, new)
    if gone := sorted(set(old.registrations) - set(new.registrations)):
        yield UnexplainedEdit(
            path, change.first_changed_line, f"`{one_line(gone[0], 100)}` is gone"
        )
    elif set(new.registrations) - set(old.registrations):
        yield RoutineEdit("tests", path)
    if old.version != new.version:
        move = describe_move(one_line(old.version, 60), one_line(new.version, 60))
        if is_later(old.version, new.version):
            yield RoutineEdit("version", path, move)
        else:
            why = f"the version goes {move}, which is no step forward"
            if not (old.version and new.version):
                why = f"the version is {'now' if new.version else 'no longer'} written out here"
            yield UnexplainedEdit(path, change.find_line("version"), why)
    if old.linting != new.linting and has_linter:
        yield UnexplainedEdit(path, change.first_changed_line, "a linter's settings change")
    elif (old.description, old.linting) != (new.description, new.linting):
        yield RoutineEdit("housekeeping", path)


def compare_settings(
    change: FileChange, old: Mapping[KeyPath, str], new: Mapping[KeyPath, str], releases: Releases
) -> Iterator[Outcome]:
    """Report the first value that differs, other than a copy of the project's version."""
    moves = {(repr(before), repr(after)) for before, after in releases.items()}
    for key in (key for key in {**new, **old} if old.get(key) != new.get(key)):
        is_version = key[-1:] in (("version",), ("current_version",), (".",))
        if not (is_version and (old.get(key), new.get(key)) in moves):
            names = [part for part in key if not part.startswith("[")] or ["the value"]
            what = "changes" if key in old and key in new else "is new" if key in new else "is gone"
            name = one_line(".".join(names), 100)
            why = f"{name} {what}" if name in ("the value", "the script") else f"`{name}` {what}"
            yield UnexplainedEdit(change.path, change.find_line(names[-1]), why)
            return
        yield RoutineEdit("version", change.path, describe_move(old[key][1:-1], new[key][1:-1]))


def _group_versions(dependencies: Iterable[Dependency]) -> _Versions:
    groups = defaultdict(list)
    for dependency in dependencies:
        groups[dependency.group, dependency.name].append(dependency)
    return dict(groups)


def _compare_dependencies(change: FileChange, old: Manifest, new: Manifest) -> Iterator[Outcome]:
    before, after = _group_versions(old.dependencies), _group_versions(new.dependencies)
    added = {
        key: {d.version for d in after[key]} - {d.version for d in before[key]}
        for key in after
        if key in before
    }
    brought_in = _find_needed(
        {name for (_, name), versions in added.items() if versions}, new.needs
    )
    registries = {dependency.source for dependency in old.dependencies}

    removed = {key: versions for key, versions in before.items() if key not in after}
    for key, versions in (after | removed).items():
        name, role = one_line(key[1], 100), versions[0].role
        if key in removed:
            problem, move = "is no longer required" if role == "runtime" else "", "removed"
        elif key not in before:
            problem = _check_new_package(versions, brought_in, registries)
            move = "new, as an updated package needs it"
        else:
            problem, move = _check_versions(before[key], versions), ""
            if added[key]:
                had = {dependency.version for dependency in before[key]}
                gone = had - {dependency.version for dependency in versions}
                move = one_line(describe_move(min(gone or had), min(added[key])), 100)
        if problem:
            why = f"the package `{name}` {problem}"
            yield UnexplainedEdit(change.path, change.find_line(key[1]), why)
            return
        if move:
            detail = "" if role == "checksum" else f"`{name}` {move}"
            yield RoutineEdit("dependencies", change.path, detail)


def _find_needed(updated: set[str], needs: Collection[tuple[str, str]]) -> set[str]:
    """Find all that the updated packages need, however indirectly."""
    by_package = defaultdict(list)
    for package, need in needs:
        by_package[package].append(need)
    found: set[str] = set()
    pending = [*updated, ANY_PACKAGE] if updated else []
    while pending:
        more = by_package.pop(pending.pop(), [])
        found.update(more)
        pending += more
    return found


def _check_new_package(
    versions: list[Dependency], brought_in: Collection[str], registries: Collection[str]
) -> str:
    for each in (each for each in versions if each.role != "checksum"):
        if each.role != "locked" or each.name not in brought_in:
            return "is new"
        if each.source not in registries:
            return f"is new, and comes from `{one_line(each.source, 120)}`"
        if each.has_install_script:
            return "is new, and has an install script"
    return ""


def _check_versions(old: list[Dependency], new: list[Dependency]) -> str:
    sources, had_script = {d.source for d in old}, any(d.has_install_script for d in old)
    checksums: dict[str, set[str]] = defaultdict(set)
    for each in old:
        checksums[each.version] |= each.checksums
    for each in new:
        if each.source not in sources:
            return f"has a new source or options: `{one_line(each.source, 120) or 'the default'}`"
        if each.has_install_script and not had_script:
            return "gains an install script"
        if checksums[each.version] and checksums[each.version].isdisjoint(each.checksums):
            return "keeps its version, and not its checksum"
    return ""
