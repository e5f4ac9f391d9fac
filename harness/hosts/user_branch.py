"""A ticket's branch in a person's own clone, while they have taken the ticket over."""

from collections.abc import Callable, Sequence
from pathlib import Path

from harness.base.errors import InputError
from harness.base.text import format_list, one_line
from harness.git.command import Git, GitError
from harness.git.lfs import LfsStore
from harness.git.mirror import GitMirror, bundle_commits
from harness.hosts.local import fetch_from_mirror
from harness.hosts.local_lfs import copy_lfs_objects

_RECENT_COMMITS = 1000


class UserBranch:
    def __init__(self, root: Path, name: str) -> None:
        self._git, self._name = Git(root, to_the_end=True), name

    @property
    def _tip(self) -> str:
        return self._git.try_run("show-ref", "--verify", "--hash", f"refs/heads/{self._name}") or ""

    @property
    def is_checked_out(self) -> bool:
        return self._git.try_run("symbolic-ref", "HEAD") == f"refs/heads/{self._name}"

    def require_clone_of(self, mirror: GitMirror) -> None:
        if not self._list_shared(mirror, "--all"):
            raise InputError(
                f"{self._git.folder} shares no commit with the ticket's repository. Run this in a "
                "clone of that, or name one with --repo."
            )

    def list_uncommitted(self, *, untracked: bool) -> list[str]:
        option = f"--untracked-files={'normal' if untracked else 'no'}"
        rows = self._git("status", "--porcelain", "-z", "--no-renames", option).split("\0")[:-1]
        return [row[3:] for row in rows]

    def require_committed(self) -> None:
        if paths := self.list_uncommitted(untracked=False):
            raise InputError(f"Commit or stash your edits first: {format_list(paths)}.")

    def add_lfs_objects(self, mirror: GitMirror, oids: Sequence[str]) -> None:
        """Give the clone those that its server may not have yet."""
        if oids:
            folder = self._git("rev-parse", "--path-format=absolute", "--git-common-dir")
            copy_lfs_objects(LfsStore(mirror), oids, Path(folder))

    def switch_to(self, mirror: GitMirror, commit: str, is_ours: Callable[[str], bool]) -> None:
        """Check the branch out at `commit`, unless the person has already built on that."""
        fetch_from_mirror(self._git, mirror, commit)
        tip = self._tip
        if tip and self._contains(tip, commit):
            commit = tip
        elif tip and not (is_ours(tip) or self._contains(commit, tip)):
            raise InputError(
                f"Your branch {self._name} has commits that the ticket lacks, so it is left as it "
                f"is. Hand it back, or run `git merge {commit[:10]}` on it for the ticket's work."
            )
        try:
            self._git("switch", "--no-overwrite-ignore", "--force-create", self._name, commit)
        except GitError as error:
            raise InputError(
                f"git will not switch to {self._name}: {one_line(error.said, 400)}"
            ) from error

    def switch_away(self, other: str) -> None:
        """Free the branch, which cannot be moved or deleted while it is checked out."""
        if self.is_checked_out and self._git.try_run("switch", other) is None:
            self._git("switch", "--detach")

    def bundle(self, mirror: GitMirror) -> bytes:
        """Bundle the commits of the branch that the mirror lacks."""
        if not (tip := self._tip):
            raise InputError(f"{self._git.folder} has no branch {self._name}.")
        return bundle_commits(self._git, tip, self._list_shared(mirror, tip))

    def _list_shared(self, mirror: GitMirror, start: str) -> list[str]:
        recent = self._git("rev-list", f"--max-count={_RECENT_COMMITS}", start).encode()
        rows = mirror.git("cat-file", "--batch-check", stdin=recent).splitlines()
        return [row.split()[0] for row in rows if not row.endswith("missing")]

    def _contains(self, commit: str, ancestor: str) -> bool:
        return self._git.try_run("merge-base", "--is-ancestor", ancestor, commit) is not None
