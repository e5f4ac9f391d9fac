"""Somebody else's pull request becomes a ticket that only reviews it."""

from contextlib import suppress
from functools import partial

from harness.errors import Refusal
from harness.hosts.api import Pull
from harness.hosts.remote import RemoteHost
from harness.records.change import Change, PullRequest
from harness.records.events import Cancelled
from harness.records.tenant import Tenant
from harness.records.ticket import OUR_BRANCHES, PLATFORM, Ticket
from harness.steps.catalog import Platform
from harness.steps.dossier import Dossier
from harness.text import one_line
from nexus.engine.intake import submit_once

FLOW = "pull"


def take_in(platform: Platform, tenant: Tenant, host: RemoteHost, pull: Pull) -> None:
    """One ticket for each head, however often it is seen."""
    store = platform.store
    is_ours = pull.branch_in.lower() == host.branches_in.lower() and pull.branch.startswith(
        OUR_BRANCHES
    )
    if is_ours or pull.is_draft:
        return
    origin = f"pull:{pull.number}:{pull.head}:{pull.base}"
    make = partial(_superseding, platform, tenant, host, pull)
    while True:
        name = submit_once(platform, tenant.name, origin, make, PLATFORM)
        last = store.journal.of(store.tickets.get(name))[-1]
        if (last.kind, last.actor) != ("cancelled", PLATFORM):
            return
        origin = f"after:{name}"  # the PR has come back to this head, or was opened again


def _superseding(
    platform: Platform, tenant: Tenant, host: RemoteHost, pull: Pull, name: str
) -> Ticket:
    """The ticket for this head, not stored yet. Those for earlier heads are cancelled."""
    ticket = Ticket(
        id=name,
        tenant=tenant.name,
        flow=FLOW,
        title=one_line(f"Review PR {pull.number}: {pull.title}"),
        base=pull.base,
        branch="under-review",
    ).knowing(Change(pr=PullRequest(number=pull.number, head=pull.head, url=pull.url)))
    commits = Dossier(platform, ticket, host).commits_up_to(host.fetch_commit(pull.head))
    for earlier in (
        other for other in platform.store.tickets.open(tenant.name) if other.flow == FLOW
    ):
        if (pr := Change.of(earlier).pr) and pr.number == pull.number:
            with suppress(Refusal):  # it has just ended
                platform.apply(earlier, Cancelled(actor="a newer push"), PLATFORM)
    return ticket.but(commits=commits)
