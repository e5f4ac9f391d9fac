"""What saving and restoring share. The current folder is the repository."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

SCRATCH = Path("../out/.checkpoint").absolute()
WORKSPACE = Path.cwd().parent
MERGE_HEAD, MERGE_MESSAGE = Path(".git/MERGE_HEAD"), Path(".git/MERGE_MSG")
LFS_OBJECTS = "out/lfs/objects"  # in the workspace, and among a snapshot's extras
# The agent is at work meanwhile, so git must take none of its locks and run none of its hooks.
_GIT = ("git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.hooksPath=/dev/null")
# Whatever the agent has configured: a temporary index is plain, and any line ending will do.
_SETTINGS = ("core.splitIndex=false", "core.sparseCheckout=false", "core.safecrlf=false")


class SnapshotManifest(NamedTuple):
    """All of a repository's state that is not the content of a file."""

    head: str
    head_ref: str  # empty if HEAD is detached
    refs: dict[str, str]
    stashes: list[str]  # the newest first
    merge_head: str
    merge_message: str
    deleted: list[str]
    staged: list[str]
    unmerged: list[str]  # rows for `update-index --index-info`
    # What the ticket does not have yet, for when the history that it rests on is gone.
    committed: dict[str, str]  # a path -> its mode and object in `head`
    originals: dict[str, str]  # a committed or edited path -> its object before, if it had one


def build_git_argv(*words: str) -> list[str]:
    return [*_GIT, *(word for setting in _SETTINGS for word in ("-c", setting)), *words]


def git(*words: str, stdin: str | bytes = b"") -> str:
    argv = build_git_argv(*words)
    done = subprocess.run(argv, input=os.fsencode(stdin), stdout=subprocess.PIPE, check=True)
    return os.fsdecode(done.stdout)


def succeeds(*words: str, stdin: str = "") -> bool:
    try:
        git(*words, stdin=stdin)
    except subprocess.CalledProcessError:
        return False
    return True


def find_fork_point(one: str, other: str) -> str:
    return git("merge-base", one, other).strip()


def join_with_nul(rows: Iterable[str]) -> str:
    return "".join(f"{row}\0" for row in rows)


def commit_tree(tree: str, parents: Iterable[str], message: str) -> str:
    identity = ("-c", "user.name=OpenFlows", "-c", "user.email=nexus@openflows.invalid")
    lineage = (word for parent in dict.fromkeys(parents) for word in ("-p", parent))
    return git(*identity, "commit-tree", "--no-gpg-sign", *lineage, tree, stdin=message).strip()


@contextmanager
def temporary_index() -> Iterator[None]:
    """Give git an empty index in place of the agent's."""
    SCRATCH.mkdir(parents=True, exist_ok=True)
    index = SCRATCH / f"index-{os.urandom(8).hex()}"
    os.environ["GIT_INDEX_FILE"] = str(index)
    try:
        yield
    finally:
        del os.environ["GIT_INDEX_FILE"]
        index.unlink(missing_ok=True)
