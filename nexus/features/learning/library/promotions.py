"""File a ticket that takes a much-used script from a tenant's shelf into the library."""

import re
from collections.abc import Sequence
from contextlib import suppress

from harness.base.errors import InputError, NeedsOperatorError
from harness.base.record import digest
from harness.hosts.factory import open_host
from harness.prompts.templates import PromptTemplate, render_template
from harness.runner.engine import Engine, load_active_library
from harness.store.shared import SharedStore
from harness.store.tenant_records import SavedScript
from harness.tickets.change import ChangeState
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import NEXUS_ROLE, Ticket
from nexus.features.learning.library.active_version import find_library_tenant
from nexus.intake.submission import TaskText, draft_ticket, submit_once

PROMOTION_TEMPLATE = PromptTemplate(
    "upkeep/promotion.md", {"script": SavedScript, "duplicates": list[SavedScript], "tenant": str}
)
_MIN_OVERLAP = 0.6  # of the words that two scripts, or their descriptions, have between them
_MAX_DUPLICATES = 2


def promote_scripts(engine: Engine) -> None:
    """One at a time, since each costs a benchmark before any person has seen it."""
    store, uses = engine.store, engine.registry.learning.script_uses
    library = find_library_tenant(store)
    if not (library and store.library.status().commit):
        return
    for tenant in store.tenants.all():
        shelf = store.scripts(tenant.name)
        for script in sorted(shelf.all(), key=lambda script: -len(script.used_by)):
            for ticket in store.tickets.get_many(library.name, filter(None, [script.promotion])):
                if ticket.state == "merged":
                    shelf.put(script.name, None)
            if (
                not script.promotion
                and script.is_proven(uses)
                and not _has_open_promotion(store, library)
            ):
                with suppress(
                    InputError, NeedsOperatorError
                ):  # the library's template fails; lint says why
                    _file_promotion(engine, library, tenant.name, script)


def _has_open_promotion(store: SharedStore, library: Tenant) -> bool:
    changes = (ticket for ticket in store.tickets.open(library.name) if ticket.flow == "change")
    return any(ChangeState.of(ticket).confined_to for ticket in changes)


def _file_promotion(engine: Engine, library: Tenant, tenant: str, script: SavedScript) -> None:
    store, shelf = engine.store, engine.store.scripts(tenant)
    duplicates = find_duplicates(script, [each for each in shelf.all() if not each.promotion])

    def make(name: str) -> Ticket:
        about = {"script": script, "duplicates": duplicates, "tenant": tenant}
        task = TaskText(
            f"Add the script {script.name}",
            render_template(load_active_library(store), PROMOTION_TEMPLATE, about).text,
        )
        ticket = draft_ticket(library, open_host(engine.settings, library), task, name)
        cause = f"{len(script.used_by)} attempts in {tenant} used it"
        return ticket.replace(caused_by=cause).with_flow_data(
            ChangeState(confined_to=("scripts/**", "tests/**"))
        )

    origin = f"script:{tenant}:{digest(script.name + script.text)[:16]}"
    name = submit_once(engine, library.name, origin, make, NEXUS_ROLE)
    for each in (*duplicates, script):
        shelf.update(each.name, lambda stored: stored and stored.replace(promotion=name))


def find_duplicates(script: SavedScript, others: Sequence[SavedScript]) -> list[SavedScript]:
    def likeness(other: SavedScript) -> float:
        return max(
            _measure_overlap(script.text, other.text),
            _measure_overlap(script.description, other.description),
        )

    alike = (
        other for other in others if other.name != script.name and likeness(other) >= _MIN_OVERLAP
    )
    return sorted(alike, key=likeness, reverse=True)[:_MAX_DUPLICATES]


def _measure_overlap(one: str, other: str) -> float:
    ours, theirs = (
        set(re.findall(r"\w+", re.sub(r"\A#!.*", "", t).casefold())) for t in (one, other)
    )
    return len(ours & theirs) / (len(ours | theirs) or 1)
