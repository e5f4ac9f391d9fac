"""Transitions for what people do on the code host."""

from forge_agent.steps import BUILD, PLAN, REVISE
from harness.config.registry import Registry
from harness.tickets import change_events
from harness.tickets.change import ChangeState
from harness.tickets.flow import advance, finish, schedule_step
from harness.tickets.ticket import CANCELLED, Ticket, public_reason
from nexus.changes.transitions import common, review
from nexus.changes.transitions.common import require, update_change
from sentinel.steps import REVIEW_PLAN, VERIFY

_MAX_THREADS = 200


def on_external_push(ticket: Ticket, event: change_events.PersonPushed, _: Registry) -> Ticket:
    change, theirs = ChangeState.of(ticket), event.pr.head
    as_seen = (change.pushed, ticket.commits.head) == (event.over, event.onto)
    require(as_seen and not change.is_ours(theirs), "The branch has moved on since.")
    common.require_unmerged(ticket)
    if change.adopted and change.adopted.fork and not event.is_our_work:
        why = (
            f"Cancelled by a newer push: no maintainer asked for work on {theirs[:10]}. To start "
            "again from there, comment `/openflows fix`."
        )
        return finish(ticket, CANCELLED, public_reason(why))
    offered = () if event.commits.head == theirs else (event.commits.head,)
    ticket = common.take_persons_commits(ticket, event.commits, theirs, event.thawed)
    ticket = update_change(ticket, pr=event.pr, offered=offered)
    if ticket.work and ticket.work.step in (PLAN.name, REVIEW_PLAN.name, BUILD.name, REVISE.name):
        return schedule_step(ticket, ticket.work)  # again, from their commit
    if not change.contract or common.awaits_its_plan(ticket):
        return ticket
    ticket = update_change(ticket, handed_over="").replace(feedback=())
    return advance(ticket, "review_ready", VERIFY.work)


def on_changes_requested(
    ticket: Ticket, event: change_events.ChangesRequested, _: Registry
) -> Ticket:
    """Revise from a person's comments. This does not count towards `limits.review_rounds`."""
    common.require_unmerged(ticket)
    change, stopped = ChangeState.of(ticket), ticket.suspended
    require(not common.awaits_its_plan(ticket), "Its plan is not approved.")
    still_open = change.findings if stopped and stopped.state == "revising" else ()
    ticket = update_change(common.record_human_rejection(ticket), wants_a_person=True)
    ticket = common.revise_on_request(ticket, (*still_open, *event.feedback))
    threads = (*change.threads, *(thread.replace(round=ticket.round) for thread in event.threads))
    ticket = update_change(ticket, threads=threads[-_MAX_THREADS:])
    return ticket.replace(guidance=(*ticket.guidance, *event.feedback))


def on_approval_dismissed(
    ticket: Ticket, event: change_events.ApprovalDismissed, registry: Registry
) -> Ticket:
    common.require_unmerged(ticket)
    require(ChangeState.of(ticket).approver == event.approver, "Somebody else has approved it.")
    ticket = common.leave_merge_queue(ticket, wants_a_person=True, doubted_ci=())
    return review.advance_to_merge(ticket, registry)


def on_workflows_updated(
    ticket: Ticket, event: change_events.WorkflowsUpdated, _: Registry
) -> Ticket:
    """The new head is reviewed, and then pushed."""
    offered = (*ChangeState.of(ticket).offered, event.commits.head)
    ticket = common.leave_merge_queue(ticket.replace(commits=event.commits), offered=offered)
    return advance(ticket, "review_ready", VERIFY.work)


def on_merged_elsewhere(
    ticket: Ticket, event: change_events.MergedElsewhere, _: Registry
) -> Ticket:
    """Schedule the merge step anyway, which checks the base before it deletes the branch."""
    change = ChangeState.of(ticket)
    require(change.pr is not None and not change.merged_by, "There is nothing to record.")
    ticket = update_change(ticket, merged_by=event.actor, landing=event.commit, held="")
    return common.schedule_merge(ticket.replace(paused_by=""))
