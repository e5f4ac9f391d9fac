"""Read a `Request`, and print a line of JSON and a pack. Prints nothing if nothing has changed."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import stat
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from .plumbing import (
    MERGE_HEAD,
    MERGE_MESSAGE,
    SCRATCH,
    WORKSPACE,
    Manifest,
    command,
    commit_tree,
    git,
    nul_terminated,
    temporary_index,
)

_BLOCK_BYTES = 4096  # the least that a file counts for, which bounds their number
_LARGE_FILE_BYTES = 1 << 20
_MAX_SCRATCH_KIB = 256 << 10


class Request(NamedTuple):
    start: str  # the commit that the workspace began with
    known: list[str]  # commits that every later workspace has
    keeps_commits: bool  # if not, what was committed is saved as edits
    extras: list[str]  # files and folders to save as well, relative to the workspace
    given: list[str]  # hashes of files that every later workspace is given too
    max_bytes: int  # for each of the commits, the edited files and the extras
    previous: str  # a snapshot whose packs the reader has
    fingerprint: str  # of the previous one


class Status(NamedTuple):
    head: str
    head_ref: str
    changed: list[str]
    staged: list[str]
    unmerged: list[str]


def main() -> None:
    request = Request(**json.load(sys.stdin))
    status = read_status()
    rows = git("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/stash")
    refs = dict(row.split(" ") for row in rows.split("\n") if row)
    extras = [path for extra in request.extras for path in files_under(extra)]
    watched = [*status.changed, *(f"../{path}" for path in extras), str(MERGE_HEAD)]
    state = repr([status, refs, [(path, last_change(path)) for path in watched]])
    fingerprint = hashlib.sha256(state.encode()).hexdigest()
    if fingerprint == request.fingerprint:
        return

    previous = open_object_store(request.previous)
    manifest, left_out = describe_repository(request, status, refs)
    changed = status.changed
    if manifest.head != status.head:  # the commits that were left out are saved as edits
        changed += paths_between(manifest.head, status.head)
    sizes = {path: size_of(Path(path)) for path in changed}
    manifest = manifest._replace(deleted=[path for path, size in sizes.items() if size is None])
    left_out += [path for path in changed if path.endswith("/")]  # a repository of its own
    unreadable = [path for path in changed if is_unreadable(Path(path))]
    files, large_files = fit({**sizes, **dict.fromkeys(unreadable)}, request.max_bytes)
    extras = [path for path in extras if not is_given(WORKSPACE / path, request.given)]
    extras, large_extras = fit({p: size_of(WORKSPACE / p) for p in extras}, request.max_bytes)
    left_out += [*unreadable, *large_files, *(f"{WORKSPACE}/{path}" for path in large_extras)]

    outside = commit_tree(tree_of(extras, WORKSPACE), [f"{previous}^"] if previous else [], "")
    tips = [manifest.head, *manifest.refs.values(), *manifest.stashes, manifest.merge_head]
    parents = filter(None, [outside, previous, *tips])
    snapshot = commit_tree(tree_of(files, Path.cwd()), parents, json.dumps(manifest._asdict()))
    header = {
        "snapshot": snapshot,
        "fingerprint": fingerprint,
        "is_increment": bool(previous),
        "is_empty": not (changed or extras or left_out or set(tips) - {"", *request.known}),
        "has_commits": manifest.head != request.start,
        "left_out": [name.encode(errors="replace").decode() for name in left_out[:50]],
    }
    print(json.dumps(header), flush=True)
    revisions = "\n".join(filter(None, [snapshot, "--not", previous, *request.known]))
    pack = command("pack-objects", "--quiet", "--revs", "--thin", "--stdout")
    subprocess.run(pack, input=f"{revisions}\n".encode(), check=True)


def read_status() -> Status:
    options = ("--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=all")
    rows = git("status", "--porcelain=v2", "-z", "--untracked-files=all", *options).split("\0")
    about = dict(row[2:].split(" ", 1) for row in rows if row.startswith("# "))
    changed, staged, unmerged = [], [], []
    for row in rows:
        if row.startswith("? "):
            changed.append(row[2:])
        elif row.startswith("1 "):
            _, states, *_, path = row.split(" ", 8)
            changed.append(path)
            if states[0] != ".":
                staged.append(path)
        elif row.startswith("u "):
            *fields, path = row.split(" ", 10)
            changed.append(path)
            stages = ((fields[2 + stage], fields[6 + stage], stage) for stage in (1, 2, 3))
            unmerged += [
                f"{mode} {oid} {stage}\t{path}" for mode, oid, stage in stages if int(mode)
            ]
    head, branch = about["branch.oid"], about["branch.head"]
    if head == "(initial)":
        return Status("", "", changed, staged, unmerged)
    head_ref = "" if branch == "(detached)" else f"refs/heads/{branch}"
    return Status(head, head_ref, changed, staged, unmerged)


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
    request: Request, status: Status, refs: dict[str, str]
) -> tuple[Manifest, list[str]]:
    """With as many commits as fit, HEAD's first. Also returns which did not."""
    if not request.keeps_commits or not status.head:
        return Manifest(request.start, "", {}, [], "", "", [], [], []), []
    stashes = git("stash", "list", "--format=%H").split() if refs.pop("refs/stash", "") else []
    merge_head = MERGE_HEAD.read_text().split()[0] if MERGE_HEAD.exists() else ""
    tips = filter(None, [status.head, *refs.values(), merge_head, *stashes])
    kept = {commit: commit for commit in request.known}
    for tip in tips:
        kept[tip] = kept.get(tip) or latest_that_fits(tip, list(kept.values()), request)
    refs = {**refs, status.head_ref: status.head} if status.head_ref else refs
    manifest = Manifest(
        head=kept[status.head],
        head_ref=status.head_ref,
        refs={name: kept[commit] for name, commit in refs.items()},
        stashes=[commit for commit in stashes if kept[commit] == commit],
        merge_head=merge_head if kept.get(merge_head) == merge_head else "",
        merge_message=MERGE_MESSAGE.read_text(errors="replace") if MERGE_MESSAGE.exists() else "",
        deleted=[],
        staged=status.staged,
        unmerged=status.unmerged,
    )
    return manifest, [f"the commits {k[:10]}..{tip[:10]}" for tip, k in kept.items() if k != tip]


def latest_that_fits(tip: str, kept: list[str], request: Request) -> str:
    def fits(commit: str) -> bool:
        size = git("rev-list", "--objects", "--disk-usage", commit, *kept, "--not", *request.known)
        return int(size) <= request.max_bytes

    if fits(tip):
        return tip
    earlier = git("rev-list", "--first-parent", f"{tip}^@", "--not", *request.known).split()
    return next(filter(fits, earlier), request.start)


def paths_between(old: str, new: str) -> list[str]:
    """With no `new` commit, every file of `old`."""
    words = ["diff-tree", "--ignore-submodules", old, new] if new else ["ls-tree", old]
    return git(*words[:1], "-r", "-z", "--name-only", *words[1:]).split("\0")[:-1]


def files_under(extra: str) -> list[str]:
    paths = [WORKSPACE / extra, *(WORKSPACE / extra).rglob("*")]
    return [str(path.relative_to(WORKSPACE)) for path in paths if path.is_file()]


def is_given(path: Path, hashes: list[str]) -> bool:
    is_small = (size_of(path) or 0) < _LARGE_FILE_BYTES
    return is_small and hashlib.sha256(path.read_bytes()).hexdigest() in hashes


def last_change(path: str) -> tuple[int, int] | None:
    try:
        about = os.lstat(path)
    except OSError:
        return None
    return about.st_size, about.st_ctime_ns


def size_of(path: Path) -> int | None:
    """None unless git can hold what is there."""
    try:
        about = path.lstat()
    except OSError:
        return None
    is_a_file = stat.S_ISREG(about.st_mode) or stat.S_ISLNK(about.st_mode)
    is_beyond_a_link = os.path.realpath(path.parent) != str(path.parent.absolute())
    return about.st_size if is_a_file and not is_beyond_a_link else None


def is_unreadable(path: Path) -> bool:
    return bool(
        size_of(path) is not None and not path.is_symlink() and not os.access(path, os.R_OK)
    )


def fit(sizes: dict[str, int | None], max_bytes: int) -> tuple[list[str], list[str]]:
    """The files to keep, and those to leave out: large files first, and then bulky folders."""
    weights = {path: max(size, _BLOCK_BYTES) for path, size in sizes.items() if size is not None}
    left_out = []
    while sum(weights.values()) > max_bytes:
        largest = max(weights, key=weights.__getitem__)
        name = largest if weights[largest] > _LARGE_FILE_BYTES else bulkiest(weights)
        left_out.append(name)
        weights = {path: size for path, size in weights.items() if not is_within(path, name)}
    return list(weights), left_out


def bulkiest(weights: dict[str, int]) -> str:
    """The heaviest folder or, if one folder within it has most of its weight, that one."""
    name, weight = "", 0
    while not name or name.endswith("/"):
        parts: Counter[str] = Counter()
        for path, size in weights.items():
            if path.startswith(name):
                first, slash, _ = path[len(name) :].partition("/")
                parts[name + first + slash] += size
        [(part, its_weight)] = parts.most_common(1)
        if its_weight < weight / 2:
            break
        name, weight = part, its_weight
    return name


def is_within(path: str, name: str) -> bool:
    return path.startswith(name) if name.endswith("/") else path == name


def tree_of(paths: list[str], folder: Path) -> str:
    where = ("-C", str(folder), f"--git-dir={Path('.git').absolute()}", "--work-tree=.")
    with temporary_index():
        git(
            *where,
            "update-index",
            "--add",
            "--remove",
            "-z",
            "--stdin",
            stdin=nul_terminated(paths),
        )
        return git("write-tree").strip()
