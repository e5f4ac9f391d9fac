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

from harness.errors import BadInput
from harness.markup import unpinging
from harness.measures import NOTIFICATIONS
from harness.records.base import digest
from harness.records.ticket import Ticket
from harness.settings import Settings
from harness.steps.catalog import Platform
from harness.store.notices import Told
from harness.text import count, one_line
from nexus.engine.forks import Task
from nexus.liaison.redaction import postable_reason, redact
from nexus.views.concerns import concerns
from nexus.views.survey import Survey

VARIABLE = "OPENFLOWS_NOTIFY"
MOST_LISTED = 10
_NEWS_SECONDS = 24 * 3600  # for how long a finished ticket is worth telling of
_SENDING_SECONDS = 60
_FIRST_WAIT, _LONGEST_WAIT = 10, 900
_log = logging.getLogger("openflows")


def endpoints(settings: Settings) -> list[str]:
    return settings.environ.get(VARIABLE, "").split()


def check_endpoints(settings: Settings) -> None:
    """In another process, so that this one and its forks do not carry Apprise."""
    if urls := endpoints(settings):
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as aside:
            for number, is_known in enumerate(aside.map(_is_known, urls), start=1):
                if not is_known:
                    raise BadInput(
                        f"Apprise cannot read URL {number} of {VARIABLE}. Separate them with "
                        "spaces; `apprise --details` lists each service's form."
                    )


def _is_known(url: str) -> bool:
    import apprise

    return bool(apprise.Apprise().add(url))


class Notice(NamedTuple):
    news: str
    ticket: Ticket | None = None


class Herald:
    def __init__(self, board: str) -> None:
        self._board = board
        self._first_seen: dict[str, float] = {}  # of each concern that stands

    def deliveries(self, platform: Platform) -> dict[str, Task]:
        """Each is for a process of its own, so a slow endpoint holds up nothing else."""
        if not (urls := endpoints(platform.settings)):
            return {}
        survey, due = Survey(platform), dict[str, Task]()
        notices = self.standing(platform, survey)
        for number, url in enumerate(urls, start=1):
            told = platform.store.notices.told(digest(url))
            if (notices.keys() != told.about or told.failures) and told.not_before <= survey.now:
                due[f"notifier {number}"] = partial(self._deliver, platform, number, url, notices)
        return due

    def standing(self, platform: Platform, survey: Survey) -> dict[str, Notice]:
        """Each notice, by a key that stays the same for as long as it is the same news."""
        now, found = survey.now, [concern for concern in concerns(survey) if concern.key]
        seen = self._first_seen = {c.key: self._first_seen.get(c.key, now) for c in found}
        notices = {c.key: Notice(c.public) for c in found if now - seen[c.key] >= c.after}
        for ticket in survey.waiting:
            notices[f"{ticket.id}:{ticket.fence}:{ticket.round}"] = Notice("needs you", ticket)
        announced = {state for flow in platform.catalog.flows.values() for state in flow.announced}
        for tenant, state in product(survey.tenants, sorted(announced)):
            for ticket in platform.store.tickets.ended_since(
                tenant.name, state, now - _NEWS_SECONDS
            ):
                notices[ticket.id] = Notice(f"is {state}", ticket)
        return notices

    def render(self, settings: Settings, notice: Notice) -> str:
        """It runs the secret scan, so it is called only for what is about to be sent."""
        if (ticket := notice.ticket) is None:
            return unpinging(redact(settings, notice.news))
        title = one_line(redact(settings, ticket.title), 120)
        said = f"{ticket.id} {notice.news}: {title} ({ticket.tenant})"
        lines = [unpinging(said), unpinging(one_line(postable_reason(settings, ticket, 400), 500))]
        return "\n".join(filter(None, [*lines, f"{self._board}/tickets/{ticket.id}"]))

    def _deliver(
        self, platform: Platform, number: int, url: str, notices: Mapping[str, Notice]
    ) -> None:
        store, endpoint = platform.store, digest(url)
        told = store.notices.told(endpoint)
        if untold := [notice for key, notice in notices.items() if key not in told.about]:
            # It counts as failed beforehand, since it may never come back.
            wait = min(_FIRST_WAIT * 2 ** min(told.failures, 10), _LONGEST_WAIT)
            failed = told.but(failures=told.failures + 1, not_before=store.now() + wait)
            store.notices.put(endpoint, failed)
            news = [self.render(platform.settings, notice) for notice in untold]
            was_sent = _send(url, news, self._board)
            store.tallies.add(NOTIFICATIONS.of("sent" if was_sent else "failed"))
            if not was_sent:
                return _log.warning(
                    f"URL {number} of {VARIABLE} failed, and is tried again in {wait} s. "
                    "`apprise -vv --body Test URL` shows why."
                )
        return store.notices.put(endpoint, Told(about=frozenset(notices)))


def _send(url: str, news: list[str], board: str) -> bool:
    import apprise

    title = news[0].partition("\n")[0] if len(news) == 1 else count(len(news), "notice")
    rest = [f"And {len(news) - MOST_LISTED} more: {board}/inbox"] * (len(news) > MOST_LISTED)
    body = "\n\n".join([*news[:MOST_LISTED], *rest])
    signal.alarm(2 * _SENDING_SECONDS)  # should Apprise not keep to its own limit
    outcome = apprise.Apprise(url).notify(
        body,
        f"OpenFlows: {one_line(title, 100)}",
        body_format=apprise.NotifyFormat.TEXT,
        timeout=_SENDING_SECONDS,
    )
    signal.alarm(0)
    return bool(outcome)


def failing_endpoints(platform: Platform) -> list[int]:
    """By their numbers. One failure may be a try that is under way."""
    urls, notices = endpoints(platform.settings), platform.store.notices
    return [n for n, url in enumerate(urls, start=1) if notices.told(digest(url)).failures > 1]
