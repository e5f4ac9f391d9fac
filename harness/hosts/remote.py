"""A repository on a server as a code host: git for its commits, and a `HostApi` for the rest."""

from collections.abc import Container
from contextlib import suppress
from functools import cached_property

from harness.base.errors import InputError, NeedsOperatorError
from harness.base.record import digest
from harness.base.settings import Settings
from harness.base.text import one_line
from harness.git.mirror import GitMirror
from harness.hosts import provenance
from harness.hosts.address import RepoAddress
from harness.hosts.api import HostApi, PullRequestInfo
from harness.hosts.git_transport import GitTransport
from harness.hosts.markdown import keep_ticks
from harness.hosts.protocol import BranchNotFoundError, CompletedMerge
from harness.tickets.change import ChangeState, PullRequest
from harness.tickets.ticket import Ticket


class RemoteCodeHost:
    def __init__(self, settings: Settings, address: RepoAddress, api: HostApi, fork: str) -> None:
        self.address, self.api = address, api
        self.branches_in = fork or address.name
        self.settings = settings
        self._upstream, self._branches = (
            GitTransport(api, f"{address.server}/{name}.git", settings.environ)
            for name in (address.name, self.branches_in)
        )

    @cached_property
    def mirror(self) -> GitMirror:
        def contains(commit: str, ancestor: str) -> bool:
            self._upstream.fetch(mirror, commit)
            return mirror.contains(commit, ancestor)

        list_refs = self._upstream.list_refs
        refs = list_refs()
        mirror = GitMirror(self.settings, self._upstream.url, self._detect_object_format(refs))
        has_changed = not provenance.is_up_to_date(mirror, refs)
        if has_changed and provenance.has_purged_objects(mirror, list_refs, contains):
            mirror.reset()
        return mirror

    def _detect_object_format(self, refs: provenance.Refs) -> str:
        if not refs:
            return self.api.get_object_format()
        return "sha256" if len(next(iter(refs.values()))) == 64 else "sha1"

    def fetch(self, branch: str) -> str:
        mirror, refs, ref = self.mirror, self._upstream.list_refs(), f"refs/heads/{branch}"
        if not refs:
            raise InputError(f"{self.address.url} has no commits.")
        if not (tip := refs.get(ref)):
            raise BranchNotFoundError(self.address.url, branch)
        provenance.record(mirror, [(ref, tip)])
        self._upstream.fetch(mirror, tip)
        provenance.record_tags(mirror, refs, self._upstream.sync_tags(mirror, refs))
        return tip

    def fetch_commit(self, commit: str) -> str:
        """Fetch a commit. The repository serves a pull request's head even if it is in a fork."""
        self._upstream.fetch(self.mirror, commit)
        return commit

    def is_empty(self) -> bool:
        return not self._upstream.list_refs()

    def advance_base(self, branch: str, tip: str, commit: str) -> bool:
        return self._upstream.push(self.mirror, f"refs/heads/{branch}", commit, tip)

    def has_base(self, branch: str) -> bool:
        return f"refs/heads/{branch}" in self._upstream.list_refs()

    def list_branches(self) -> list[str]:
        """List those of the repository that tickets' branches go to."""
        refs = self._branches.list_refs()
        return [ref.removeprefix("refs/heads/") for ref in refs if ref.startswith("refs/heads/")]

    def has_branch(self, branch: str) -> bool:
        return f"refs/heads/{branch}" in self._branches.list_refs()

    def fetch_branch_head(self, branch: str, known: Container[str] = ()) -> str:
        head = self._branches.list_refs().get(ref := f"refs/heads/{branch}", "")
        if head and head not in known and not self.mirror.has_commit(head):
            if self.branches_in == self.address.name:  # a fork's branches are not looked at again
                provenance.record(self.mirror, [(ref, head)])
            self._branches.fetch(self.mirror, head)
        return head

    def holds_branch_of(self, pull: PullRequestInfo) -> bool:
        """Is its branch where tickets' branches go?"""
        return pull.branch_in.lower() == self.branches_in.lower()

    def check_writable(self, branch: str) -> None:
        """Do nothing, since only a push would tell."""

    def push(self, branch: str, head: str, over: str) -> bool:
        return self._branches.push(self.mirror, f"refs/heads/{branch}", head, over)

    def find_pr(self, ticket: Ticket) -> PullRequest | None:
        pull = self.api.find_pull(self.branches_in, ticket.branch)
        # A closed one may be from an earlier branch of the same name.
        is_ours = pull and (pull.is_open or ChangeState.of(ticket).is_ours(pull.head))
        return _to_record(pull) if pull and is_ours and pull.base == ticket.base else None

    def upsert_pr(self, ticket: Ticket, head: str, title: str, body: str) -> PullRequest:
        described = digest(f"{title}\n{body}")
        pr = ChangeState.of(ticket).pr or self.find_pr(ticket)
        if pr is None:
            pull = self.api.create_pull(self.branches_in, ticket.branch, ticket.base, title, body)
            pr = _to_record(pull)
        elif pr.described != described:  # or else a person's edits stand
            pull = self.api.get_pull(pr.number)
            theirs = find_persons_title(pr, pull)
            self.api.edit_pull(pr.number, theirs or title, keep_ticks(body, pull.body))
        return pr.replace(head=head, described=described, titled=digest(title))

    def find_merge(self, pr: PullRequest, base: str) -> CompletedMerge | None:
        pull = self.api.get_pull(pr.number)
        if pull.base != base:
            raise NeedsOperatorError(
                f"PR {pr.number} now goes to {one_line(pull.base)}, and was reviewed for {base}. "
                "Change it back, or cancel the ticket."
            )
        return CompletedMerge(pull.merged_as, pull.merged_by) if pull.merged_as else None

    def delete_branch(self, branch: str, head: str) -> None:
        with suppress(NeedsOperatorError):  # a rule may forbid deleting it
            self.push(branch, "", head)


def find_persons_title(pr: PullRequest, pull: PullRequestInfo) -> str:
    """Return the title that a person has given the PR in place of ours, if one has."""
    return pull.title if pr.titled and pr.titled != digest(pull.title) else ""


def _to_record(pull: PullRequestInfo) -> PullRequest:
    return PullRequest(number=pull.number, head=pull.head, url=pull.url)
