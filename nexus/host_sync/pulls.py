"""Turns somebody else's pull request into a ticket that only reviews it."""

from contextlib import suppress
from functools import partial

from harness.base.errors import NotAllowedError
from harness.base.text import one_line
from harness.hosts.api import PullRequestInfo
from harness.hosts.remote import RemoteCodeHost
from harness.runner.engine import Engine
from harness.runner.ticket_context import TicketContext
from harness.tickets.change import ChangeState, PullRequest
from harness.tickets.events import Cancelled
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import BRANCH_PREFIXES, NEXUS_ROLE, Ticket
from nexus.intake.submission import submit_once

PULL_FLOW = "pull"


def import_pull(
    engine: Engine, tenant: Tenant, host: RemoteCodeHost, pull: PullRequestInfo
) -> None:
    """Start one ticket for each head, however often it is seen."""
    store = engine.store
    is_in_our_repo = pull.branch_in.lower() == host.branches_in.lower()
    if pull.is_draft or (is_in_our_repo and pull.branch.startswith(BRANCH_PREFIXES)):
        return
    key = f"pull:{pull.number}:{pull.head}:{pull.base}"
    make = partial(_draft_replacement, engine, tenant, host, pull)
    while True:
        name = submit_once(engine, tenant.name, key, make, NEXUS_ROLE)
        last = store.journal.read(store.tickets.get(name))[-1]
        if (last.kind, last.actor) != ("cancelled", NEXUS_ROLE):
            return
        key = f"after:{name}"  # the PR has come back to this head, or was opened again


def _draft_replacement(
    engine: Engine, tenant: Tenant, host: RemoteCodeHost, pull: PullRequestInfo, name: str
) -> Ticket:
    """Draft the ticket for this head, and cancel those for earlier heads."""
    ticket = Ticket(
        id=name,
        tenant=tenant.name,
        flow=PULL_FLOW,
        title=one_line(f"Review PR {pull.number}: {pull.title}"),
        base=pull.base,
        branch="under-review",
    ).with_flow_data(ChangeState(pr=PullRequest(number=pull.number, head=pull.head, url=pull.url)))
    commits = TicketContext(engine, ticket, host).store_commits(host.fetch_commit(pull.head))
    for earlier in engine.store.tickets.open(tenant.name):
        pr = ChangeState.of(earlier).pr if earlier.flow == PULL_FLOW else None
        if pr and pr.number == pull.number:
            with suppress(NotAllowedError):  # it has just ended
                engine.apply(earlier, Cancelled(actor="a newer push"), NEXUS_ROLE)
    return ticket.replace(commits=commits)
