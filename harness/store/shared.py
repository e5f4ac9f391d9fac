"""The SharedStore: all that NEXUS and its workers know, part by part."""

from harness.records.recurrence import CronSchedule
from harness.records.scripts import SavedScript
from harness.records.suite import BenchmarkSuite
from harness.store import keys
from harness.store.blobs import BlobStore
from harness.store.checkpoints import CheckpointStore
from harness.store.client import LeaderLock, RedisConnection, to_seconds
from harness.store.journal import JournalStore
from harness.store.leases import LeaseStore
from harness.store.ledger import CostLedger
from harness.store.library import LibraryStore
from harness.store.logs import LogStore
from harness.store.notices import NotificationStore
from harness.store.origins import IdempotencyKeys
from harness.store.patience import ReconnectRetry
from harness.store.queues import JobQueues
from harness.store.schedule import Scheduler
from harness.store.tables import RecordTable
from harness.store.talks import HostSyncStore
from harness.store.tallies import CounterStore
from harness.store.tenants import TenantStore
from harness.store.terms import LeaderLocks
from harness.store.tickets import TicketStore
from harness.store.tokens import TokenStore
from harness.store.trunks import BaseBranchStatus


class SharedStore:
    def __init__(self, link: RedisConnection, patience: ReconnectRetry) -> None:
        self.connection, self.retry = link, patience
        self.tenants = TenantStore(link)
        self.queues = JobQueues(link)
        self.scheduler = Scheduler(link, self.queues)
        self.journal = JournalStore(link)
        self.tickets = TicketStore(link, self.scheduler, self.journal)
        self.leases = LeaseStore(link)
        self.checkpoints = CheckpointStore(link)
        self.locks = LeaderLocks(link)
        self.ledger = CostLedger(link)
        self.logs = LogStore(link)
        self.counters = CounterStore(link)
        self.base_status = BaseBranchStatus(link)
        self.tokens = TokenStore(link)
        self.notifications = NotificationStore(link)
        self.library = LibraryStore(link)

    def guarded_by(self, term: LeaderLock) -> "SharedStore":
        """The same store, for a writer whom it refuses once `term` is over."""
        return SharedStore(
            RedisConnection(self.connection.client, (*self.connection.locks, term)), self.retry
        )

    def blobs(self, tenant: str) -> BlobStore:
        return BlobStore(self.connection, tenant)

    def host_sync(self, tenant: str) -> HostSyncStore:
        return HostSyncStore(self.connection, tenant)

    def idempotency_keys(self, tenant: str) -> IdempotencyKeys:
        return IdempotencyKeys(self.connection, tenant)

    def scripts(self, tenant: str) -> RecordTable[SavedScript]:
        return RecordTable(self.connection, keys.TenantKeys(tenant).scripts, SavedScript)

    def schedules(self, tenant: str) -> RecordTable[CronSchedule]:
        return RecordTable(self.connection, keys.TenantKeys(tenant).schedules, CronSchedule)

    def suites(self, tenant: str) -> RecordTable[BenchmarkSuite]:
        return RecordTable(self.connection, keys.TenantKeys(tenant).suites, BenchmarkSuite)

    def now(self) -> float:
        return to_seconds(self.connection.client.time())
