"""Perform a command's operations in this process, which also does the work that they start."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property

from harness.base.errors import PlatformError
from harness.base.scopes import Scope
from harness.base.settings import Settings
from harness.config.registry import build_registry
from harness.runner.engine import Engine
from harness.store.shared import SharedStore, open_store
from harness.tickets.ticket import NEXUS_ROLE, Ticket
from nexus.cli import env, summaries, terminal
from nexus.cli.client import NamedRepository, wait_while_saving
from nexus.cli.foreground import clean_up, run_and_report, run_tickets
from nexus.daemon.pool import check_ready
from nexus.daemon.reconciler import reconcile
from nexus.daemon.startup import RegistryReloader, start_engine
from nexus.feature import get_catalog
from nexus.host_sync import poller
from nexus.intake.tenants import RepositoryRef, bind_tenant, find_tenant
from nexus.operations.dispatch import perform
from nexus.operations.requests import Actor
from nexus.protocol.operations import PAUSE_ALL, RESUME_ALL, Asked, Given, Operation, name_agent_of
from nexus.protocol.responses import ActionResponse


class LocalBackend:
    """The store is opened at its first use, so that bad input starts no Redis."""

    def __init__(
        self, settings: Settings, scope: Scope = "decide", *, by_agent: bool = False
    ) -> None:
        self._settings, self._resources = settings, ExitStack()
        self._status: int | None = None  # of the work that was done here
        user = env.current_user()
        self.actor = Actor(name_agent_of(user) if by_agent else user, scope=scope)

    @cached_property
    def _store(self) -> SharedStore:
        return self._resources.enter_context(open_store(self._settings))

    @cached_property
    def engine(self) -> Engine:
        registry = RegistryReloader(self._settings)
        engine = start_engine(self._settings, registry, self._store)
        self._resources.push(self._clean_up)
        return engine

    @cached_property
    def _default_engine(self) -> Engine:
        return Engine(self._settings, build_registry({}), get_catalog(), self._store)

    def _clean_up(self, error: type[BaseException] | None, *_: object) -> None:
        """Run the daemon's cleanup, after the command has reported on its work."""
        if self._status is not None and not error:
            clean_up(self.engine, self._status)

    def close(self) -> None:
        self._resources.__exit__(*sys.exc_info())  # the store turns Redis's errors into ours

    def call(self, operation: Operation[Asked, Given], request: Asked) -> Given:
        engine = self.engine if self._needs_registry(operation) else self._default_engine
        return perform(operation, engine, self.actor, request)

    def _needs_registry(self, operation: Operation[Asked, Given]) -> bool:
        """Reading, `pause` and usually `resume` must work even if the registry is broken."""
        if operation is RESUME_ALL:
            return bool(self._store.account_holds.all())  # whose tickets it retries
        return operation.scope != "read" and operation is not PAUSE_ALL

    def find_tenant(self, repository: NamedRepository, *, for_new_work: bool) -> str:
        """Bind the repository if it is new. To finish its work, first catch up with its host."""
        settings, (repo, base, config, may_be_empty) = self._settings, repository
        named = RepositoryRef.parse(repo, settings.environ, base, config)
        store = self.engine.store
        # A goal may be open in a repository that has no commit yet.
        may_be_empty |= not for_new_work and bool(find_tenant(store, settings, named.path))
        tenant, _, notices = bind_tenant(store, settings, named, may_be_empty=may_be_empty)
        self.actor = self.actor._replace(checked_tenant=tenant.name)
        if not for_new_work:
            poller.sync_tenant(self.engine, tenant)
            if not store.tickets.open(tenant.name) and (
                errors := store.host_sync(tenant.name).errors()
            ):
                raise PlatformError(" ".join(errors))
        for notice in notices:
            terminal.warn(notice)
        return tenant.name

    def require_agents(self) -> None:
        check_ready(self.engine)

    def follow(self, tenant: str, tickets: Sequence[str], json: bool) -> int:
        found = self.engine.store.tickets.get_many(tenant, tickets)
        _, self._status = run_tickets(self.engine, found, json)
        return self._status

    def run(self, tenant: str, tickets: Sequence[str], json: bool) -> int:
        engine = self.engine
        found = engine.store.tickets.get_many(tenant, tickets)
        self._status = run_and_report(engine, found, json, agents=self._can_run_agents(found))
        for error in engine.store.host_sync(tenant).errors():
            if error.startswith("#"):  # about an issue that has no ticket to show it
                terminal.warn(error)
        return self._status

    def _can_run_agents(self, tickets: Sequence[Ticket]) -> bool:
        """Merging what is approved needs no agent, and so no key."""
        try:
            check_ready(self.engine)
        except PlatformError:
            if any(t.resumes or (t.work and t.work.role != NEXUS_ROLE) for t in tickets):
                raise
            check_ready(self.engine, [NEXUS_ROLE])
            return False
        return True

    def follow_up(self, ticket: ActionResponse, json: bool) -> int:
        engine, stored = self.engine, self.wait_for_pause(ticket.id)
        tenant = engine.store.tenants.get(ticket.tenant)
        if (
            ticket.needs_no_agent
            and not stored.paused_by
            and tenant.is_reachable_from(engine.settings.host)
        ):
            check_ready(engine, [NEXUS_ROLE])
            return run_and_report(engine, [stored], json, agents=False)
        poller.sync_tickets(engine, [stored])
        summaries.print_tickets(engine.store, [stored], json)
        return 0

    def wait_for_pause(self, name: str) -> Ticket:
        """Return the ticket, which if it is paused has saved its work by then."""

        def is_saving() -> bool:
            ticket = self._store.tickets.get(name)
            if not (ticket.work and ticket.paused_by):
                return False
            reconcile(self.engine)  # its worker may be dead, with no daemon left to notice
            return True

        wait_while_saving(name, is_saving)
        return self._store.tickets.get(name)
