"""The interface of a code host: a local folder or a server that holds the repository."""

from collections.abc import Container
from typing import NamedTuple, Protocol

from harness.base.errors import InputError
from harness.base.text import one_line
from harness.git.mirror import GitMirror
from harness.hosts.api import HostApi
from harness.tickets.change import PullRequest
from harness.tickets.ticket import Ticket


class BranchNotFoundError(InputError):
    def __init__(self, repository: str, branch: str) -> None:
        super().__init__(f"{repository} has no branch `{one_line(branch)}`.")
        self.branch = branch


class CompletedMerge(NamedTuple):
    commit: str
    by: str  # empty if the host cannot tell


class CodeHost(Protocol):
    """A repository's home. Every write is idempotent, since a step may be delivered twice."""

    @property
    def mirror(self) -> GitMirror: ...

    @property
    def api(self) -> HostApi | None:
        """The server's API. None for a local folder."""

    def fetch(self, branch: str) -> str:
        """Bring a base branch's present tip into the mirror, and return it."""

    def is_empty(self) -> bool:
        """Return whether the repository has no commit yet."""

    def advance_base(self, branch: str, tip: str, commit: str) -> bool:
        """Move a base branch from `tip` to `commit`, or begin one. False if it is not at `tip`."""

    def has_base(self, branch: str) -> bool:
        """Return whether the repository itself, and not its fork, has the branch."""

    def has_branch(self, branch: str) -> bool:
        """Return whether the branch exists where tickets are pushed, which may be a fork."""

    def fetch_branch_head(self, branch: str, known: Container[str] = ()) -> str:
        """Return the head of a ticket's branch, or empty. It is fetched unless it is `known`."""

    def check_writable(self, branch: str) -> None:
        """Raise NeedsOperatorError if a push is sure to fail."""

    def push(self, branch: str, head: str, over: str) -> bool:
        """Point a ticket's branch at `head`. False if it is no longer at `over`."""

    def find_pr(self, ticket: Ticket) -> PullRequest | None:
        """Find the pull request from the ticket's branch to its base."""

    def upsert_pr(self, ticket: Ticket, head: str, title: str, body: str) -> PullRequest:
        """Open or update the pull request of a branch that has been pushed."""

    def find_merge(self, pr: PullRequest, base: str) -> CompletedMerge | None:
        """Return the merge of the pull request, by any method and by anyone, if there was one."""

    def delete_branch(self, branch: str, head: str) -> None:
        """Delete a merged ticket's branch, unless someone has used it since."""
