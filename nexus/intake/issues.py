"""Turn an issue on the code host into a ticket, unless its work is under way already."""

import secrets

from harness.base.errors import InputError
from harness.hosts.api import IssueEvent, NotFoundOnHostError, PullRequestInfo
from harness.hosts.markdown import (
    MAX_MARKDOWN_CHARACTERS,
    find_closed_issues,
    visible_markdown,
    visible_text,
)
from harness.hosts.remote import RemoteCodeHost
from harness.runner.engine import Engine
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import Ticket
from nexus.intake.submission import TicketOptions, submit_ticket
from nexus.protocol.tasks import TaskText, parse_task

_LATEST_TICKETS = 200  # among which the owner of a pull request is looked for


def import_issue(
    engine: Engine,
    tenant: Tenant,
    host: RemoteCodeHost,
    number: int,
    actor: str,
    base: str,
    options: TicketOptions,
) -> Ticket:
    """Import an issue by command. Whoever runs that vouches for the text, so no label is needed."""
    if earlier := find_open_ticket(engine, tenant, number):
        options.require_same_as(earlier, f"Issue {number}")
        return earlier
    try:
        issue = host.api.get_issue(number)
    except NotFoundOnHostError as error:
        raise InputError(f"{host.address.url} has no issue {number}.") from error
    if issue.is_pull or not issue.is_open:
        what = "a pull request" if issue.is_pull else "closed"
        raise InputError(f"{host.address.name}#{number} is {what}. --issue takes an open issue.")
    task, request = parse_issue(issue.title, issue.body), secrets.token_hex(8)
    again = "give this command again"
    require_not_taken(engine, tenant, host, number, base or tenant.base, request, again)
    event = host.api.get_label_event(number, tenant.label) if tenant.label else None
    ticket = submit_ticket(
        engine, tenant, host, task, actor, base=base, issue=number, options=options
    )
    if event:
        engine.store.idempotency_keys(tenant.name).set_once(label_key(number, event), ticket.id)
    return ticket


def require_not_taken(
    engine: Engine,
    tenant: Tenant,
    host: RemoteCodeHost,
    number: int,
    base: str,
    request: str,
    how_to_insist: str,
) -> None:
    """Refuse the first `request` to build an issue that somebody's open PR closes.

    A later one comes from someone who has been told, so it is granted.
    """
    keys = engine.store.idempotency_keys(tenant.name)
    closing = [pull for pull in host.api.list_open_pulls() if _closes(host, pull, number, base)]
    if not closing:
        return
    # The PR of a ticket that was just cancelled may not have been closed yet.
    ended = engine.store.tickets.finished(tenant.name, _LATEST_TICKETS)
    ours = {ticket.branch for ticket in ended if ticket.issue == number}
    theirs = [p.number for p in closing if not (host.holds_branch_of(p) and p.branch in ours)]
    if theirs and keys.set_once(f"taken:{number}:{theirs[0]}", request) == request:
        raise InputError(
            f"PR {theirs[0]} is open, and already closes issue {number}. To have that mended, "
            f"comment `/openflows fix` on it. To build the issue all the same, {how_to_insist}."
        )


def _closes(host: RemoteCodeHost, pull: PullRequestInfo, number: int, base: str) -> bool:
    text = f"{pull.title}\n\n{pull.body}"
    may_close = pull.base == base and str(number) in text  # parsing is slow, and PRs are many
    return may_close and number in find_closed_issues(text, host.address)


def label_key(number: int, event: IssueEvent) -> str:
    """The idempotency key of one setting of the label."""
    return f"label:{number}:{event.id}"


def find_open_ticket(engine: Engine, tenant: Tenant, number: int) -> Ticket | None:
    return next((t for t in engine.store.tickets.open(tenant.name) if t.issue == number), None)


def parse_issue(title: str, body: str) -> TaskText:
    if len(body) > MAX_MARKDOWN_CHARACTERS:  # only its start would be read
        raise InputError(
            f"The issue is longer than the limit of {MAX_MARKDOWN_CHARACTERS:,} characters."
        )
    return parse_task(f"{visible_text(title)}\n{visible_markdown(body)}", "The issue")
