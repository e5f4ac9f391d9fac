"""Find a repository's latest discovery, and a discovery's child tickets by their purpose."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.base.errors import NotAllowedError
from harness.base.record import digest
from harness.store.shared import SharedStore
from harness.tickets.change import ChangeState
from harness.tickets.story import StoryProgress
from harness.tickets.ticket import CANCELLED, Ticket, TicketPurpose
from nexus.features.discovery.state.artifact_specs import get_story_specs
from nexus.features.discovery.state.records import SHORT_HASH, DiscoveryState

DOCS_CHANGE, ITERATION_ZERO = "The papers", "Iteration zero"
RELEASE_FLOW, RELEASED, UNRELEASED = "release", "released", "unreleased"


def _read_chain(store: SharedStore, tenant: str) -> list[str]:
    """List the tenant's discoveries, oldest first. One whose command died has no ticket."""
    names, keys = ["first"], store.idempotency_keys(tenant)
    while name := keys.get(f"discovery:{names[-1]}"):
        names.append(name)
    return names


def find_latest_discovery(store: SharedStore, tenant: str) -> Ticket | None:
    return next(reversed(store.tickets.get_many(tenant, _read_chain(store, tenant)[1:])), None)


def link_successor(store: SharedStore, tenant: str, earlier: Ticket | None, name: str) -> None:
    last, latest = _read_chain(store, tenant)[-1], find_latest_discovery(store, tenant)
    is_next = (latest and latest.id) == (earlier and earlier.id)
    if not is_next or store.idempotency_keys(tenant).set_once(f"discovery:{last}", name) != name:
        raise NotAllowedError("Another `discover` has just begun in this repository. Run it again.")


class ChildWorkItem(NamedTuple):
    """The latest ticket for a story, iteration zero or the documents, and its release."""

    ticket: Ticket
    release: Ticket | None
    earlier: tuple["ChildWorkItem", ...] = ()  # merged tickets for the same thing

    @property
    def version(self) -> str:
        return self.ticket.purpose.version

    @property
    def story(self) -> StoryProgress | None:
        return ChangeState.of(self.ticket).story

    @property
    def merged(self) -> tuple["ChildWorkItem", ...]:
        return (*self.earlier, self) if self.ticket.state == "merged" else self.earlier

    @property
    def is_waived(self) -> bool:
        """A person cancelled a change to what is built already."""
        return self.ticket.state == CANCELLED and bool(self.earlier)


def make_purpose(key: str, version: str) -> TicketPurpose:
    return TicketPurpose(kind="order", name=key, version=version[:SHORT_HASH])


def find_work_items(children: Sequence[Ticket]) -> dict[str, ChildWorkItem]:
    """Key them by story id, DOCS_CHANGE or ITERATION_ZERO."""
    releases = {each.waits_for[0]: each for each in children if each.flow == RELEASE_FLOW}
    found: dict[str, ChildWorkItem] = {}
    for each in children:
        if each.flow != RELEASE_FLOW and not each.is_withdrawn:
            key = each.purpose.name
            earlier = found[key].merged if key in found else ()
            found[key] = ChildWorkItem(each, releases.get(each.id), earlier)
    return found


def find_discovery(store: SharedStore, child: Ticket) -> Ticket:
    """Return the child's parent, or the later discovery that has taken over from it."""
    latest = find_latest_discovery(store, child.tenant)
    return latest or store.tickets.get_in_tenant(child.tenant, child.parent)


def load_children(store: SharedStore, discovery: Ticket) -> list[Ticket]:
    return store.tickets.get_many(discovery.tenant, discovery.children)


def load_siblings(store: SharedStore, child: Ticket) -> list[Ticket]:
    return load_children(store, find_discovery(store, child))


def list_source_artifacts(key: str) -> list[str]:
    return ["pipeline"] if key == ITERATION_ZERO else [spec.name for spec in get_story_specs(key)]


def compute_version(project: DiscoveryState, key: str) -> str:
    """Hash all that a story's builder is told, or all that iteration zero must meet."""
    if key != ITERATION_ZERO:
        return project.subject(list_source_artifacts(key))[:SHORT_HASH]
    parts = project.artifacts["pipeline"].parts
    return digest(" ".join(parts[name] for name in parts if name != "work"))[:SHORT_HASH]
