"""The SharedStore: all that NEXUS and its workers know, part by part."""

from harness.store.blobs import Blobs, Results
from harness.store.client import Client, seconds
from harness.store.journal import Journal
from harness.store.ledger import Ledger
from harness.store.logs import Logs
from harness.store.queues import Queues
from harness.store.schedule import Schedule
from harness.store.talks import Talks
from harness.store.tenants import Tenants
from harness.store.tickets import Tickets


class SharedStore:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.tenants = Tenants(client)
        self.queues = Queues(client)
        self.schedule = Schedule(client, self.queues)
        self.journal = Journal(client)
        self.tickets = Tickets(client, self.schedule, self.journal)
        self.ledger = Ledger(client)
        self.logs = Logs(client)

    def blobs(self, tenant: str) -> Blobs:
        return Blobs(self._client, tenant)

    def results(self, tenant: str) -> Results:
        return Results(self._client, tenant)

    def talks(self, tenant: str) -> Talks:
        return Talks(self._client, tenant)

    def now(self) -> float:
        return seconds(self._client.time())
