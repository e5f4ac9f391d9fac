"""What is wrong with the fleet as a whole, and what to do about it."""

from collections.abc import Iterator
from typing import NamedTuple

from harness.records.base import digest
from harness.store.ledger import utc_day
from harness.text import format_list, pluralise
from nexus.views.survey import FleetSnapshot

STUCK_SECONDS = 600  # longer than a worker's restart


class HealthAlert(NamedTuple):
    text: str  # for the board
    key: str = ""  # with one, it is worth a notification: once, for as long as it stands
    after: float = 0  # seconds for which it must have stood first
    public: str = "Something needs an operator. The board has the details."  # for a notification


def _public_alert(text: str, key: str, after: float = 0) -> HealthAlert:
    """For a text that is all in the platform's own words."""
    return HealthAlert(text, key, after, public=text)


def find_alerts(survey: FleetSnapshot) -> Iterator[HealthAlert]:
    fleet = survey.fleet
    if fleet.paused:
        yield HealthAlert("OpenFlows is paused, so no step starts. `openflows resume` goes on.")
    elif steps := survey.unserved:
        roles, tenants = sorted({s.role for s in steps}), sorted({s.tenant for s in steps})
        yield _public_alert(
            f"No worker is running for {pluralise(len(steps), 'ticket')} of {format_list(tenants)} "
            f"(role: {format_list(roles)}). Start `openflows worker`.",
            "unserved",
            STUCK_SECONDS,
        )
    if survey.unreadable:
        yield HealthAlert(
            f"This OpenFlows cannot read {format_list(survey.unreadable)}. If a newer release wrote "
            "that, upgrade this one.",
            "unreadable",
        )
    if survey.library_error:
        yield HealthAlert(
            survey.library_error,
            f"library:{digest(survey.library_error)}",
            public="The library's latest commit is refused. `openflows library lint` says why.",
        )
    yield from _budget_alerts(survey)
    for tenant in fleet.tenants:
        if failing := [f"`{name}` at {at[:10]}" for name, at in tenant.failing_checks.items()]:
            yield _public_alert(
                f"{tenant.base} of {tenant.name} is red: it failed {format_list(failing)}. Tests that "
                "fail there guard nothing until they are mended.",
                f"red:{tenant.name}",
            )
        if errors := tenant.host_errors:
            yield HealthAlert(f"The code host of {tenant.name} is not up to date: {errors[0]}")


def _budget_alerts(survey: FleetSnapshot) -> Iterator[HealthAlert]:
    """A ticket's own budget blocks that ticket, whose reason says so."""
    limits, today = survey.limits, survey.spent_today
    budgets = [
        ("Today's budget", sum(today.values()), "day_usd", limits.day_usd),
        *((f"Today's budget for {t}", today[t], "tenant_usd", limits.tenant_usd) for t in today),
    ]
    for what, spent, name, limit in budgets:
        if limit is not None and spent and spent >= limit:
            yield _public_alert(
                f"{what} is spent: ${spent:.2f} of ${limit:.2f}. Wait for midnight UTC, or raise "
                f"`limits.{name}` in the registry. Then retry what it stopped.",
                f"{what}:{utc_day(survey.now)}:{limit}",
            )
