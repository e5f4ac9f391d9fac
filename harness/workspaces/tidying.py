"""Keep a host's caches bounded: what no work has used for a while goes."""

import os
import time
from contextlib import suppress
from pathlib import Path

from harness.git import Git, GitError, configured
from harness.locks import locked
from harness.settings import Settings
from harness.workspaces.mirror import STAMPS, TIPS, clear_locks
from harness.workspaces.setups import SETUPS, prune_setups

UNUSED_DAYS = 14  # longer than any step, since workspaces borrow a mirror's objects
_DAY = 24 * 3600
_MOST_PACKS = 50  # each saved bundle adds one, and git looks through them all


def tidy_caches(settings: Settings) -> None:
    """Quick, unless a mirror is due: once a day, or when it has grown many packs."""
    prune_setups(settings.folder(SETUPS))
    for folder in settings.folder("mirrors").glob("*.git"):
        with suppress(OSError, GitError):  # one mirror's trouble stays its own
            mark, packs = folder / "tidied", len(list(folder.glob("objects/pack/*.pack")))
            if not mark.exists():
                mark.touch()
            if _age(mark) > _DAY:
                mark.touch()
                with locked(folder / STAMPS):
                    _keep_only_the_used(folder)
                    _pack(folder, f"{UNUSED_DAYS}.days.ago")
            elif packs > _MOST_PACKS:
                _pack(folder, "never")


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime


def _keep_only_the_used(folder: Path) -> None:
    def is_old(path: Path) -> bool:
        return _age(path) > UNUSED_DAYS * _DAY

    stamps = list(folder.glob(f"{STAMPS}/*"))
    git, used = Git(folder), {stamp.name for stamp in stamps if not is_old(stamp)}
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


def _pack(folder: Path, prune: str) -> None:
    loose_refs = configured({"gc.packRefs": "false"})  # so that it takes none of a fetch's locks
    Git(folder)("gc", "--quiet", "--cruft", f"--prune={prune}", env=loose_refs)
