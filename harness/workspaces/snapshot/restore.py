"""Read a `Request` and a snapshot's packs, restore the work, and print a line of JSON about it."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from .plumbing import (
    MERGE_HEAD,
    MERGE_MESSAGE,
    WORKSPACE,
    Manifest,
    git,
    nul_terminated,
    temporary_index,
)

DAMAGED = 65  # the exit status, if the packs are not a snapshot
_BAD_SNAPSHOT = (subprocess.CalledProcessError, ValueError, LookupError, TypeError)


class Request(NamedTuple):
    snapshot: str
    pack_sizes: list[int]
    branch: str
    in_place: bool  # as it was. If not, what was unsaved is applied as edits to today's HEAD
    start: str  # the commit that its workspace began with
    saved_head: str  # the latest of its commits that the ticket has, if there is one
    extras: list[str]  # those to restore, relative to the workspace
    patch: str  # where edits go that no longer apply


def main() -> None:
    request = Request(**json.loads(sys.stdin.buffer.readline()))
    try:
        for size in request.pack_sizes:
            git("index-pack", "--stdin", "--fix-thin", stdin=sys.stdin.buffer.read(size))
        extras = [path for path in request.extras if restore_extra(f"{request.snapshot}^", path)]
    except _BAD_SNAPSHOT:
        sys.exit(DAMAGED)
    try:
        restore_repository(request)
        has_files = True
    except _BAD_SNAPSHOT:  # what it rests on may have been purged from the repository
        has_files = False
    has_a_patch = Path(request.patch).exists()
    print(json.dumps({"extras": extras, "has_files": has_files, "has_a_patch": has_a_patch}))


def restore_repository(request: Request) -> None:
    manifest = Manifest(**json.loads(git("log", "-1", "--format=%B", request.snapshot, "--")))
    tree, set_aside = whole_tree(request.snapshot, manifest), Path(request.patch)
    if not request.in_place:
        apply_edits(request.saved_head or fork_point(manifest.head, request.start), tree, set_aside)
        return
    restore_refs(manifest, f"refs/heads/{request.branch}")
    if manifest.head_ref:
        restore_files(tree, manifest)
    else:  # in the middle of a rebase or a bisection, which is not taken up again
        apply_edits(fork_point(manifest.head, "HEAD"), tree, set_aside)


def fork_point(one: str, other: str) -> str:
    return git("merge-base", one, other).strip()


def whole_tree(snapshot: str, manifest: Manifest) -> str:
    """All that was in the work tree."""
    removals = nul_terminated(f"0 {'0' * len(snapshot)}\t{path}" for path in manifest.deleted)
    with temporary_index():
        git("read-tree", manifest.head)
        entries = removals + git("ls-tree", "-r", "-z", snapshot)
        git("update-index", "-z", "--index-info", stdin=entries)
        return git("write-tree").strip()


def restore_extra(commit: str, extra: str) -> bool:
    entries = git("ls-tree", "-r", "-z", commit, "--", extra)
    if entries:
        shutil.rmtree(WORKSPACE / extra, ignore_errors=True)
        with temporary_index():
            git("update-index", "-z", "--index-info", stdin=entries)
            git("checkout-index", "--all", "--force", f"--prefix={WORKSPACE}/")
    return bool(entries)


def restore_refs(manifest: Manifest, branch: str) -> None:
    orders = (f"update {name} {commit}\n" for name, commit in manifest.refs.items())
    git("update-ref", "--stdin", stdin="".join(orders))
    for stash in reversed(manifest.stashes):
        git("stash", "store", f"--message={git('log', '-1', '--format=%s', stash).strip()}", stash)
    git("symbolic-ref", "HEAD", manifest.head_ref or branch)
    git("reset", "--quiet", "--hard")


def restore_files(tree: str, manifest: Manifest) -> None:
    check_out_as_edits(tree)
    paths = nul_terminated(manifest.staged)
    git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=paths)
    conflicted = (row.partition("\t")[2] for row in manifest.unmerged)
    removals = (f"0 {'0' * len(tree)}\t{path}" for path in conflicted)
    git("update-index", "-z", "--index-info", stdin=nul_terminated([*removals, *manifest.unmerged]))
    if manifest.merge_head:
        MERGE_HEAD.write_text(f"{manifest.merge_head}\n")
        MERGE_MESSAGE.write_text(manifest.merge_message)


def apply_edits(since: str, tree: str, set_aside: Path) -> None:
    """All of them, or none."""
    patch = git("diff-tree", "-p", "--binary", "--full-index", since, tree)
    if not patch:
        return
    if not MERGE_HEAD.exists() and (edited := patched_head(patch)):
        check_out_as_edits(edited)
    else:
        with set_aside.open("a", errors="surrogateescape", newline="") as file:
            file.write(patch)


def patched_head(patch: str) -> str | None:
    with temporary_index():
        git("read-tree", "HEAD")
        try:
            git("apply", "--cached", "--whitespace=nowarn", stdin=patch)
        except subprocess.CalledProcessError:
            return None
        return git("write-tree").strip()


def check_out_as_edits(tree: str) -> None:
    git("read-tree", "--reset", "-u", tree)
    git("reset", "--quiet")
