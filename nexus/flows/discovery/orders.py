"""A discovery's tickets, found again by what they were filed for."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.records.change import Change
from harness.records.ticket import Ticket
from harness.store.shared import SharedStore
from nexus.flows.discovery.facts import SHORT, Project

PAPERS, ZERO = "The papers", "Iteration zero"
RELEASE_FLOW, RELEASED = "release", "released"


class Order(NamedTuple):
    ticket: Ticket
    release: Ticket | None

    @property
    def version(self) -> str:
        return self.ticket.caused_by.rpartition(" ")[2]

    @property
    def flag(self) -> str:
        return story.flag if (story := Change.of(self.ticket).story) else ""


def cause(what: str, version: str) -> str:
    return f"{what}, as of {version[:SHORT]}"


def latest_orders(children: Sequence[Ticket]) -> dict[str, Order]:
    """By story, and under PAPERS and ZERO."""
    releases = {each.waits_for[0]: each for each in children if each.flow == RELEASE_FLOW}
    return {
        each.caused_by.partition(",")[0]: Order(each, releases.get(each.id))
        for each in children
        if each.flow != RELEASE_FLOW
    }


def children_of(store: SharedStore, discovery: Ticket) -> list[Ticket]:
    return store.tickets.several(discovery.tenant, discovery.children)


def version_of(project: Project, what: str) -> str:
    return project.hash_of("pipeline" if what == ZERO else what)
