"""Keep the rounds going, each tenant in a thread, so that a slow server holds up no other."""

import secrets
import threading
import time
from collections.abc import Collection, Container, Sequence
from contextlib import suppress

from harness.errors import InputError, LeaseLost
from harness.records.tenant import Tenant
from harness.records.ticket import Ticket
from harness.steps.catalog import Engine
from harness.store.client import StoreError
from harness.store.journal import JournalCursor
from harness.store.terms import host_sync_lock
from nexus.liaison.rounds import HostPoller

_TICK_SECONDS = 0.5


def sync_forever(
    platform: Engine, owner: str, tenants: Collection[str] | None, only: Container[str] | None
) -> None:
    """For ever, in a process of its own. None stands for all tenants, and for all tickets."""
    threads = dict[str, threading.Thread]()
    while True:
        for tenant in (tenant for tenant in platform.store.tenants.all() if tenant.is_hosted):
            thread = threads.get(tenant.name)
            if (tenants is None or tenant.name in tenants) and not (thread and thread.is_alive()):
                arguments = (platform, tenant, owner, only)
                thread = threading.Thread(target=_sync_tenant_forever, args=arguments, daemon=True)
                thread.start()
                threads[tenant.name] = thread
        time.sleep(4 * _TICK_SECONDS)


def _sync_tenant_forever(
    platform: Engine, tenant: Tenant, owner: str, only: Container[str] | None
) -> None:
    """Until the tenant is changed or removed."""
    store, turn = platform.store, host_sync_lock(tenant.name, owner)
    rounds = HostPoller(platform.guarded_by(turn), tenant, only)
    talks, since = store.host_sync(tenant.name), store.now()
    cursor: JournalCursor = {}
    with suppress(StoreError, InputError, LeaseLost):
        while store.tenants.get(tenant.name) == tenant:
            if rounds.is_due:
                store.connection.require_locks()
                with store.locks.hold(turn, platform.registry.limits.lease_seconds) as ours:
                    if ours:
                        rounds.sync()
            entries = store.journal.follow([tenant.name], cursor, since, _TICK_SECONDS)
            nudges = talks.take_webhook_hints() if only is None else ()
            rounds.mark_changed((entry.ticket for entry in entries), nudges)


def sync_tenant(platform: Engine, tenant: Tenant) -> None:
    """Hear all that happened on the code host while no process was listening."""
    if tenant.is_hosted:
        _sync_once(platform, tenant, None)


def sync_tickets(platform: Engine, tickets: Sequence[Ticket]) -> None:
    """Before a command exits, since there may be no other process to say it."""
    for tenant in map(platform.store.tenants.get, {ticket.tenant for ticket in tickets}):
        if tenant.is_hosted:
            _sync_once(platform, tenant, [t.id for t in tickets if t.tenant == tenant.name])


def _sync_once(platform: Engine, tenant: Tenant, only: Collection[str] | None) -> None:
    """If the turn never comes, or is lost, a live process has it, and does the same."""
    turn, seconds = (
        host_sync_lock(tenant.name, secrets.token_hex(6)),
        platform.registry.limits.lease_seconds,
    )
    rounds = HostPoller(platform.guarded_by(turn), tenant, only)
    rounds.mark_changed(only or ())
    deadline = time.monotonic() + seconds + 1
    while time.monotonic() < deadline:
        with platform.store.locks.hold(turn, seconds) as ours, suppress(LeaseLost):
            if ours:
                return rounds.sync(poll=only is None)
        time.sleep(_TICK_SECONDS)
    return None
