"""A repository on this machine as a code host. A pull request is a branch and a stored record.

It is someone's working copy too, and their uncommitted work is never touched.
"""

import re
from collections.abc import Container
from functools import cached_property
from pathlib import Path

from harness.base.errors import InputError, NeedsOperatorError
from harness.base.settings import Settings
from harness.base.text import one_line
from harness.git.command import Git, GitError, config_as_env
from harness.git.mirror import GitMirror
from harness.hosts import provenance
from harness.hosts.protocol import BranchNotFoundError, CompletedMerge
from harness.hosts.user_checkout import fast_forward, find_checkout
from harness.tickets.change import PullRequest
from harness.tickets.ticket import Ticket

_FETCH = ("fetch", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")


class LocalCodeHost:
    api = None

    def __init__(self, settings: Settings, path: str, tenant: str = "") -> None:
        self._settings, self._path, self._tenant = settings, path, tenant
        self._git = Git(Path(path))

    @cached_property
    def mirror(self) -> GitMirror:
        mirror = GitMirror(self._settings, self._path, self._read_object_format())
        is_purged = provenance.has_purged_objects(mirror, self._list_refs, self.contains)
        if is_purged or self._is_deeper_than(mirror):
            mirror.reset()
        return mirror

    def _list_refs(self) -> provenance.Refs:
        return provenance.parse_refs(self._git.try_run("show-ref", "--dereference") or "")

    def contains(self, commit: str, ancestor: str) -> bool:
        return self._git.try_run("merge-base", "--is-ancestor", ancestor, commit) is not None

    def _is_deeper_than(self, mirror: GitMirror) -> bool:
        """Has a shallow clone gained history since it was copied?"""
        if not (roots := set(mirror.read_shallow_roots().split())):
            return False
        own = Path(self._git("rev-parse", "--path-format=absolute", "--git-path", "shallow"))
        return not (own.exists() and roots.issubset(own.read_text().split()))

    def _read_object_format(self) -> str:
        try:
            return self._git("rev-parse", "--show-object-format")
        except GitError as error:
            raise InputError(
                f"Cannot read the repository {self._path}: {one_line(error.said)}. If it has "
                f"moved, run `openflows tenant add NEW_PATH --name {self._tenant or 'NAME'}`."
            ) from error

    def get_tip(self, branch: str) -> str:
        """Return the commit that the branch is at. Empty if there is no such branch."""
        return self._git.try_run("show-ref", "--verify", "--hash", f"refs/heads/{branch}") or ""

    def fetch(self, branch: str) -> str:
        if not (tip := self.get_tip(branch)):
            self._read_object_format()  # if the repository itself is gone, this says so
            raise BranchNotFoundError(self._path, branch)
        self._copy_to_mirror([tip], [(f"refs/heads/{branch}", tip)])
        return tip

    def fetch_revisions(self, *revisions: str) -> list[str]:
        """Copy the commits that these revisions name into the mirror, and return them."""
        commits, copies = [], []
        for revision in revisions:
            meant = self._prefer_branch(revision)
            named = self._git.try_run("rev-parse", "--verify", "--end-of-options", meant)
            commit = named and self._git.try_run("rev-parse", "--verify", f"{named}^{{commit}}")
            if not commit or not commit.isalnum():
                raise InputError(f"{self._path} has no commit `{one_line(revision)}`.")
            commits.append(commit)
            start = re.split(r"[~^]", meant)[0]
            ref = self._git.try_run("symbolic-ref", "HEAD") if start == "HEAD" else start
            if ref and ref.startswith(("refs/heads/", "refs/remotes/")):
                copies.append((ref, commit))
        self._copy_to_mirror(commits, copies)
        return commits

    def _prefer_branch(self, revision: str) -> str:
        """Qualify a branch name, since git prefers a tag of the same name, even in `main~2`."""
        name = re.split(r"[~^]", revision)[0]
        for prefix in "refs/heads/", "refs/remotes/":
            if name != "HEAD" and self._git.try_run("show-ref", "--verify", f"{prefix}{name}"):
                return prefix + revision
        return revision

    def _copy_to_mirror(self, commits: list[str], copies: list[provenance.CopiedRef]) -> None:
        mirror, refs = self.mirror, self._list_refs()
        provenance.record(mirror, copies)
        try:
            mirror.fetch(*commits)
            provenance.record_tags(mirror, refs, mirror.sync_tags(refs))
        except GitError as error:
            if self._git.try_run("config", "--get-regexp", r"^remote\..*\.promisor$"):
                raise InputError(
                    f"{self._path} is a partial clone, which lacks part of its own history. "
                    "Clone it again without --filter."
                ) from error
            raise

    def is_empty(self) -> bool:
        return not self._git("rev-list", "--all", "--max-count=1")

    def has_branch(self, branch: str) -> bool:
        return bool(self.get_tip(branch))

    has_base = has_branch

    def fetch_branch_head(self, branch: str, known: Container[str] = ()) -> str:
        head = self.get_tip(branch)
        if head and head not in known and not self.mirror.has_commit(head):
            self._copy_to_mirror([head], [(f"refs/heads/{branch}", head)])
        return head

    def check_writable(self, branch: str) -> None:
        if checkout := find_checkout(self._git, branch):
            fix = "Switch to another branch."
            raise NeedsOperatorError(f"{branch} is checked out in {checkout}. {fix}")

    def push(self, branch: str, head: str, over: str) -> bool:
        self.check_writable(branch)
        if self.get_tip(branch) != over:
            return False
        self._move_branch(branch, f"+{head}")
        return True

    def find_pr(self, ticket: Ticket) -> PullRequest | None:
        tip = self.get_tip(ticket.branch)
        return PullRequest(number=ticket.number, head=tip) if tip else None

    def upsert_pr(self, ticket: Ticket, head: str, title: str, body: str) -> PullRequest:
        return PullRequest(number=ticket.number, head=head)

    def find_merge(self, pr: PullRequest, base: str) -> CompletedMerge | None:
        tip = self.fetch(base)
        if self.mirror.contains(tip, pr.head):
            return CompletedMerge(pr.head, "")
        return CompletedMerge(tip, "") if self.mirror.is_merged(tip, pr.head) else None

    def advance_base(self, branch: str, tip: str, commit: str) -> bool:
        fetch_from_mirror(self._git, self.mirror, commit)
        if self.get_tip(branch) != tip:
            return False
        try:
            if checkout := find_checkout(self._git, branch):
                fast_forward(checkout, branch, commit)
            else:
                self._move_branch(branch, commit)
        except NeedsOperatorError:
            if self.get_tip(branch) != tip:
                return False
            raise
        return True

    def delete_branch(self, branch: str, head: str) -> None:
        if self.get_tip(branch) == head:  # git refuses if it is checked out
            # Ended halfway, git leaves locks that would refuse every later deletion.
            git = Git(self._git.folder, to_the_end=True)
            git.run_unchecked("branch", "--delete", "--force", branch)

    def _move_branch(self, branch: str, source: str) -> None:
        """Move it by a fetch, which refuses a branch that is checked out, rebased or bisected."""
        try:
            fetch_from_mirror(self._git, self.mirror, f"{source}:refs/heads/{branch}")
        except GitError as error:
            why = one_line(error.said, 400)
            raise NeedsOperatorError(f"git will not move {branch}: {why}") from error


def fetch_from_mirror(git: Git, mirror: GitMirror, refspec: str) -> None:
    """Fetch, and remove the temporary files that git leaves behind if the disk fills."""
    source = str(mirror.folder)
    unrewritten = config_as_env({f"url.{source}.insteadOf": source})  # the longest match wins
    objects = Path(git("rev-parse", "--path-format=absolute", "--git-path", "objects"))
    earlier = set(objects.glob("*/tmp_*"))
    try:
        git(*_FETCH, source, refspec, env=unrewritten)
    except GitError as error:
        if not error.is_disk_full:
            raise
        for path in set(objects.glob("*/tmp_*")) - earlier:
            path.unlink(missing_ok=True)
        raise NeedsOperatorError(
            f"The disk of {git.folder} is full. No branch or file there was changed. Free some "
            "space, then retry."
        ) from error
