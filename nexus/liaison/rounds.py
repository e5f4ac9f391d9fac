"""One tenant's rounds: find out what has changed, and attend to that alone.

An idle round is one conditional request. A sweep reads everything now and then, in case a change
did not show as activity.
"""

import time
from collections.abc import Callable, Container, Iterable
from functools import cached_property, partial

from harness.errors import LeaseLost, OpenFlowsError, Outage
from harness.hosts.api import Redirected
from harness.hosts.catalog import remote_host
from harness.hosts.protocol import NoSuchBranch
from harness.hosts.remote import RemoteHost
from harness.records.change import Change
from harness.records.tenant import Tenant
from harness.records.ticket import BLOCKED, PLATFORM, Ticket
from harness.steps.catalog import Platform
from harness.steps.dossier import Dossier
from harness.steps.renames import follow_base, follow_repository
from harness.store.client import StoreError
from harness.text import one_line
from nexus.liaison import ci, issues, pulls
from nexus.liaison.listening import Listener
from nexus.liaison.speaking import Speaker

SWEEP_SECONDS = 900
_SECOND_LOOK_SECONDS = 1.5  # a server's times are whole seconds, so a change can hide behind one
_CLOCK_SKEW_SECONDS = 3600
_FINISHED_SWEPT = 200
_TENANT = ""  # what a trouble is about, if not one ticket
_FLOWS = ("change", pulls.FLOW)
_LISTENING = ("review_ready", "approved", BLOCKED)


class Rounds:
    """With `only`, for those tickets, and with no intake."""

    def __init__(self, platform: Platform, tenant: Tenant, only: Container[str] | None) -> None:
        self._platform, self._tenant, self._only = platform, tenant, only
        self._tickets, self._talks = platform.store.tickets, platform.store.talks(tenant.name)
        self._since = platform.store.now() - _CLOCK_SKEW_SECONDS
        self._stamps: dict[int, float] = {}
        self._second_looks: dict[int, float] = {}
        self._next_poll = self._next_sweep = 0.0
        self._nudges: set[str] = set()
        self._to_hear: set[str] = set()
        self._to_watch: set[str] = set()
        self._jobs: dict[str, Callable[[], None]] = {}  # by what each is about
        self._setbacks: dict[str, tuple[float, float]] = {}  # the last wait, and its end
        self._states: dict[str, object] = {}

    @cached_property
    def _host(self) -> RemoteHost:
        host = remote_host(self._platform.settings, self._tenant.path, self._tenant.fork)
        host.api.guard(self._platform.store.link.require_terms)
        return host

    def notice(self, tickets: Iterable[str], nudges: Iterable[str] = ()) -> None:
        """These tickets have changed, and webhooks have named these numbers or commits."""
        self._nudges.update(nudges)
        for name in (name for name in tickets if self._only is None or name in self._only):
            self._jobs[name] = partial(self._attend, name)

    @property
    def is_due(self) -> bool:
        has_work = self._is_time_to_poll or any(map(self._may_try, self._jobs))
        return has_work and self._may_try(_TENANT)

    @property
    def _is_time_to_poll(self) -> bool:
        return bool(self._nudges) or time.monotonic() >= self._next_poll

    def make(self, *, poll: bool = True) -> None:
        if poll and self._is_time_to_poll:
            self._try(_TENANT, self._poll)
        for about in list(self._jobs):
            may = self._may_try(_TENANT) and self._may_try(about)
            if may and self._try(about, self._jobs[about]):
                del self._jobs[about]
        if "_host" in vars(self):  # it is not there if its login could not be read
            self._talks.set_requests_left(self._host.api.requests_left())

    def _may_try(self, about: str) -> bool:
        return time.monotonic() >= self._setbacks.get(about, (0, 0))[1]

    def _try(self, about: str, job: Callable[[], None]) -> bool:
        """One issue's trouble stays its own, but throttling stops all."""
        try:
            self._do_or_follow(job)
        except (StoreError, LeaseLost):
            raise
        except Exception as error:
            asked = error.seconds if isinstance(error, Outage) else 0
            about = _TENANT if asked else about
            least = self._platform.registry.limits.poll_seconds
            wait = min(max(2 * self._setbacks.get(about, (0, 0))[0], least), SWEEP_SECONDS)
            self._setbacks[about] = (wait, time.monotonic() + (asked or wait))
            known = isinstance(error, OpenFlowsError)
            self._talks.set_trouble(about, one_line(str(error) if known else repr(error), 600))
            return False
        self._setbacks.pop(about, None)
        self._talks.set_trouble(about, "")
        return True

    def _do_or_follow(self, job: Callable[[], None]) -> None:
        """A tenant whose repository has moved gets new rounds, which begin with a sweep."""
        try:
            job()
        except Redirected:
            store, settings = self._platform.store, self._platform.settings
            if follow_repository(store, settings, self._tenant) == self._tenant:
                raise

    def _poll(self) -> None:
        now, tenant, api = time.monotonic(), self._tenant, self._host.api
        stamps = api.activity(self._since)
        changed = {number for number, at in stamps.items() if self._stamps.get(number) != at}
        numbers = changed | {number for number, at in self._second_looks.items() if at <= now}
        numbers |= {int(nudge) for nudge in self._nudges if nudge.isdecimal() and len(nudge) < 12}
        sweeps, here = now >= self._next_sweep, (self._platform, tenant, self._host)

        if self._only is None and (numbers or sweeps):
            # GitHub answers reads under a former name, and our own PRs would look like others'.
            if api.current_name().lower() != self._host.address.name.lower():
                raise Redirected(f"{tenant.path} has moved.")
            for issue in api.labelled_issues(tenant.label) if tenant.label else ():
                if sweeps or issue.number in numbers:
                    self._jobs[f"#{issue.number}"] = partial(issues.take_in, *here, issue.number)
            for pull in api.open_pulls() if tenant.reviews_pulls else ():
                if sweeps or pull.number in numbers:
                    self._jobs[f"#{pull.number}"] = partial(pulls.take_in, *here, pull)
        for ticket in filter(self._is_ours, self._tickets.open(tenant.name)):
            pr = Change.of(ticket).pr
            if sweeps or ticket.issue in numbers or (pr and pr.number in numbers):
                self._to_hear.add(ticket.id)
            elif pr and pr.head in self._nudges:
                self._to_watch.add(ticket.id)
        self.notice(self._to_hear | self._to_watch)
        if sweeps:
            self.notice(t.id for t in self._tickets.finished(tenant.name, _FINISHED_SWEPT))
            if self._only is None:
                self._talks.drop_troubles(but=self._jobs)
            self._next_sweep = now + SWEEP_SECONDS

        later = {number: at for number, at in self._second_looks.items() if at > now}
        self._second_looks = later | dict.fromkeys(changed, now + _SECOND_LOOK_SECONDS)
        self._since = max(self._since, max(stamps.values(), default=0) - 60)
        self._stamps, self._nudges = stamps, set()
        self._next_poll = now + self._platform.registry.limits.poll_seconds

    def _is_ours(self, ticket: Ticket) -> bool:
        return ticket.flow in _FLOWS and (self._only is None or ticket.id in self._only)

    def _attend(self, name: str) -> None:
        ticket = self._tickets.get(name)
        if not self._is_ours(ticket):
            return
        dossier = Dossier(self._platform, ticket, self._host)
        try:
            self._converse(dossier)
        except NoSuchBranch as missing:
            ticket = dossier.ticket
            if missing.branch != ticket.base or ticket.work:  # a step follows a rename itself
                raise
            renamed = follow_base(dossier)
            dossier.ticket = self._platform.apply(ticket, renamed, PLATFORM, fence=ticket.fence)
            self._converse(dossier)

    def _converse(self, dossier: Dossier) -> None:
        ticket, name, api = dossier.ticket, dossier.ticket.id, self._host.api
        # What was said while FORGE worked, or before a gate opened, may count by now.
        state = (ticket.state, ticket.gate)
        has_moved = ticket.state in _LISTENING and state != self._states.get(name)
        if not ticket.finished and (name in self._to_hear or has_moved):
            Listener(dossier, api).listen()
        self._to_hear.discard(name)
        self._states[name] = state
        Speaker(dossier, api).speak()
        self._to_watch.discard(name)
        if dossier.ticket.finished:
            del self._states[name]
        elif ci.watch(dossier, api):
            self._to_watch.add(name)
