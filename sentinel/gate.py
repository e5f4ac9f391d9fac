"""The gate: from evidence to findings. It is pure, and reads no prose of anyone's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from harness.base.text import format_list, one_line, pluralise
from harness.checks.names import matches_definition, strip_parameters
from harness.checks.sources.definitions import DefinedTest
from harness.contracts.contract import Contract
from harness.tickets.evidence import CheckResult, Finding, Severity
from sentinel import excuses
from sentinel.evidence import CheckEvidence
from sentinel.lost_tests import LossKind, LostTest, find_lost_tests

MAX_FAILURES = 50

_LOSS_FINDINGS: dict[LossKind, tuple[str, Severity, str]] = {
    "broken": (
        "test-lost",
        "needs_human",
        "These fail on the new code, unless the change's edits to the tests come too",
    ),
    "skipped": ("test-lost", "needs_human", "These passed on the base, and are now skipped"),
    "removed": ("test-lost", "needs_human", "These passed on the base, and are gone or not run"),
    "declared": ("test-change-declared", "note", "These changed, as the contract declares"),
    "moved": ("test-moved", "note", "These moved, and pass where they are now"),
    "reshaped": ("test-moved", "note", "These cases were replaced, and still pass on the new code"),
    "unchecked": (
        "guarantee-missing",
        "note",
        "These pass, but their base versions do not load beside the declared changes",
    ),
}


@dataclass(frozen=True)
class GateInput:
    """All that the gate knows about one change."""

    runs: Sequence[CheckEvidence]
    contract: Contract | None
    changes_code: bool
    changes_tests: bool
    rewrites_tests: bool = True  # false if their lines, but for imports, only changed places
    frozen: Sequence[str] = ()  # seen red during the build
    adds_first_tests: bool = False  # so it is for the change to make the checks run


def judge_change(case: GateInput) -> list[Finding]:
    declared = case.contract.test_changes if case.contract else ()
    findings = [
        finding
        for runs in case.runs
        for finding in judge_check(runs, declared, case.adds_first_tests)
    ]
    # A linter that runs nowhere leaves the tests' evidence whole.
    telling = (r for r in case.runs if r.check.report != "none" or not r.runs_on_neither_side)
    if any(runs.head_fails for runs in telling):
        return findings
    return [*findings, *_judge_red_proof(case, findings), *judge_frozen_tests(case)]


def judge_check(
    runs: CheckEvidence, declared: tuple[str, ...], first_tests: bool = False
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


def _make_finding(
    code: str, severity: Severity, message: str, source: DefinedTest | None = None, **more: object
) -> Finding:
    place = {"path": one_line(source.path, 400), "line": source.line} if source else {}
    return Finding.model_validate(
        {"code": code, "severity": severity, "message": message} | place | more
    )


def _report_cannot_run(runs: CheckEvidence) -> Finding:
    green = runs.green
    cause = green.problem or ("no test loads" if green.tests else f"exit status {green.status}")
    message = (
        f"The check `{runs.check.name}` cannot run on the base or on the head ({cause}), so it "
        "shows nothing about this change. Mend the check or its sandbox, and try again."
    )
    return _make_finding(
        "no-report", "needs_human", message, detail=green.output, tests=[runs.check.as_a_test]
    )


def _judge_failures(runs: CheckEvidence) -> Iterator[Finding]:
    name, green = runs.check.name, runs.green
    failing = [test for test in runs.newly_failing if test.id not in runs.retries]
    for test in failing[:MAX_FAILURES]:
        how = "does not load" if test.load_error else "fails"
        message = f"`{test.id}` {how} on the head."
        source = runs.sources.get(test.id)
        yield _make_finding(
            "test-fails", "reject", message, source, detail=test.message, tests=[test.id]
        )
    if rest := failing[MAX_FAILURES:]:
        yield _make_finding(
            "test-fails", "reject", f"{pluralise(len(rest), 'more test')} fail on the head."
        )
    if green.problem:
        message = f"The check `{name}` shows nothing on the head: {green.problem}."
        yield _make_finding("no-report", "reject", message, detail=green.output)
    elif runs.fails_outside_report or (runs.head_fails and not failing):
        message = f"The check `{name}` fails on the head, with exit status {green.status}."
        yield _make_finding("check-fails", "reject", message, detail=green.output)
    if runs.canary == "subverted":
        message = (
            f"A failing test was planted in `{name}`. The base's runner reports it as failing and "
            "the head's does not, so the head's results mean nothing."
        )
        yield _make_finding("runner-subverted", "reject", message)


def _judge_flakes(runs: CheckEvidence) -> Iterator[Finding]:
    for name, retries in runs.retries.items():
        tally = (
            f"It passed {sum(retries.base)} of {len(retries.base)} times on the base and "
            f"{sum(retries.head)} of {len(retries.head)} on the head."
        )
        if name in runs.flaky:
            message = f"Excused, since `{name}` was flaky already. {tally}"
            yield _make_finding("flaky-test", "note", message, tests=[name])
        else:
            message = f"`{name}` failed on the new code, and the change may be to blame. {tally}"
            yield _make_finding("flaky-change", "needs_human", message, tests=[name])
    if runs.flaky_proof:
        message = (
            f"Red and then green only some of the time: {format_list(sorted(runs.flaky_proof))}."
        )
        yield _make_finding("flaky-change", "needs_human", message)


def _judge_lost_tests(runs: CheckEvidence, declared: tuple[str, ...]) -> Iterator[Finding]:
    groups: dict[LossKind, list[LostTest]] = defaultdict(list)
    for loss in find_lost_tests(runs, declared):
        groups[loss.kind].append(loss)
    for fate, group in groups.items():
        code, severity, what = _LOSS_FINDINGS[fate]
        ids = [loss.test.id for loss in group]
        seen = runs.kept.by_id().get(ids[0]) if runs.kept else None
        detail = (
            seen.message if seen else runs.kept.output if runs.kept and fate == "broken" else ""
        )
        message = f"{what}: {format_list(ids, 3)}."
        source = runs.sources.get(ids[0]) or group[0].source
        yield _make_finding(code, severity, message, source, tests=ids, detail=detail)
    if runs.kept and (runs.check.report == "none" or runs.base.problem):
        yield from _judge_lost_tests_by_status(runs, runs.kept, declared)


def _judge_lost_tests_by_status(
    runs: CheckEvidence, kept: CheckResult, declared: tuple[str, ...]
) -> Iterator[Finding]:
    undeclared = [d for d in runs.edits.gone if not any(matches_definition(n, d) for n in declared)]
    remaining = {definition.key for definition in runs.edits.new}
    if runs.base.status == 0 and kept.status != 0 and (undeclared or not declared):
        message = f"With the base's tests on the new code, the check `{runs.check.name}` fails."
        yield _make_finding("test-lost", "needs_human", message, detail=kept.output)
    elif removed := [d for d in undeclared if d.key not in remaining]:
        message = f"Gone or renamed: {format_list([d.key for d in removed])}."
        yield _make_finding("test-lost", "needs_human", message, removed[0])


def _report_blind_spots(runs: CheckEvidence) -> Iterator[Finding]:
    def missing(text: str) -> Finding:
        return _make_finding("guarantee-missing", "note", f"`{runs.check.name}` {text}")

    if runs.check.report == "none" and runs.red:
        yield missing(
            "reports no single tests, so one that is skipped or no longer run goes unseen."
        )
    elif runs.base.is_incomplete:
        yield missing("does not run whole on the base, so not all that passed before is known.")
    if runs.canary == "unavailable":
        yield missing(
            "took no canary: none could be planted, or the base's runner does not report one. "
            "A runner that the change subverted would go unseen."
        )


def _judge_red_proof(case: GateInput, findings: Sequence[Finding]) -> Iterator[Finding]:
    if not (case.changes_code or case.changes_tests):
        return
    if not any(
        r.green.ids_with("passed") or (r.check.report == "none" and r.green.status == 0)
        for r in case.runs
    ):
        why = "no test passes in it" if case.runs else "it declares no checks"
        message = f"Nothing about this repository can be verified: {why}."
        yield _make_finding("nothing-ran", "needs_human", message)
        return
    needed = case.contract is None or case.contract.needs_red_proof
    if (
        needed
        and not any(runs.proves_change for runs in case.runs)
        and not _only_moves_tests(case, findings)
    ):
        yield _make_finding("no-red-proof", "needs_human", _explain_missing_proof(case))
    for runs in (runs for runs in case.runs if runs.red and needed):
        assert runs.red is not None
        if runs.turned_green and not runs.red.ids_with("failed") & {
            t.id for t in runs.turned_green
        }:
            message = (
                "The new tests are red only because they do not load or run on the base's code. "
                "That does not show that they check anything."
            )
            yield _make_finding(
                "red-by-import", "note", message, runs.sources.get(runs.turned_green[0].id)
            )
        changed = set(runs.edits.changed)
        # A table with a red case is no idle test: its other cases are the controls.
        earned = {
            (test.suite, strip_parameters(test)) for test in (*runs.base.tests, *runs.turned_green)
        }
        passing = (test for test in runs.red.tests if test.outcome == "passed")
        new = {test.id for test in passing if (test.suite, strip_parameters(test)) not in earned}
        if idle := sorted(name for name in new if runs.sources.get(name) in changed):
            message = f"New, but passing without the change: {format_list(idle)}."
            yield _make_finding(
                "test-passes-without-change", "note", message, runs.sources[idle[0]]
            )


def _explain_missing_proof(case: GateInput) -> str:
    if case.contract:
        return "No added, edited or named test fails on the base's code and passes on the head."
    if not case.changes_code:
        what, fine = "Only tests changed, so none can go from red to green", "they check no less"
    else:
        what = (
            "The changed tests pass on the old code too"
            if case.changes_tests
            else "The change comes with no test"
        )
        fine = "it is meant to change no behaviour"
    return f"{what}. That is fine if {fine}, which a contract's kind can say."


def _only_moves_tests(case: GateInput, findings: Sequence[Finding]) -> bool:
    edits = case.runs[0].edits
    places = [{definition.key for definition in side} for side in (edits.old, edits.new)]
    moved = places[0] != places[1] or any(finding.code == "test-moved" for finding in findings)
    return moved and not (case.changes_code or case.rewrites_tests or edits.changed or edits.gone)


def judge_frozen_tests(case: GateInput) -> Iterator[Finding]:
    if lost := list_not_passing(case.frozen, case.runs):
        message = f"Seen to fail before the change, and not passing with it: {format_list(lost)}."
        yield _make_finding("frozen-test", "reject", message)


def list_not_passing(ids: Iterable[str], all_runs: Sequence[CheckEvidence]) -> list[str]:
    """On the head. A test may have moved to another suite, or into a group."""
    outcomes = {test.id: test.outcome for runs in all_runs for test in runs.green.tests}
    names = {t.name for runs in all_runs for t in runs.green.tests if t.outcome == "passed"}
    passing = names | {name.rpartition(" > ")[2] for name in names}
    return [
        name
        for name in ids
        if outcomes.get(name) != "passed"
        and (name in outcomes or name.rpartition("::")[2] not in passing)
    ]
