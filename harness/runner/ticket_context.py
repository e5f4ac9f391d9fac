"""A ticket's context: its blobs, code host, commits and configuration, each loaded on demand."""

import shlex
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import filterfalse

from harness.base.errors import NeedsOperatorError
from harness.base.markup import neutralise_keywords
from harness.checks.base_rules import load_repo_config
from harness.checks.change_trees import ChangeTrees
from harness.config.repo_config import RepoConfig
from harness.contracts.contract import Contract, parse_contract
from harness.git.commit_style import CommitStyle, detect_commit_style
from harness.git.lfs import LfsPointer, LfsStore
from harness.git.mirror import GitIdentity, GitMirror
from harness.git.patches import MAX_DIFF_MIB, MAX_FILE_MIB, store_patch
from harness.git.trailers import defuse_subject, join_message
from harness.hosts.adopted import adapt_to_ticket
from harness.hosts.factory import open_host
from harness.hosts.protocol import CodeHost
from harness.prompts.snapshot import PromptLibrarySnapshot, shipped_prompts
from harness.prompts.templates import PromptTemplate, render_template
from harness.runner.engine import Engine
from harness.sandbox.protocol import OUT, REPO
from harness.tickets.change import CONTRACT_FILE, ChangeState
from harness.tickets.discussion import Discussion
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import MAX_PATCH_BYTES, UNBORN, SavedCommits, Ticket
from harness.workspaces.clones import WorkspaceCloneFactory

# So that the stand-in for an empty repository is the same commit in every attempt.
_AT_THE_EPOCH = dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], "@0 +0000")


class BaseRewritten(NeedsOperatorError):
    """The base was force-pushed, and lost a commit that the ticket's work is built on."""


class TicketContext:
    def __init__(self, engine: Engine, ticket: Ticket, host: CodeHost | None = None) -> None:
        self.engine, self.store, self.registry = engine, engine.store, engine.registry
        self.ticket, self._given_host = ticket, host

    def put_blob(self, content: str | bytes) -> str:
        data = content.encode(errors="replace") if isinstance(content, str) else content
        return self.store.blobs(self.ticket.tenant).put(data, self.ticket.id)

    def get_blob(self, blob: str) -> bytes:
        return self.store.blobs(self.ticket.tenant).get(blob)

    @property
    def change(self) -> ChangeState:
        return ChangeState.of(self.ticket)

    @cached_property
    def contract(self) -> Contract:
        """The latest one submitted. The flow starts no building until it is approved."""
        return parse_contract(self.get_blob(self.change.contract))

    @property
    def discussion(self) -> Discussion:
        blob = self.ticket.discussion.blob
        return Discussion.model_validate_json(self.get_blob(blob)) if blob else Discussion()

    @cached_property
    def contract_path(self) -> str:
        tracked = CONTRACT_FILE in self.mirror.list_files(self.tip, recursive=False)
        return f"{OUT if tracked else REPO}/{CONTRACT_FILE}"

    @property
    def frozen_edits(self) -> str:
        """The diff that goes to the plan gate with an amended contract."""
        edits = self.change.frozen_edits
        return self.get_blob(edits.diff).decode() if edits else ""

    def contract_file(self) -> dict[str, bytes]:
        """The contract, in the form of a step's `files`."""
        return {self.contract_path: self.contract.text.encode()} if self.change.contract else {}

    @cached_property
    def tenant(self) -> Tenant:
        tenant, trial = self.store.tenants.get(self.ticket.tenant), self.ticket.trial
        if trial:
            return Tenant(name=tenant.name, path=trial.repository, base="", host=tenant.host)
        return tenant

    @cached_property
    def library(self) -> PromptLibrarySnapshot:
        pin = self.ticket.library
        if not pin.blob:
            return shipped_prompts()
        return PromptLibrarySnapshot.unpack(self.get_blob(pin.blob), pin.commit)

    def render(self, template: PromptTemplate, **variables: object) -> str:
        return render_template(self.library, template, variables).text

    @cached_property
    def host(self) -> CodeHost:
        host = self._given_host or open_host(self.engine.settings, self.tenant)
        return adapt_to_ticket(host, self.ticket)

    @property
    def mirror(self) -> GitMirror:
        return self.host.mirror

    @cached_property
    def clones(self) -> WorkspaceCloneFactory:
        settings, policy = self.engine.settings, self.registry.workspace
        return WorkspaceCloneFactory(settings, policy, self.mirror, get_tip=lambda: self.tip)

    @cached_property
    def tip(self) -> str:
        """The base branch, as it stood when this attempt first looked."""
        ticket = self.ticket
        if ticket.pinned == UNBORN:
            empty = self.mirror.write_empty_tree()
            return self.mirror.commit(empty, [], "Nothing yet", _AT_THE_EPOCH)
        if ticket.pinned and not self.mirror.retain(ticket.pinned):  # it was pinned on another host
            _ = self.host.fetch_branch_head(ticket.branch) or self.host.fetch(ticket.base)
        return ticket.pinned or self.host.fetch(ticket.base)

    def refresh_base(self) -> str:
        """Fetch the base's tip again, and reload the configuration from it."""
        for name in ("tip", "config", "checks"):
            vars(self).pop(name, None)
        return self.tip

    @property
    def head(self) -> str:
        """The ticket's latest commit, restored from the store if this host has never seen it."""
        commits, tip = self.ticket.commits, self.tip
        if commits.head:
            self.require_in_base(commits.base, tip)
            self.restore_commits(commits)
        return commits.head or tip

    def restore_commits(self, commits: SavedCommits) -> None:
        """Put stored commits into this host's mirror, if it lacks them."""
        if not self.mirror.retain(commits.head):
            for bundle in commits.bundles:
                self.mirror.unbundle(self.get_blob(bundle))
        store = LfsStore(self.mirror)
        for oid in filterfalse(store.retain, commits.lfs_objects):
            content = self.get_blob(oid)
            store.add(LfsPointer(oid, len(content)), [content])

    def require_in_base(self, commit: str, tip: str) -> None:
        if not self.mirror.contains(tip, commit):
            raise BaseRewritten(
                f"{self.ticket.base} was rewritten, and no longer has {commit[:10]}, which this "
                f"work rests on. Merging would bring that back. {self._rewrite_advice(commit)}",
                public=True,
            )

    def _rewrite_advice(self, lost: str) -> str:
        ticket, others = self.ticket, "it, or cancel the ticket and submit it again."
        if ticket.flow != "change" or not self.change.pr or self.change.adopted:
            return f"Restore {others}"
        words = ["git", "rebase", "--onto", ticket.base, lost[:10], ticket.branch]
        then = "force-push that branch" if self.host.api else "switch to another branch"
        return f"Run `{shlex.join(words)}`, {then}, and retry. Or restore {others}"

    def merge_base(self, head: str) -> str:
        base = self.mirror.merge_base(self.tip, head)
        if base is None:
            raise NeedsOperatorError(
                f"The work shares no history with {self.ticket.base} any more. Restore that "
                "branch and retry, or cancel the ticket and submit it again.",
                public=True,
            )
        return base

    @cached_property
    def config(self) -> RepoConfig:
        fallback = self.ticket.config or self.tenant.config
        policy = self.registry.workspace
        return load_repo_config(self.mirror, self.tip, self.ticket.base, fallback, policy).config

    def compare(self, head: str) -> ChangeTrees:
        return ChangeTrees(self.mirror, self.config, self.merge_base(head), head)

    def commit_approved(
        self, files: Mapping[str, bytes], parent: str, subject: str, approver: str
    ) -> str:
        """Commit files that a person approved. With no `parent`, it is the repository's first."""
        mirror, parents = self.mirror, [parent] if parent else []
        start = mirror.get_tree(parent) if parent else mirror.write_empty_tree()
        tree = mirror.with_files(start, files)
        style = self.commit_style if parent else CommitStyle()
        subject = style.format_subject(self.neutralise(subject), "chore", list(files))
        trailers = [f"Ticket: {self.ticket.id}", f"Approved-by: {approver}", *self.sign_offs]
        return self.commit(tree, parents, join_message(subject, "", trailers))

    def commit(self, tree: str, parents: Sequence[str], message: str, role: str = "nexus") -> str:
        """Make a commit that will be published, with the operator's author and signature."""
        author = self.get_author(role).to_env("AUTHOR")
        return self.mirror.commit(tree, parents, message, author, self.registry.signing)

    def get_author(self, role: str) -> GitIdentity:
        chosen = self.registry.commits.author or self.registry.signing
        return GitIdentity(chosen.name, chosen.email) if chosen else GitIdentity.for_role(role)

    @property
    def sign_offs(self) -> list[str]:
        is_wanted = self.registry.commits.sign_off
        return [f"Signed-off-by: {self.get_author('nexus')}"] if is_wanted else []

    @cached_property
    def commit_style(self) -> CommitStyle:
        return detect_commit_style(self.mirror, self.tip)

    def neutralise(self, text: str) -> str:
        return neutralise_keywords(text, is_hosted=self.tenant.is_hosted)

    def format_subject(self, text: str, kind: str, head: str, reserve: int = 0) -> str:
        """Make a subject safe, and put it into the repository's style. `head` has the change."""
        style, text = self.commit_style, defuse_subject(self.neutralise(text).strip())
        start = style.needs_scope and self.mirror.merge_base(self.tip, head)
        edits = self.mirror.list_edits(start, head) if start else []
        styled = style.format_subject(text, kind, [edit.path for edit in edits], reserve)
        # Again, since the type `fix` may now stand before an issue's number.
        return defuse_subject(self.neutralise(styled))

    def store_commits(self, head: str, *, is_the_agents: bool = False) -> SavedCommits:
        """Store commits that are in this host's mirror, so that any other can restore them.

        Only what is new is stored. But if a person rewrote the history, perhaps to purge a secret,
        nothing of the old one is restored with the new.
        """
        mirror, base, saved = self.mirror, self.merge_base(head), self.ticket.commits
        extends = (
            saved.bundle
            and mirror.retain(saved.head)
            and mirror.contains(base, saved.base)
            and (is_the_agents or mirror.contains(head, saved.head))
        )
        patch = mirror.diff_prefix(base, head, MAX_PATCH_BYTES + 1)
        return SavedCommits(
            base=base,
            head=head,
            bundle=self.put_blob(mirror.bundle(head, [base, saved.head] if extends else [base])),
            earlier_bundles=saved.bundles if extends else (),
            lfs_objects=saved.lfs_objects,
            patch=self.put_blob(patch),
            file_index=self._store_large_diff(base, head) if len(patch) > MAX_PATCH_BYTES else "",
        )

    def _store_large_diff(self, base: str, head: str) -> str:
        most, paths = MAX_DIFF_MIB << 20, self.mirror.list_diff_paths(base, head)
        patch = self.mirror.diff_prefix(base, head, most + 1, MAX_FILE_MIB)
        index = store_patch(patch, paths, self.put_blob, is_cut=len(patch) > most)
        return self.put_blob(index.model_dump_json(exclude_defaults=True))
