"""File a ticket that adds a tenant's much-used saved script to the library."""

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
from nexus.intake.submission import draft_ticket, submit_once
from nexus.protocol.tasks import TaskText

PROMOTION_TEMPLATE = PromptTemplate(
    "upkeep/promotion.md", {"script": SavedScript, "duplicates": list[SavedScript], "tenant": str}
)
_MIN_OVERLAP = 0.6  # of the words that two scripts, or their descriptions, have between them
_MAX_DUPLICATES = 2


def promote_scripts(engine: Engine) -> None:
    """Promote one script at a time, since each costs a benchmark before a person has seen it."""
    store, uses = engine.store, engine.registry.learning.script_uses
    library = find_library_tenant(store)
    if not (library and store.library.status().commit):
        return
    for tenant in store.tenants.all():
        scripts = store.scripts(tenant.name)
        for script in sorted(scripts.all(), key=lambda script: -len(script.used_by)):
            if script.promotion:
                filed = store.tickets.get_many(library.name, [script.promotion])
                if filed and filed[0].state == "merged":
                    scripts.put(script.name, None)
            elif script.is_proven(uses) and not _has_open_promotion(store, library):
                with suppress(InputError, NeedsOperatorError):  # a bad template, which lint reports
                    _file_promotion(engine, library, tenant.name, script)


def _has_open_promotion(store: SharedStore, library: Tenant) -> bool:
    changes = (ticket for ticket in store.tickets.open(library.name) if ticket.flow == "change")
    return any(ChangeState.of(ticket).confined_to for ticket in changes)


def _file_promotion(engine: Engine, library: Tenant, tenant: str, script: SavedScript) -> None:
    store, scripts = engine.store, engine.store.scripts(tenant)
    duplicates = find_duplicates(script, [each for each in scripts.all() if not each.promotion])

    def make(name: str) -> Ticket:
        variables = {"script": script, "duplicates": duplicates, "tenant": tenant}
        body = render_template(load_active_library(store), PROMOTION_TEMPLATE, variables).text
        task = TaskText(f"Add the script {script.name}", body)
        ticket = draft_ticket(library, open_host(engine.settings, library), task, name)
        cause = f"{len(script.used_by)} attempts in {tenant} used it"
        change = ChangeState(confined_to=("scripts/**", "tests/**"))
        return ticket.replace(caused_by=cause).with_flow_data(change)

    key = f"script:{tenant}:{digest(script.name + script.text)[:16]}"
    name = submit_once(engine, library.name, key, make, NEXUS_ROLE)
    for each in (*duplicates, script):
        scripts.update(each.name, lambda stored: stored and stored.replace(promotion=name))


def find_duplicates(script: SavedScript, others: Sequence[SavedScript]) -> list[SavedScript]:
    def similarity(other: SavedScript) -> float:
        by_text = _measure_overlap(script.text, other.text)
        return max(by_text, _measure_overlap(script.description, other.description))

    alike = (s for s in others if s.name != script.name and similarity(s) >= _MIN_OVERLAP)
    return sorted(alike, key=similarity, reverse=True)[:_MAX_DUPLICATES]


def _measure_overlap(one: str, other: str) -> float:
    texts = (re.sub(r"\A#!.*", "", text).casefold() for text in (one, other))
    ours, theirs = (set(re.findall(r"\w+", text)) for text in texts)
    return len(ours & theirs) / (len(ours | theirs) or 1)
