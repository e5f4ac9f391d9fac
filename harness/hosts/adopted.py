"""The code host as a ticket sees it that mends somebody else's pull request.

The ticket's branch stands for the author's, which may be in a fork, and have any name.
"""

from collections.abc import Container
from contextlib import suppress
from functools import cached_property

from harness.base.errors import NeedsOperatorError
from harness.git.mirror import GitMirror
from harness.hosts import provenance
from harness.hosts.factory import create_api
from harness.hosts.git_transport import GitTransport
from harness.hosts.protocol import CodeHost
from harness.hosts.remote import RemoteCodeHost
from harness.tickets.change import AdoptedPull, ChangeState, PullRequest
from harness.tickets.ticket import Ticket


def adapt_to_ticket(host: CodeHost, ticket: Ticket) -> CodeHost:
    if isinstance(host, RemoteCodeHost) and ticket.flow == "change":
        change = ChangeState.of(ticket)
        if change.adopted and change.pr:
            return AdoptedPullHost(host, change.adopted, change.pr.number)
    return host


class AdoptedPullHost(RemoteCodeHost):
    def __init__(self, host: RemoteCodeHost, adopted: AdoptedPull, number: int) -> None:
        super().__init__(host.settings, host.address, host.api, host.branches_in)
        self.own = host  # for the branches that OpenFlows makes itself
        self._adopted, self._number, self._ref = adopted, number, f"refs/heads/{adopted.branch}"
        self._home = host.address._replace(name=adopted.fork or host.address.name)
        self._theirs = GitTransport(host.api, f"{self._home.url}.git", host.settings.environ)

    @cached_property
    def mirror(self) -> GitMirror:
        return self.own.mirror

    def fetch_branch_head(self, branch: str, known: Container[str] = ()) -> str:
        # The branch itself first: after a push, the pull request lags behind it.
        source, head = self._theirs, ""
        with suppress(NeedsOperatorError):  # a fork that this login cannot read, and so not push to
            head = source.list_refs().get(self._ref, "")
        if not head:
            source, head = self._upstream, self.api.get_pull(self._number).head
        if head not in known and not self.mirror.has_commit(head):
            if not self._adopted.fork:
                provenance.record(self.mirror, [(self._ref, head)])
            source.fetch(self.mirror, head)
        return head

    def may_push(self) -> bool:
        """A token may be able to push where OpenFlows should not, as an administrator's is."""
        keeps_out = self.branches_in != self.address.name  # the tenant's agents work in a fork
        if not self._adopted.fork and (
            keeps_out or self._adopted.branch == self.api.get_default_branch()
        ):
            return False
        return self.api.is_open_to_pushes(self.api.get_pull(self._number))

    def push(self, branch: str, head: str, over: str) -> bool:
        """Only ever add commits to their branch."""
        is_forward = bool(head and over) and self.mirror.contains(head, over)
        return is_forward and self._theirs.push(self.mirror, self._ref, head, over)

    def upsert_pr(self, ticket: Ticket, head: str, title: str, body: str) -> PullRequest:
        """The title and the description are the author's."""
        pr = ChangeState.of(ticket).pr
        assert pr is not None
        return pr.replace(head=head)

    def propose(self, branch: str, title: str, body: str) -> str:
        """Open a pull request from a branch of ours against theirs, and return its address."""
        api = create_api(self._home, self.settings.environ) if self._adopted.fork else self.api
        pull = api.find_pull(self.branches_in, branch)
        if not (pull and pull.is_open):
            base = self._adopted.branch
            # If it were editable, a fork's owner could push to our repository, and run its CI.
            pull = api.create_pull(self.branches_in, branch, base, title, body, editable=False)
        return pull.url

    def delete_branch(self, branch: str, head: str) -> None:
        """Never theirs: only those in which we proposed commits, if `head` has all of them."""
        for ref, commit in self._branches.list_refs().items():
            is_ours = ref.startswith(f"refs/heads/{branch}-") and self.mirror.has_commit(commit)
            if is_ours and self.mirror.is_merged(head, commit):
                self.own.delete_branch(ref.removeprefix("refs/heads/"), commit)
