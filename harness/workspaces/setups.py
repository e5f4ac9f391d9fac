"""What `setup` installed, kept for every tree that it would install the same for.

An entry is made only from the base branch's own code, so no agent can poison it. It serves a tree
that has the same lock files and manifests, and the same content in each file that `setup` read.
So it never holds a stale copy of the code under test.
"""

import json
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from harness.checks.paths import PathKinds, affects_everything
from harness.errors import Fault
from harness.records.base import digest
from harness.records.config import CONFIG_FILE, RepoConfig
from harness.workspaces.mirror import Entry
from harness.workspaces.protocol import HOME, OUT, Capture, Command

SETUPS = "setups-1"  # in the state folder, named with its format
KEPT_ENTRIES = 3  # for each repository and command
KEPT_SECONDS = 7 * 24 * 3600  # so that dependencies with no lock file do not stay old for ever
ONE_OFF, ONE_OFF_SECONDS = ".one-off", 6 * 3600  # a folder that only one review or ticket reads
MAX_ENTRY_BYTES = 4 << 30
_ARCHIVE = "/opt/openflows-setup.tar"
_SECONDS = 600

# A read shows as a newer access time. git must not take the touch for an edit and read them all.
_MARK = f"""
git config core.trustctime false
git ls-files -z | xargs -0r touch -h -d @1000000000 --
git update-index -q --refresh; echo > {OUT}/probe
git ls-files -z | xargs -0r touch -h -a -d @1 --
touch -a -d @1 {OUT}/probe; cat {OUT}/probe
[ "$(stat -c %X {OUT}/probe)" -gt 1 ]  # or this file system does not record reads
"""
_READ = """
git ls-files -z | xargs -0r sh -c 'for name; do set -- "$@" "./$name"; shift; done
    find "$@" -maxdepth 0 -newerat @1 -print0' sh
git diff --quiet HEAD  # a setup that edits tracked files is more than an installation
"""
_SAVE = f"""
{{ git ls-files -z --others --directory | sed -z 's|^|repo/|'; printf '{Path(HOME).name}\\0'; }} |
    tar --create --directory .. --null --exclude=.cache/pip --exclude=.npm/_cacache --files-from -
"""
_RESTORE = f"tar --extract --skip-old-files --touch --directory .. --file {_ARCHIVE}"

Run = Callable[[Command], int | None]


class SetupCache:
    def __init__(self, folder: Path, config: RepoConfig, files: Mapping[str, Entry], run: Run):
        """`folder` is for one repository, command and sandbox. `files` are the workspace's."""
        self._folder, self._files, self._run = folder, files, run
        self._kinds = PathKinds(config)

    def restore(self) -> bool:
        for index in self._entries():
            with suppress(FileNotFoundError):  # pruned meanwhile
                stored = json.loads(index.read_bytes())
                fresh = time.time() - int(index.stem) / 1e9 < KEPT_SECONDS
                if fresh and stored["inputs"] == self._inputs(stored["read"]):
                    tools = {_ARCHIVE: index.with_suffix(".tar")}
                    if self._run(Command(_shell(_RESTORE), tools=tools, timeout=_SECONDS)) == 0:
                        return True
                    index.unlink()
                    raise Fault("A cached `setup` could not be unpacked. Is the disk full?")
        return False

    def begin(self) -> bool:
        """Call before `setup`. False if what it reads cannot be told."""
        return self._run(Command(_shell(_MARK), timeout=_SECONDS)) == 0

    def save(self) -> None:
        listed = Capture(16 << 20)
        command = Command(_shell(_READ), stdout=listed, stderr=Capture(), timeout=_SECONDS)
        if self._run(command) != 0 or listed.overflowed:
            return
        read = [os.fsdecode(name).removeprefix("./") for name in listed.data.split(b"\0")[:-1]]
        self._folder.mkdir(exist_ok=True)
        archive = self._folder / f"{time.time_ns()}.tar"
        try:
            if self._archive(archive):  # it counts once its index exists
                draft = archive.with_suffix(".new")
                draft.write_text(json.dumps({"read": read, "inputs": self._inputs(read)}))
                draft.replace(archive.with_suffix(".json"))
        finally:
            if not archive.with_suffix(".json").exists():
                archive.unlink(missing_ok=True)
        for index in self._entries()[KEPT_ENTRIES:]:
            for path in index, index.with_suffix(".tar"):
                path.unlink(missing_ok=True)
        prune_setups(self._folder.parent)

    def _archive(self, path: Path) -> bool:
        with path.open("wb") as file:

            def write(chunk: bytes) -> None:
                if file.tell() <= MAX_ENTRY_BYTES:
                    file.write(chunk)

            path.chmod(0o644)  # a sandbox may run as another user
            command = Command(_shell(_SAVE), stdout=write, stderr=Capture(), timeout=_SECONDS)
            return self._run(command) == 0 and file.tell() <= MAX_ENTRY_BYTES

    def _inputs(self, read: list[str]) -> str:
        files = self._files
        contents = {path: files.get(path) for path in (*read, *filter(affects_everything, files))}
        # A file that is new was never read, but `setup` might have found it.
        # Not the configuration, which is committed only after `init` has made the first entry.
        code = [path for path in files if self._kinds.of(path) == "code" and path != CONFIG_FILE]
        if any(self._kinds.of(path) == "code" and not affects_everything(path) for path in read):
            names = set(code)
        else:
            names = {p if p.endswith("/__init__.py") else p.partition("/")[0] for p in code}
        return digest(json.dumps([contents, sorted(names)], sort_keys=True))

    def _entries(self) -> list[Path]:
        """The newest first. Each is named for its time."""
        return sorted(self._folder.glob("*.json"), reverse=True)


def prune_setups(root: Path) -> None:
    for path in sorted(root.glob("*/*")):  # an index before its archive
        kept = ONE_OFF_SECONDS if path.parent.suffix == ONE_OFF else KEPT_SECONDS
        if time.time() - int(path.stem) / 1e9 > kept:
            path.unlink(missing_ok=True)
    for folder in root.iterdir():
        with suppress(OSError):  # it is not empty
            if time.time() - folder.stat().st_mtime > ONE_OFF_SECONDS:
                folder.rmdir()


def _shell(script: str) -> list[str]:
    return ["/bin/sh", "-ec", script]
