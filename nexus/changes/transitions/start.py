"""Transitions before the first plan: the issue's discussion, and the issues that block it."""

from forge_agent.steps import PLAN
from harness.base.text import format_list
from harness.config.registry import Registry
from harness.tickets.discussion import BlockersChanged, DiscussionRead
from harness.tickets.flow import advance, wait_for_tickets
from harness.tickets.ticket import QUEUED, Ticket, public_reason
from nexus.changes.transitions.common import require


def on_discussion_read(ticket: Ticket, event: DiscussionRead, _: Registry) -> Ticket:
    return ticket.replace(discussion=event.discussion)


def on_blockers_changed(ticket: Ticket, event: BlockersChanged, _: Registry) -> Ticket:
    require(event.blockers != ticket.blocked_by, "That is known already.")
    ticket = ticket.replace(blocked_by=event.blockers)
    if not event.blockers:
        return advance(ticket, QUEUED, PLAN.work)
    why = (
        f"Its issue is blocked by {format_list(event.blockers)}. The work starts by itself once "
        "nothing open blocks it, whether or not that was built. To start now, remove the link."
    )
    return wait_for_tickets(ticket, QUEUED, QUEUED, PLAN.work).with_reason(public_reason(why))
