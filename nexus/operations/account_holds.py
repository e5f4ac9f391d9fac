"""Let the work go on that was held because a model provider refused its account."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from harness.base.errors import InputError, NotAllowedError
from harness.runner.engine import Engine
from harness.runtimes.catalog import list_accounts
from harness.store.scheduler import SchedulerState
from harness.tickets.admission import AccountHold
from harness.tickets.events import Retried
from harness.tickets.ticket import NEXUS_ROLE

RoleAccounts = Mapping[str, frozenset[str]]


def list_role_accounts(engine: Engine, roles: Collection[str]) -> dict[str, frozenset[str]]:
    """The model logins that each of these roles would use on this host."""
    accounts, environ = {}, engine.settings.environ
    for role, agent in engine.registry.agents.items():
        with suppress(InputError):  # its steps block, and say why
            if role in roles and (own := list_accounts(agent, environ)):
                accounts[role] = own
    return accounts


def lift_ended_holds(
    engine: Engine, schedule: SchedulerState, joining: Sequence[RoleAccounts] = ()
) -> None:
    """A hold ends when its ticket moves on, or when its role's workers all have other logins.

    `joining` are the logins of workers that are about to start.
    """
    fleet = [*(pool.accounts for pool in schedule.live_pools), *joining]
    in_use = {account for accounts in fleet for names in accounts.values() for account in names}
    for hold in schedule.holds.values():
        is_replaced = hold.account not in in_use and any(hold.role in each for each in fleet)
        tickets = engine.store.tickets.get_many(hold.tenant, [hold.ticket])
        if is_replaced or not any(t.fence == hold.fence and not t.finished for t in tickets):
            lift_hold(engine, hold, NEXUS_ROLE)


def lift_hold(engine: Engine, hold: AccountHold, actor: str) -> None:
    store = engine.store
    for ticket in store.tickets.get_many(hold.tenant, [hold.ticket]):
        if ticket.work and ticket.fence == hold.fence:
            return  # it is about to block, and nothing would then retry it
        with suppress(NotAllowedError):  # it has moved on
            engine.apply(ticket, Retried(), actor, fence=hold.fence)
    store.account_holds.update(hold.account, lambda current: None if current == hold else current)
    store.scheduler.admit()
