"""Keeps a host's caches bounded, by deleting what no work has used for a while."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from harness.base.disk import get_age
from harness.base.locks import locked
from harness.base.settings import Settings
from harness.git.command import Git, GitError, config_as_env
from harness.git.generations import remove_replaced
from harness.git.lfs import LFS_FOLDER
from harness.git.mirror import STAMPS, TIPS, clear_locks
from harness.tools.cache import prune_tool_cache
from harness.workspaces.build_cache import BUILD_CACHE, prune_builds
from harness.workspaces.download_cache import DOWNLOAD_CACHE, prune_downloads

UNUSED_DAYS = 14  # longer than any step, since workspaces borrow a mirror's objects
_DAY = 24 * 3600


def prune_caches(settings: Settings) -> None:
    """Prune every cache. It is quick, except once a day, when the mirrors are repacked."""
    prune_downloads(settings.folder(DOWNLOAD_CACHE))
    prune_builds(settings.folder(BUILD_CACHE))
    prune_tool_cache(settings)
    remove_replaced(settings.folder("mirrors"))
    for folder in settings.folder("mirrors").glob("*.git"):
        with suppress(OSError, GitError):  # one broken mirror must not stop the others
            mark = folder / "tidied"
            if not mark.exists():
                mark.touch()
            if get_age(mark) > _DAY:
                mark.touch()
                _drop_unused_lfs_objects(folder)
                with locked(folder / STAMPS):
                    _drop_unused_tips(folder)
                    _pack(folder)


def _drop_unused_tips(folder: Path) -> None:
    def is_old(path: Path) -> bool:
        return get_age(path) > UNUSED_DAYS * _DAY

    stamps = list(folder.glob(f"{STAMPS}/*"))
    git = Git(folder, isolated=True)
    used = {stamp.name for stamp in stamps if not is_old(stamp)}
    with locked(folder):
        clear_locks(folder)
        for stamp in filter(is_old, stamps):
            stamp.unlink()
        tips = set(git("for-each-ref", "--format=%(objectname)", TIPS).split())
        rows = git("cat-file", "--batch-check", stdin="\n".join(used - tips).encode()).splitlines()
        whole = (row.split()[0] for row in rows if row.split()[1] == "commit")
        orders = [f"delete {TIPS}/{commit}" for commit in tips - used]
        orders += [f"update {TIPS}/{commit} {commit}" for commit in whole]
        if not used:  # it is left empty and not removed, since some process may have it open
            orders.append(git("for-each-ref", "--format=delete %(refname)", "refs/tags"))
        git("update-ref", "--stdin", stdin=os.fsencode("".join(f"{o}\n" for o in orders if o)))


def _drop_unused_lfs_objects(folder: Path) -> None:
    for path in folder.glob(f"{LFS_FOLDER}/*"):
        if path.is_dir() and get_age(path) > _DAY:  # a killed worker's
            shutil.rmtree(path)
        elif get_age(path) > UNUSED_DAYS * _DAY:
            path.unlink()


def _pack(folder: Path) -> None:
    loose_refs = config_as_env({"gc.packRefs": "false"})  # so that it takes none of a fetch's locks
    git = Git(folder, isolated=True)
    with locked(folder / "objects"):
        git("gc", "--quiet", "--cruft", f"--prune={UNUSED_DAYS}.days.ago", env=loose_refs)
