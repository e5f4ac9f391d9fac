"""Merge two commits in a bare repository, and resolve the conflicts in shared files."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from harness.base.shared_files import is_changelog, is_mergeable_lock_file
from harness.git.changelog_merge import merge_changelog
from harness.git.command import Git, GitError
from harness.git.lock_merge import merge_lock_file

MAX_SHARED_BYTES = 8 << 20
_HARMLESS = ("Auto-merging", "CONFLICT (contents)")  # the kinds of git's messages


class TextConflict(NamedTuple):
    """The three versions of a file whose lines conflict."""

    mode: str
    ancestor: str  # empty if both sides added it
    ours: str
    theirs: str


class TreeMerge(NamedTuple):
    tree: str
    conflicts: tuple[str, ...]
    in_text: Mapping[str, TextConflict]  # none if any conflict is of another kind


def merge_trees(
    git: Git, ours: str, theirs: str, attributes: Mapping[str, bytes] | None = None
) -> TreeMerge:
    """`attributes` are the `.gitattributes` files to go by.

    They can name a merge driver, but only git's settings could define one, and a mirror has none.
    """
    # Before 2.40, git reads attributes only from a work tree. This one holds nothing else.
    with tempfile.TemporaryDirectory(dir=git.folder) as scratch:
        for name, content in (attributes or {}).items():
            if {"", ".."}.isdisjoint(name.split("/")):
                Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name).write_bytes(content)
        env = {"GIT_DIR": str(git.folder.absolute()), "GIT_WORK_TREE": "."}
        inside = Git(Path(scratch), isolated=True)
        done = inside.run_unchecked("merge-tree", "-z", ours, theirs, env=env)
    if done.returncode > 1 or not done.stdout:
        raise GitError("merge-tree", done.stderr.decode(errors="replace"))
    tree, *fields = os.fsdecode(done.stdout).split("\0")[:-1]
    if not done.returncode:
        return TreeMerge(tree, (), {})
    rows = list(takewhile(bool, fields))
    stages: dict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
    for about, path in (row.split("\t", 1) for row in rows):
        mode, oid, stage = about.split()
        stages[path][stage] = (mode, oid)
    is_only_text = all(kind in _HARMLESS for kind in _list_kinds(fields[len(rows) + 1 :]))
    in_text = {
        path: TextConflict(at["2"][0], at.get("1", ("", ""))[1], at["2"][1], at["3"][1])
        for path, at in stages.items()
        if is_only_text and {"2", "3"} <= at.keys() and {m for m, _ in at.values()} == {"100644"}
    }
    return TreeMerge(tree, tuple(stages) or ("(several paths)",), in_text)


def _list_kinds(fields: Sequence[str]) -> Iterator[str]:
    """Each message is a count, that many paths, its kind and its text."""
    at = 0
    while at < len(fields) and fields[at].isdecimal():
        at += int(fields[at]) + 3
        yield fields[at - 2]


def resolve_shared_file(
    path: str, conflict: TextConflict, read_blobs: Callable[[list[str], int], Mapping[str, bytes]]
) -> bytes | None:
    """Return the merged content, or None if this is no shared file or the sides disagree."""
    if not (is_changelog(path) or is_mergeable_lock_file(path)):
        return None
    oids = (conflict.ancestor, conflict.ours, conflict.theirs)
    blobs = {"": b"", **read_blobs(list(filter(None, oids)), MAX_SHARED_BYTES)}
    if not blobs.keys() >= set(oids):
        return None
    merge = merge_changelog if is_changelog(path) else merge_lock_file
    merged = merge(*(blobs[oid].decode(errors="surrogateescape") for oid in oids))
    return None if merged is None else merged.encode(errors="surrogateescape")
