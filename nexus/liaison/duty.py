"""Keep the rounds going, each tenant in a thread, so that a slow server holds up no other."""

import secrets
import threading
import time
from collections.abc import Collection, Container, Sequence
from contextlib import suppress

from harness.errors import BadInput, LeaseLost
from harness.records.tenant import Tenant
from harness.records.ticket import Ticket
from harness.steps.catalog import Platform
from harness.store.client import StoreError
from harness.store.journal import Cursor
from harness.store.terms import speaking
from nexus.liaison.rounds import Rounds

_TICK_SECONDS = 0.5


def stay_on_duty(
    platform: Platform, owner: str, tenants: Collection[str] | None, only: Container[str] | None
) -> None:
    """For ever, in a process of its own. None stands for all tenants, and for all tickets."""
    threads = dict[str, threading.Thread]()
    while True:
        for tenant in (tenant for tenant in platform.store.tenants.all() if tenant.is_hosted):
            thread = threads.get(tenant.name)
            if (tenants is None or tenant.name in tenants) and not (thread and thread.is_alive()):
                arguments = (platform, tenant, owner, only)
                thread = threading.Thread(target=_serve, args=arguments, daemon=True)
                thread.start()
                threads[tenant.name] = thread
        time.sleep(4 * _TICK_SECONDS)


def _serve(platform: Platform, tenant: Tenant, owner: str, only: Container[str] | None) -> None:
    """Until the tenant is changed or removed."""
    store, turn = platform.store, speaking(tenant.name, owner)
    rounds = Rounds(platform.under(turn), tenant, only)
    talks, since = store.talks(tenant.name), store.now()
    cursor: Cursor = {}
    with suppress(StoreError, BadInput, LeaseLost):
        while store.tenants.get(tenant.name) == tenant:
            if rounds.is_due:
                store.link.require_terms()
                with store.terms.holding(turn, platform.registry.limits.lease_seconds) as ours:
                    if ours:
                        rounds.make()
            entries = store.journal.follow([tenant.name], cursor, since, _TICK_SECONDS)
            nudges = talks.take_nudges() if only is None else ()
            rounds.notice((entry.ticket for entry in entries), nudges)


def catch_up(platform: Platform, tenant: Tenant) -> None:
    """Hear all that happened on the code host while no process was listening."""
    if tenant.is_hosted:
        _once(platform, tenant, None)


def tell(platform: Platform, tickets: Sequence[Ticket]) -> None:
    """Before a command exits, since there may be no other process to say it."""
    for tenant in map(platform.store.tenants.get, {ticket.tenant for ticket in tickets}):
        if tenant.is_hosted:
            _once(platform, tenant, [t.id for t in tickets if t.tenant == tenant.name])


def _once(platform: Platform, tenant: Tenant, only: Collection[str] | None) -> None:
    """If the turn never comes, or is lost, a live process has it, and does the same."""
    turn, seconds = (
        speaking(tenant.name, secrets.token_hex(6)),
        platform.registry.limits.lease_seconds,
    )
    rounds = Rounds(platform.under(turn), tenant, only)
    rounds.notice(only or ())
    deadline = time.monotonic() + seconds + 1
    while time.monotonic() < deadline:
        with platform.store.terms.holding(turn, seconds) as ours, suppress(LeaseLost):
            if ours:
                return rounds.make(poll=only is None)
        time.sleep(_TICK_SECONDS)
    return None
