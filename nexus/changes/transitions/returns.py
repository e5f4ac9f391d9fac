"""Tell whoever approved a change why it is back, ahead of any other reason."""

from harness.base.text import format_list
from harness.tickets import change_events
from harness.tickets.change import ChangeState
from harness.tickets.events import Event, GuidanceGiven
from harness.tickets.ticket import Ticket, public_reason
from nexus.changes.transitions.common import summarise_findings, update_change


def explain_return(old: Ticket, new: Ticket, event: Event) -> Ticket:
    """Start the ticket's reason with why it lost its approval, until it is approved again."""
    if not (old.facts.get("approval") or old.facts.get("came_back")):
        return new
    change = ChangeState.of(new)
    if change.approval or change.merged_by or new.finished:
        return update_change(new, came_back="") if change.came_back else new
    note = change.came_back
    if not note and (cause := _describe_cause(event)):
        note = f"It came back after its approval. {cause}"
        new = update_change(new, came_back=note)
    return new if new.reason.startswith(note) else new.with_reason(public_reason(note) + new.why)


def _describe_cause(event: Event) -> str:
    """Empty for an event that gives the ticket a reason of its own."""
    match event:
        case change_events.CiFailed() if event.checks:
            return f"The repository's CI failed: {format_list(event.checks)}."
        case change_events.MergeRejected() | change_events.CiFailed():
            return summarise_findings(event.feedback)
        case change_events.PersonPushed():
            return f"Somebody pushed {event.pr.head[:10]} to its branch."
        case change_events.ChangesRequested() | GuidanceGiven():
            return f"{event.actor} asked for changes."
        case change_events.HandedBack():
            return f"{event.actor} took it over, and handed it back."
        case change_events.ApprovalDismissed():
            return f"The approving review by {event.approver} was dismissed."
        case change_events.RulesChanged():
            return "The base branch's rules now ask more of it."
        case change_events.PushNeedsApproval():
            return "Updating its branch took a person's consent."
    return ""
