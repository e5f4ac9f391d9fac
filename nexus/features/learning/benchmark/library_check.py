"""Hold a proposed library to the benchmark, beside the one that it would replace."""

import itertools
from typing import Literal

from harness.prompts.snapshot import PromptSnapshot
from harness.prompts.templates import failure_prefix
from harness.runner.attempt import Attempt
from harness.runner.step import PlatformStep
from harness.store.tenant_records import BenchmarkSuite
from harness.tickets.change import review_subject
from harness.tickets.events import Event
from harness.tickets.ticket import NEXUS_ROLE, LibraryVersion
from nexus.features.learning.benchmark.cases import draft_run
from nexus.features.learning.benchmark.comparison import compare
from nexus.features.learning.benchmark.runs import (
    BenchmarkReport,
    BenchmarkRun,
    BenchmarkSetup,
    list_scored_runs,
)
from nexus.features.learning.benchmark.suite_loader import find_suite
from nexus.intake.children import reserve_child_ids, submit_child


class BenchmarkStarted(Event, kind="commissioned"):
    def __str__(self) -> str:
        return "the benchmark runs"


class BenchmarkCompared(Event, kind="weighed"):
    subject: str
    verdict: Literal["passes", "worse", "unknown"]
    words: str

    def __str__(self) -> str:
        return f"the benchmark: {self.words}"


def _load_libraries(attempt: Attempt) -> tuple[PromptSnapshot, PromptSnapshot]:
    mirror, head = attempt.mirror, attempt.head
    return PromptSnapshot.from_commit(mirror, attempt.merge_base(head)), PromptSnapshot.from_commit(
        mirror, head
    )


def _load_suite(attempt: Attempt) -> BenchmarkSuite:
    return find_suite(attempt.store, attempt.engine.settings, attempt.registry.learning.suite)


def _find_runs(
    attempt: Attempt, suite: BenchmarkSuite, editions: tuple[PromptSnapshot, PromptSnapshot]
) -> list[list[BenchmarkReport]]:
    """Every run of that content counts, so a bad result cannot be rolled again until it is good."""
    runs = list_scored_runs(attempt.store)
    settings = [BenchmarkSetup.of(suite, edition, attempt.registry) for edition in editions]
    scripted = all(run.scripted for run in runs if run.setting in settings)
    return [[r for r in runs if (r.setting, r.scripted) == (own, scripted)] for own in settings]


def _start_benchmark(attempt: Attempt) -> BenchmarkStarted | BenchmarkCompared:
    ticket, (old, new) = attempt.ticket, _load_libraries(attempt)
    if old.content_hash == new.content_hash:
        words = "Not run, since nothing that agents read has changed."
        return BenchmarkCompared(subject=review_subject(ticket), verdict="passes", words=words)
    suite, wanted = _load_suite(attempt), attempt.registry.learning.bench_runs
    sides = _find_runs(attempt, suite, (old, new))
    # Without those that an earlier delivery of this step filed.
    had = [[r for r in runs if r.id not in ticket.wanted] for runs in sides]
    # In turns, so that a provider's bad hour falls on both.
    due = [
        e for n in range(wanted) for e, runs in zip((old, new), had, strict=True) if n >= len(runs)
    ]
    if not due:
        return _compare_runs(attempt, sides)
    # The numbers are those of the first delivery, which may have had more to file.
    for name, edition in zip(
        reserve_child_ids(attempt, len(due)), itertools.cycle(due), strict=False
    ):
        blob = attempt.store.blobs(ticket.tenant).put(edition.pack(), name)
        run = draft_run(
            attempt.store,
            ticket.tenant,
            suite,
            name,
            LibraryVersion(commit=edition.commit, blob=blob),
        )
        run = run.with_flow_data(
            BenchmarkRun.of(run).replace(proposal=ticket.id if edition is new else "")
        )
        side = "With" if edition is new else "Without"
        submit_child(attempt, run.replace(lineage=(ticket.id,), caused_by=f"{side} the change"))
    return BenchmarkStarted()


def _compare_benchmark(attempt: Attempt) -> BenchmarkCompared:
    return _compare_runs(
        attempt, _find_runs(attempt, _load_suite(attempt), _load_libraries(attempt))
    )


def _compare_runs(attempt: Attempt, sides: list[list[BenchmarkReport]]) -> BenchmarkCompared:
    ticket, subject = attempt.ticket, review_subject(attempt.ticket)
    if min(map(len, sides)) < attempt.registry.learning.bench_runs:
        runs = attempt.store.tickets.get_many(ticket.tenant, ticket.wanted)
        for run in (run for run in runs if failure_prefix(attempt.head) in run.reason):
            return BenchmarkCompared(subject=subject, verdict="worse", words=run.reason)
        why = next((f" {run.id}: {run.reason}" for run in runs if run.fell_short), "")
        return BenchmarkCompared(
            subject=subject, verdict="unknown", words=f"Too few runs counted.{why}"
        )
    found = compare(*sides)
    verdict: Literal["passes", "worse"] = "worse" if found.verdict == "worse" else "passes"
    return BenchmarkCompared(subject=subject, verdict=verdict, words=str(found))


START_BENCHMARK = PlatformStep(name="commission", role=NEXUS_ROLE, perform=_start_benchmark)
COMPARE_BENCHMARK = PlatformStep(name="weigh", role=NEXUS_ROLE, perform=_compare_benchmark)
