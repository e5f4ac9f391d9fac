"""What a check compiled on the base, kept so that later workspaces compile only what differs.

Code that runs in a workspace can write anything into a compiler's cache, and any branch can be a
base. So an archive is named for the commit and the rules that made it, and serves only work under
the same rules whose base descends from that commit. It is made from nothing, never from an earlier
archive, so it holds what one commit built and cannot grow.
"""

import os
import posixpath
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from harness.base.metrics import CACHE
from harness.base.record import digest
from harness.config.repo_config import Check, RepoConfig
from harness.languages.builds import ReusableBuild
from harness.languages.catalog import LANGUAGES
from harness.sandbox.protocol import REPO, OutputBuffer
from harness.workspaces.archives import (
    ARCHIVE,
    KEPT_SECONDS,
    Archive,
    build_command,
    prune_archives,
)
from harness.workspaces.clones import WorkspaceClone, WorkspaceCloneFactory

BUILD_CACHE = "builds-1"  # in the state folder, with a folder for each repository
KEPT_BUILDS = 8  # for each repository
REFRESH_SECONDS = 24 * 3600  # after which a base that has moved on builds anew
MAX_COMMITS_BEHIND = 200
_SHARE_OF_DISK = 4  # an archive takes at most a quarter of `workspace.disk_mb`
_MAX_SURVEY_BYTES = 32 << 20
_NOTHING = ".none"  # says that a run left nothing to keep, or too much, so the next need not look

_PACK = "tar --create --directory / --null --files-from -"
_UNPACK = f"tar --extract --skip-old-files --directory / --file {ARCHIVE}"


class _Entry(NamedTuple):
    commit: str
    path: Path
    age: float


@dataclass(frozen=True)
class BuildCache:
    """The builds that can serve `tree`, a change to the commit `base`, in one workspace."""

    clones: WorkspaceCloneFactory
    clone: WorkspaceClone
    config: RepoConfig
    tree: str
    base: str

    def restore(self) -> None:
        """Restore what any check built, for a workspace in which several commands will run."""
        for build in self._builds:
            self._restore(build, None)

    @contextmanager
    def around_run(self, check: Check, *, is_whole: bool) -> Iterator[None]:
        """Restore each build before this workspace's only run, or else keep it afterwards."""
        due = [build for build in self._builds if is_whole and self._is_due(build, check)]
        for build in self._builds:
            if build in due:
                self.clones.count(CACHE.sample("build", "miss"))
            else:
                self._restore(build, check)
        yield
        for build in due:
            self._save(build, self._folder / f"{self._name(build, check.name)}-{self.base}.tar")
            prune_builds(self._folder.parent)

    def _restore(self, build: ReusableBuild, check: Check | None) -> None:
        names = [each.name for each in self.config.checks]
        wanted = [check.name] if check and check.name in names else names
        entries = [entry for name in wanted if (entry := self._find(build, name))]
        archive = next((entry.path for entry in entries if entry.path.suffix != _NOTHING), None)
        if archive:
            Archive(archive, self.clone.run).unpack(f"{_UNPACK}\n{build.after_restore}", "build")
        if archive or not entries:
            self.clones.count(CACHE.sample("build", "hit" if archive else "miss"))

    def _save(self, build: ReusableBuild, path: Path) -> None:
        survey = OutputBuffer(_MAX_SURVEY_BYTES)
        status = self.clone.run(build_command(build.survey, stdout=survey, stderr=OutputBuffer()))
        if status == 0 and not survey.overflowed and (kept := build.choose(survey.text)):
            listed = b"".join(
                os.fsencode(Path(REPO, each).relative_to("/")) + b"\0" for each in kept
            )
            script = f"{_PACK} --mtime=@86400" if build.is_backdated else _PACK
            limit = (self.clones.policy.disk_mb << 20) // _SHARE_OF_DISK
            Archive(path, self.clone.run).pack(script, limit, listed)
        if not path.exists():
            with suppress(OSError):  # the disk is full
                path.parent.mkdir(exist_ok=True)
                path.with_suffix(_NOTHING).touch()

    def _is_due(self, build: ReusableBuild, check: Check) -> bool:
        """Whether this run may fill the cache. Only a declared check on the base's tree may."""
        if check not in self.config.checks or self.tree != self.clones.mirror.get_tree(self.base):
            return False
        entry = self._find(build, check.name)
        return entry is None or (entry.commit != self.base and entry.age > REFRESH_SECONDS)

    def _find(self, build: ReusableBuild, check_name: str) -> _Entry | None:
        """Find the entry of the base, or else of its nearest ancestor."""
        entries = self._entries.get(self._name(build, check_name))
        if not entries:
            return None
        return entries.get(self.base) or next(
            (entries[c] for c in self._line if c in entries), None
        )

    def _name(self, build: ReusableBuild, check_name: str) -> str:
        return digest(f"{self._builds[build]} {check_name}")

    @cached_property
    def _builds(self) -> dict[ReusableBuild, str]:
        """The builds that the tree has, each with a digest of what has to stay the same."""
        files = self.clones.mirror.list_files(self.tree)
        rules = self.config.model_dump(mode="json", include={"setup", "env", "services", "checks"})
        submodules = [(path, entry) for path, entry in files.items() if entry.is_submodule]
        # With these, `setup` may alter downloaded code, which a compiler takes never to change.
        named = set(map(posixpath.normpath, re.findall(r"[\w./-]+", self.config.setup)))
        patches = [
            (p, e) for p, e in files.items() if p in named or p.endswith((".patch", ".diff"))
        ]
        builds = {}
        for language in LANGUAGES:
            if (build := language.build) and _match(build.project_file, files):
                inputs = [(path, files[path]) for path in _match(build.unnoticed_inputs, files)]
                inputs += submodules  # any of which may hold more
                inputs += patches
                builds[build] = self.clones.name_cache_entry(language.name, rules, inputs)
        return builds

    @cached_property
    def _entries(self) -> dict[str, dict[str, _Entry]]:
        """What the host has, by name and commit."""
        entries: dict[str, dict[str, _Entry]] = {}
        for path in [*self._folder.glob(f"*{_NOTHING}"), *self._folder.glob("*.tar")]:
            name, _, commit = path.stem.rpartition("-")
            with suppress(FileNotFoundError):  # another process has pruned it
                if (age := time.time() - path.stat().st_mtime) < KEPT_SECONDS:
                    entries.setdefault(name, {})[commit] = _Entry(commit, path, age)
        return entries

    @cached_property
    def _line(self) -> list[str]:
        # First parents only: a commit inside a merged branch never was this base's code.
        return self.clones.mirror.list_first_parents(self.base, MAX_COMMITS_BEHIND)

    @cached_property
    def _folder(self) -> Path:
        return self.clones.get_cache_folder(BUILD_CACHE)


def prune_builds(root: Path) -> None:
    prune_archives(root, KEPT_BUILDS)


def _match(ends: str, paths: Iterable[str]) -> list[str]:
    return list(filter(re.compile(f"(^|/)({ends})$", re.VERBOSE).search, paths))
