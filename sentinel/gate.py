"""The gate: pure rules that turn evidence into findings. They read nothing that an agent says."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from harness.base.text import format_list, pluralise
from harness.checks.findings import escalate, note, reject
from harness.checks.names import get_case_group, matches_definition
from harness.contracts.contract import Contract
from harness.languages.catalog import shows_build_failure
from harness.languages.definitions import DefinedTest
from harness.tickets.evidence import CheckResult, Finding
from sentinel import excuses
from sentinel.evidence import CheckRunSet
from sentinel.lost_tests import LossKind, LostTest, find_lost_tests

MAX_FAILURES = 50

_LOSS_FINDINGS: dict[LossKind, tuple[str, str]] = {
    "broken": ("test-lost", "The old versions of these tests fail on the new code"),
    "skipped": ("test-lost", "These passed on the base, and are now skipped"),
    "removed": ("test-lost", "These passed on the base, and are gone or not run"),
    "declared": ("test-change-declared", "These changed, as the contract declares"),
    "moved": ("test-moved", "These moved, and pass where they are now"),
    "reshaped": ("test-moved", "These cases were replaced, and still pass on the new code"),
    "unchecked": (
        "guarantee-missing",
        "These pass, but their base versions do not load beside the declared changes",
    ),
}


@dataclass(frozen=True)
class EvidenceGateInput:
    """All that the gate knows about one change."""

    runs: Sequence[CheckRunSet]
    contract: Contract | None
    changes_code: bool
    changes_tests: bool
    frozen: Sequence[str] = ()  # seen red during the build
    adds_first_tests: bool = False  # so the checks need not run on the base


def judge_check_runs(change: EvidenceGateInput) -> list[Finding]:
    declared = change.contract.test_changes if change.contract else ()
    found = [f for r in change.runs for f in judge_check(r, declared, change.adds_first_tests)]
    # A linter that runs on neither side takes nothing away from the tests' evidence.
    relevant = (r for r in change.runs if r.check.report != "none" or not r.runs_on_neither_side)
    if any(runs.head_fails for runs in relevant):
        return found
    frozen = judge_frozen_tests(change.frozen, change.runs)
    return [*found, *_judge_proof_runs(change), *frozen]


def judge_check(
    runs: CheckRunSet, declared: tuple[str, ...], first_tests: bool = False
) -> Iterator[Finding]:
    if runs.runs_on_neither_side and not first_tests:
        yield _report_cannot_run(runs)
        return
    yield from _judge_failures(runs)
    if runs.head_fails:
        return
    yield from excuses.check_old_failures(runs)
    yield from _judge_flakes(runs)
    yield from _judge_lost_tests(runs, declared)
    yield from _report_blind_spots(runs)


def _report_cannot_run(runs: CheckRunSet) -> Finding:
    green = runs.green
    cause = green.problem or ("no test loads" if green.tests else f"exit status {green.status}")
    message = (
        f"The check `{runs.check.name}` cannot run on the base or on the head ({cause}), so it "
        "shows nothing about this change. Mend the check or its sandbox, and try again."
    )
    return escalate("no-report", message, detail=green.output, tests=[runs.check.as_a_test])


def _judge_failures(runs: CheckRunSet) -> Iterator[Finding]:
    name, green = runs.check.name, runs.green
    failing = [test for test in runs.newly_failing if test.id not in runs.retries]
    for test in failing[:MAX_FAILURES]:
        how = "does not load" if test.load_error else "fails"
        message = f"`{test.id}` {how} on the head."
        source = runs.sources.get(test.id)
        yield reject("test-fails", message, source, detail=test.message, tests=[test.id])
    if rest := failing[MAX_FAILURES:]:
        yield reject("test-fails", f"{pluralise(len(rest), 'more test')} fail on the head.")
    if green.problem:
        message = f"The check `{name}` shows nothing on the head: {green.problem}."
        yield reject("no-report", message, detail=green.output)
    elif runs.fails_outside_report or (runs.head_fails and not failing):
        message = f"The check `{name}` fails on the head, with exit status {green.status}."
        yield reject("check-fails", message, detail=green.output)
    if runs.canary == "subverted":
        message = (
            f"A failing test was planted in `{name}`. The base's runner reports it as failing and "
            "the head's does not, so the head's results mean nothing."
        )
        yield reject("runner-subverted", message)


def _judge_flakes(runs: CheckRunSet) -> Iterator[Finding]:
    for name, retries in runs.retries.items():
        tally = (
            f"It passed {sum(retries.base)} of {len(retries.base)} times on the base and "
            f"{sum(retries.head)} of {len(retries.head)} on the head."
        )
        if name in runs.flaky:
            message = f"Excused, since `{name}` was flaky already. {tally}"
            yield note("flaky-test", message, tests=[name])
        else:
            message = f"`{name}` failed on the new code, and the change may be to blame. {tally}"
            yield escalate("flaky-change", message, tests=[name])
    if runs.flaky_proof:
        names = format_list(sorted(runs.flaky_proof))
        yield escalate("flaky-change", f"Red and then green only some of the time: {names}.")


def _judge_lost_tests(runs: CheckRunSet, declared: tuple[str, ...]) -> Iterator[Finding]:
    groups: dict[LossKind, list[LostTest]] = defaultdict(list)
    for loss in find_lost_tests(runs, declared):
        groups[loss.kind].append(loss)
    kept = runs.kept
    for kind, group in groups.items():
        code, what = _LOSS_FINDINGS[kind]
        ids = [loss.test.id for loss in group]
        seen = kept.by_id().get(ids[0]) if kept else None
        detail = seen.message if seen else kept.output if kept and kind == "broken" else ""
        source = runs.sources.get(ids[0]) or group[0].source
        report = escalate if code == "test-lost" else note
        message = f"{what}: {format_list(ids, 3)}."
        if kind == "removed" and seen and seen.outcome == "failed":
            message += f" {'The first' if ids[1:] else 'It'} would fail on the new code."
        yield report(code, message, source, tests=ids, detail=detail)
    if kept and (runs.check.report == "none" or runs.base.problem):
        yield from _judge_lost_tests_by_status(runs, kept, declared)
    elif runs.unreported:
        yield from _judge_removed_tests(runs, set(runs.unreported), declared)


def _judge_lost_tests_by_status(
    runs: CheckRunSet, kept: CheckResult, declared: tuple[str, ...]
) -> Iterator[Finding]:
    undeclared = [d for d in runs.edits.gone if not any(matches_definition(n, d) for n in declared)]
    if runs.base.status == 0 and kept.status != 0 and (undeclared or not declared):
        message = f"With the base's tests on the new code, the check `{runs.check.name}` fails."
        yield escalate("test-lost", message, detail=kept.output)
    else:
        yield from _judge_removed_tests(runs, set(undeclared), declared)


def _judge_removed_tests(
    runs: CheckRunSet, among: Collection[DefinedTest], declared: tuple[str, ...]
) -> Iterator[Finding]:
    """Go by the source, for tests of which no report says anything."""
    remaining = {definition.key for definition in runs.edits.new}
    gone = (d for d in runs.edits.gone if d in among and d.key not in remaining)
    if removed := [d for d in gone if not any(matches_definition(n, d) for n in declared)]:
        message = f"Gone or renamed: {format_list([d.key for d in removed])}."
        yield escalate("test-lost", message, removed[0])


def _report_blind_spots(runs: CheckRunSet) -> Iterator[Finding]:
    def missing(text: str) -> Finding:
        return note("guarantee-missing", f"`{runs.check.name}` {text}")

    if runs.check.report == "none" and runs.red:
        yield missing("has no per-test report, so a skipped or dropped test goes unseen.")
    elif runs.base.is_incomplete:
        yield missing("does not run whole on the base, so not all that passed before is known.")
    elif runs.unreported and runs.red:
        names = format_list(sorted({definition.name for definition in runs.unreported}), 3)
        yield missing(f"does not report {names} by name, so one that is skipped goes unseen.")
    if runs.canary == "unavailable":
        yield missing(
            "had no self-test: OpenFlows could not plant a failing test that it reports. "
            "A change that hides test failures would go unseen."
        )


def _judge_proof_runs(change: EvidenceGateInput) -> Iterator[Finding]:
    if not (change.changes_code or change.changes_tests):
        return
    if not any(map(has_passing_test, change.runs)):
        why = "no test passes in it" if change.runs else "it declares no checks"
        yield escalate("nothing-ran", f"Nothing about this repository can be verified: {why}.")
    elif change.changes_code and (change.contract is None or change.contract.needs_red_proof):
        for runs in change.runs:
            yield from _note_weak_proof(runs, runs.red) if runs.red else ()


def has_passing_test(runs: CheckRunSet) -> bool:
    passes_unreported = runs.check.report == "none" and runs.green.status == 0
    return (passes_unreported and not runs.check.lint) or bool(runs.green.ids_with("passed"))


def _note_weak_proof(runs: CheckRunSet, red: CheckResult) -> Iterator[Finding]:
    proof = runs.turned_green
    only_by_status = runs.check.report == "none" and runs.proves_change
    if only_by_status and shows_build_failure(red.whole_output or red.output):
        message = (
            "The tests are red only because they do not compile with the base's code. That does "
            "not show that they check anything, and without a per-test report no mutant is tried."
        )
        yield note("red-by-import", message)
    if proof and red.ids_with("failed").isdisjoint(test.id for test in proof):
        message = (
            "The new tests are red only because they do not load or run on the base's code. "
            "That does not show that they check anything."
        )
        yield note("red-by-import", message, runs.sources.get(proof[0].id))
    # If one case of a parametrised test was red, its passing cases are controls.
    useful = set(map(get_case_group, (*runs.base.tests, *proof)))
    new = {t.id for t in red.tests if t.outcome == "passed" and get_case_group(t) not in useful}
    if passing := sorted(new & runs.edited):
        message = f"New, but passing without the change: {format_list(passing)}."
        yield note("test-passes-without-change", message, runs.sources[passing[0]])


def judge_frozen_tests(frozen: Iterable[str], runs: Sequence[CheckRunSet]) -> Iterator[Finding]:
    if lost := list_not_passing(frozen, runs):
        message = f"Seen to fail before the change, and not passing with it: {format_list(lost)}."
        yield reject("frozen-test", message)


def list_not_passing(ids: Iterable[str], all_runs: Sequence[CheckRunSet]) -> list[str]:
    """List those that do not pass on the head, allowing for a move to another suite or group."""
    outcomes = {test.id: test.outcome for runs in all_runs for test in runs.green.tests}
    names = {t.name for runs in all_runs for t in runs.green.tests if t.outcome == "passed"}
    passing = names | {name.rpartition(" > ")[2] for name in names}
    # A program that crashes may print no case, and is then reported under its own name.
    programs = (t for runs in all_runs if runs.check.report == "ctest" for t in runs.green.tests)
    passing |= {test.name.partition(" > ")[0] for test in programs if test.outcome == "passed"}
    return [
        name
        for name in ids
        if outcomes.get(name) != "passed"
        and (name in outcomes or name.rpartition("::")[2] not in passing)
    ]
