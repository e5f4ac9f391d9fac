"""A repository on this machine as a code host. A pull request is a branch and a stored record.

It is someone's working copy too, and their uncommitted work is never touched.
"""

import re
from functools import cached_property
from pathlib import Path

from harness.errors import BadInput, Obstacle
from harness.git import Git, GitError
from harness.hosts.protocol import Merge
from harness.records.change import PullRequest
from harness.records.ticket import Ticket
from harness.settings import Settings
from harness.text import listing, one_line
from harness.workspaces.mirror import Mirror

_FETCH = ("fetch", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")


class LocalHost:
    api = None

    def __init__(self, settings: Settings, path: str) -> None:
        self._settings, self._path = settings, path
        self._git = Git(Path(path))

    @cached_property
    def mirror(self) -> Mirror:
        return Mirror(self._settings, self._path, self._object_format())

    def _object_format(self) -> str:
        try:
            return self._git("rev-parse", "--show-object-format")
        except GitError as error:
            raise BadInput(
                f"Cannot read the repository {self._path}: {one_line(error.said)}. If it has "
                "moved, run `openflows tenant add NEW_PATH --name NAME`."
            ) from error

    def tip(self, branch: str) -> str | None:
        return self._git.ask("show-ref", "--verify", "--hash", f"refs/heads/{branch}")

    def fetch(self, branch: str) -> str:
        tip = self.tip(branch)
        if tip is None:
            self._object_format()  # if the repository itself is gone, this says so
            raise BadInput(f"{self._path} has no branch `{one_line(branch)}`.")
        self._copy(tip)
        return tip

    def fetch_revisions(self, *revisions: str) -> list[str]:
        """The commits that these name, once they are in the mirror."""
        commits = []
        for revision in revisions:
            named = self._git.ask(
                "rev-parse", "--verify", "--end-of-options", self._branch_first(revision)
            )
            commit = named and self._git.ask("rev-parse", "--verify", f"{named}^{{commit}}")
            if not commit or not commit.isalnum():
                raise BadInput(f"{self._path} has no commit `{one_line(revision)}`.")
            commits.append(commit)
        self._copy(*commits)
        return commits

    def _branch_first(self, revision: str) -> str:
        """git itself takes a tag for the branch of its name, in `main~2` too."""
        name = re.split(r"[~^]", revision)[0]
        for prefix in "refs/heads/", "refs/remotes/":
            if name != "HEAD" and self._git.ask("show-ref", "--verify", f"{prefix}{name}"):
                return prefix + revision
        return revision

    def _copy(self, *commits: str) -> None:
        try:
            self.mirror.fetch(*commits)
        except GitError as error:
            if self._git.ask("config", "--get-regexp", r"^remote\..*\.promisor$"):
                raise BadInput(
                    f"{self._path} is a partial clone, which lacks part of its own history. "
                    "Clone it again without --filter."
                ) from error
            raise

    def is_empty(self) -> bool:
        return not self._git("rev-list", "--all", "--max-count=1")

    def has_branch(self, branch: str) -> bool:
        return self.tip(branch) is not None

    def branch_head(self, branch: str) -> str:
        head = self.tip(branch) or ""
        if head and not self.mirror.has(head):
            self._copy(head)
        return head

    def check_writable(self, branch: str) -> None:
        if checkout := self._checkout_of(branch):
            raise Obstacle(f"{branch} is checked out in {checkout}. Switch to another branch.")

    def push(self, branch: str, head: str, over: str) -> bool:
        self.check_writable(branch)
        if (self.tip(branch) or "") != over:
            return False
        self._move(branch, f"+{head}")
        return True

    def find(self, ticket: Ticket) -> PullRequest | None:
        tip = self.tip(ticket.branch)
        return PullRequest(number=ticket.number, head=tip) if tip else None

    def propose(self, ticket: Ticket, head: str, title: str, body: str) -> PullRequest:
        return PullRequest(number=ticket.number, head=head)

    def merged(self, pr: PullRequest, base: str) -> Merge | None:
        tip = self.fetch(base)
        if self.mirror.contains(tip, pr.head):
            return Merge(pr.head, "")
        return Merge(tip, "") if self.mirror.has_taken(tip, pr.head) else None

    def land(self, branch: str, tip: str, commit: str) -> bool:
        self._git(*_FETCH, str(self.mirror.folder), commit)
        if (self.tip(branch) or "") != tip:
            return False
        try:
            if checkout := self._checkout_of(branch):
                self._fast_forward(checkout, branch, commit)
            else:
                self._move(branch, commit)
        except Obstacle:
            if (self.tip(branch) or "") != tip:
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
        git = Git(checkout, to_the_end=True)  # or a person would find half of the files changed
        # git would bring back a file that was deleted or moved, and call that harmless.
        differing = git.ask("diff-tree", "-r", "-z", "--name-only", "HEAD", commit)
        incoming = (differing or "").split("\0")  # HEAD may have no commit yet
        missing = set(git("ls-files", "-z", "--deleted").split("\0")[:-1]).intersection(incoming)
        try:
            if missing:
                raise GitError("merge", f"deleted here: {listing(sorted(missing))}")
            git("merge", "--quiet", *careful, "--no-verify-signatures", commit)
        except GitError as error:
            raise Obstacle(
                f"{branch} is checked out in {checkout}, and merging would disturb work there, so "
                f"nothing was changed. Commit or stash it. git said: {one_line(error.said, 400)}"
            ) from error
