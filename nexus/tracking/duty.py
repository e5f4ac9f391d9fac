"""When a tenant's rounds are made, by whom, and what becomes of one that fails."""

import logging
import signal
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import NamedTuple

from harness.errors import Fault, LeaseLost, Obstacle, Outage
from harness.hosts.tracker import Tracker
from harness.records.registry import Tracking
from harness.steps.catalog import Platform
from harness.store.client import StoreError
from harness.store.terms import tracking
from harness.text import one_line
from nexus.flows.discovery.succession import latest_discovery
from nexus.tracking.columns import Columns
from nexus.tracking.rounds import Round
from nexus.tracking.showing import Journals, Showing

ROUND_SECONDS = 60
LONGEST_WAIT = 900
_log = logging.getLogger("openflows")


class Outcome(NamedTuple):
    has_started_work: bool = False
    trouble: str = ""
    wait: float = 0  # the least that Linear asked for


class Duty:
    def __init__(self, platform: Platform, tenant: str, holder: str) -> None:
        self._term, self._tenant = tracking(tenant, holder), tenant
        self._platform = platform.under(self._term)
        self._journals: Journals = {}

    def once(self) -> Outcome:
        """Nothing happens if the tenant has no tracker, or another process is making a round."""
        platform, tenant, made = self._platform, self._tenant, None
        if not (where := platform.registry.linear.get(tenant)):
            return Outcome()
        try:
            with platform.store.terms.holding(
                self._term, platform.registry.limits.lease_seconds
            ) as is_ours:
                if not (is_ours and (showing := self._showing()) and showing.headings()):
                    return Outcome()
                with _opened(platform.settings.environ, where) as (tracker, columns):
                    made = Round(platform, tenant, tracker, columns)
                    made.go(showing, lambda: self._showing() or showing)
                    return Outcome(made.has_started_work)
        except (Fault, Obstacle, LeaseLost) as error:
            trouble = f"Linear is not up to date for {tenant}. {error}"
            wait = error.seconds if isinstance(error, Outage) else 0
            return Outcome(bool(made and made.has_started_work), trouble, wait)

    def stay(self) -> None:
        """For a process of its own."""
        poll, failures = self._platform.registry.limits.poll_seconds, 0
        while True:
            signal.alarm(3 * ROUND_SECONDS)  # should the round not keep to its own limit
            try:
                outcome = self.once()
            except StoreError:
                raise
            except Exception:  # or it would be started again at once, and use up the rate limit
                _log.exception(f"A round on Linear failed for {self._tenant}.")
                outcome = Outcome(trouble=f"Linear is not up to date for {self._tenant}.")
            signal.alarm(0)
            if failures and not outcome.trouble:
                _log.info(f"Linear is up to date again for {self._tenant}.")
            failures = failures + 1 if outcome.trouble else 0
            wait = pause(poll, failures, outcome.wait)
            if outcome.trouble:
                _log.warning(f"{outcome.trouble} It is tried again in {wait:g} s.")
            time.sleep(wait)

    def _showing(self) -> Showing | None:
        discovery = latest_discovery(self._platform.store, self._tenant)
        return Showing(self._platform, discovery, self._journals) if discovery else None


def pause(poll: float, failures: int, asked: float) -> float:
    return max(poll, min(poll * (1 << min(failures, 20)), LONGEST_WAIT), min(asked, 3600))


def check(environ: Mapping[str, str], where: Tracking) -> str:
    with _opened(environ, where) as (_, columns):
        team, ready = one_line(columns.team.name), one_line(columns.ready.name)
        return f"the team {team}, where {ready} starts work. Nothing was written."


@contextmanager
def _opened(environ: Mapping[str, str], where: Tracking) -> Iterator[tuple[Tracker, Columns]]:
    from harness.hosts.linear import Linear  # most processes never need it

    with closing(Linear(environ, ROUND_SECONDS)) as linear:
        yield linear, Columns(linear.team(where.team), where.ready)
