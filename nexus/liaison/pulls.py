"""Somebody else's pull request becomes a ticket that only reviews it."""

from harness.hosts.api import Pull
from harness.hosts.remote import RemoteHost
from harness.records.change import Change, PullRequest
from harness.records.events import Cancelled, Submitted
from harness.records.tenant import Tenant
from harness.records.ticket import PLATFORM, Ticket
from harness.steps.catalog import Platform
from harness.steps.dossier import Dossier
from harness.text import one_line
from nexus.engine.intake import OUR_BRANCHES

FLOW = "pull"


def take_in(platform: Platform, tenant: Tenant, host: RemoteHost, pull: Pull) -> None:
    """One ticket for each head, however often it is seen."""
    store = platform.store
    is_ours = pull.branch_in.lower() == host.branches_in.lower() and pull.branch.startswith(
        OUR_BRANCHES
    )
    if is_ours or pull.is_draft:
        return
    origins, origin = store.origins(tenant.name), f"pull:{pull.number}:{pull.head}:{pull.base}"
    while True:
        ticket_id = origins.outcome_of(origin) or origins.settle(origin, store.tickets.next_id())
        if not store.tickets.exists(ticket_id):
            break
        last = store.journal.of(store.tickets.get(ticket_id))[-1]
        if (last.kind, last.actor) != ("cancelled", PLATFORM):
            return
        origin = f"after:{ticket_id}"  # the PR has come back to this head, or was opened again
    ticket = Ticket(
        id=ticket_id,
        tenant=tenant.name,
        flow=FLOW,
        title=one_line(f"Review PR {pull.number}: {pull.title}"),
        base=pull.base,
        branch="under-review",
    ).knowing(Change(pr=PullRequest(number=pull.number, head=pull.head, url=pull.url)))
    commits = Dossier(platform, ticket, host).commits_up_to(host.fetch_commit(pull.head))
    for earlier in (other for other in store.tickets.open(tenant.name) if other.flow == FLOW):
        if (pr := Change.of(earlier).pr) and pr.number == pull.number:
            platform.apply(earlier, Cancelled(actor="a newer push"), PLATFORM)
    platform.apply(ticket.but(commits=commits), Submitted(), PLATFORM)
