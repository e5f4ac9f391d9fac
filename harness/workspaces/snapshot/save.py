"""Reads a request, and prints a line of JSON and a pack, or nothing if nothing has changed."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import stat
import subprocess
import sys
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from . import plumbing
from .plumbing import MERGE_HEAD, SCRATCH, WORKSPACE, SnapshotManifest, commit_tree, git, succeeds

_BLOCK_BYTES = 4096  # the least that a file counts for, which bounds their number
_LARGE_FILE_BYTES = 1 << 20
_CROWDED_ENTRIES = 30
_MAX_DEPTH = 100  # of a folder that is kept in part
_MAX_SCRATCH_KIB = 256 << 10
_LFS_OID = re.compile(r"(?m)^oid sha256:([0-9a-f]{64})$")
# An edited LFS file is saved with its content, which a pointer would leave behind.
_NO_LFS = ("-c", "filter.lfs.process=", "-c", "filter.lfs.required=false")


class SaveSnapshotRequest(NamedTuple):
    start: str  # the commit that the workspace began with
    saved_tree: str  # of the latest commit that the ticket has, if there is one
    known: list[str]  # commits that every later workspace has
    keeps_commits: bool  # if not, what was committed is saved as edits
    extras: list[str]  # files and folders to save as well, relative to the workspace
    given: list[str]  # hashes of files that every later workspace is given too
    max_bytes: int  # for each of the commits, the edited files and the extras
    previous: str  # a snapshot whose packs the reader has
    fingerprint: str  # of the previous one
    extras_only: bool = False  # then the pack has nothing of the repository, and needs nothing


class WorkTreeStatus(NamedTuple):
    head: str
    head_ref: str
    changed: list[str]
    untracked: list[str]  # among those
    staged: list[str]
    unmerged: list[str]


def main() -> None:
    request = SaveSnapshotRequest(**json.load(sys.stdin))
    if request.extras_only:
        save_extras(request)
    else:
        save_all(request)


def save_extras(request: SaveSnapshotRequest) -> None:
    """A part of the extras is of no use, so either all are saved or nothing is printed."""
    open_object_store("")
    extras = [path for extra in request.extras for path in list_files_under(extra)]
    if not extras or sum(get_size(WORKSPACE / path) or 0 for path in extras) > request.max_bytes:
        return
    tree, refused = write_tree(extras, WORKSPACE)
    if not refused:
        snapshot = commit_tree(tree, [commit_tree(tree, [], "")], "")
        flags = dict.fromkeys(("is_increment", "is_empty", "has_commits"), False)
        print_snapshot({"snapshot": snapshot, "fingerprint": "", "left_out": [], **flags}, [])


def save_all(request: SaveSnapshotRequest) -> None:
    status = read_status()
    rows = git("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/stash")
    refs = dict(row.split(" ") for row in rows.split("\n") if row)
    extras = [path for extra in request.extras for path in list_files_under(extra)]
    watched = [*status.changed, *(f"../{path}" for path in extras), str(MERGE_HEAD)]
    state = repr([status, refs, [(path, read_stat_signature(path)) for path in watched]])
    fingerprint = hashlib.sha256(state.encode()).hexdigest()
    if fingerprint == request.fingerprint:
        return

    previous = open_object_store(request.previous)
    manifest, left_out = describe_repository(request, status, refs)
    changed = status.changed
    if manifest.head != status.head:  # the commits that were left out are saved as edits
        changed += list_changed_paths(manifest.head, status.head)
    nested = [p for p in changed if Path(p, ".git").exists() and not Path(p).is_symlink()]
    sizes = {path: get_size(Path(path)) for path in changed if path not in nested}
    files, too_large = select_within_limit(sizes, set(status.untracked), request.max_bytes)
    extras = [path for path in extras if not is_given(WORKSPACE / path, request.given)]
    extra_sizes = {path: get_size(WORKSPACE / path) for path in extras}
    extras, large_extras = select_within_limit(extra_sizes, set(), request.max_bytes)
    tips = [manifest.head, *manifest.refs.values(), *manifest.stashes, manifest.merge_head]
    lfs_sizes = measure_new_lfs_objects(tips, request.known)
    lfs_objects, large_objects = select_within_limit(lfs_sizes, set(), request.max_bytes)
    large_extras += large_objects
    tree, refused = write_tree(files, Path.cwd())
    extra_tree, refused_extras = write_tree([*extras, *lfs_objects], WORKSPACE)
    left_out += [*nested, *refused, *too_large]
    left_out += [f"{WORKSPACE}/{path}" for path in (*refused_extras, *large_extras)]
    deleted = [path for path, size in sizes.items() if size is None]
    manifest = with_unsaved_work(manifest._replace(deleted=deleted), [*files, *deleted], request)

    outside = commit_tree(extra_tree, [f"{previous}^"] if previous else [], "")
    parents = filter(None, [outside, previous, *tips])
    snapshot = commit_tree(tree, parents, json.dumps(manifest._asdict()))
    header = {
        "snapshot": snapshot,
        "fingerprint": fingerprint,
        "is_increment": bool(previous),
        "is_empty": not (changed or extras or left_out or set(tips) - {"", *request.known}),
        "has_commits": manifest.head != request.start,
        "left_out": [name.encode(errors="replace").decode() for name in left_out[:50]],
    }
    print_snapshot(header, [previous, *request.known])


def print_snapshot(header: Mapping[str, object], known: list[str]) -> None:
    print(json.dumps(header), flush=True)
    revisions = "\n".join(filter(None, [str(header["snapshot"]), "--not", *known]))
    pack = plumbing.build_git_argv("pack-objects", "--quiet", "--revs", "--thin", "--stdout")
    subprocess.run(pack, input=f"{revisions}\n".encode(), check=True)


def read_status() -> WorkTreeStatus:
    options = ("--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=dirty")
    rows = git("status", "--porcelain=v2", "-z", "--untracked-files=all", *options).split("\0")
    about = dict(row[2:].split(" ", 1) for row in rows if row.startswith("# "))
    changed, untracked, staged, unmerged = [], [], [], []
    for row in rows:
        if row.startswith("? "):
            changed.append(row[2:])
            untracked.append(row[2:])
        elif row.startswith("1 "):
            _, states, *_, path = row.split(" ", 8)
            changed.append(path)
            if states[0] != ".":
                staged.append(path)
        elif row.startswith("u "):
            *fields, path = row.split(" ", 10)
            changed.append(path)
            stages = ((fields[2 + n], fields[6 + n], n) for n in (1, 2, 3))
            unmerged += [f"{mode} {oid} {n}\t{path}" for mode, oid, n in stages if int(mode)]
    head, branch = about["branch.oid"], about["branch.head"]
    if head == "(initial)":
        return WorkTreeStatus("", "", changed, untracked, staged, unmerged)
    head_ref = "" if branch == "(detached)" else f"refs/heads/{branch}"
    return WorkTreeStatus(head, head_ref, changed, untracked, staged, unmerged)


def open_object_store(previous: str) -> str:
    """Send new objects to a folder of our own. Returns `previous`, if it can be built on."""
    objects = SCRATCH / "objects"
    os.environ["GIT_OBJECT_DIRECTORY"] = str(objects)
    os.environ["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = str(Path(".git/objects").absolute())
    is_there = previous and (objects / previous[:2] / previous[2:]).exists()
    if is_there and int(git("count-objects").split()[2]) < _MAX_SCRATCH_KIB:
        return previous
    shutil.rmtree(SCRATCH, ignore_errors=True)
    objects.mkdir(parents=True)
    return ""


def describe_repository(
    request: SaveSnapshotRequest, status: WorkTreeStatus, refs: dict[str, str]
) -> tuple[SnapshotManifest, list[str]]:
    """Build the manifest with as many commits as fit, HEAD's first. Also return those left out."""
    if not request.keeps_commits or not status.head:
        return SnapshotManifest(request.start, "", {}, [], "", "", [], [], [], {}, {}), []
    stashes = git("stash", "list", "--format=%H").split() if refs.pop("refs/stash", "") else []
    merge_head = read_merge_head()
    tips = filter(None, [status.head, *refs.values(), merge_head, *stashes])
    kept = {commit: commit for commit in request.known}
    for tip in tips:
        kept[tip] = kept.get(tip) or find_latest_fitting(tip, list(kept.values()), request)
    refs = {**refs, status.head_ref: status.head} if status.head_ref else refs
    message = plumbing.MERGE_MESSAGE
    manifest = SnapshotManifest(
        head=kept[status.head],
        head_ref=status.head_ref,
        refs={name: kept[commit] for name, commit in refs.items()},
        stashes=[commit for commit in stashes if kept[commit] == commit],
        merge_head=merge_head if kept.get(merge_head) == merge_head else "",
        merge_message=message.read_text(errors="replace") if message.exists() else "",
        deleted=[],
        staged=status.staged,
        unmerged=status.unmerged,
        committed={},
        originals={},
    )
    return manifest, [f"the commits {k[:10]}..{tip[:10]}" for tip, k in kept.items() if k != tip]


def read_merge_head() -> str:
    """The file names no commit if git was killed as it wrote it, or the disk was full."""
    words = ("rev-parse", "--quiet", "--verify", "MERGE_HEAD^{commit}")
    return git(*words).strip() if MERGE_HEAD.exists() and succeeds(*words) else ""


def find_latest_fitting(tip: str, kept: list[str], request: SaveSnapshotRequest) -> str:
    def fits(commit: str) -> bool:
        size = git("rev-list", "--objects", "--disk-usage", commit, *kept, "--not", *request.known)
        return int(size) <= request.max_bytes

    if fits(tip):
        return tip
    earlier = git("rev-list", "--first-parent", f"{tip}^@", "--not", *request.known).split()
    return next(filter(fits, earlier), request.start)


def with_unsaved_work(
    manifest: SnapshotManifest, edited: list[str], request: SaveSnapshotRequest
) -> SnapshotManifest:
    since, committed = request.saved_tree or request.start, {}
    if manifest.head != request.start:
        if not request.saved_tree and succeeds("merge-base", manifest.head, since):
            since = plumbing.find_fork_point(manifest.head, since)
        words = git("diff-tree", "-r", "-z", "--no-renames", since, manifest.head).split("\0")
        for at in range(0, len(words) - 1, 2):
            _, mode, _, oid, _ = words[at].split()
            committed[words[at + 1]] = f"{mode} {oid}"
    paths = [path for path in {*committed, *edited} if "\n" not in path]
    questions = "".join(f"{since}:{path}\n" for path in sorted(paths))
    answers = git("cat-file", "--batch-check=%(objectname)", stdin=questions).split("\n")
    originals = {path: answers[at] for at, path in enumerate(sorted(paths))}
    originals = {path: oid for path, oid in originals.items() if " " not in oid}
    return manifest._replace(committed=committed, originals=originals)


def measure_new_lfs_objects(tips: list[str], known: list[str]) -> dict[str, int | None]:
    """Map the path of each LFS object that the agent's own commits name to its size."""
    if not (WORKSPACE / plumbing.LFS_OBJECTS).exists():
        return {}
    small = ("--objects", "--no-object-names", "--filter=blob:limit=1024")
    objects = git("rev-list", *small, *filter(None, tips), "--not", *known, "--")
    oids = _LFS_OID.findall(git("cat-file", "--batch", stdin=objects))
    paths = (f"{plumbing.LFS_OBJECTS}/{oid[:2]}/{oid[2:4]}/{oid}" for oid in oids)
    return {path: get_size(WORKSPACE / path) for path in paths}


def list_changed_paths(old: str, new: str) -> list[str]:
    """List the paths that differ. With no `new` commit, list every file of `old`."""
    words = ["diff-tree", "--ignore-submodules", old, new] if new else ["ls-tree", old]
    return git(*words[:1], "-r", "-z", "--name-only", *words[1:]).split("\0")[:-1]


def list_files_under(extra: str) -> list[str]:
    paths = [WORKSPACE / extra, *(WORKSPACE / extra).rglob("*")]
    return [str(path.relative_to(WORKSPACE)) for path in paths if path.is_file()]


def is_given(path: Path, hashes: list[str]) -> bool:
    is_small = (get_size(path) or 0) < _LARGE_FILE_BYTES and os.access(path, os.R_OK)
    return is_small and hashlib.sha256(path.read_bytes()).hexdigest() in hashes


def read_stat_signature(path: str) -> tuple[int, int] | None:
    try:
        about = os.lstat(path)
    except OSError:
        return None
    return about.st_size, about.st_ctime_ns


def get_size(path: Path) -> int | None:
    """Return the file's size, or None if git cannot store what is there."""
    try:
        about = path.lstat()
    except OSError:
        return None
    is_a_file = stat.S_ISREG(about.st_mode) or stat.S_ISLNK(about.st_mode)
    is_beyond_a_link = os.path.realpath(path.parent) != str(path.parent.absolute())
    return about.st_size if is_a_file and not is_beyond_a_link else None


def select_within_limit(
    sizes: dict[str, int | None], untracked: set[str], max_bytes: int
) -> tuple[list[str], list[str]]:
    """Split into files to keep and to leave out. Small tracked files come first, large last."""
    weights = {path: max(size, _BLOCK_BYTES) for path, size in sizes.items() if size is not None}
    if sum(weights.values()) <= max_bytes:
        return list(weights), []
    kept: list[str] = []
    left_out: list[str] = []
    room = max_bytes

    def take(paths: list[str], folder: str = "") -> None:
        """Take the smallest entries first. A crowded folder is generated, so it is skipped."""
        nonlocal room
        entries = defaultdict(list)
        for path in paths:
            name, slash, _ = path[len(folder) :].partition("/")
            entries[folder + name + slash].append(path)
        if folder and len(entries) > _CROWDED_ENTRIES and untracked.issuperset(paths):
            left_out.append(folder)
            return
        totals = [(sum(weights[p] for p in group), name) for name, group in entries.items()]
        for weight, name in sorted(totals):
            if weight <= room:
                room -= weight
                kept.extend(entries[name])
            elif name.endswith("/") and name.count("/") <= _MAX_DEPTH:
                take(entries[name], name)
            else:
                left_out.append(name)

    small = [path for path, weight in weights.items() if weight <= _LARGE_FILE_BYTES]
    take([path for path in small if path not in untracked])
    take([path for path in small if path in untracked])
    take([path for path, weight in weights.items() if weight > _LARGE_FILE_BYTES])
    return kept, left_out


def write_tree(paths: list[str], folder: Path) -> tuple[str, list[str]]:
    """Write a tree. Also return the files that git cannot read or convert, or will not name."""
    where = (*_NO_LFS, "-C", str(folder), f"--git-dir={Path('.git').absolute()}", "--work-tree=.")

    def add(some: list[str]) -> None:
        words = ("update-index", "--add", "--remove", "-z", "--stdin")
        is_added = not some or succeeds(*where, *words, stdin=plumbing.join_with_nul(some))
        if not is_added and (half := len(some) // 2):
            add(some[:half])
            add(some[half:])

    with plumbing.temporary_index():
        add(paths)
        # git passes over a name such as `.GIT/a`, and still succeeds.
        added = set(git("ls-files", "-z").split("\0"))
        refused = [path for path in paths if path not in added and os.path.lexists(folder / path)]
        return git("write-tree").strip(), refused
