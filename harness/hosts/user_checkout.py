"""Fast-forwards a person's checkout completely, or says what state it was left in."""

import os
import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from harness.base.errors import NeedsOperatorError
from harness.base.text import format_list, one_line
from harness.git.command import Git, GitError

_MERGE_OPTIONS = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-squash")
# git stopped before it wrote anything, so a file that changed meanwhile was a person's doing.
_REFUSED = re.compile(r"^Aborting|not uptodate|index\.lock|conclude|unmerged|unresolved", re.M)
_MIN_FREE_BYTES = 1 << 20
_COMMON_FOLDER = ("rev-parse", "--path-format=absolute", "--git-common-dir")


def find_checkout(repository: Git, branch: str) -> Path | None:
    """Find the worktree that has `branch` checked out. A deleted worktree is detached from it."""
    entries = repository("worktree", "list", "--porcelain", "-z").split("\0\0")
    for index, entry in enumerate(entries):
        fields = dict(field.partition(" ")[::2] for field in entry.split("\0"))
        if fields.get("branch") != f"refs/heads/{branch}":
            continue
        checkout = Path(fields["worktree"])
        if index == 0 or Git(checkout).try_run(*_COMMON_FOLDER) == repository(*_COMMON_FOLDER):
            return checkout
        if "prunable" in fields:
            _detach(repository, checkout, fields["HEAD"])
            continue
        git = f"git -C {shlex.quote(str(repository.folder))} worktree"
        if (checkout / ".git").is_file():
            raise NeedsOperatorError(
                f"{branch} is checked out in {checkout}, which has lost its link to the "
                f"repository. Run `{git} repair`, then retry."
            )
        unlock = f"{git} unlock {shlex.quote(str(checkout))} && " if "locked" in fields else ""
        raise NeedsOperatorError(
            f"{branch} is checked out in a worktree that is no longer at {checkout}. Put it back, "
            f"or run `{unlock}{git} prune`. Then retry."
        )
    return None


def _detach(repository: Git, checkout: Path, commit: str) -> None:
    """Detach a missing worktree. It is not pruned, since it may only have been moved."""
    for link in Path(repository(*_COMMON_FOLDER)).glob("worktrees/*/gitdir"):
        target = link.parent / os.fsdecode(link.read_bytes()).removesuffix("\n")
        if target.parent.resolve() == checkout.resolve():
            repository("update-ref", "--no-deref", f"worktrees/{link.parent.name}/HEAD", commit)


def fast_forward(checkout: Path, branch: str, commit: str) -> None:
    git = Git(checkout, to_the_end=True)  # or a person would find half of the files changed
    head = git.try_run("rev-parse", "--verify", "HEAD")
    old = head or git("hash-object", "-t", "tree", "--stdin")
    incoming = _list_paths(git, "diff-tree", "-r", "--name-only", old, commit)
    before = {path: _fingerprint(checkout / path) for path in incoming}
    # git would bring back a file that was deleted or moved, and call that harmless.
    missing = set(_list_paths(git, "ls-files", "--deleted")).intersection(incoming)
    try:
        if missing:
            raise GitError("merge", f"deleted here: {format_list(sorted(missing))}")
        git("merge", "--quiet", *_MERGE_OPTIONS, "--no-verify-signatures", commit)
    except GitError as error:
        where = f"{branch} is checked out in {checkout}"
        detail = f"git said: {one_line(error.said, 400)}"
        if (git.try_run("rev-parse", "--verify", "HEAD") or old) != old:
            raise NeedsOperatorError(
                f"{where}, and moved during the merge. Retry. {detail}"
            ) from error
        touched = [path for path in incoming if _fingerprint(checkout / path) != before[path]]
        if missing or _REFUSED.search(error.said):
            touched = []
        # git does not always say why a write failed.
        is_full = error.is_disk_full or shutil.disk_usage(checkout).free < _MIN_FREE_BYTES
        if not (touched or error.is_disk_full):
            raise NeedsOperatorError(
                f"{where}, and merging would disturb work there, so nothing was changed. Commit or "
                f"stash it. {detail}"
            ) from error
        fix = "Free some space" if is_full else "Mend what git complains of"
        if not (left := _roll_back(git, old, commit, touched)):
            raise NeedsOperatorError(
                f"{where}, and git could not write the merge there. The checkout is as it was. "
                f"{fix}, then retry. {detail}"
            ) from error
        here = f"git -C {shlex.quote(str(checkout))}"
        raise NeedsOperatorError(
            f"{where}, and git could neither finish the merge there nor undo it. {branch} has not "
            f"moved, and no edit of yours is lost, but these files differ from it: "
            f"{format_list(left)}. {fix}, run `{here} diff-tree -r -z --name-only --diff-filter=a "
            f"HEAD {commit[:12]} | {here} --literal-pathspecs restore -SW --pathspec-from-file=- "
            f"--pathspec-file-nul`, then retry. {detail}"
        ) from error


def _roll_back(git: Git, old: str, commit: str, touched: list[str]) -> list[str]:
    """Undo a merge that failed midway. Returns the paths that could not be put back.

    git touches no file until it has seen that none has an edit, so the index has what they held.
    """
    if not touched:
        return []
    staged = set(_list_paths(git, "diff-index", "--cached", "--name-only", old))
    if staged.intersection(touched):  # all was written, and only the branch failed to move
        return touched if git.try_run("read-tree", "-m", "-u", commit, old) is None else []
    tracked = set(_list_paths(git, "ls-files")).intersection(touched)
    for path in touched:  # first, to make room
        with suppress(OSError):
            if not any((git.folder / folder).is_symlink() for folder in Path(path).parents[:-1]):
                (git.folder / path).unlink()
                if path not in tracked:
                    os.removedirs((git.folder / path).parent)
    names = b"".join(os.fsencode(f"{path}\0") for path in tracked)
    git.run_unchecked("checkout-index", "--force", "-z", "--stdin", stdin=names)
    status = _list_paths(git, "status", "--porcelain", "--no-renames", "--untracked-files=all")
    return sorted({row[3:] for row in status}.intersection(touched))


def _list_paths(git: Git, command: str, *args: str) -> list[str]:
    return git(command, "-z", *args).split("\0")[:-1]


def _fingerprint(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        stat = path.lstat()
        return stat.st_ino, stat.st_ctime_ns
    return None
