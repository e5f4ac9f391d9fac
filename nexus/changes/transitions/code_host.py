"""What people, and the repository's own CI, do on the code host."""

from forge_agent.steps import BUILD, PLAN, REVISE
from harness.config.registry import Registry
from harness.tickets import change as happened
from harness.tickets.change import ChangeState, RoundProgress
from harness.tickets.flow import advance, schedule_step
from harness.tickets.ticket import BLOCKED, Ticket
from nexus.changes.transitions.common import (
    leave_merge_queue,
    record_human_rejection,
    request_revision,
    require,
    schedule_merge,
    start_next_round,
    update_change,
)
from sentinel.steps import REVIEW_PLAN, VERIFY


def on_external_push(ticket: Ticket, event: happened.PersonPushed, _: Registry) -> Ticket:
    change, theirs = ChangeState.of(ticket), event.pr.head
    as_seen = (change.pushed, ticket.commits.head) == (event.over, event.onto)
    require(as_seen and not change.is_ours(theirs), "The branch has moved on since.")
    _require_unmerged(ticket)
    if event.thawed:
        red = change.red and change.red.unfreeze(event.thawed, theirs)
        earlier = tuple(proof.unfreeze(event.thawed, theirs) for proof in change.earlier_red)
        ticket = update_change(ticket, red=red, earlier_red=earlier)
    offered = () if event.commits.head == theirs else (event.commits.head,)
    ticket = update_change(
        leave_merge_queue(ticket), pr=event.pr, theirs=theirs, offered=offered, withheld=""
    ).replace(commits=event.commits)
    if ticket.work and ticket.work.step in (PLAN.name, REVIEW_PLAN.name, BUILD.name, REVISE.name):
        return schedule_step(ticket, ticket.work)  # again, from their commit
    if ticket.suspended and ticket.suspended.state == "planning":
        return ticket
    return advance(
        update_change(ticket, handed_over="").replace(feedback=()), "review_ready", VERIFY.work
    )


def on_changes_requested(ticket: Ticket, event: happened.ChangesRequested, _: Registry) -> Ticket:
    """A person's comments use no round. Those that come while FORGE works wait for it."""
    _require_unmerged(ticket)
    change, stopped = ChangeState.of(ticket), ticket.suspended
    require(not stopped or stopped.state != "planning", "Its plan is not approved.")
    unmended = change.findings if stopped and stopped.state == "revising" else ()
    findings = (*unmended, *event.feedback)
    ticket = update_change(
        start_next_round(record_human_rejection(ticket), findings), wants_a_person=True
    )
    return advance(
        ticket.replace(guidance=(*ticket.guidance, *event.feedback)), "revising", REVISE.work
    )


def on_ci_failed(ticket: Ticket, event: happened.CiFailed, registry: Registry) -> Ticket:
    _require_unmerged(ticket)
    require(event.head == ticket.commits.head, "That is about another commit.")
    require(
        ticket.state != BLOCKED or ticket.needs_a_decision or bool(ChangeState.of(ticket).held),
        "It is blocked.",
    )
    standing = RoundProgress(level=3, defects=len(event.feedback))
    ticket = update_change(
        ticket, failed_ci=tuple(sorted({*ChangeState.of(ticket).failed_ci, *event.checks}))
    )
    ticket = ticket.replace(commits=ticket.commits.replace(merge_in=event.tip))
    return request_revision(ticket, event.feedback, registry, standing)


def on_merged_elsewhere(ticket: Ticket, event: happened.MergedElsewhere, _: Registry) -> Ticket:
    """The merge step still looks at the base before it deletes the branch."""
    change = ChangeState.of(ticket)
    require(change.pr is not None and not change.merged_by, "There is nothing to record.")
    return schedule_merge(
        update_change(ticket, merged_by=event.actor, landing=event.commit, held="")
    )


def _require_unmerged(ticket: Ticket) -> None:
    change = ChangeState.of(ticket)
    require(not (change.landing or change.merged_by), "It may be merged already.")
