"""What people, and the repository's own CI, do on the code host."""

from forge_agent.steps import BUILD, PLAN, REVISE
from harness.lifecycle.flow import issue, proceed
from harness.records import change as happened
from harness.records.change import Change, Standing
from harness.records.registry import Registry
from harness.records.ticket import BLOCKED, Ticket
from nexus.flows.change.moves import (
    noting,
    out_of_the_queue,
    queued,
    refused,
    reopened,
    require,
    send_back,
)
from sentinel.steps import REVIEW_PLAN, VERIFY


def person_pushed(ticket: Ticket, event: happened.PersonPushed, _: Registry) -> Ticket:
    change, theirs = Change.of(ticket), event.pr.head
    as_seen = (change.pushed, ticket.commits.head) == (event.over, event.onto)
    require(as_seen and not change.is_ours(theirs), "The branch has moved on since.")
    _require_unmerged(ticket)
    if event.thawed:
        red = change.red and change.red.thaw(event.thawed, theirs)
        earlier = tuple(proof.thaw(event.thawed, theirs) for proof in change.earlier_red)
        ticket = noting(ticket, red=red, earlier_red=earlier)
    offered = () if event.commits.head == theirs else (event.commits.head,)
    ticket = noting(
        out_of_the_queue(ticket), pr=event.pr, theirs=theirs, offered=offered, withheld=""
    ).but(commits=event.commits)
    if ticket.work and ticket.work.step in (PLAN.name, REVIEW_PLAN.name, BUILD.name, REVISE.name):
        return issue(ticket, ticket.work)  # again, from their commit
    if ticket.suspended and ticket.suspended.state == "planning":
        return ticket
    return proceed(noting(ticket, handed_over="").but(feedback=()), "review_ready", VERIFY.work)


def changes_requested(ticket: Ticket, event: happened.ChangesRequested, _: Registry) -> Ticket:
    """A person's comments use no round. Those that come while FORGE works wait for it."""
    _require_unmerged(ticket)
    change, stopped = Change.of(ticket), ticket.suspended
    require(not stopped or stopped.state != "planning", "Its plan is not approved.")
    unmended = change.findings if stopped and stopped.state == "revising" else ()
    findings = (*unmended, *event.feedback)
    ticket = noting(reopened(refused(ticket), findings), wants_a_person=True)
    return proceed(
        ticket.but(guidance=(*ticket.guidance, *event.feedback)), "revising", REVISE.work
    )


def ci_failed(ticket: Ticket, event: happened.CiFailed, registry: Registry) -> Ticket:
    _require_unmerged(ticket)
    require(event.head == ticket.commits.head, "That is about another commit.")
    require(
        ticket.state != BLOCKED or ticket.needs_a_decision or bool(Change.of(ticket).held),
        "It is blocked.",
    )
    standing = Standing(level=3, defects=len(event.feedback))
    ticket = noting(ticket, failed_ci=tuple(sorted({*Change.of(ticket).failed_ci, *event.checks})))
    ticket = ticket.but(commits=ticket.commits.but(merge_in=event.tip))
    return send_back(ticket, event.feedback, registry, standing)


def merged_elsewhere(ticket: Ticket, event: happened.MergedElsewhere, _: Registry) -> Ticket:
    """The merge step still looks at the base before it deletes the branch."""
    change = Change.of(ticket)
    require(change.pr is not None and not change.merged_by, "There is nothing to record.")
    return queued(noting(ticket, merged_by=event.actor, landing=event.commit, held=""))


def _require_unmerged(ticket: Ticket) -> None:
    change = Change.of(ticket)
    require(not (change.landing or change.merged_by), "It may be merged already.")
