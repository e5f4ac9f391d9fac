"""Tell people what needs them, through Apprise.

Nothing is queued. Each endpoint is sent what stands now and what it has not been told, so a failed
message is made up for by the next, and nobody hears of a ticket that has since been decided.
"""

import logging
import multiprocessing
import signal
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from typing import NamedTuple

from harness.base.errors import InputError
from harness.base.markup import escape_mentions
from harness.base.metrics import NOTIFICATIONS
from harness.base.record import digest
from harness.base.settings import Settings
from harness.base.text import one_line, pluralise
from harness.runner.engine import Engine
from harness.store.tables import NotificationState
from harness.tickets.ticket import Ticket
from nexus.daemon.processes import ProcessTarget
from nexus.host_sync.redaction import postable_reason, redact
from nexus.views.fleet import FleetSnapshot, find_alerts

NOTIFY_VARIABLE = "OPENFLOWS_NOTIFY"
MAX_LISTED = 10
_RECENT_SECONDS = 24 * 3600  # for how long a finished ticket is worth telling of
_SEND_TIMEOUT_SECONDS = 60
_MIN_BACKOFF, _MAX_BACKOFF = 10, 900
_log = logging.getLogger("openflows")


def notification_urls(settings: Settings) -> list[str]:
    return settings.environ.get(NOTIFY_VARIABLE, "").split()


def check_notification_urls(settings: Settings) -> None:
    """In another process, so that this one and its forks do not carry Apprise."""
    if urls := notification_urls(settings):
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as aside:
            for number, is_known in enumerate(aside.map(_is_valid_url, urls), start=1):
                if not is_known:
                    raise InputError(
                        f"Apprise cannot read URL {number} of {NOTIFY_VARIABLE}. Separate them with "
                        "spaces; `apprise --details` lists each service's form."
                    )


def _is_valid_url(url: str) -> bool:
    import apprise

    return bool(apprise.Apprise().add(url))


class Notification(NamedTuple):
    news: str
    ticket: Ticket | None = None


class Notifier:
    def __init__(self, board: str) -> None:
        self._board_url = board
        self._first_seen: dict[str, float] = {}  # of each concern that stands

    def due_deliveries(self, engine: Engine) -> dict[str, ProcessTarget]:
        """Each is for a process of its own, so a slow endpoint holds up nothing else."""
        if not (urls := notification_urls(engine.settings)):
            return {}
        survey, due = FleetSnapshot(engine), dict[str, ProcessTarget]()
        notices = self.collect(engine, survey)
        for number, url in enumerate(urls, start=1):
            told = engine.store.notifications.get(digest(url))
            if (notices.keys() != told.about or told.failures) and told.not_before <= survey.now:
                due[f"notifier {number}"] = partial(self._deliver, engine, number, url, notices)
        return due

    def collect(self, engine: Engine, survey: FleetSnapshot) -> dict[str, Notification]:
        """Each notice, by a key that stays the same for as long as it is the same news."""
        now, found = survey.now, [concern for concern in find_alerts(survey) if concern.key]
        seen = self._first_seen = {c.key: self._first_seen.get(c.key, now) for c in found}
        notices = {c.key: Notification(c.public) for c in found if now - seen[c.key] >= c.after}
        for ticket in survey.waiting:
            notices[f"{ticket.id}:{ticket.fence}:{ticket.round}"] = Notification(
                "needs you", ticket
            )
        announced = {state for flow in engine.catalog.flows.values() for state in flow.announced}
        for tenant, state in product(survey.tenants, sorted(announced)):
            for ticket in engine.store.tickets.ended_since(
                tenant.name, state, now - _RECENT_SECONDS
            ):
                notices[ticket.id] = Notification(f"is {state}", ticket)
        return notices

    def render(self, settings: Settings, notice: Notification) -> str:
        """It runs the secret scan, so it is called only for what is about to be sent."""
        if (ticket := notice.ticket) is None:
            return escape_mentions(redact(settings, notice.news))
        title = one_line(redact(settings, ticket.title), 120)
        said = f"{ticket.id} {notice.news}: {title} ({ticket.tenant})"
        lines = [
            escape_mentions(said),
            escape_mentions(one_line(postable_reason(settings, ticket, 400), 500)),
        ]
        return "\n".join(filter(None, [*lines, f"{self._board_url}/tickets/{ticket.id}"]))

    def _deliver(
        self, engine: Engine, number: int, url: str, notices: Mapping[str, Notification]
    ) -> None:
        store, endpoint = engine.store, digest(url)
        told = store.notifications.get(endpoint)
        if untold := [notice for key, notice in notices.items() if key not in told.about]:
            # It counts as failed beforehand, since it may never come back.
            wait = min(_MIN_BACKOFF * 2 ** min(told.failures, 10), _MAX_BACKOFF)
            failed = told.replace(failures=told.failures + 1, not_before=store.now() + wait)
            store.notifications.put(endpoint, failed)
            news = [self.render(engine.settings, notice) for notice in untold]
            was_sent = _send(url, news, self._board_url)
            store.counters.add(NOTIFICATIONS.sample("sent" if was_sent else "failed"))
            if not was_sent:
                return _log.warning(
                    f"URL {number} of {NOTIFY_VARIABLE} failed, and is tried again in {wait} s. "
                    "`apprise -vv --body Test URL` shows why."
                )
        return store.notifications.put(endpoint, NotificationState(about=frozenset(notices)))


def _send(url: str, news: list[str], board: str) -> bool:
    import apprise

    title = news[0].partition("\n")[0] if len(news) == 1 else pluralise(len(news), "notice")
    rest = [f"And {len(news) - MAX_LISTED} more: {board}/inbox"] * (len(news) > MAX_LISTED)
    body = "\n\n".join([*news[:MAX_LISTED], *rest])
    signal.alarm(2 * _SEND_TIMEOUT_SECONDS)  # should Apprise not keep to its own limit
    outcome = apprise.Apprise(url).notify(
        body,
        f"OpenFlows: {one_line(title, 100)}",
        body_format=apprise.NotifyFormat.TEXT,
        timeout=_SEND_TIMEOUT_SECONDS,
    )
    signal.alarm(0)
    return bool(outcome)


def failing_url_numbers(engine: Engine) -> list[int]:
    """By their numbers. One failure may be a try that is under way."""
    urls, notices = notification_urls(engine.settings), engine.store.notifications
    return [n for n, url in enumerate(urls, start=1) if notices.get(digest(url)).failures > 1]
