"""A repository on a server as a code host: git for its commits, and a `HostApi` for the rest."""

from contextlib import suppress

from harness.errors import BadInput, Obstacle
from harness.hosts.address import Address
from harness.hosts.api import HostApi, Pull
from harness.hosts.protocol import Merge
from harness.hosts.transport import Transport
from harness.records.base import digest
from harness.records.change import Change, PullRequest
from harness.records.ticket import Ticket
from harness.settings import Settings
from harness.text import one_line
from harness.workspaces.mirror import Mirror


class RemoteHost:
    def __init__(self, settings: Settings, address: Address, api: HostApi, fork: str = "") -> None:
        self.address, self.api = address, api
        self.branches_in = fork or address.name
        self.mirror = Mirror(settings, f"{address.url}.git")
        self._upstream, self._branches = (
            Transport(self.mirror, api, f"{address.server}/{name}.git", settings.environ)
            for name in (address.name, self.branches_in)
        )

    def fetch(self, branch: str) -> str:
        if not (tip := self._upstream.tip(f"refs/heads/{branch}")):
            what = f"branch `{one_line(branch)}`" if self._upstream.tip("HEAD") else "commits"
            raise BadInput(f"{self.address.url} has no {what}.")
        return self.fetch_commit(tip)

    def fetch_commit(self, commit: str) -> str:
        """A pull request's head can be had from here, even if its branch is in a fork."""
        self._upstream.fetch(commit)
        return commit

    def is_empty(self) -> bool:
        return not self._upstream.tip("HEAD")

    def land(self, branch: str, tip: str, commit: str) -> bool:
        return self._upstream.push(f"refs/heads/{branch}", commit, tip)

    def has_branch(self, branch: str) -> bool:
        return bool(self._branches.tip(f"refs/heads/{branch}"))

    def branch_head(self, branch: str) -> str:
        head = self._branches.tip(f"refs/heads/{branch}")
        if head and not self.mirror.has(head):
            self._branches.fetch(head)
        return head

    def check_writable(self, branch: str) -> None:
        """Only a push would tell."""

    def push(self, branch: str, head: str, over: str) -> bool:
        return self._branches.push(f"refs/heads/{branch}", head, over)

    def find(self, ticket: Ticket) -> PullRequest | None:
        pull = self.api.find_pull(self.branches_in, ticket.branch)
        # A closed one may be from an earlier branch of the same name.
        is_ours = pull and (pull.is_open or Change.of(ticket).is_ours(pull.head))
        return _record(pull) if pull and is_ours and pull.base == ticket.base else None

    def propose(self, ticket: Ticket, head: str, title: str, body: str) -> PullRequest:
        described = digest(f"{title}\n{body}")
        pr = Change.of(ticket).pr or self.find(ticket)
        if pr is None:
            pr = _record(
                self.api.create_pull(self.branches_in, ticket.branch, ticket.base, title, body)
            )
        elif pr.described != described:  # or else a person's edits stand
            self.api.edit_pull(pr.number, title, body)
        return pr.but(head=head, described=described)

    def merged(self, pr: PullRequest, base: str) -> Merge | None:
        pull = self.api.pull(pr.number)
        if pull.base != base:
            raise Obstacle(
                f"PR {pr.number} now goes to {one_line(pull.base)}, and was reviewed for {base}. "
                "Change it back, or cancel the ticket."
            )
        return Merge(pull.merged_as, pull.merged_by) if pull.merged_as else None

    def retire(self, branch: str, head: str) -> None:
        with suppress(Obstacle):  # a rule may forbid deleting it
            self.push(branch, "", head)


def _record(pull: Pull) -> PullRequest:
    return PullRequest(number=pull.number, head=pull.head, url=pull.url)
