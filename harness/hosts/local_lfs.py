"""The Git LFS objects of a person's repository, where git-lfs keeps them."""

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from harness.base.errors import NeedsOperatorError
from harness.git.command import Git
from harness.git.lfs import LfsStore, get_object_path


def read_setting(git_folder: Path, key: str) -> str:
    # A submodule's own work tree may be gone, and git would refuse to start.
    where = (f"--git-dir={git_folder}", "--work-tree=/")
    return Git(Path("/")).try_run(*where, "config", "--get", key) or ""


def find_lfs_storage(git_folder: Path) -> Path:
    return git_folder / (read_setting(git_folder, "lfs.storage") or "lfs")


def copy_lfs_objects(store: LfsStore, oids: Iterable[str], git_folder: Path) -> None:
    storage = find_lfs_storage(git_folder)
    try:
        for oid in oids:
            if not (path := get_object_path(storage, oid)).exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=storage) as scratch:
                    shutil.copyfile(store.get_path(oid), Path(scratch, oid)).replace(path)
    except OSError as error:
        message = f"Cannot write LFS objects to {storage}: {error.strerror}."
        raise NeedsOperatorError(message) from error
