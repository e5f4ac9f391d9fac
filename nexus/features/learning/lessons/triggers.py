"""When a retrospective is due, and which tickets it reads. Automatic ones read a ticket once."""

from collections.abc import Sequence

from harness.base.text import format_list, pluralise
from harness.runner.engine import Engine
from harness.store.shared import SharedStore
from harness.tickets.change import ChangeState
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import BLOCKED, NEXUS_ROLE, NO_PURPOSE, Ticket, TicketPurpose
from nexus.features.goals.state import is_goal
from nexus.features.learning.lessons.lesson import LESSON
from nexus.features.learning.lessons.retrospective import RETROSPECTIVE, RetrospectiveState
from nexus.intake.submission import submit_once

MAX_TICKETS = 12
_MAX_UNDECIDED = 6  # with this many lessons waiting for a person, no more are proposed
_READ_UNTIL = "retrospectives:until"
_MAX_RECENT = 200


def find_trigger(engine: Engine, tenant: str, now: float) -> str:
    """Why a retrospective is due. Empty if none is."""
    store, policy = engine.store, engine.registry.learning
    if policy.retrospective_tickets is None:
        return ""
    still_open = store.tickets.open(tenant)
    flows = [ticket.flow for ticket in still_open]
    if RETROSPECTIVE in flows or flows.count(LESSON) >= _MAX_UNDECIDED:
        return ""
    # What a person says to a stopped ticket is the best evidence, so they get time to say it.
    unreviewed = list_unreviewed(store, tenant, now - policy.settle_minutes * 60, still_open)
    top_level = [ticket for ticket in unreviewed if not ticket.is_bound]
    for ticket in top_level:
        if ticket.state == BLOCKED or is_goal(ticket):
            return f"{ticket.id} is {ticket.state}"
    is_enough = len(top_level) >= min(policy.retrospective_tickets, _MAX_RECENT)
    return f"{pluralise(len(top_level), 'ticket')} ended" if is_enough else ""


def list_unreviewed(
    store: SharedStore, tenant: str, until: float, still_open: Sequence[Ticket] | None = None
) -> list[Ticket]:
    since = float(store.idempotency_keys(tenant).get(_READ_UNTIL) or 0)
    names = store.tickets.finished_between(tenant, since, until)[-_MAX_RECENT:]
    stopped = [
        ticket
        for ticket in (store.tickets.open(tenant) if still_open is None else still_open)
        if ticket.state == BLOCKED and ticket.waits_for_a_person and not ticket.needs_a_decision
        if not ticket.paused_by
        if since < ticket.updated <= until
    ]
    return list(filter(is_reviewable, (*stopped, *store.tickets.get_many(tenant, names))))


def is_reviewable(ticket: Ticket) -> bool:
    is_built = ticket.flow == "change" and not ChangeState.of(ticket).is_paperwork
    return (is_built or is_goal(ticket)) and not ticket.trial


def start_retrospective(
    engine: Engine,
    tenant: Tenant,
    cause: str,
    now: float,
    actor: str = NEXUS_ROLE,
    purpose: TicketPurpose = NO_PURPOSE,
) -> str:
    """Start one on all the unreviewed tickets, and return its id. Empty if there are none."""
    store, keys = engine.store, engine.store.idempotency_keys(tenant.name)
    since = keys.get(_READ_UNTIL)
    if not (unreviewed := list_unreviewed(store, tenant.name, now)):
        return ""

    def make(name: str) -> Ticket:
        ticket = draft_retrospective(store, tenant, name, unreviewed, cause, until=now)
        return ticket.replace(purpose=purpose)

    name = submit_once(engine, tenant.name, f"retrospective:{since or 0}", make, actor)
    keys.set_cursor(_READ_UNTIL, repr(RetrospectiveState.of(store.tickets.get(name)).until))
    return name


def draft_retrospective(
    store: SharedStore,
    tenant: Tenant,
    name: str,
    tickets: Sequence[Ticket],
    cause: str,
    until: float = 0,
) -> Ticket:
    """The ticket for a retrospective of `tickets`, or of those that had the most setbacks."""
    family = filter(is_reviewable, store.tickets.with_descendants(tickets))
    chosen = sorted(family, key=_rank_by_setbacks, reverse=True)[:MAX_TICKETS]
    about = tuple(ticket.id for ticket in sorted(chosen, key=lambda ticket: ticket.number))
    return Ticket(
        id=name,
        tenant=tenant.name,
        flow=RETROSPECTIVE,
        title=f"Look back at {format_list(about, 4)}",
        base=tenant.base,
        branch="retrospective",
        caused_by=cause,
    ).with_flow_data(RetrospectiveState(about=about, until=until))


def _rank_by_setbacks(ticket: Ticket) -> tuple[bool, bool, int, int]:
    strikes = sum(count for kind, count in ticket.strikes.items() if kind != "amendments")
    setbacks = ticket.round + len(ticket.guidance) + strikes
    return is_goal(ticket), ticket.state == BLOCKED or ticket.fell_short, setbacks, ticket.number
