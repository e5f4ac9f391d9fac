"""What is wrong with the fleet as a whole, and what to do about it."""

from collections.abc import Iterator
from typing import NamedTuple

from harness.records.base import digest
from harness.store.ledger import day_of
from harness.text import count, listing
from nexus.views.survey import Survey

STUCK_SECONDS = 600  # longer than a worker's restart


class Concern(NamedTuple):
    text: str  # for the board
    key: str = ""  # with one, it is worth a notification: once, for as long as it stands
    after: float = 0  # seconds for which it must have stood first
    public: str = "Something needs an operator. The board has the details."  # for a notification


def _announced(text: str, key: str, after: float = 0) -> Concern:
    """For a text that is all in the platform's own words."""
    return Concern(text, key, after, public=text)


def concerns(survey: Survey) -> Iterator[Concern]:
    fleet = survey.fleet
    if fleet.paused:
        yield Concern("OpenFlows is paused, so no step starts. `openflows resume` goes on.")
    elif steps := survey.unserved:
        roles, tenants = sorted({s.role for s in steps}), sorted({s.tenant for s in steps})
        yield _announced(
            f"No worker is running for {count(len(steps), 'ticket')} of {listing(tenants)} "
            f"(role: {listing(roles)}). Start `openflows worker`.",
            "unserved",
            STUCK_SECONDS,
        )
    if survey.unreadable:
        yield Concern(
            f"This OpenFlows cannot read {listing(survey.unreadable)}. If a newer release wrote "
            "that, upgrade this one.",
            "unreadable",
        )
    if survey.library_refusal:
        yield Concern(
            survey.library_refusal,
            f"library:{digest(survey.library_refusal)}",
            public="The library's latest commit is refused. `openflows library lint` says why.",
        )
    yield from _spent_budgets(survey)
    for tenant in fleet.tenants:
        if failing := [f"`{name}` at {at[:10]}" for name, at in tenant.failing_checks.items()]:
            yield _announced(
                f"{tenant.base} of {tenant.name} is red: it failed {listing(failing)}. Tests that "
                "fail there guard nothing until they are mended.",
                f"red:{tenant.name}",
            )
        if errors := tenant.host_errors:
            yield Concern(f"The code host of {tenant.name} is not up to date: {errors[0]}")


def _spent_budgets(survey: Survey) -> Iterator[Concern]:
    """A ticket's own budget blocks that ticket, whose reason says so."""
    limits, today = survey.limits, survey.spent_today
    budgets = [
        ("Today's budget", sum(today.values()), "day_usd", limits.day_usd),
        *((f"Today's budget for {t}", today[t], "tenant_usd", limits.tenant_usd) for t in today),
    ]
    for what, spent, name, limit in budgets:
        if limit is not None and spent and spent >= limit:
            yield _announced(
                f"{what} is spent: ${spent:.2f} of ${limit:.2f}. Wait for midnight UTC, or raise "
                f"`limits.{name}` in the registry. Then retry what it stopped.",
                f"{what}:{day_of(survey.now)}:{limit}",
            )
