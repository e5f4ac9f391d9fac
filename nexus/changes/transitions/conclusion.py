"""The transition that ends a change as `answered`."""

from harness.config.registry import Registry
from harness.tickets.change import ChangeState
from harness.tickets.conclusion import Answered
from harness.tickets.flow import finish, schedule_step
from harness.tickets.ticket import ANSWERED, Ticket, public_reason
from nexus.changes.transitions.common import update_change


def on_answered(ticket: Ticket, event: Answered, _: Registry) -> Ticket:
    if ticket.work and event.guidance_read is not None and ticket.guidance[event.guidance_read :]:
        return schedule_step(ticket, ticket.work)  # what a person said may change the answer
    conclusion, change = event.conclusion, ChangeState.of(ticket)
    lines = [f"FORGE answers (its own claim): {conclusion.notes}"]
    if conclusion.dropped_commits:
        lines.append("It made commits while planning, which are not kept.")
    elif change.adopted and ticket.commits.head == change.pushed:
        lines.append("The pull request stays as it is.")
    elif head := ticket.commits.head:
        is_pushed = head == change.pushed
        where = (
            f"They stay on the branch {ticket.branch}"
            if is_pushed
            else f"`openflows show {ticket.id}` prints their diff"
        )
        lines.append(f"Its commits, up to {head[:10]}, are not merged. {where}.")
    ticket = update_change(ticket, conclusion=conclusion).replace(feedback=())
    return finish(ticket, ANSWERED, public_reason("\n".join(lines)))
