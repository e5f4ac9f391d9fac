"""A discovery's tickets, found again by what they were filed for."""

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


# FOLDED: A repository's discoveries form a chain, in which each goes on from the one before.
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


DOCS_CHANGE, ITERATION_ZERO = "The papers", "Iteration zero"
RELEASE_FLOW, RELEASED, UNRELEASED = "release", "released", "unreleased"


class ChildWorkItem(NamedTuple):
    ticket: Ticket
    release: Ticket | None
    earlier: tuple["ChildWorkItem", ...] = ()  # for the same thing, and merged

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


def make_purpose(what: str, version: str) -> TicketPurpose:
    return TicketPurpose(kind="order", name=what, version=version[:SHORT_HASH])


def find_work_items(children: Sequence[Ticket]) -> dict[str, ChildWorkItem]:
    """By story, and under PAPERS and ZERO."""
    releases = {each.waits_for[0]: each for each in children if each.flow == RELEASE_FLOW}
    found: dict[str, ChildWorkItem] = {}
    for each in children:
        if each.flow != RELEASE_FLOW and not each.is_withdrawn:
            what = each.purpose.name
            earlier = found[what].merged if what in found else ()
            found[what] = ChildWorkItem(each, releases.get(each.id), earlier)
    return found


def load_children(store: SharedStore, discovery: Ticket) -> list[Ticket]:
    return store.tickets.get_many(discovery.tenant, discovery.children)


def list_source_artifacts(what: str) -> list[str]:
    return ["pipeline"] if what == ITERATION_ZERO else [slot.name for slot in get_story_specs(what)]


def compute_version(project: DiscoveryState, what: str) -> str:
    """Of all that a story's builder is told, or all that iteration zero is held to."""
    if what != ITERATION_ZERO:
        return project.subject(list_source_artifacts(what))[:SHORT_HASH]
    parts = project.artifacts["pipeline"].parts
    return digest(" ".join(parts[name] for name in parts if name != "work"))[:SHORT_HASH]
