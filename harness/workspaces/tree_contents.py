"""Gathers on the host what a tree only points at: its submodules' commits, and its LFS objects.

A token may read more than the tenant's repository. So every address is read from the base branch,
and a submodule's commit is fetched only if the base pins it or a person has approved it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from harness.base.errors import NeedsOperatorError
from harness.base.settings import Settings
from harness.base.text import format_list, one_line
from harness.config.registry import WorkspacePolicy
from harness.git.lfs import LfsPointer, LfsStore, is_excluded, list_lfs_files, list_new_pointers
from harness.git.mirror import GitMirror, TreeEntry
from harness.git.tree_config import (
    LFS_CONFIG_FILE,
    DeclaredSubmodule,
    read_settings,
    read_submodules,
)
from harness.hosts.content_sources import ContentSource, LfsSettings, open_source

MAX_SUBMODULES = 256  # with the nested ones
MAX_NESTING = 8
MAX_SUBMODULE_BYTES = 2 << 30  # of all their files
MAX_LFS_FILES = 20_000
MAX_LFS_BYTES = 2 << 30
_MAX_COMMITS_BEHIND = 10_000
_ADVICE = {
    "submodule": "`update = none` in .gitmodules leaves a submodule empty.",
    "lfs": "`lfs.fetchexclude` in .lfsconfig leaves files as pointers.",
}


class FetchedSubmodule(NamedTuple):
    parent: str  # the path of the repository that holds it: empty, or with a slash at its end
    path: str  # within that
    name: str
    commit: str
    mirror: GitMirror


@dataclass
class TreeContents:
    """What a checkout of one commit needs besides the mirror."""

    submodules: list[FetchedSubmodule] = field(default_factory=list)  # each after its parent
    submodule_bytes: int = 0
    lfs_objects: set[LfsPointer] = field(default_factory=set)
    missing_lfs_files: list[str] = field(default_factory=list)  # only the change names these


class TreeContentFetcher:
    def __init__(
        self,
        settings: Settings,
        policy: WorkspacePolicy,
        mirror: GitMirror,
        get_tip: Callable[[], str] | None,
        watch: Callable[[], None],
    ) -> None:
        """Only a person's own folder can do without `get_tip`: any commit there is a base."""
        self._settings, self._policy, self._mirror = settings, policy, mirror
        self._get_tip, self._watch = get_tip, watch
        self._approved: set[tuple[str, str]] = set()
        self.store = LfsStore(mirror)

    def fetch(self, commit: str) -> TreeContents:
        """Raise NeedsOperatorError if something that the base names cannot be had.

        A submodule that only the change names is left out, and the review says so.
        """
        mirror, contents = self._mirror, TreeContents()
        files = mirror.list_files(commit)
        pins, pointers = _list_pins(files), list_lfs_files(mirror, commit, files)
        if not (pins or pointers):
            return contents
        tip = self._find_tip(commit)
        base = mirror.merge_base(tip, commit) or tip
        on_base = {each: mirror.list_files(each) for each in (tip, base)}
        if pointers:
            named = {(path, e) for listed in on_base.values() for path, e in listed.items()}
            changed = {path for path in pointers if (path, files[path]) not in named}
            settings = self._read_lfs_settings(tip)
            self._add_lfs(contents, self._source, "", pointers, settings, optional=changed)
        pinned = {pin for listed in on_base.values() for pin in _list_pins(listed)}
        if wanted := [pin for pin in pins if pin in pinned or pin in self._approved]:
            declared = read_submodules(mirror, tip)
            # A commit inside a merged branch never was the base, and nobody approved its addresses.
            is_older = base != tip and any(path not in declared for path, _ in wanted)
            if is_older and base in mirror.list_first_parents(tip, _MAX_COMMITS_BEHIND):
                declared = read_submodules(mirror, base) | declared
            self._add_submodules(contents, self._source, "", wanted, declared, depth=1)
        return contents

    def approve(self, commit: str) -> None:
        """Also fetch the commits at which this one, which a person approved, has its submodules."""
        self._approved.update(_list_pins(self._mirror.list_files(commit)))

    def fetch_lfs_objects(self, pointers: Sequence[LfsPointer], tip: str) -> None:
        """Put into the store those that the repository has."""
        self._source.fetch_lfs(pointers, self.store, self._read_lfs_settings(tip))

    def push_lfs_objects(self, head: str, tip: str, oids: Sequence[str], fork: str) -> None:
        """Give the repository those of the stored objects `oids` that `head`'s commits name."""
        pointers = list_new_pointers(self._mirror, head, [tip]) if oids else {}
        if ours := [pointer for pointer in pointers if pointer.oid in oids]:
            with _explained("The change's Git LFS files cannot be uploaded"):
                self._source.push_lfs(ours, self.store, self._read_lfs_settings(tip), fork)

    def _add_submodules(
        self,
        contents: TreeContents,
        source: ContentSource,
        parent: str,
        pins: Iterable[tuple[str, str]],
        declared: Mapping[str, DeclaredSubmodule],
        depth: int,
    ) -> None:
        for path, commit in pins:
            if (about := declared.get(path)) and about.is_skipped:
                continue
            self._watch()
            with _explained(
                f"A workspace cannot check out the submodule {one_line(parent + path)}"
            ):
                _require_within(depth, MAX_NESTING, "levels of submodules", "submodule")
                count = len(contents.submodules) + 1
                _require_within(count, MAX_SUBMODULES, "submodules", "submodule")
                own_source, mirror = source.fetch_submodule(path, about, commit)
                contents.submodule_bytes += _measure(mirror, commit)
                size, limit = _to_mib(contents.submodule_bytes), MAX_SUBMODULE_BYTES >> 20
                _require_within(size, limit, "MiB of files in submodules", "submodule")
            name = about.name if about else path
            contents.submodules.append(FetchedSubmodule(parent, path, name, commit, mirror))
            files, within = mirror.list_files(commit), f"{parent}{path}/"
            if pointers := list_lfs_files(mirror, commit, files):
                settings = read_settings(mirror, commit, LFS_CONFIG_FILE)
                self._add_lfs(contents, own_source, within, pointers, settings, optional=set())
            if nested := _list_pins(files):
                own = read_submodules(mirror, commit)
                self._add_submodules(contents, own_source, within, nested, own, depth + 1)

    def _add_lfs(
        self,
        contents: TreeContents,
        source: ContentSource,
        parent: str,
        files: Mapping[str, LfsPointer],
        settings: LfsSettings,
        optional: set[str],
    ) -> None:
        wanted = {path: each for path, each in files.items() if not is_excluded(path, settings)}
        every = contents.lfs_objects.union(wanted.values())
        with _explained("A workspace cannot check out Git LFS files"):
            _require_within(len(every), MAX_LFS_FILES, "LFS files", "lfs")
            size = _to_mib(sum(pointer.size for pointer in every))
            _require_within(size, MAX_LFS_BYTES >> 20, "MiB of LFS files", "lfs")
            if absent := [each for each in set(wanted.values()) if not self.store.has(each)]:
                source.fetch_lfs(absent, self.store, settings)
            missing = [path for path, each in wanted.items() if not self.store.has(each)]
            if needed := [parent + path for path in missing if path not in optional]:
                raise NeedsOperatorError(
                    f"The repository lacks the objects of {format_list(needed)}. "
                    f"{source.lfs_advice} {_ADVICE['lfs']}"
                )
        contents.lfs_objects = every - {wanted[path] for path in missing}
        contents.missing_lfs_files += missing

    def _find_tip(self, commit: str) -> str:
        if self._get_tip:
            return self._get_tip()
        assert self._mirror.source.startswith("/"), "A server's addresses come only from its base."
        return commit

    def _read_lfs_settings(self, tip: str) -> LfsSettings:
        return read_settings(self._mirror, tip, LFS_CONFIG_FILE)

    @cached_property
    def _source(self) -> ContentSource:
        hosts = (*self._policy.fetch_hosts, *self._policy.egress)
        return open_source(self._settings, self._mirror.source, hosts, self._watch)


def _list_pins(files: Mapping[str, TreeEntry]) -> list[tuple[str, str]]:
    """List each submodule's path and commit."""
    return [(path, entry.oid) for path, entry in files.items() if entry.is_submodule]


def _measure(mirror: GitMirror, commit: str) -> int:
    sizes = mirror.git("ls-tree", "-r", "--format=%(objectsize)", commit).split()
    return sum(int(size) for size in sizes if size.isdigit())


def _to_mib(size: int) -> int:
    return -(-size >> 20)


def _require_within(amount: int, limit: int, what: str, kind: str) -> None:
    if amount > limit:
        raise NeedsOperatorError(f"The limit is {limit:,} {what}. {_ADVICE[kind]}")


@contextmanager
def _explained(problem: str) -> Iterator[None]:
    """Only `problem` is public, since the cause may name a private server or folder."""
    try:
        yield
    except NeedsOperatorError as error:
        raise NeedsOperatorError(f"{problem}. {error}", public=f"{problem}.") from error
