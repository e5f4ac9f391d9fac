"""What the platform needs from the place where a repository lives."""

from typing import Protocol

from harness.records.change import PullRequest
from harness.records.ticket import Ticket
from harness.workspaces.mirror import Mirror


class CodeHost(Protocol):
    """Every write looks for its own earlier result first, since a step may be delivered twice."""

    @property
    def mirror(self) -> Mirror: ...

    def fetch(self, branch: str) -> str:
        """Bring the branch's present tip into the mirror, and return it."""

    def check_branch(self, ticket: Ticket, *, to_write: bool) -> None:
        """Raise an Obstacle if a person's work is on the ticket's branch, or in its way."""

    def publish(self, ticket: Ticket, head: str, title: str) -> PullRequest:
        """Point the ticket's branch at `head`, and open or update its pull request."""

    def land(self, branch: str, tip: str, commit: str) -> bool:
        """Move `branch` from `tip` to `commit`. False if it is no longer at `tip`."""

    def retire(self, branch: str, head: str) -> None:
        """Delete a merged ticket's branch, unless someone has used it since."""
