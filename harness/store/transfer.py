"""Remove an exported tenant from the store, and import one."""

from collections.abc import Callable, Iterable, Sequence

from harness.base.errors import NotAllowedError
from harness.store import keys
from harness.store.archive import ArchivedTicket, ArchiveManifest
from harness.store.blobs import add_blob
from harness.store.checkpoints import StoredCheckpoint, add_checkpoint
from harness.store.connection import Pipeline
from harness.store.journal import MAX_TENANT_ENTRIES, add_log_chunk, parse_journal_rows
from harness.store.shared import SharedStore
from harness.store.tenant_snapshot import TenantSnapshot, ticket_number
from harness.store.tickets import index_ticket
from harness.tickets.events import JournalEntry
from harness.tickets.ticket import Ticket


def remove_tenant(store: SharedStore, snapshot: TenantSnapshot) -> None:
    """Remove all its keys, unless it has changed since the snapshot."""
    own, client = keys.TenantKeys(snapshot.manifest.tenant.name), store.connection.client

    def body(pipe: Pipeline) -> None:
        pipe.watch(own.journal)
        is_at_work = any(t.work and t.work.worker for t in store.tickets.open(own.tenant))
        if is_at_work or pipe.xrevrange(own.journal, count=1) != snapshot.last_event:
            raise NotAllowedError(
                f"`{own.tenant}` is at work, so it was exported and not removed. Run "
                "`openflows pause`, let its steps finish, and export it again."
            )
        pipe.multi()
        pipe.hdel(keys.TENANTS, own.tenant).hdel(keys.SERVED, own.tenant)
        pipe.delete(own.open, own.finished)
        for name in snapshot.tickets:
            for table in keys.OWNERS, keys.READY, keys.SLOTS:
                pipe.hdel(table, name)
            pipe.hdel(keys.SIZES, own.size_field(name)).delete(own.ticket(name))

    store.connection.transact(body)
    rest = client.pipeline(transaction=False)
    for key in client.scan_iter(f"{own.prefix}*", count=10_000):
        rest.unlink(key)
    rest.execute()


class TenantImporter:
    """Nothing is visible until `complete`, so an interrupted import can be repeated."""

    def __init__(self, store: SharedStore, manifest: ArchiveManifest) -> None:
        self._store, self._client, self._manifest = store, store.connection.client, manifest
        self._own = keys.TenantKeys(manifest.tenant.name)
        self._unfiled = manifest.unfiled or ()
        self._tickets: list[Ticket] = []
        self._latest = parse_journal_rows(self._client.xrange(self._own.journal))
        self.renumbered: dict[str, str] = {}
        self.newer_here: list[Ticket] = []
        self._require_no_conflict()
        # Tickets that `tenant remove` left. They are matched by creation time, not by number.
        self._left_here = {t.created: t for t in store.tickets.finished(self._own.tenant, 1 << 40)}
        store.connection.transact(self._reserve_numbers)
        filed_since = {ticket.id for ticket in self._left_here.values()}
        for name in self._unfiled:
            if name not in filed_since and store.tickets.exists(name):
                self.renumbered[name] = store.tickets.next_id()

    def assign_number(self, ticket: Ticket) -> None:
        """Call it for every ticket before adding any, since they refer to each other."""
        tickets, here = self._store.tickets, self._left_here.get(ticket.created)
        if here or tickets.exists(ticket.id):
            name = here.id if here else tickets.next_id()
            self.renumbered |= {ticket.id: name} if name != ticket.id else {}

    def add(
        self,
        file: ArchivedTicket,
        blob: Callable[[str], bytes],
        checkpoints: Sequence[StoredCheckpoint],
    ) -> None:
        here = self._left_here.get(file.ticket.created)
        if here and here.updated > file.ticket.updated:
            return self.newer_here.append(here)
        file = file.renumber(self.renumbered)
        store, own, name = self._store, self._own, file.ticket.id

        def writes(pipe: Pipeline) -> None:
            pipe.delete(own.history(name), own.decisions(name), own.usage(name), own.log(name))
            pipe.delete(own.checkpoints(name))
            pipe.hdel(keys.SIZES, own.size_field(name)).hset(own.spend, name, file.cost_usd)
            pipe.set(own.ticket(name), file.ticket.model_dump_json())
            for entry in file.journal:
                pipe.xadd(own.history(name), {"entry": entry.model_dump_json()})
            for decision in file.decisions:
                pipe.rpush(own.decisions(name), decision.model_dump_json())
            for measure, amount in file.usage.items():
                pipe.hset(own.usage(name), measure, amount)
            for chunk in file.log:
                add_log_chunk(pipe, file.ticket, chunk.fence, chunk.step, chunk.text, chunk.at)
            if file.talk:
                pipe.hset(own.host_sync, name, file.talk.model_dump_json())
            for content in map(blob, file.blobs):
                add_blob(pipe, own, name, content)
            for checkpoint in checkpoints:
                add_checkpoint(pipe, file.ticket, checkpoint)

        store.connection.write(writes)
        self._tickets.append(file.ticket)
        self._latest += file.journal
        if len(self._latest) > 2 * MAX_TENANT_ENTRIES:
            self._latest = _latest(self._latest)
        return None

    def complete(self) -> None:
        own, manifest = self._own, self._manifest

        def body(pipe: Pipeline) -> None:
            pipe.watch(keys.TENANTS, keys.OWNERS)
            self._require_no_conflict()
            owners = pipe.hmget(keys.OWNERS, ["", *(ticket.id for ticket in self._tickets)])
            if set(owners) - {None, own.tenant.encode()}:
                message = "Another import took these tickets' numbers. Import it again."
                raise NotAllowedError(message)
            pipe.multi()
            pipe.hset(keys.TENANTS, own.tenant, manifest.tenant.model_dump_json())
            for ticket in self._tickets:
                index_ticket(pipe, ticket)
            for origin, outcome in manifest.origins.items():
                kind, _, about = origin.partition(":")
                origin = f"{kind}:{self.renumbered.get(about, about)}"
                pipe.hset(own.idempotency, origin, self.renumbered.get(outcome, outcome))
            for day, usd in manifest.spend.items():
                pipe.hsetnx(keys.day_spend(day), own.tenant, usd)
            for script in manifest.scripts:  # a promotion is another tenant's ticket
                pipe.hset(own.scripts, script.key, script.replace(promotion="").model_dump_json())
            for key, rows in (own.schedules, manifest.recurrences), (own.suites, manifest.suites):
                for row in rows:
                    pipe.hset(key, row.name, row.model_dump_json())
            pipe.delete(own.journal)
            for n, entry in enumerate(_latest(self._latest), start=1):
                at = int(min(entry.at, now) * 1000)  # so that followers do not see it as new
                pipe.xadd(own.journal, {"entry": entry.model_dump_json()}, id=f"{max(at, 0)}-{n}")

        now = self._store.now()
        self._store.connection.transact(body)

    def _require_no_conflict(self) -> None:
        new = self._manifest.tenant
        for other in self._store.tenants.all():
            is_another_library = other.is_library and new.is_library
            if other.name == new.name or other.is_at(new.path, new.host) or is_another_library:
                raise NotAllowedError(
                    f"This store has the tenant `{other.name}` ({other.path}) already. Import into "
                    f"another, or first run `openflows export {other.name} FILE --remove`."
                )

    def _reserve_numbers(self, pipe: Pipeline) -> None:
        pipe.watch(keys.TICKET_COUNTER)
        names = (*self._manifest.tickets, *self._unfiled)
        last = max([int(pipe.get(keys.TICKET_COUNTER) or 0), *map(ticket_number, names)])
        pipe.multi()
        pipe.set(keys.TICKET_COUNTER, last)


def _latest(entries: Iterable[JournalEntry]) -> list[JournalEntry]:
    once = {(entry.at, entry.ticket): entry for entry in entries}
    return [once[key] for key in sorted(once)[-MAX_TENANT_ENTRIES:]]
