"""Detect a person's push to a ticket's branch, and merge it with the ticket's own work."""

import json

from harness.base.errors import NeedsOperatorError
from harness.changes.frozen_tests import list_proofs
from harness.checks.change_trees import ChangeTrees
from harness.checks.red_run import check_frozen_tests
from harness.runner.ticket_context import TicketContext
from harness.tickets.change_events import PersonPushed


def detect_external_push(context: TicketContext) -> PersonPushed | None:
    if not (change := context.change).pr:
        return None
    # Our own commits are not fetched: they may rest on history that has since been purged.
    ours = (change.pushed, *change.offered)
    return merge_external_push(context, context.host.fetch_branch_head(context.ticket.branch, ours))


def merge_external_push(context: TicketContext, theirs: str) -> PersonPushed | None:
    """Take in `theirs`, the branch's current head. None if it is one of our own commits."""
    ticket, change, mirror = context.ticket, context.change, context.mirror
    if not theirs or change.is_ours(theirs):
        return None
    pr = change.pr or (context.host.find_pr(ticket) if change.offered else None)
    if pr is None:
        raise NeedsOperatorError(
            f"The branch {ticket.branch} has commits that are not this ticket's, and no PR. "
            "Rename or delete it, then retry."
        )
    # If the base was rewritten and they rebased onto it, none of the old history is kept.
    start = ticket.commits.base
    is_transplanted = not (mirror.contains(context.tip, start) or mirror.contains(theirs, start))
    head = theirs if is_transplanted else _merge_unpublished_work(context, theirs)
    proposed = change.offered if change.adopted else ()
    our_trees = {mirror.get_tree(commit) for commit in proposed if mirror.has_commit(commit)}
    return PersonPushed(
        pr=pr.replace(head=theirs),
        over=change.pushed,
        onto=ticket.commits.head,
        commits=context.store_commits(head),
        thawed=store_thawed_tests(context, "" if is_transplanted else change.pushed, theirs),
        is_our_work=mirror.get_tree(theirs) in our_trees,
    )


def _merge_unpublished_work(context: TicketContext, theirs: str) -> str:
    """Merge our unpushed commits with theirs. If they conflict or removed commits, theirs win."""
    mirror, pushed = context.mirror, context.change.pushed
    if pushed and not mirror.contains(theirs, pushed):
        return theirs  # without restoring ours, which may hold what they purged
    if mirror.get_tree(ours := context.head) == mirror.get_tree(theirs):
        return theirs  # they took ours in, perhaps squashed
    if ours != pushed and not mirror.contains(theirs, ours):
        merged = mirror.merge(ours, theirs)
        if not merged.conflicts:
            message = f"Merge what a person pushed into {context.ticket.branch}\n"
            return context.commit(merged.tree, [ours, theirs], message)
    return theirs


def store_thawed_tests(context: TicketContext, given: str, theirs: str) -> str:
    """Return a blob with the frozen tests that a person changed since `given`, or "" if none."""
    is_comparable = given and context.mirror.has_commit(given)
    before = _find_edited_frozen_tests(context, given) if is_comparable else set()
    changed = sorted(_find_edited_frozen_tests(context, theirs) - before)
    return context.put_blob(json.dumps(changed)) if changed else ""


def _find_edited_frozen_tests(context: TicketContext, commit: str) -> set[str]:
    comparison = context.compare(commit)
    frozen = (test for proof in list_proofs(context) for test in proof.frozen.items())
    return {test for test, content in frozen if check_frozen_tests(comparison, {test: content})}


def list_exempt_paths(context: TicketContext, comparison: ChangeTrees) -> set[str]:
    """Return the paths that are still as a person's last push, or the architect, left them."""
    change = context.change
    decisions = set(change.story.decisions if change.story else ())
    if not (theirs := change.theirs):
        return decisions
    since = {edit.path for edit in context.mirror.list_edits(theirs, comparison.head)}
    own = {edit.path for edit in context.compare(theirs).edits}.difference(change.unvetted)
    return decisions | (own - since)
