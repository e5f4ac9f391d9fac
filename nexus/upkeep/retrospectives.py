"""When to look back, and at which tickets. Each is read by one retrospective that starts itself."""

from collections.abc import Sequence

from harness.records.change import Change
from harness.records.lessons import LESSON
from harness.records.tenant import Tenant
from harness.records.ticket import BLOCKED, NO_PURPOSE, PLATFORM, Purpose, Ticket
from harness.steps.catalog import Platform
from harness.store.shared import SharedStore
from harness.text import count, listing
from nexus.engine.intake import submit_once
from nexus.flows.goal.facts import is_a_goal
from nexus.flows.retrospective.reflecting import RETROSPECTIVE, Retrospective

MOST_TICKETS = 12
_MOST_UNDECIDED = 6  # lessons. More would only bury the first
_READ_UNTIL = "retrospectives:until"
_LATEST = 200


def occasion(platform: Platform, tenant: str, now: float) -> str:
    """Why one is due, if it is."""
    store, policy = platform.store, platform.registry.learning
    if policy.retrospective_tickets is None:
        return ""
    still_open = store.tickets.open(tenant)
    flows = [ticket.flow for ticket in still_open]
    if RETROSPECTIVE in flows or flows.count(LESSON) >= _MOST_UNDECIDED:
        return ""
    # What a person says to a stopped ticket is the best evidence, so they get time to say it.
    news = unread(store, tenant, now - policy.settle_minutes * 60, still_open)
    own = [ticket for ticket in news if not ticket.is_bound]
    for ticket in own:
        if ticket.state == BLOCKED or is_a_goal(ticket):
            return f"{ticket.id} is {ticket.state}"
    is_enough = len(own) >= min(policy.retrospective_tickets, _LATEST)
    return f"{count(len(own), 'ticket')} ended" if is_enough else ""


def unread(
    store: SharedStore, tenant: str, until: float, still_open: Sequence[Ticket] | None = None
) -> list[Ticket]:
    since = float(store.origins(tenant).outcome_of(_READ_UNTIL) or 0)
    names = store.tickets.finished_between(tenant, since, until)[-_LATEST:]
    stopped = [
        ticket
        for ticket in (store.tickets.open(tenant) if still_open is None else still_open)
        if ticket.state == BLOCKED and ticket.waits_for_a_person and not ticket.needs_a_decision
        if since < ticket.updated <= until
    ]
    return list(filter(is_work, (*stopped, *store.tickets.several(tenant, names))))


def is_work(ticket: Ticket) -> bool:
    is_built = ticket.flow == "change" and not Change.of(ticket).is_paperwork
    return (is_built or is_a_goal(ticket)) and not ticket.trial


def look_back(
    platform: Platform,
    tenant: Tenant,
    cause: str,
    now: float,
    actor: str = PLATFORM,
    purpose: Purpose = NO_PURPOSE,
) -> str:
    """The retrospective of all that is unread. Empty if nothing is."""
    store, origins = platform.store, platform.store.origins(tenant.name)
    since = origins.outcome_of(_READ_UNTIL)
    if not (news := unread(store, tenant.name, now)):
        return ""

    def make(name: str) -> Ticket:
        return drafted(store, tenant, name, news, cause, until=now).but(purpose=purpose)

    name = submit_once(platform, tenant.name, f"retrospective:{since or 0}", make, actor)
    origins.mark(_READ_UNTIL, repr(Retrospective.of(store.tickets.get(name)).until))
    return name


def drafted(
    store: SharedStore,
    tenant: Tenant,
    name: str,
    tickets: Sequence[Ticket],
    cause: str,
    until: float = 0,
) -> Ticket:
    """Of many tickets, those that had the most trouble."""
    family = filter(is_work, store.tickets.with_descendants(tickets))
    chosen = sorted(family, key=_trouble, reverse=True)[:MOST_TICKETS]
    about = tuple(ticket.id for ticket in sorted(chosen, key=lambda ticket: ticket.number))
    return Ticket(
        id=name,
        tenant=tenant.name,
        flow=RETROSPECTIVE,
        title=f"Look back at {listing(about, 4)}",
        base=tenant.base,
        branch="retrospective",
        caused_by=cause,
    ).knowing(Retrospective(about=about, until=until))


def _trouble(ticket: Ticket) -> tuple[bool, bool, int, int]:
    setbacks = ticket.round + len(ticket.guidance) + sum(ticket.strikes.values())
    return is_a_goal(ticket), ticket.state == BLOCKED or ticket.fell_short, setbacks, ticket.number
