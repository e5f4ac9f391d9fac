"""The SharedStore: all that NEXUS and its workers know, part by part."""

from harness.records.recurrence import Recurrence
from harness.records.scripts import Script
from harness.records.suite import Suite
from harness.store import keys
from harness.store.blobs import Blobs
from harness.store.checkpoints import Checkpoints
from harness.store.client import Link, Term, seconds
from harness.store.journal import Journal
from harness.store.leases import Leases
from harness.store.ledger import Ledger
from harness.store.library import StoredLibrary
from harness.store.logs import Logs
from harness.store.notices import Notices
from harness.store.origins import Origins
from harness.store.patience import Patience
from harness.store.queues import Queues
from harness.store.schedule import Schedule
from harness.store.tables import Table
from harness.store.talks import Talks
from harness.store.tallies import Tallies
from harness.store.tenants import Tenants
from harness.store.terms import Terms
from harness.store.tickets import Tickets
from harness.store.tokens import Tokens
from harness.store.trunks import Trunks


class SharedStore:
    def __init__(self, link: Link, patience: Patience) -> None:
        self.link, self.patience = link, patience
        self.tenants = Tenants(link)
        self.queues = Queues(link)
        self.schedule = Schedule(link, self.queues)
        self.journal = Journal(link)
        self.tickets = Tickets(link, self.schedule, self.journal)
        self.leases = Leases(link)
        self.checkpoints = Checkpoints(link)
        self.terms = Terms(link)
        self.ledger = Ledger(link)
        self.logs = Logs(link)
        self.tallies = Tallies(link)
        self.trunks = Trunks(link)
        self.tokens = Tokens(link)
        self.notices = Notices(link)
        self.library = StoredLibrary(link)

    def under(self, term: Term) -> "SharedStore":
        """The same store, for a writer whom it refuses once `term` is over."""
        return SharedStore(Link(self.link.client, (*self.link.terms, term)), self.patience)

    def blobs(self, tenant: str) -> Blobs:
        return Blobs(self.link, tenant)

    def talks(self, tenant: str) -> Talks:
        return Talks(self.link, tenant)

    def origins(self, tenant: str) -> Origins:
        return Origins(self.link, tenant)

    def scripts(self, tenant: str) -> Table[Script]:
        return Table(self.link, keys.TenantKeys(tenant).scripts, Script)

    def recurrences(self, tenant: str) -> Table[Recurrence]:
        return Table(self.link, keys.TenantKeys(tenant).recurrences, Recurrence)

    def suites(self, tenant: str) -> Table[Suite]:
        return Table(self.link, keys.TenantKeys(tenant).suites, Suite)

    def now(self) -> float:
        return seconds(self.link.client.time())
