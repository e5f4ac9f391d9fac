"""Polls each tenant's code host for changes, and syncs only the tickets that they affect.

An idle poll is one conditional request. A sweep reads everything now and then, in case a change
did not show as activity. Each tenant has a thread, so that a slow server holds up no other.
"""

import secrets
import threading
import time
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from contextlib import suppress
from functools import cached_property, partial

from harness.base.errors import InputError, LeaseLost, OpenFlowsError, UnavailableError
from harness.base.text import one_line
from harness.changes.renames import follow_base, follow_repository
from harness.hosts.api import HostRedirectError, ItemRef, PullRequestInfo
from harness.hosts.factory import open_remote_host
from harness.hosts.protocol import BranchNotFoundError
from harness.hosts.remote import RemoteCodeHost
from harness.runner.engine import Engine
from harness.runner.ticket_context import TicketContext
from harness.store.connection import StoreError
from harness.store.journal import JournalCursor
from harness.store.locks import host_sync_lock
from harness.tickets.change import ChangeState
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import BLOCKED, NEXUS_ROLE, QUESTION_FLOW, Ticket
from nexus.host_sync import ci, fix_requests, issues, pulls
from nexus.host_sync.inbound import HostEventReader
from nexus.host_sync.outbound import StatusPublisher
from nexus.host_sync.posts import list_items
from nexus.host_sync.questions import post_answer

SWEEP_SECONDS = 900
_RECHECK_SECONDS = 1.5  # a server's times are whole seconds, so a change can hide behind one
_TICK_SECONDS = 0.5
_CLOCK_SKEW_SECONDS = 3600
_FINISHED_SWEPT = 200
_WHOLE_TENANT = ""  # the key of an error or backoff that is not about one ticket
_FLOWS = ("change", pulls.PULL_FLOW)
_STATES_AWAITING_INPUT = ("review_ready", "approved", BLOCKED)


class HostPoller:
    """Syncs one tenant. With `only`, it syncs just those tickets and imports no new ones."""

    def __init__(self, engine: Engine, tenant: Tenant, only: Container[str] | None) -> None:
        self._engine, self._tenant, self._only = engine, tenant, only
        self._tickets = engine.store.tickets
        self._sync_store = engine.store.host_sync(tenant.name)
        self._since = engine.store.now() - _CLOCK_SKEW_SECONDS
        self._stamps: dict[ItemRef, float] = {}
        self._rechecks: dict[ItemRef, float] = {}
        self._next_poll = self._next_sweep = 0.0
        self._hints: set[str] = set()
        self._to_read: set[str] = set()
        self._to_watch: set[str] = set()
        self._jobs: dict[str, Callable[[], None]] = {}  # by what each is about
        self._backoffs: dict[str, tuple[float, float]] = {}  # the last wait, and its end
        self._states: dict[str, object] = {}

    @cached_property
    def _host(self) -> RemoteCodeHost:
        host = open_remote_host(self._engine.settings, self._tenant.path, self._tenant.fork)
        host.api.set_write_guard(self._engine.store.connection.require_locks)
        return host

    def mark_changed(self, tickets: Iterable[str], hints: Iterable[str] = ()) -> None:
        """Queue the tickets that changed, and the numbers or commits that webhooks named."""
        self._hints.update(hints)
        for name in tickets:
            if self._only is None or name in self._only:
                self._jobs[name] = partial(self._sync_ticket, name)

    @property
    def is_due(self) -> bool:
        has_work = self._is_poll_due or any(map(self._can_try, self._jobs))
        return has_work and self._can_try(_WHOLE_TENANT)

    @property
    def _is_poll_due(self) -> bool:
        return bool(self._hints) or time.monotonic() >= self._next_poll

    def sync(self, *, poll: bool = True) -> None:
        if poll and self._is_poll_due:
            self._try_job(_WHOLE_TENANT, self._poll)
        tried = set[Callable[[], None]]()  # one job may queue another
        while due := [(key, job) for key, job in self._jobs.items() if job not in tried]:
            for key, job in due:
                tried.add(job)
                may = self._can_try(_WHOLE_TENANT) and self._can_try(key)
                if may and self._try_job(key, job) and self._jobs[key] is job:
                    del self._jobs[key]
        if "_host" in vars(self):  # it is not there if its login could not be read
            self._sync_store.set_requests_left(self._host.api.get_requests_left())

    def _can_try(self, key: str) -> bool:
        return time.monotonic() >= self._backoffs.get(key, (0, 0))[1]

    def _try_job(self, key: str, job: Callable[[], None]) -> bool:
        """Run a job. A failure backs off only that job, but a rate limit backs off all."""
        try:
            self._run_following_redirect(job)
        except (StoreError, LeaseLost):
            raise
        except Exception as error:
            asked = error.seconds if isinstance(error, UnavailableError) else 0
            key = _WHOLE_TENANT if asked else key
            least = self._engine.registry.limits.poll_seconds
            wait = min(max(2 * self._backoffs.get(key, (0, 0))[0], least), SWEEP_SECONDS)
            self._backoffs[key] = (wait, time.monotonic() + (asked or wait))
            known = isinstance(error, OpenFlowsError)
            self._sync_store.set_error(key, one_line(str(error) if known else repr(error), 600))
            return False
        self._backoffs.pop(key, None)
        self._sync_store.set_error(key, "")
        return True

    def _run_following_redirect(self, job: Callable[[], None]) -> None:
        """Run a job. If the repository has moved, update the tenant, which gets a new poller."""
        try:
            job()
        except HostRedirectError:
            store, settings = self._engine.store, self._engine.settings
            if follow_repository(store, settings, self._tenant) == self._tenant:
                raise

    def _poll(self) -> None:
        now, tenant, api = time.monotonic(), self._tenant, self._host.api
        stamps = api.list_activity(self._since)
        changed = {item for item, at in stamps.items() if self._stamps.get(item) != at}
        items = changed | {item for item, at in self._rechecks.items() if at <= now}
        numbers = [int(hint) for hint in self._hints if hint.isdecimal() and len(hint) < 12]
        items.update(map(ItemRef.issue, numbers), map(ItemRef.pull, numbers))
        sweeps, here = now >= self._next_sweep, (self._engine, tenant, self._host)
        tickets = list(filter(self._is_in_scope, self._tickets.open(tenant.name)))

        if self._only is None and (items or sweeps):
            # GitHub answers reads under a former name, and our own PRs would look like others'.
            if api.get_current_name().lower() != self._host.address.name.lower():
                raise HostRedirectError(f"{tenant.path} has moved.")
            for issue in api.list_labelled_issues(tenant.label) if tenant.label else ():
                if sweeps or issue.ref in items:
                    job = partial(issues.import_labelled_issue, *here, issue.number)
                    self._jobs[f"#{issue.number}"] = job
            owned = {item for t in tickets if t.flow == "change" for item in list_items(t)}
            if sweeps or any(item.kind == "pull" for item in items - owned):
                self._queue_pulls(items, sweeps=sweeps)
        for ticket in tickets:
            pr = ChangeState.of(ticket).pr
            # Closing an issue shows no activity on those that it blocked.
            if sweeps or items.intersection(list_items(ticket)) or (items and ticket.blocked_by):
                self._to_read.add(ticket.id)
            elif pr and pr.head in self._hints:
                self._to_watch.add(ticket.id)
        self.mark_changed(self._to_read | self._to_watch)
        if sweeps:
            self.mark_changed(t.id for t in self._tickets.finished(tenant.name, _FINISHED_SWEPT))
            if self._only is None:
                self._sync_store.drop_errors(keep=self._jobs)
            self._next_sweep = now + SWEEP_SECONDS

        later = {item: at for item, at in self._rechecks.items() if at > now}
        self._rechecks = later | dict.fromkeys(changed, now + _RECHECK_SECONDS)
        self._since = max(self._since, max(stamps.values(), default=0) - 60)
        self._stamps, self._hints = stamps, set()
        self._next_poll = now + self._engine.registry.limits.poll_seconds

    def _queue_pulls(self, active: Collection[ItemRef], *, sweeps: bool) -> None:
        """Queue other people's open pull requests, to look for requests and to review them."""
        host = self._host
        theirs = [
            pull for pull in host.api.list_open_pulls() if pulls.is_somebody_elses(host, pull)
        ]
        if sweeps and theirs:  # a request may be from when no process was polling
            since = self._engine.store.now() - fix_requests.MAX_REQUEST_SECONDS
            active = {*active, *host.api.list_activity(since)}
        for pull in theirs:
            is_active = ItemRef.pull(pull.number) in active
            if is_active or (sweeps and self._tenant.reviews_pulls):
                job = partial(self._sync_pull, pull, is_active=is_active)
                self._jobs[f"#{pull.number}"] = job

    def _sync_pull(self, pull: PullRequestInfo, *, is_active: bool) -> None:
        here = (self._engine, self._tenant, self._host)
        if is_active:
            fix_requests.import_fix_requests(*here, pull.number)
        if self._tenant.reviews_pulls:
            pulls.import_pull(*here, pull)

    def _is_in_scope(self, ticket: Ticket) -> bool:
        return ticket.flow in _FLOWS and (self._only is None or ticket.id in self._only)

    def _sync_ticket(self, name: str) -> None:
        ticket = self._tickets.get(name)
        context = TicketContext(self._engine, ticket, self._host)
        if ticket.flow == QUESTION_FLOW:
            post_answer(context, self._host.api)
        if not self._is_in_scope(ticket):
            return
        try:
            self._read_and_publish(context)
        except BranchNotFoundError as missing:
            ticket = context.ticket
            if missing.branch != ticket.base or ticket.work:  # a step follows a rename itself
                raise
            renamed = follow_base(context)
            context.ticket = self._engine.apply(ticket, renamed, NEXUS_ROLE, fence=ticket.fence)
            self._read_and_publish(context)

    def _read_and_publish(self, context: TicketContext) -> None:
        ticket, name, api = context.ticket, context.ticket.id, self._host.api
        # What was said while FORGE worked, or before a gate opened, may count by now.
        state = (ticket.state, ticket.gate)
        has_moved = ticket.state in _STATES_AWAITING_INPUT and state != self._states.get(name)
        if not ticket.finished and (name in self._to_read or has_moved):
            HostEventReader(context, api).apply_new_events()
            issues.refresh_blockers(context, self._host)
            fix_requests.resume_if_taken(context)
        self._to_read.discard(name)
        self._states[name] = state
        try:  # CI first, so that nobody is called to approve what it is about to send back
            is_watched = not context.ticket.finished and ci.poll_ci(context, api)
        finally:
            StatusPublisher(context, api).publish()
        self._to_watch.discard(name)
        if context.ticket.finished:
            del self._states[name]
            if self._only is None and context.change.adopted and not ticket.finished:
                self._queue_pulls(list_items(ticket), sweeps=False)  # the PR is its author's again
        elif is_watched:
            self._to_watch.add(name)


def sync_forever(
    engine: Engine, owner: str, tenants: Collection[str] | None, only: Container[str] | None
) -> None:
    """Sync in a process of its own. None stands for all tenants, and for all tickets."""
    threads = dict[str, threading.Thread]()
    while True:
        for tenant in engine.store.tenants.all():
            is_wanted = tenant.is_hosted and (tenants is None or tenant.name in tenants)
            if is_wanted and not (tenant.name in threads and threads[tenant.name].is_alive()):
                arguments = (engine, tenant, owner, only)
                thread = threading.Thread(target=_sync_tenant_forever, args=arguments, daemon=True)
                thread.start()
                threads[tenant.name] = thread
        time.sleep(4 * _TICK_SECONDS)


def _sync_tenant_forever(
    engine: Engine, tenant: Tenant, owner: str, only: Container[str] | None
) -> None:
    """Sync until the tenant is changed or removed."""
    store, lock = engine.store, host_sync_lock(tenant.name, owner)
    poller = HostPoller(engine.guarded_by(lock), tenant, only)
    sync_store, since = store.host_sync(tenant.name), store.now()
    cursor: JournalCursor = {}
    with suppress(StoreError, InputError, LeaseLost):
        while store.tenants.get(tenant.name) == tenant:
            if poller.is_due:
                store.connection.require_locks()
                with store.locks.hold(lock, engine.registry.limits.lease_seconds) as is_held:
                    if is_held:
                        poller.sync()
            entries = store.journal.follow([tenant.name], cursor, since, _TICK_SECONDS)
            hints = sync_store.take_webhook_hints() if only is None else ()
            poller.mark_changed((entry.ticket for entry in entries), hints)


def sync_tenant(engine: Engine, tenant: Tenant) -> None:
    """Catch up on what happened on the code host while no process was polling."""
    if tenant.is_hosted:
        _sync_once(engine, tenant, None)


def sync_tickets(engine: Engine, tickets: Sequence[Ticket]) -> None:
    """Publish these tickets before a command exits, since no other process may be running."""
    for tenant in map(engine.store.tenants.get, {ticket.tenant for ticket in tickets}):
        if tenant.is_hosted:
            _sync_once(engine, tenant, [t.id for t in tickets if t.tenant == tenant.name])


def _sync_once(engine: Engine, tenant: Tenant, only: Collection[str] | None) -> None:
    """Sync once. If the lock is never had, or is lost, a live process holds it and syncs."""
    lock = host_sync_lock(tenant.name, secrets.token_hex(6))
    seconds = engine.registry.limits.lease_seconds
    poller = HostPoller(engine.guarded_by(lock), tenant, only)
    poller.mark_changed(only or ())
    deadline = time.monotonic() + seconds + 1
    while time.monotonic() < deadline:
        with engine.store.locks.hold(lock, seconds) as is_held, suppress(LeaseLost):
            if is_held:
                return poller.sync(poll=only is None)
        time.sleep(_TICK_SECONDS)
    return None
