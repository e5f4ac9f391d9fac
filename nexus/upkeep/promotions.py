"""File a ticket that takes a much-used script from a tenant's shelf into the library."""

import re
from collections.abc import Sequence
from contextlib import suppress

from harness.errors import BadInput, Obstacle
from harness.hosts.catalog import host_for
from harness.library.templates import Template, compose
from harness.records.base import digest
from harness.records.change import Change
from harness.records.scripts import Script
from harness.records.tenant import Tenant
from harness.records.ticket import PLATFORM, Ticket
from harness.steps.catalog import Platform
from harness.store.shared import SharedStore
from nexus.engine.intake import Task, draft, submit_once
from nexus.library.adoption import in_force, library_tenant

PROMOTION = Template(
    "upkeep/promotion.md", {"script": Script, "duplicates": list[Script], "tenant": str}
)
_ALIKE = 0.6  # of the words that two scripts, or their descriptions, have between them
_MOST_DUPLICATES = 2


def promote(platform: Platform) -> None:
    """One at a time, since each costs a benchmark before any person has seen it."""
    store, uses = platform.store, platform.registry.learning.script_uses
    library = library_tenant(store)
    if not (library and store.library.standing().commit):
        return
    for tenant in store.tenants.all():
        shelf = store.scripts(tenant.name)
        for script in sorted(shelf.all(), key=lambda script: -len(script.used_by)):
            for ticket in store.tickets.several(library.name, filter(None, [script.promotion])):
                if ticket.state == "merged":
                    shelf.put(script.name, None)
            if not script.promotion and script.is_proven(uses) and not _one_is_open(store, library):
                with suppress(BadInput, Obstacle):  # the library's template fails; lint says why
                    _file(platform, library, tenant.name, script)


def _one_is_open(store: SharedStore, library: Tenant) -> bool:
    changes = (ticket for ticket in store.tickets.open(library.name) if ticket.flow == "change")
    return any(Change.of(ticket).confined_to for ticket in changes)


def _file(platform: Platform, library: Tenant, tenant: str, script: Script) -> None:
    store, shelf = platform.store, platform.store.scripts(tenant)
    duplicates = duplicates_of(script, [each for each in shelf.all() if not each.promotion])

    def make(name: str) -> Ticket:
        about = {"script": script, "duplicates": duplicates, "tenant": tenant}
        task = Task(
            f"Add the script {script.name}", compose(in_force(store), PROMOTION, about).text
        )
        ticket = draft(library, host_for(platform.settings, library), task, name)
        cause = f"{len(script.used_by)} attempts in {tenant} used it"
        return ticket.but(caused_by=cause).knowing(Change(confined_to=("scripts/**", "tests/**")))

    origin = f"script:{tenant}:{digest(script.name + script.text)[:16]}"
    name = submit_once(platform, library.name, origin, make, PLATFORM)
    for each in (*duplicates, script):
        shelf.change(each.name, lambda stored: stored and stored.but(promotion=name))


def duplicates_of(script: Script, others: Sequence[Script]) -> list[Script]:
    def likeness(other: Script) -> float:
        return max(
            _overlap(script.text, other.text), _overlap(script.description, other.description)
        )

    alike = (other for other in others if other.name != script.name and likeness(other) >= _ALIKE)
    return sorted(alike, key=likeness, reverse=True)[:_MOST_DUPLICATES]


def _overlap(one: str, other: str) -> float:
    ours, theirs = (
        set(re.findall(r"\w+", re.sub(r"\A#!.*", "", t).casefold())) for t in (one, other)
    )
    return len(ours & theirs) / (len(ours | theirs) or 1)
