"""A discovery's tickets, found again by what they were filed for."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.records.base import digest
from harness.records.change import Change
from harness.records.story import Story
from harness.records.ticket import CANCELLED, Purpose, Ticket
from harness.store.shared import SharedStore
from nexus.flows.discovery.facts import SHORT, Project
from nexus.flows.discovery.kinds import of_a_story

PAPERS, ZERO = "The papers", "Iteration zero"
RELEASE_FLOW, RELEASED, UNRELEASED = "release", "released", "unreleased"


class Order(NamedTuple):
    ticket: Ticket
    release: Ticket | None
    earlier: tuple["Order", ...] = ()  # for the same thing, and merged

    @property
    def version(self) -> str:
        return self.ticket.purpose.version

    @property
    def story(self) -> Story | None:
        return Change.of(self.ticket).story

    @property
    def merged(self) -> tuple["Order", ...]:
        return (*self.earlier, self) if self.ticket.state == "merged" else self.earlier

    @property
    def is_waived(self) -> bool:
        """A person cancelled a change to what is built already."""
        return self.ticket.state == CANCELLED and bool(self.earlier)


def order_for(what: str, version: str) -> Purpose:
    return Purpose(kind="order", name=what, version=version[:SHORT])


def latest_orders(children: Sequence[Ticket]) -> dict[str, Order]:
    """By story, and under PAPERS and ZERO."""
    releases = {each.waits_for[0]: each for each in children if each.flow == RELEASE_FLOW}
    found: dict[str, Order] = {}
    for each in children:
        if each.flow != RELEASE_FLOW and not each.is_withdrawn:
            what = each.purpose.name
            earlier = found[what].merged if what in found else ()
            found[what] = Order(each, releases.get(each.id), earlier)
    return found


def children_of(store: SharedStore, discovery: Ticket) -> list[Ticket]:
    return store.tickets.several(discovery.tenant, discovery.children)


def made_from(what: str) -> list[str]:
    return ["pipeline"] if what == ZERO else [slot.name for slot in of_a_story(what)]


def version_of(project: Project, what: str) -> str:
    """Of all that a story's builder is told, or all that iteration zero is held to."""
    if what != ZERO:
        return project.subject(made_from(what))[:SHORT]
    parts = project.artifacts["pipeline"].parts
    return digest(" ".join(parts[name] for name in parts if name != "work"))[:SHORT]
