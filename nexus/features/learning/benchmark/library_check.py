"""The steps that benchmark a proposed library against the one that it would replace."""

from functools import partial
from itertools import cycle
from typing import Literal

from harness.prompts.snapshot import PromptLibrarySnapshot
from harness.prompts.templates import failure_prefix
from harness.runner.attempt import Attempt
from harness.runner.step import PlatformStep
from harness.store.tenant_records import BenchmarkSuite
from harness.tickets.change import review_subject
from harness.tickets.events import Event
from harness.tickets.ticket import NEXUS_ROLE, LibraryVersion
from nexus.features.learning.benchmark import runs
from nexus.features.learning.benchmark.cases import draft_run
from nexus.features.learning.benchmark.comparison import compare
from nexus.features.learning.benchmark.runs import BenchmarkReport, BenchmarkRun
from nexus.features.learning.benchmark.suite_loader import find_suite
from nexus.intake.children import reserve_child_ids, submit_child

_Sides = list[list[BenchmarkReport]]  # the runs before the change, and those after it


class BenchmarkStarted(Event, kind="commissioned"):
    def __str__(self) -> str:
        return "the benchmark runs"


class BenchmarkCompared(Event, kind="weighed", text="the benchmark: {words}"):
    subject: str
    verdict: Literal["passes", "worse", "unknown"]
    words: str


def _load_libraries(attempt: Attempt) -> list[PromptLibrarySnapshot]:
    """The library before the change, and after it."""
    commits = attempt.merge_base(attempt.head), attempt.head
    return [PromptLibrarySnapshot.from_commit(attempt.mirror, commit) for commit in commits]


def _load_suite(attempt: Attempt) -> BenchmarkSuite:
    return find_suite(attempt.store, attempt.engine.settings, attempt.registry.learning.suite)


def _find_runs(
    attempt: Attempt, suite: BenchmarkSuite, libraries: list[PromptLibrarySnapshot]
) -> _Sides:
    """All the runs of each library, so that a bad result cannot be rerun until it is good."""
    scored = runs.list_scored_runs(attempt.store)
    setups = [runs.BenchmarkSetup.of(suite, library, attempt.registry) for library in libraries]
    scripted = all(run.scripted for run in scored if run.setting in setups)
    return [[r for r in scored if (r.setting, r.scripted) == (each, scripted)] for each in setups]


def _start_benchmark(attempt: Attempt) -> BenchmarkStarted | BenchmarkCompared:
    ticket, (old, new) = attempt.ticket, _load_libraries(attempt)
    if old.content_hash == new.content_hash:
        words = "Not run, since nothing that agents read has changed."
        return BenchmarkCompared(subject=review_subject(ticket), verdict="passes", words=words)
    suite, wanted = _load_suite(attempt), attempt.registry.learning.bench_runs
    sides = _find_runs(attempt, suite, [old, new])
    # Runs that an earlier attempt at this step filed are not counted.
    counts = (sum(run.id not in ticket.wanted for run in side) for side in sides)
    done = list(zip((old, new), counts, strict=True))
    # The two sides alternate, so that a provider's bad hour affects both.
    due = [library for n in range(wanted) for library, count in done if n >= count]
    if not due:
        return _compare_runs(attempt, sides)
    # The ids were reserved by the first attempt, which may have had more runs to file.
    for name, library in zip(reserve_child_ids(attempt, len(due)), cycle(due), strict=False):
        blob = attempt.store.blobs(ticket.tenant).put(library.pack(), name)
        version = LibraryVersion(commit=library.commit, blob=blob)
        run = draft_run(attempt.store, ticket.tenant, suite, name, version)
        if library is new:
            run = run.with_flow_data(BenchmarkRun.of(run).replace(proposal=ticket.id))
        cause = "With the change" if library is new else "Without the change"
        submit_child(attempt, run.replace(lineage=(ticket.id,), caused_by=cause))
    return BenchmarkStarted()


def _compare_benchmark(attempt: Attempt) -> BenchmarkCompared:
    sides = _find_runs(attempt, _load_suite(attempt), _load_libraries(attempt))
    return _compare_runs(attempt, sides)


def _compare_runs(attempt: Attempt, sides: _Sides) -> BenchmarkCompared:
    ticket = attempt.ticket
    conclude = partial(BenchmarkCompared, subject=review_subject(ticket))
    if min(map(len, sides)) < attempt.registry.learning.bench_runs:
        filed = attempt.store.tickets.get_many(ticket.tenant, ticket.wanted)
        if broken := [run for run in filed if failure_prefix(attempt.head) in run.reason]:
            return conclude(verdict="worse", words=broken[0].reason)
        why = next((f" {run.id}: {run.reason}" for run in filed if run.fell_short), "")
        return conclude(verdict="unknown", words=f"Too few runs counted.{why}")
    found = compare(*sides)
    return conclude(verdict="worse" if found.verdict == "worse" else "passes", words=str(found))


START_BENCHMARK = PlatformStep(name="commission", role=NEXUS_ROLE, perform=_start_benchmark)
COMPARE_BENCHMARK = PlatformStep(name="weigh", role=NEXUS_ROLE, perform=_compare_benchmark)
