"""Turns a labelled issue into a ticket, from the text that someone with write access saw."""

from contextlib import suppress

from harness.base.errors import InputError, NotAllowedError
from harness.changes.discussion import list_blockers
from harness.hosts.api import IssueEvent
from harness.hosts.remote import RemoteCodeHost
from harness.runner.engine import Engine
from harness.runner.ticket_context import TicketContext
from harness.tickets.discussion import BlockersChanged
from harness.tickets.events import Cancelled
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import NEXUS_ROLE, Ticket
from nexus.host_sync.refusals import post_refusal
from nexus.intake.issues import find_open_ticket, label_key, parse_issue, require_not_taken
from nexus.intake.submission import draft_ticket, submit_once
from nexus.protocol.tasks import TaskText

_DECLINED = "declined"


def import_labelled_issue(
    engine: Engine, tenant: Tenant, host: RemoteCodeHost, number: int
) -> None:
    """Start one ticket each time the label is set, however often that is seen."""
    api, store = host.api, engine.store
    if (event := api.get_label_event(number, tenant.label)) is None:
        return
    keys, key = store.idempotency_keys(tenant.name), label_key(number, event)
    outcome = keys.get(key)
    if outcome == _DECLINED or (outcome and store.tickets.exists(outcome)):
        return
    issue = api.get_issue(number)  # this may be a second try, long after the first
    if not (issue.is_open and issue.has_label(tenant.label)):
        return
    try:
        task = _task_as_labelled(host, number, event)
        if not find_open_ticket(engine, tenant, number):
            again = "put the label on afresh"
            require_not_taken(engine, tenant, host, number, tenant.base, key, again)
    except InputError as error:
        post_refusal(host, issue.ref, key, error)
        keys.set_once(key, _DECLINED)
        return
    if earlier := find_open_ticket(engine, tenant, number):
        if not earlier.label:
            keys.set_once(key, earlier.id)
            return
        engine.apply(earlier, Cancelled(actor=f"labelling issue {number} afresh"), event.actor)

    def make(name: str) -> Ticket:
        return draft_ticket(tenant, host, task, name).replace(issue=number, label=tenant.label)

    submit_once(engine, tenant.name, key, make, event.actor)


def refresh_blockers(context: TicketContext, host: RemoteCodeHost) -> None:
    """Let a ticket start once no open issue blocks its own."""
    ticket = context.ticket
    if ticket.blocked_by and not ticket.finished:
        event = BlockersChanged(blockers=list_blockers(host, ticket.issue))
        with suppress(NotAllowedError):  # nothing has changed
            context.ticket = context.engine.apply(ticket, event, NEXUS_ROLE, fence=ticket.fence)


def _task_as_labelled(host: RemoteCodeHost, number: int, event: IssueEvent) -> TaskText:
    again = "Someone with write access can read it, and put the label on afresh."
    if not host.api.can_write(event.actor):
        raise InputError(f"The label was set by {event.actor}, who has no write access. {again}")
    text = host.api.get_issue_text(number)
    for actor in text.list_editors_since(event.at):
        if not host.api.can_write(actor):
            raise InputError(f"{actor} may have changed the text since it was labelled. {again}")
    return parse_issue(text.title, text.body)
