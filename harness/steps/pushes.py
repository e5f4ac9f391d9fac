"""A person's push to a ticket's branch is kept, and reviewed afresh."""

from harness.checks.comparison import Comparison
from harness.checks.red import thawed
from harness.errors import Obstacle
from harness.records.change import PersonPushed
from harness.steps.dossier import Dossier


def persons_push(dossier: Dossier) -> PersonPushed | None:
    change = dossier.change
    return taken_in(dossier, dossier.host.branch_head(dossier.ticket.branch)) if change.pr else None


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
    head, ours = theirs, dossier.head
    if ours != change.pushed and not mirror.contains(theirs, ours):
        # Where they conflict, the person's version stands, and FORGE does its part again.
        merged = mirror.merge(ours, theirs)
        if not merged.conflicts:
            message, signing = "Merge what a person pushed\n", dossier.registry.signing
            head = mirror.commit(merged.tree, [ours, theirs], message, signing=signing)
    frozen = change.red.frozen if change.red else {}
    return PersonPushed(
        pr=pr.but(head=theirs),
        over=change.pushed,
        onto=ticket.commits.head,
        commits=dossier.commits_up_to(head),
        thaws=bool(thawed(dossier.compare(head), frozen)),
    )


def left_by_a_person(dossier: Dossier, comparison: Comparison) -> set[str]:
    """The changed paths that are still as they were in a person's latest push."""
    if not (theirs := dossier.change.theirs):
        return set()
    since = {edit.path for edit in dossier.mirror.edits(theirs, comparison.head)}
    return {edit.path for edit in comparison.edits} - since
