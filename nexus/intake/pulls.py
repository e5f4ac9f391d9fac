"""Turn somebody else's pull request into a ticket in which FORGE mends it."""

from contextlib import suppress
from functools import cache

from harness.base.errors import InputError, NotAllowedError
from harness.base.text import one_line
from harness.hosts.api import HostApi, NotFoundOnHostError, PullRequestInfo
from harness.hosts.markdown import visible_text
from harness.hosts.remote import RemoteCodeHost
from harness.runner.engine import Engine
from harness.runner.ticket_context import TicketContext
from harness.tickets.change import AdoptedPull, ChangeState, PullRequest
from harness.tickets.events import Cancelled
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import NEXUS_ROLE, Ticket
from nexus.intake.submission import draft_ticket
from nexus.protocol.tasks import TaskText
from nexus.views.summaries import change_of


def is_about_pull(ticket: Ticket, number: int, flow: str = "change") -> bool:
    pr = change_of(ticket).pr if ticket.flow == flow else None
    return pr is not None and pr.number == number


def find_pull_ticket(engine: Engine, tenant: Tenant, number: int) -> Ticket | None:
    """Find the open ticket that builds or mends this pull request."""
    tickets = engine.store.tickets.open(tenant.name)
    return next((ticket for ticket in tickets if is_about_pull(ticket, number)), None)


def cancel_reviews(engine: Engine, tenant: Tenant, number: int, cause: str) -> None:
    """Cancel the tickets that only review this pull request."""
    for ticket in engine.store.tickets.open(tenant.name):
        if is_about_pull(ticket, number, "pull"):
            with suppress(NotAllowedError):  # it has just ended
                engine.apply(ticket, Cancelled(actor=cause), NEXUS_ROLE)


def load_open_pull(host: RemoteCodeHost, number: int) -> PullRequestInfo:
    try:
        pull = host.api.get_pull(number)
    except NotFoundOnHostError as error:
        raise InputError(f"{host.address.url} has no pull request {number}.") from error
    if not pull.is_open:
        raise InputError(f"PR {number} is closed. Only an open pull request can be mended.")
    if not pull.branch_in:
        raise InputError(f"The fork that PR {number} came from is gone, so nothing can be added.")
    return pull


def draft_adoption(
    engine: Engine,
    tenant: Tenant,
    host: RemoteCodeHost,
    pull: PullRequestInfo,
    head: str,
    task: TaskText | None,
    name: str,
) -> Ticket:
    """Draft the ticket, from `head` if that is given, and otherwise from the PR as it is now."""
    is_here = pull.branch_in.lower() == host.address.name.lower()
    title = f"Fix PR {pull.number}: {task.title}" if task else f"Fix PR {pull.number}"
    text = TaskText(one_line(title), f"{task.title}\n{task.body}".strip() if task else "")
    change = ChangeState(
        adopted=AdoptedPull(branch=pull.branch, fork="" if is_here else pull.branch_in),
        pr=PullRequest(number=pull.number, head=pull.head, url=pull.url),
        title=one_line(visible_text(pull.title)) or text.title,
        theirs=pull.head,
        wants_a_person=True,
    )
    ticket = draft_ticket(tenant, host, text, name, pull.base).with_flow_data(change)
    context = TicketContext(engine, ticket, host)
    present = context.host.fetch_branch_head(ticket.branch)
    if {present, head or present} != {pull.head}:
        raise InputError(
            f"PR {pull.number} has a newer push, {present[:10]}. Read it, and ask again."
        )
    if context.mirror.merge_base(context.tip, present) is None:
        raise InputError(f"PR {pull.number} shares no history with {one_line(pull.base)}.")
    if context.mirror.contains(context.tip, present):
        raise InputError(f"PR {pull.number} has no commit that {one_line(pull.base)} lacks.")
    commits = context.store_commits(present)
    if context.mirror.merge(context.tip, present).conflicts:
        commits = commits.replace(merge_in=context.tip)
    return ticket.replace(commits=commits, heard=_list_earlier_reviews(host.api, pull.number))


def _list_earlier_reviews(api: HostApi, number: int) -> tuple[str, ...]:
    """FORGE reads these with the discussion, so they must not send its work back as well."""
    reviews, can_write = api.list_reviews(number), cache(api.can_write)
    inline, submitted = api.list_inline_comments(number) if reviews else [], {r.id for r in reviews}
    return (
        *(f"review:{review.id}" for review in reviews if can_write(review.author)),
        *(f"remark:{c.id}" for c in inline if c.review in submitted and can_write(c.author)),
    )
