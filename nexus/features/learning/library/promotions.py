"""File a ticket that adds a tenant's much-used saved script to the library."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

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
        for script in scripts.all():
            filed = store.tickets.get_many(
                library.name, [script.promotion] if script.promotion else []
            )
            if filed and filed[0].state == "merged":
                scripts.put(script.key, None)
        proven = find_proven(scripts.all(), uses)
        if proven and not _has_open_promotion(store, library):
            with suppress(InputError, NeedsOperatorError):  # a bad template, which lint reports
                _file_promotion(engine, library, tenant.name, proven)


def find_proven(scripts: Sequence[SavedScript], uses: int) -> list[SavedScript]:
    """Find a script that is due for promotion, followed by the ones that do the same job.

    No ticket sees another's scripts, so a need shows in several tickets writing much the same one.
    """
    waiting = [script for script in scripts if not script.promotion]
    for script in sorted(waiting, key=lambda script: -len(script.used_by)):
        group = [script, *find_duplicates(script, waiting)]
        attempts = _list_attempts(group)
        if len(attempts) > uses and len({each.partition(":")[0] for each in attempts}) > 1:
            return group
    return []


def _list_attempts(scripts: Sequence[SavedScript]) -> set[str]:
    return {attempt for script in scripts for attempt in (script.saved_by, *script.used_by)}


def _has_open_promotion(store: SharedStore, library: Tenant) -> bool:
    changes = (ticket for ticket in store.tickets.open(library.name) if ticket.flow == "change")
    return any(ChangeState.of(ticket).confined_to for ticket in changes)


def _file_promotion(
    engine: Engine, library: Tenant, tenant: str, group: Sequence[SavedScript]
) -> None:
    store, scripts = engine.store, engine.store.scripts(tenant)
    script, *duplicates = group

    def make(name: str) -> Ticket:
        variables = {"script": script, "duplicates": duplicates, "tenant": tenant}
        body = render_template(load_active_library(store), PROMOTION_TEMPLATE, variables).text
        task = TaskText(f"Add the script {script.name}", body)
        ticket = draft_ticket(library, open_host(engine.settings, library), task, name)
        cause = f"{len(_list_attempts(group))} attempts in {tenant} used it"
        change = ChangeState(confined_to=("scripts/**", "tests/**"))
        return ticket.replace(caused_by=cause).with_flow_data(change)

    key = f"script:{tenant}:{digest(script.name + script.text)[:16]}"
    name = submit_once(engine, library.name, key, make, NEXUS_ROLE)
    for each in (*duplicates, script):
        scripts.update(each.key, lambda stored: stored and stored.replace(promotion=name))


def find_duplicates(script: SavedScript, others: Sequence[SavedScript]) -> list[SavedScript]:
    def similarity(other: SavedScript) -> float:
        by_text = _measure_overlap(script.text, other.text)
        return max(by_text, _measure_overlap(script.description, other.description))

    alike = (s for s in others if s.key != script.key and similarity(s) >= _MIN_OVERLAP)
    # Other tickets' come first, since only those show that the need is a common one.
    return sorted(alike, key=lambda s: (s.owner == script.owner, -similarity(s)))[:_MAX_DUPLICATES]


def _measure_overlap(one: str, other: str) -> float:
    ours, theirs = _list_words(one), _list_words(other)
    return len(ours & theirs) / (len(ours | theirs) or 1)


@lru_cache(maxsize=256)  # each script of a shelf is compared with every other
def _list_words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", re.sub(r"\A#!.*", "", text).casefold()))
