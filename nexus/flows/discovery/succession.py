"""A repository's discoveries form a chain, in which each goes on from the one before."""

from harness.errors import NotAllowedError
from harness.records.ticket import Ticket
from harness.store.shared import SharedStore


def _read_chain(store: SharedStore, tenant: str) -> list[str]:
    """A link may name no ticket, if the command that took it died."""
    names, origins = ["first"], store.idempotency_keys(tenant)
    while name := origins.get(f"discovery:{names[-1]}"):
        names.append(name)
    return names


def find_latest_discovery(store: SharedStore, tenant: str) -> Ticket | None:
    return next(reversed(store.tickets.get_many(tenant, _read_chain(store, tenant)[1:])), None)


def link_successor(store: SharedStore, tenant: str, earlier: Ticket | None, name: str) -> None:
    last, latest = _read_chain(store, tenant)[-1], find_latest_discovery(store, tenant)
    is_next = (latest and latest.id) == (earlier and earlier.id)
    if not is_next or store.idempotency_keys(tenant).set_once(f"discovery:{last}", name) != name:
        raise NotAllowedError("Another `discover` has just begun in this repository. Run it again.")
