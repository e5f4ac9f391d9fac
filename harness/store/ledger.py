"""Money spent. It needs no lease: a superseded attempt's last reply was still paid for."""

import time
from collections.abc import Sequence

from harness.records.ticket import Ticket
from harness.store import keys
from harness.store.client import Client, seconds


class Ledger:
    def __init__(self, client: Client) -> None:
        self._client = client

    def charge(self, ticket: Ticket, usd: float) -> None:
        pipe = self._client.pipeline()
        pipe.hincrbyfloat(keys.TenantKeys(ticket.tenant).spend, ticket.id, usd)
        pipe.hincrbyfloat(self._today(), ticket.tenant, usd)
        pipe.execute()

    def costs(self, tickets: Sequence[Ticket]) -> list[float]:
        pipe = self._client.pipeline(transaction=False)
        for ticket in tickets:
            pipe.hget(keys.TenantKeys(ticket.tenant).spend, ticket.id)
        return [float(cost or 0) for cost in pipe.execute()]

    def spent_today(self) -> float:
        """By all tenants, since midnight UTC."""
        return sum(map(float, self._client.hvals(self._today())))

    def _today(self) -> str:
        return keys.day_spend(time.strftime("%Y-%m-%d", time.gmtime(seconds(self._client.time()))))
