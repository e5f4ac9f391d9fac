"""Reads a request and a snapshot's packs, restores the work, and prints a line of JSON."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from . import plumbing
from .plumbing import WORKSPACE, SnapshotManifest, git, join_with_nul, succeeds, temporary_index

DAMAGED = 65  # the exit status, if the packs are not a snapshot
_ABSENT = "000000 0"
_BAD_SNAPSHOT = (subprocess.CalledProcessError, ValueError, LookupError, TypeError)


class RestoreSnapshotRequest(NamedTuple):
    snapshot: str
    pack_sizes: list[int]
    branch: str
    # "same": all is put back as it was. "moved" or "rewritten": it becomes edits. "none": the
    # snapshot has only extras.
    history: str
    start: str  # the commit that its workspace began with
    saved_head: str  # the latest of its commits that the ticket has, if there is one
    extras: list[str]  # those to restore, relative to the workspace
    patch: str  # where edits go that no longer apply


def main() -> None:
    request = RestoreSnapshotRequest(**json.loads(sys.stdin.buffer.readline()))
    packs = [sys.stdin.buffer.read(size) for size in request.pack_sizes]
    try:
        special = {"rewritten": restore_unaffected_files, "none": restore_only_extras}
        extras, lost = special.get(request.history, restore_all)(request, packs)
    except _BAD_SNAPSHOT as error:
        print(error, file=sys.stderr)
        sys.exit(DAMAGED)
    lost = [path.encode(errors="replace").decode() for path in lost[:50]]
    print(json.dumps({"extras": extras, "lost": lost, "has_a_patch": Path(request.patch).exists()}))


def restore_all(request: RestoreSnapshotRequest, packs: list[bytes]) -> tuple[list[str], list[str]]:
    """Restore everything. Returns the extras that were restored, and the files that are lost."""
    for pack in packs:
        git("index-pack", "--stdin", "--fix-thin", stdin=pack)
    restore_lfs_objects(request.snapshot)
    manifest, set_aside = read_manifest(request.snapshot), Path(request.patch)
    tree, extras = build_full_tree(request.snapshot, manifest), restore_extras(request)
    for stash in reversed(manifest.stashes):
        git("stash", "store", f"--message={git('log', '-1', '--format=%s', stash).strip()}", stash)
    if request.history == "moved":
        for name, commit in manifest.refs.items():
            succeeds("update-ref", name, commit, "")  # unless the workspace has that branch
        since = request.saved_head or plumbing.find_fork_point(manifest.head, request.start)
        apply_edits(since, tree, set_aside)
    elif manifest.head_ref:
        restore_refs(manifest, manifest.head_ref)
        restore_files(tree, manifest)
    else:  # in the middle of a rebase or a bisection, which is not taken up again
        restore_refs(manifest, f"refs/heads/{request.branch}")
        apply_edits(plumbing.find_fork_point(manifest.head, "HEAD"), tree, set_aside)
    return extras, []


def restore_unaffected_files(
    request: RestoreSnapshotRequest, packs: list[bytes]
) -> tuple[list[str], list[str]]:
    """History was rewritten, perhaps to purge a secret, and nothing of the old may come back.

    So the packs are opened outside the repository, and only those files are taken whose original
    is still the same.
    """
    with tempfile.TemporaryDirectory() as objects:
        os.environ["GIT_OBJECT_DIRECTORY"] = objects
        os.environ["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = str(Path(".git/objects").absolute())
        for pack in packs:  # a delta of something that was purged is passed over
            subprocess.run(plumbing.build_git_argv("unpack-objects", "-q", "-r"), input=pack)
        manifest, now = read_manifest(request.snapshot), files_of("HEAD")
        wanted = {**manifest.committed, **files_of(request.snapshot)}
        wanted.update(dict.fromkeys(manifest.deleted, _ABSENT))
        taken, lost = [], []
        for path, entry in wanted.items():
            is_unaffected = now.get(path, " ").split(" ")[1] == manifest.originals.get(path, "")
            if is_unaffected and not int(entry.split()[0]):
                succeeds("rm", "--quiet", "--force", "--", path)
            elif is_unaffected and succeeds("cat-file", "-e", entry.split()[1]):
                taken.append(f"{entry}\t{path}")
            elif now.get(path) != entry and (path in now or int(entry.split()[0])):
                lost.append(path)
        restore_lfs_objects(request.snapshot)
        write_files(taken, Path.cwd())
        return restore_extras(request), lost


def restore_only_extras(
    request: RestoreSnapshotRequest, packs: list[bytes]
) -> tuple[list[str], list[str]]:
    with tempfile.TemporaryDirectory() as objects:  # the repository gains nothing
        os.environ["GIT_OBJECT_DIRECTORY"] = objects
        for pack in packs:
            git("unpack-objects", "-q", stdin=pack)
        return restore_extras(request), []


def read_manifest(snapshot: str) -> SnapshotManifest:
    return SnapshotManifest(**json.loads(git("cat-file", "commit", snapshot).partition("\n\n")[2]))


def files_of(commit: str, *paths: str) -> dict[str, str]:
    """Map each file to its mode and object."""
    rows = git("ls-tree", "-r", "-z", f"{commit}^{{tree}}", "--", *paths).split("\0")[:-1]
    split = (row.split("\t", 1) for row in rows)
    return {path: " ".join(about.split()[::2]) for about, path in split}


def write_files(entries: list[str], folder: Path) -> None:
    with temporary_index():
        git("update-index", "-z", "--index-info", stdin=join_with_nul(entries))
        git("checkout-index", "--all", "--force", f"--prefix={folder}/")


def build_full_tree(snapshot: str, manifest: SnapshotManifest) -> str:
    """Rebuild the tree of everything that was in the work tree."""
    removals = join_with_nul(f"0 {'0' * len(snapshot)}\t{path}" for path in manifest.deleted)
    with temporary_index():
        git("read-tree", manifest.head)
        entries = removals + git("ls-tree", "-r", "-z", snapshot)
        git("update-index", "-z", "--index-info", stdin=entries)
        return git("write-tree").strip()


def restore_extras(request: RestoreSnapshotRequest) -> list[str]:
    restored = []
    for extra in request.extras:
        if files := files_of(f"{request.snapshot}^", extra):
            shutil.rmtree(WORKSPACE / extra, ignore_errors=True)
            write_files([f"{entry}\t{path}" for path, entry in files.items()], WORKSPACE)
            restored.append(extra)
    return restored


def restore_lfs_objects(snapshot: str) -> None:
    """Write them as they are: a checkout would apply the repository's attributes."""
    for path, entry in files_of(f"{snapshot}^", plumbing.LFS_OBJECTS).items():
        (WORKSPACE / path).parent.mkdir(parents=True, exist_ok=True)
        with (WORKSPACE / path).open("wb") as file:
            argv = plumbing.build_git_argv("cat-file", "blob", entry.split()[1])
            subprocess.run(argv, stdout=file, check=True)


def restore_refs(manifest: SnapshotManifest, head_ref: str) -> None:
    for name in git("for-each-ref", "--format=%(refname)", "refs/heads").split():
        if any(ref.startswith(f"{name}/") or name.startswith(f"{ref}/") for ref in manifest.refs):
            git("update-ref", "-d", name)  # git cannot have both
    orders = (f"update {name} {commit}\n" for name, commit in manifest.refs.items())
    git("update-ref", "--stdin", stdin="".join(orders))
    git("symbolic-ref", "HEAD", head_ref)
    git("reset", "--quiet", "--hard")


def restore_files(tree: str, manifest: SnapshotManifest) -> None:
    check_out_as_edits(tree)
    staged, deleted = set(manifest.staged), set(manifest.deleted)
    for option, paths in ("--force-remove", staged & deleted), ("--add", staged - deleted):
        words = ("update-index", option, "--remove", "--replace", "-z", "--stdin")
        succeeds(*words, stdin=join_with_nul(paths))  # at worst, the agent stages them again
    conflicted = (row.partition("\t")[2] for row in manifest.unmerged)
    removals = (f"0 {'0' * len(tree)}\t{path}" for path in conflicted)
    git("update-index", "-z", "--index-info", stdin=join_with_nul([*removals, *manifest.unmerged]))
    if manifest.merge_head:
        plumbing.MERGE_HEAD.write_text(f"{manifest.merge_head}\n")
        plumbing.MERGE_MESSAGE.write_text(manifest.merge_message)


def apply_edits(since: str, tree: str, set_aside: Path) -> None:
    """Apply each file's edits to HEAD, and write those that do not apply to `set_aside`."""
    since = without_landed_edits(since, tree)
    patch = git("diff-tree", "-p", "--binary", "--full-index", since, tree)
    if not patch:
        return
    rejected = re.split(r"(?m)^(?=diff --git )", patch)[1:]
    if not plumbing.MERGE_HEAD.exists():
        with temporary_index():
            git("read-tree", "HEAD")
            rejected = apply_to_index(rejected)
            edited = git("write-tree").strip()
        check_out_as_edits(edited)
    if rejected:
        with set_aside.open("a", errors="surrogateescape", newline="") as file:
            file.writelines(rejected)


def without_landed_edits(since: str, tree: str) -> str:
    """`since` with the edits that HEAD has already, as after a commit just before a crash."""
    differing = set(git("diff-tree", "-r", "-z", "--name-only", "HEAD", tree).split("\0"))
    words = git("diff-tree", "-r", "-z", since, tree).split("\0")
    entries = []
    for at in range(0, len(words) - 1, 2):
        _, mode, _, oid, _ = words[at].split()
        if words[at + 1] not in differing:
            entries.append(f"{mode} {oid}\t{words[at + 1]}")
    with temporary_index():
        git("read-tree", since)
        git("update-index", "-z", "--index-info", stdin=plumbing.join_with_nul(entries))
        return git("write-tree").strip()


def apply_to_index(patches: list[str]) -> list[str]:
    """Return those that do not apply."""
    apply, text = ("apply", "--cached", "--whitespace=nowarn"), "".join(patches)
    if succeeds(*apply, stdin=text):
        return []
    half = len(patches) // 2
    return apply_to_index(patches[:half]) + apply_to_index(patches[half:]) if half else patches


def check_out_as_edits(tree: str) -> None:
    git("read-tree", "--reset", "-u", tree)
    git("reset", "--quiet")
