"""What `export` writes about a tenant, and about each of its tickets."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Self

from pydantic import Field, model_validator

from harness.base.record import Record
from harness.store.host_sync import HostSyncState
from harness.store.tenant_records import BenchmarkSuite, CronSchedule, SavedScript
from harness.tickets.checkpoint import Checkpoint
from harness.tickets.events import JournalEntry
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import Decision, Ticket

ARCHIVE_VERSION = 1

_TICKET_ID = r"^T-[1-9][0-9]{0,14}$"

TicketId = Annotated[str, Field(pattern=_TICKET_ID)]


class ArchiveManifest(Record):
    version: int
    tenant: Tenant
    tickets: tuple[TicketId, ...]
    # Numbers that records name, and that no ticket had yet. None: the first release did not say.
    unfiled: tuple[TicketId, ...] | None = None
    origins: dict[str, str]  # the idempotency keys
    spend: dict[Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\d$")], float]  # by day
    scripts: tuple[SavedScript, ...] = ()
    recurrences: tuple[CronSchedule, ...] = ()
    suites: tuple[BenchmarkSuite, ...] = ()


class ArchivedLogChunk(Record):
    fence: int
    step: str
    text: str
    at: float = 0


class ArchivedTicket(Record):
    ticket: Ticket
    journal: tuple[JournalEntry, ...]
    decisions: tuple[Decision, ...]
    cost_usd: float
    usage: dict[str, str]
    talk: HostSyncState | None
    log: tuple[ArchivedLogChunk, ...]
    blobs: tuple[Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")], ...]
    checkpoints: tuple[Checkpoint, ...] = ()

    @model_validator(mode="after")
    def _validate_journal(self) -> Self:
        if len(self.journal) != self.ticket.version:
            raise ValueError("the journal does not have one entry for each version of the ticket")
        return self

    def renumber(self, names: Mapping[str, str]) -> Self:
        """Its branch, commits and text keep the old numbers."""
        ticket = self.ticket.renumber(names)
        journal = tuple(entry.replace(ticket=ticket.id) for entry in self.journal)
        return self.replace(ticket=ticket, journal=journal)


def list_links(tickets: Iterable[Ticket], origins: Mapping[str, str]) -> set[str]:
    """Every id that these refer to. An id can be reserved for a ticket that never comes."""
    names = set(origins.values())
    for ticket in tickets:
        names.update(ticket.ancestors, ticket.children, ticket.wanted)
        names.update(ticket.waits_for, ticket.holds_up)
    return {name for name in names if re.fullmatch(_TICKET_ID, name)}
