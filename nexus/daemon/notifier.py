"""Send notifications through Apprise.

Nothing is queued. Each endpoint is sent the current notifications that it has not had yet, so the
next message makes up for a failed one, and nobody hears of a ticket that has since been decided.
"""

import logging
import signal
from collections.abc import Mapping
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
from harness.tickets.ticket import ANSWERED, Ticket
from nexus.daemon.processes import ProcessTarget
from nexus.host_sync.redaction import postable_reason, redact
from nexus.views.fleet import FleetSnapshot, find_alerts

NOTIFY_VARIABLE = "OPENFLOWS_NOTIFY"
MAX_LISTED = 10
_RECENT_SECONDS = 24 * 3600  # how long after its end a ticket is still announced
_SEND_TIMEOUT_SECONDS = 60
_MIN_BACKOFF, _MAX_BACKOFF = 10, 900
_log = logging.getLogger("openflows")


def list_notification_urls(settings: Settings) -> list[str]:
    return settings.environ.get(NOTIFY_VARIABLE, "").split()


def check_notification_urls(settings: Settings) -> None:
    for number, url in enumerate(list_notification_urls(settings), start=1):
        import apprise  # slow to load, and needed only if a URL is set

        if not apprise.Apprise().add(url):
            raise InputError(
                f"Apprise cannot read URL {number} of {NOTIFY_VARIABLE}. Separate them with "
                "spaces; `apprise --details` lists each service's form."
            )


class Notification(NamedTuple):
    text: str
    ticket: Ticket | None = None


class Notifier:
    def __init__(self, board: str) -> None:
        self._board_url = board
        self._first_seen: dict[str, float] = {}  # of each current alert

    def find_due_deliveries(self, engine: Engine) -> dict[str, ProcessTarget]:
        """A task for each endpoint that is due. Each is forked, so a slow one delays nothing."""
        if not (urls := list_notification_urls(engine.settings)):
            return {}
        fleet, due = FleetSnapshot(engine), dict[str, ProcessTarget]()
        notices = self.collect(engine, fleet)
        for number, url in enumerate(urls, start=1):
            state = engine.store.notifications.get(digest(url))
            if (notices.keys() != state.about or state.failures) and state.not_before <= fleet.now:
                due[f"notifier {number}"] = partial(self._deliver, engine, number, url, notices)
        return due

    def collect(self, engine: Engine, fleet: FleetSnapshot) -> dict[str, Notification]:
        """The current notifications, each under a key that changes only if the news does."""
        now, alerts = fleet.now, [alert for alert in find_alerts(fleet) if alert.key]
        seen = self._first_seen = {c.key: self._first_seen.get(c.key, now) for c in alerts}
        notices = {c.key: Notification(c.public) for c in alerts if now - seen[c.key] >= c.after}
        for ticket in (ticket for ticket in fleet.waiting if not ticket.paused_by):
            key = f"{ticket.id}:{ticket.fence}:{ticket.round}"
            notices[key] = Notification("needs you", ticket)
        announced = {state for flow in engine.catalog.flows.values() for state in flow.announced}
        since = now - _RECENT_SECONDS
        for tenant, state in product(fleet.tenants, sorted(announced)):
            for ticket in engine.store.tickets.ended_since(tenant.name, state, since):
                is_for_a_parent = state == ANSWERED and (ticket.is_bound or ticket.trial)
                if not is_for_a_parent:
                    notices[ticket.id] = Notification(f"is {state}", ticket)
        return notices

    def render(self, settings: Settings, notice: Notification) -> str:
        """A notification's text. It runs the secret scan, so call it only just before sending."""
        if (ticket := notice.ticket) is None:
            return escape_mentions(redact(settings, notice.text))
        title = one_line(redact(settings, ticket.title), 120)
        heading = f"{ticket.id} {notice.text}: {title} ({ticket.tenant})"
        reason = one_line(postable_reason(settings, ticket, 400), 500)
        link = f"{self._board_url}/tickets/{ticket.id}"
        return "\n".join(filter(None, [escape_mentions(heading), escape_mentions(reason), link]))

    def _deliver(
        self, engine: Engine, number: int, url: str, notices: Mapping[str, Notification]
    ) -> None:
        store, endpoint = engine.store, digest(url)
        state = store.notifications.get(endpoint)
        if unsent := [notice for key, notice in notices.items() if key not in state.about]:
            # Record a failure first, since the send may never return.
            wait = min(_MIN_BACKOFF * 2 ** min(state.failures, 10), _MAX_BACKOFF)
            failed = state.replace(failures=state.failures + 1, not_before=store.now() + wait)
            store.notifications.put(endpoint, failed)
            messages = [self.render(engine.settings, notice) for notice in unsent]
            was_sent = _send(url, messages, self._board_url)
            store.counters.add(NOTIFICATIONS.sample("sent" if was_sent else "failed"))
            if not was_sent:
                return _log.warning(
                    f"URL {number} of {NOTIFY_VARIABLE} failed, and is tried again in {wait} s. "
                    "`apprise -vv --body Test URL` shows why."
                )
        return store.notifications.put(endpoint, NotificationState(about=frozenset(notices)))


def _send(url: str, texts: list[str], board: str) -> bool:
    import apprise

    subject = texts[0].partition("\n")[0] if len(texts) == 1 else pluralise(len(texts), "notice")
    title, body = f"OpenFlows: {one_line(subject, 100)}", "\n\n".join(texts[:MAX_LISTED])
    if len(texts) > MAX_LISTED:
        body += f"\n\nAnd {len(texts) - MAX_LISTED} more: {board}/inbox"
    signal.alarm(2 * _SEND_TIMEOUT_SECONDS)  # in case Apprise overruns its own timeout
    outcome = apprise.Apprise(url).notify(
        body, title, body_format=apprise.NotifyFormat.TEXT, timeout=_SEND_TIMEOUT_SECONDS
    )
    signal.alarm(0)
    return bool(outcome)


def list_failing_urls(engine: Engine) -> list[int]:
    """The URLs, by number, that keep failing. A single failure may be a send in progress."""
    urls, notices = list_notification_urls(engine.settings), engine.store.notifications
    return [n for n, url in enumerate(urls, start=1) if notices.get(digest(url)).failures > 1]
