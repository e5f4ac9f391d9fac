"""A repository's discoveries form a chain, in which each goes on from the one before."""

from harness.errors import Refusal
from harness.records.ticket import Ticket
from harness.store.shared import SharedStore


def _chain(store: SharedStore, tenant: str) -> list[str]:
    """A link may name no ticket, if the command that took it died."""
    names, origins = ["first"], store.origins(tenant)
    while name := origins.outcome_of(f"discovery:{names[-1]}"):
        names.append(name)
    return names


def latest_discovery(store: SharedStore, tenant: str) -> Ticket | None:
    return next(reversed(store.tickets.several(tenant, _chain(store, tenant)[1:])), None)


def succeed(store: SharedStore, tenant: str, earlier: Ticket | None, name: str) -> None:
    last, latest = _chain(store, tenant)[-1], latest_discovery(store, tenant)
    is_next = (latest and latest.id) == (earlier and earlier.id)
    if not is_next or store.origins(tenant).settle(f"discovery:{last}", name) != name:
        raise Refusal("Another `discover` has just begun in this repository. Run it again.")
