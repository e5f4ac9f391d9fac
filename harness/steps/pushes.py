"""A person's push to a ticket's branch is kept, and reviewed afresh."""

import json

from harness.checks.comparison import Comparison
from harness.checks.red import thawed
from harness.errors import Obstacle
from harness.records.change import PersonPushed
from harness.steps.dossier import Dossier
from harness.steps.frozen_tests import all_proofs


def persons_push(dossier: Dossier) -> PersonPushed | None:
    if not (change := dossier.change).pr:
        return None
    # Our own commits are not fetched: they may rest on history that has since been purged.
    ours = (change.pushed, *change.offered)
    return taken_in(dossier, dossier.host.branch_head(dossier.ticket.branch, ours))


def taken_in(dossier: Dossier, theirs: str) -> PersonPushed | None:
    """None unless `theirs`, where the branch is now, is a person's doing."""
    ticket, change, mirror = dossier.ticket, dossier.change, dossier.mirror
    if not theirs or change.is_ours(theirs):
        return None
    pr = change.pr or (dossier.host.find(ticket) if change.offered else None)
    if pr is None:
        raise Obstacle(
            f"The branch {ticket.branch} has commits that are not this ticket's, and no PR. "
            "Rename or delete it, then retry."
        )
    # If the base was rewritten and they rebased onto it, nothing of the old history comes along.
    start = ticket.commits.base
    is_transplanted = not (mirror.contains(dossier.tip, start) or mirror.contains(theirs, start))
    head = theirs if is_transplanted else _with_unpublished_work(dossier, theirs)
    is_comparable = not is_transplanted and mirror.has(change.pushed)
    before = _thawed_at(dossier, change.pushed) if is_comparable else set()
    changed = sorted(_thawed_at(dossier, theirs) - before)
    return PersonPushed(
        pr=pr.but(head=theirs),
        over=change.pushed,
        onto=ticket.commits.head,
        commits=dossier.commits_up_to(head),
        thawed=dossier.keep(json.dumps(changed)) if changed else "",
    )


def _with_unpublished_work(dossier: Dossier, theirs: str) -> str:
    """If they conflict, or took commits away, their version stands and FORGE works from there."""
    mirror, pushed = dossier.mirror, dossier.change.pushed
    if pushed and not mirror.contains(theirs, pushed):
        return theirs  # before ours are restored, with what they may have purged
    if (ours := dossier.head) != pushed and not mirror.contains(theirs, ours):
        merged = mirror.merge(ours, theirs)
        if not merged.conflicts:
            message, signing = "Merge what a person pushed\n", dossier.registry.signing
            return mirror.commit(merged.tree, [ours, theirs], message, signing=signing)
    return theirs


def _thawed_at(dossier: Dossier, commit: str) -> set[str]:
    comparison = dossier.compare(commit)
    frozen = (test for proof in all_proofs(dossier) for test in proof.frozen.items())
    return {test for test, content in frozen if thawed(comparison, {test: content})}


def beyond_the_contract(dossier: Dossier, comparison: Comparison) -> set[str]:
    """The paths that stand as a person's latest push, or the architect, left them."""
    change = dossier.change
    decisions = set(change.story.decisions if change.story else ())
    if not (theirs := change.theirs):
        return decisions
    since = {edit.path for edit in dossier.mirror.edits(theirs, comparison.head)}
    return decisions | ({edit.path for edit in dossier.compare(theirs).edits} - since)
