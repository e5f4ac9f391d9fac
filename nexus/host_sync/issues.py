"""Turns an issue into a ticket, with a copy of the text that someone with write access saw."""

from contextlib import suppress

from harness.base.errors import InputError, NotAllowedError
from harness.base.markup import md_inline
from harness.changes.discussion import list_blockers
from harness.hosts.api import IssueEvent, NotFoundOnHostError
from harness.hosts.markdown import visible_markdown, visible_text
from harness.hosts.remote import RemoteCodeHost
from harness.runner.engine import Engine
from harness.runner.ticket_context import TicketContext
from harness.tickets.discussion import BlockersChanged
from harness.tickets.events import Cancelled
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import NEXUS_ROLE, Ticket
from nexus.host_sync.posts import make_marker
from nexus.intake.submission import (
    NO_OPTIONS,
    TaskText,
    TicketOptions,
    draft_ticket,
    parse_task,
    submit_once,
    submit_ticket,
)

_DECLINED = "declined"


def import_labelled_issue(
    engine: Engine, tenant: Tenant, host: RemoteCodeHost, number: int
) -> None:
    """Start one ticket each time the label is set, however often that is seen."""
    api, store = host.api, engine.store
    if (event := api.get_label_event(number, tenant.label)) is None:
        return
    keys, key = store.idempotency_keys(tenant.name), _idempotency_key(number, event)
    outcome = keys.get(key)
    if outcome == _DECLINED or (outcome and store.tickets.exists(outcome)):
        return
    issue = api.get_issue(number)  # this may be a second try, long after the first
    if not (issue.is_open and issue.has_label(tenant.label)):
        return
    try:
        task = _task_as_labelled(host, number, event)
    except InputError as error:
        marker = make_marker(host.address.name, key)
        if not any(comment.body.startswith(marker) for comment in api.list_comments(issue.ref)):
            text = f"**No work was started.** {md_inline(str(error))}"
            api.add_comment(issue.ref, f"{marker}\n\n{text}")
        keys.set_once(key, _DECLINED)
        return
    if earlier := _find_open_ticket(engine, tenant, number):
        if not earlier.label:
            keys.set_once(key, earlier.id)
            return
        engine.apply(earlier, Cancelled(actor=f"labelling issue {number} afresh"), event.actor)

    def make(name: str) -> Ticket:
        return draft_ticket(tenant, host, task, name).replace(issue=number, label=tenant.label)

    submit_once(engine, tenant.name, key, make, event.actor)


def import_issue(
    engine: Engine,
    tenant: Tenant,
    host: RemoteCodeHost,
    number: int,
    actor: str,
    base: str,
    options: TicketOptions = NO_OPTIONS,
) -> Ticket:
    """Import an issue by command. Whoever runs that vouches for the text, so no label is needed."""
    if earlier := _find_open_ticket(engine, tenant, number):
        if options not in (NO_OPTIONS, (earlier.model, earlier.budget_usd)):
            raise InputError(
                f"Issue {number} is already {earlier.id}, and --model and --budget are for new "
                f"tickets. Leave them out, or first run `openflows cancel {earlier.id}`."
            )
        return earlier
    try:
        issue = host.api.get_issue(number)
    except NotFoundOnHostError as error:
        raise InputError(f"{host.address.url} has no issue {number}.") from error
    if issue.is_pull or not issue.is_open:
        what = "a pull request" if issue.is_pull else "closed"
        raise InputError(f"{host.address.name}#{number} is {what}. --issue takes an open issue.")
    task = _parse_issue(issue.title, issue.body)
    event = host.api.get_label_event(number, tenant.label) if tenant.label else None
    ticket = submit_ticket(
        engine, tenant, host, task, actor, base=base, issue=number, options=options
    )
    if event:
        keys = engine.store.idempotency_keys(tenant.name)
        keys.set_once(_idempotency_key(number, event), ticket.id)
    return ticket


def refresh_blockers(context: TicketContext, host: RemoteCodeHost) -> None:
    """Let a ticket start once no open issue blocks its own."""
    ticket = context.ticket
    if ticket.blocked_by and not ticket.finished:
        event = BlockersChanged(blockers=list_blockers(host, ticket.issue))
        with suppress(NotAllowedError):  # nothing has changed
            context.ticket = context.engine.apply(ticket, event, NEXUS_ROLE, fence=ticket.fence)


def _idempotency_key(number: int, event: IssueEvent) -> str:
    return f"label:{number}:{event.id}"


def _find_open_ticket(engine: Engine, tenant: Tenant, number: int) -> Ticket | None:
    return next((t for t in engine.store.tickets.open(tenant.name) if t.issue == number), None)


def _task_as_labelled(host: RemoteCodeHost, number: int, event: IssueEvent) -> TaskText:
    again = "Someone with write access can read it, and put the label on afresh."
    if not host.api.can_write(event.actor):
        raise InputError(f"The label was set by {event.actor}, who has no write access. {again}")
    text = host.api.get_issue_text(number)
    for at, actor in ((edit.at, edit.actor) for edit in text.edits):
        may_be_later = at > event.at or (text.only_edits and at == event.at)
        if may_be_later and not host.api.can_write(actor):
            raise InputError(f"{actor} may have changed the text since it was labelled. {again}")
    return _parse_issue(text.title, text.body)


def _parse_issue(title: str, body: str) -> TaskText:
    return parse_task(f"{visible_text(title)}\n{visible_markdown(body)}", "The issue")
