"""A repository on this machine as a code host. A pull request is a branch and a stored record.

It is someone's working copy too, and their uncommitted work is never touched.
"""

from functools import cached_property
from pathlib import Path

from harness.errors import BadInput, Obstacle
from harness.git import Git, GitError
from harness.records.change import PullRequest
from harness.records.ticket import Ticket
from harness.settings import Settings
from harness.text import one_line
from harness.workspaces.mirror import Mirror

_FETCH = ("fetch", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")


class LocalHost:
    def __init__(self, settings: Settings, path: str) -> None:
        self._settings, self._path = settings, path
        self._git = Git(Path(path))

    @cached_property
    def mirror(self) -> Mirror:
        try:
            object_format = self._git("rev-parse", "--show-object-format")
        except GitError as error:
            raise BadInput(f"Cannot read the repository {self._path}: {error.said}") from error
        return Mirror(self._settings, self._path, object_format)

    def tip(self, branch: str) -> str | None:
        return self._git.ask("show-ref", "--verify", "--hash", f"refs/heads/{branch}")

    def fetch(self, branch: str) -> str:
        mirror, tip = self.mirror, self.tip(branch)
        if tip is None:
            raise BadInput(f"{self._path} has no branch `{one_line(branch)}`.")
        mirror.fetch(tip)
        return tip

    def fetch_revisions(self, *revisions: str) -> list[str]:
        """The commits that these name, once they are in the mirror."""
        commits = []
        for revision in revisions:
            named = self._git.ask("rev-parse", "--verify", "--end-of-options", revision)
            commit = named and self._git.ask("rev-parse", "--verify", f"{named}^{{commit}}")
            if not commit or not commit.isalnum():
                raise BadInput(f"{self._path} has no commit `{one_line(revision)}`.")
            commits.append(commit)
        self.mirror.fetch(*commits)
        return commits

    def publish(self, ticket: Ticket, head: str, title: str) -> PullRequest:
        current = self.tip(ticket.branch)
        if current and not self.mirror.has(current):
            raise Obstacle(
                f"Someone has committed to {ticket.branch}. Move those commits to a branch of "
                f"their own with `git branch -m {ticket.branch} NAME`."
            )
        if current != head:
            self._move(ticket.branch, f"+{head}")
        return PullRequest(number=ticket.number, title=title, head=head)

    def land(self, branch: str, tip: str, commit: str) -> bool:
        self._git(*_FETCH, str(self.mirror.folder), commit)
        if self.tip(branch) != tip:
            return False
        try:
            if checkout := self._checkout_of(branch):
                self._fast_forward(checkout, branch, commit)
            else:
                self._move(branch, commit)
        except Obstacle:
            if self.tip(branch) != tip:
                return False
            raise
        return True

    def retire(self, branch: str, head: str) -> None:
        if self.tip(branch) == head:
            self._git.attempt("branch", "--delete", "--force", branch)  # refused if checked out

    def _move(self, branch: str, source: str) -> None:
        """A fetch refuses a branch that is checked out, or being rebased or bisected."""
        try:
            self._git(*_FETCH, str(self.mirror.folder), f"{source}:refs/heads/{branch}")
        except GitError as error:
            raise Obstacle(f"git will not move {branch}: {one_line(error.said, 400)}") from error

    def _checkout_of(self, branch: str) -> Path | None:
        for entry in self._git("worktree", "list", "--porcelain", "-z").split("\0\0"):
            fields = entry.split("\0")
            if f"branch refs/heads/{branch}" in fields:
                return Path(fields[0].removeprefix("worktree "))
        return None

    @staticmethod
    def _fast_forward(checkout: Path, branch: str, commit: str) -> None:
        """git moves the branch and the files together, or nothing if an edit is in the way."""
        careful = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-squash")
        try:
            Git(checkout)("merge", "--quiet", *careful, "--no-verify-signatures", commit)
        except GitError as error:
            raise Obstacle(
                f"{branch} is checked out in {checkout}, and merging would disturb work there, so "
                f"nothing was changed. Commit or stash it. git said: {one_line(error.said, 400)}"
            ) from error
