"""Keep the rounds going, each tenant in a thread, so that a slow server holds up no other."""

import secrets
import threading
import time
from collections.abc import Collection, Sequence
from contextlib import suppress

from harness.errors import BadInput
from harness.records.tenant import Tenant
from harness.records.ticket import Ticket
from harness.steps.catalog import Platform
from harness.store.client import StoreError
from harness.store.journal import Cursor
from nexus.liaison.rounds import Rounds

_TICK_SECONDS = 0.25


def stay_on_duty(platform: Platform, owner: str, only: Collection[str] | None) -> None:
    """For ever, in a process of its own."""
    store, threads = platform.store, dict[str, threading.Thread]()
    theirs = None if only is None else {store.tickets.get(name).tenant for name in only}
    while True:
        for tenant in (tenant for tenant in store.tenants.all() if tenant.is_hosted):
            thread = threads.get(tenant.name)
            if (theirs is None or tenant.name in theirs) and not (thread and thread.is_alive()):
                thread = threading.Thread(target=_serve, args=(platform, tenant, owner, only))
                thread.start()
                threads[tenant.name] = thread
        time.sleep(2 * _TICK_SECONDS)


def _serve(platform: Platform, tenant: Tenant, owner: str, only: Collection[str] | None) -> None:
    """Until the tenant is changed or removed."""
    store, rounds = platform.store, Rounds(platform, tenant, only)
    talks, since = store.talks(tenant.name), store.now()
    cursor: Cursor = {}
    with suppress(StoreError, BadInput):
        while store.tenants.get(tenant.name) == tenant:
            if rounds.is_due:
                with talks.turn(owner, platform.registry.limits.lease_seconds) as ours:
                    if ours:
                        rounds.make()
            entries = store.journal.follow([tenant.name], cursor, since, _TICK_SECONDS)
            nudges = talks.take_nudges() if only is None else ()
            rounds.notice((entry.ticket for entry in entries), nudges)


def catch_up(platform: Platform, tenant: Tenant) -> None:
    """Hear all that happened on the code host while no process was listening."""
    if tenant.is_hosted:
        _once(platform, tenant, Rounds(platform, tenant, None), poll=True)


def tell(platform: Platform, tickets: Sequence[Ticket]) -> None:
    """Before a command exits, since there may be no other process to say it."""
    for tenant in map(platform.store.tenants.get, {ticket.tenant for ticket in tickets}):
        if tenant.is_hosted:
            names = [ticket.id for ticket in tickets if ticket.tenant == tenant.name]
            rounds = Rounds(platform, tenant, names)
            rounds.notice(names)
            _once(platform, tenant, rounds, poll=False)


def _once(platform: Platform, tenant: Tenant, rounds: Rounds, *, poll: bool) -> None:
    """If the turn never comes, a live process has it, and does the same."""
    talks, seconds = platform.store.talks(tenant.name), platform.registry.limits.lease_seconds
    deadline = time.monotonic() + seconds + 1
    while time.monotonic() < deadline:
        with talks.turn(secrets.token_hex(6), seconds) as ours:
            if ours:
                return rounds.make(poll=poll)
        time.sleep(_TICK_SECONDS)
    return None
