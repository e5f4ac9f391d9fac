"""Hold a proposed library to the benchmark, beside the one that it would replace."""

import itertools
from typing import Literal

from harness.library.edition import Edition
from harness.library.templates import failure_of
from harness.records.change import subject_of
from harness.records.events import Event
from harness.records.suite import Suite
from harness.records.ticket import PLATFORM, Pin
from harness.steps.attempt import Attempt
from harness.steps.step import PlatformStep
from nexus.bench.cases import new_run
from nexus.bench.comparing import compare
from nexus.bench.facts import Run, Setting
from nexus.bench.history import Report, scored_runs
from nexus.bench.suites import find_suite
from nexus.flows.children import numbers, submit


class Commissioned(Event, kind="commissioned"):
    def __str__(self) -> str:
        return "the benchmark runs"


class Weighed(Event, kind="weighed"):
    subject: str
    verdict: Literal["passes", "worse", "unknown"]
    words: str

    def __str__(self) -> str:
        return f"the benchmark: {self.words}"


def _editions(attempt: Attempt) -> tuple[Edition, Edition]:
    mirror, head = attempt.mirror, attempt.head
    return Edition.at(mirror, attempt.base_of(head)), Edition.at(mirror, head)


def _suite(attempt: Attempt) -> Suite:
    return find_suite(attempt.store, attempt.platform.settings, attempt.registry.learning.suite)


def _runs(attempt: Attempt, suite: Suite, editions: tuple[Edition, Edition]) -> list[list[Report]]:
    """Every run of that content counts, so a bad result cannot be rolled again until it is good."""
    runs = scored_runs(attempt.store)
    settings = [Setting.of(suite, edition, attempt.registry) for edition in editions]
    scripted = all(run.scripted for run in runs if run.setting in settings)
    return [[r for r in runs if (r.setting, r.scripted) == (own, scripted)] for own in settings]


def _commission(attempt: Attempt) -> Commissioned | Weighed:
    ticket, (old, new) = attempt.ticket, _editions(attempt)
    if old.content == new.content:
        words = "Not run, since nothing that agents read has changed."
        return Weighed(subject=subject_of(ticket), verdict="passes", words=words)
    suite, wanted = _suite(attempt), attempt.registry.learning.bench_runs
    sides = _runs(attempt, suite, (old, new))
    # Without those that an earlier delivery of this step filed.
    had = [[r for r in runs if r.id not in ticket.wanted] for runs in sides]
    # In turns, so that a provider's bad hour falls on both.
    due = [
        e for n in range(wanted) for e, runs in zip((old, new), had, strict=True) if n >= len(runs)
    ]
    if not due:
        return _weighed(attempt, sides)
    # The numbers are those of the first delivery, which may have had more to file.
    for name, edition in zip(numbers(attempt, len(due)), itertools.cycle(due), strict=False):
        blob = attempt.store.blobs(ticket.tenant).put(edition.packed(), name)
        run = new_run(
            attempt.store, ticket.tenant, suite, name, Pin(commit=edition.commit, blob=blob)
        )
        run = run.knowing(Run.of(run).but(proposal=ticket.id if edition is new else ""))
        side = "With" if edition is new else "Without"
        submit(attempt, run.but(lineage=(ticket.id,), caused_by=f"{side} the change"))
    return Commissioned()


def _weigh(attempt: Attempt) -> Weighed:
    return _weighed(attempt, _runs(attempt, _suite(attempt), _editions(attempt)))


def _weighed(attempt: Attempt, sides: list[list[Report]]) -> Weighed:
    ticket, subject = attempt.ticket, subject_of(attempt.ticket)
    if min(map(len, sides)) < attempt.registry.learning.bench_runs:
        runs = attempt.store.tickets.several(ticket.tenant, ticket.wanted)
        for run in (run for run in runs if failure_of(attempt.head) in run.reason):
            return Weighed(subject=subject, verdict="worse", words=run.reason)
        why = next((f" {run.id}: {run.reason}" for run in runs if run.fell_short), "")
        return Weighed(subject=subject, verdict="unknown", words=f"Too few runs counted.{why}")
    found = compare(*sides)
    verdict: Literal["passes", "worse"] = "worse" if found.verdict == "worse" else "passes"
    return Weighed(subject=subject, verdict=verdict, words=str(found))


COMMISSION = PlatformStep(name="commission", role=PLATFORM, perform=_commission)
WEIGH = PlatformStep(name="weigh", role=PLATFORM, perform=_weigh)
