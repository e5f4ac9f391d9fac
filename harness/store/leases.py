"""Leases: an attempt's right to write, and the heartbeat that shows it is alive.

A lease ends only in the transaction that supersedes its attempt. The heartbeat expires by Redis's
clock, and until it has, the reconciler leaves the attempt alone. So an attempt that could not
reach Redis for a while goes on, unless its step was restarted meanwhile.

"""

from collections.abc import Sequence
from typing import NamedTuple

from harness.store import keys
from harness.store.connection import Pipeline, RedisStoreBase
from harness.tickets.activity import Activity
from harness.tickets.ticket import Ticket

_HELD = b"1"


class Lease(NamedTuple):
    """Names one attempt's lease, whether or not that is held."""

    tenant: str
    ticket: str
    fence: int

    @property
    def key(self) -> str:
        return keys.TenantKeys(self.tenant).lease(self.ticket, self.fence)

    @property
    def heartbeat_key(self) -> str:
        return keys.TenantKeys(self.tenant).heartbeat(self.ticket, self.fence)

    @property
    def activity_key(self) -> str:
        return keys.TenantKeys(self.tenant).activity(self.ticket, self.fence)


class LeaseState(NamedTuple):
    is_held: bool
    has_heartbeat: bool
    stop_request: str


class LeaseStore(RedisStoreBase):
    def renew(self, lease: Lease, seconds: float, age: float = 0) -> bool:
        """If True, the attempt will not be taken for dead within `seconds`."""
        calls = self._client.pipeline()
        calls.set(lease.heartbeat_key, round(age, 1), px=int(seconds * 1000))
        return bool(calls.exists(lease.key).execute()[1])

    def is_held(self, lease: Lease) -> bool:
        return bool(self._client.exists(lease.key))

    def state(self, lease: Lease) -> LeaseState:
        held, heartbeat = self._client.mget(lease.key, lease.heartbeat_key)
        stop_request = held.decode() if held not in (None, _HELD) else ""
        return LeaseState(held is not None, heartbeat is not None, stop_request)

    def request_stop(self, lease: Lease, reason: str) -> None:
        """Ask the attempt, on whichever host, to save its work and hand its step back."""
        self._client.set(lease.key, reason, xx=True)

    def stop_step(self, ticket: Ticket, reason: str) -> None:
        """The same, for whichever attempt of the ticket is running."""
        if lease := _find_lease(ticket):
            self.request_stop(lease, reason)

    def expire(self, lease: Lease) -> None:
        """Drop the heartbeat of an attempt that is known to be dead."""
        self._client.delete(lease.heartbeat_key)

    def find_expired(self, leases: Sequence[Lease]) -> list[Lease]:
        heartbeats = self._client.mget([lease.heartbeat_key for lease in leases]) if leases else []
        return [lease for lease, beat in zip(leases, heartbeats, strict=True) if beat is None]

    def heartbeat_ages(self, leases: Sequence[Lease], seconds: float) -> list[float]:
        """Seconds since each worker and its workspace were both last known alive."""
        reads = self._client.pipeline(transaction=False)
        for lease in leases:
            reads.get(lease.heartbeat_key).pttl(lease.heartbeat_key)
        replies = reads.execute()
        return [
            float(age or 0) + max(0, seconds - max(0, left) / 1000)
            for age, left in zip(replies[::2], replies[1::2], strict=True)
        ]

    def set_activity(self, lease: Lease, activity: Activity, seconds: float) -> None:
        """It expires, so that a dead worker is not shown as busy."""
        self._client.set(lease.activity_key, activity.model_dump_json(), px=int(seconds * 1000))

    def find_activities(self, tickets: Sequence[Ticket]) -> dict[str, Activity]:
        """By ticket, for those whose step is running."""
        leases = [lease for lease in map(_find_lease, tickets) if lease]
        stored = self._client.mget([lease.activity_key for lease in leases]) if leases else []
        found = zip(leases, stored, strict=True)
        return {lease.ticket: Activity.model_validate_json(text) for lease, text in found if text}


def _find_lease(ticket: Ticket) -> Lease | None:
    work = ticket.work
    return Lease(ticket.tenant, ticket.id, work.fence) if work and work.worker else None


def update_lease(pipe: Pipeline, old: Ticket, new: Ticket, seconds: float) -> None:
    """Revoke the old attempt's lease and grant the new one's, in a ticket's transaction."""
    before, after = _find_lease(old), _find_lease(new)
    if before and before != after:
        pipe.delete(before.key, before.heartbeat_key, before.activity_key)
    if after and before != after:
        pipe.set(after.key, _HELD).set(after.heartbeat_key, 0, px=int(seconds * 1000))
