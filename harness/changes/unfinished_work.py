"""Turn FORGE's checkpoint into commits that a person can check out.

A checkpoint is untrusted, so it is opened only in a sandbox. Its commits leave as any agent's do.
"""

from harness.base.errors import PlatformError
from harness.base.text import tail
from harness.git.mirror import GitIdentity
from harness.runner.checkpointer import (
    build_restore_request,
    list_earlier_commits,
    restore_prerequisites,
)
from harness.runner.commit_rewriter import CommitRewriter
from harness.runner.lfs_intake import store_lfs_objects
from harness.runner.ticket_context import TicketContext
from harness.sandbox.protocol import OutputBuffer, ignore
from harness.tickets.ticket import SavedCommits
from harness.workspaces.snapshot.client import restore_snapshot

_COMMIT_EDITS = """
git add --all
git diff --cached --quiet && [ ! -e .git/MERGE_HEAD ] || git commit --quiet --message "$1"
"""


def commit_unfinished_work(context: TicketContext, checkpoint: str) -> SavedCommits:
    """Store commits with all the ticket's work. FORGE's uncommitted edits are the last commit."""
    ticket, mirror, author = context.ticket, context.mirror, GitIdentity.for_role("forge")
    if not (stored := context.store.checkpoints.load(ticket, checkpoint)):
        return context.store_commits(context.head)
    restore_prerequisites(context, checkpoint)
    request = build_restore_request(context, stored.record, [], may_reset=True)
    with context.clones.open(context.head, ticket.branch, author) as clone:
        with clone.moving(context.head, *list_earlier_commits(context, stored.record, request)):
            restore_snapshot(clone, request, stored.packs, ignore)
        output, subject = OutputBuffer(), f"Unfinished work of {ticket.id}"
        if clone.run_script(_COMMIT_EDITS, subject, stdout=output) != 0:
            raise PlatformError(f"Could not commit the unfinished work: {tail(output.text, 400)}")
        bundle = clone.bundle(context.tip)
        head = CommitRewriter(context, "forge")(mirror.unbundle(bundle)) if bundle else context.head
        lfs_objects = store_lfs_objects(context, clone, context.merge_base(head), head)
    return context.store_commits(head).replace(lfs_objects=lfs_objects)
