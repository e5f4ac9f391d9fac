"""An amendment sets the red proof aside. What then became of its tests is never hidden."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from harness.base.text import format_list, one_line
from harness.checks.names import matches_test
from harness.checks.red_run import FrozenTestEdit
from harness.tickets.evidence import Finding, Severity, TestResult
from sentinel.evidence import CheckEvidence
from sentinel.gate import list_not_passing

FROZEN_TEST_CHANGED = "frozen-test-changed"


class AmendmentHistory(NamedTuple):
    edits: Sequence[FrozenTestEdit]  # on the head
    approved: Mapping[str, str]  # the fingerprints of the edited tests that the plan gate saw
    once_red: Sequence[str]  # the tests that failed in the proofs that were set aside


def check_amended_tests(
    amendments: AmendmentHistory, declared: Sequence[str], all_runs: Sequence[CheckEvidence]
) -> Iterator[Finding]:
    for test, fingerprint, diff in amendments.edits:
        severity: Severity = "needs_human"
        if not _is_declared(test, declared):
            how = "and no amendment declares that under `Test changes`"
        elif amendments.approved.get(test) != fingerprint:
            how = "in a way that the plan gate did not see"
        else:
            how, severity = "as the amended contract declares", "note"
        yield Finding(
            code=FROZEN_TEST_CHANGED,
            severity=severity,
            message=f"`{one_line(test)}` was seen to fail, and was then changed, {how}.",
            path=one_line(test.partition("::")[0], 400),
            detail=diff,
        )
    if any(runs.head_fails for runs in all_runs):
        return
    told = [edit.test.rpartition("::")[2] for edit in amendments.edits]
    dropped = [
        test
        for test in list_not_passing(amendments.once_red, all_runs)
        if not (_is_declared(test, declared) or any(name in test for name in told))
    ]
    if dropped:
        message = (
            f"Seen to fail before an amendment, and now gone or skipped: {format_list(dropped)}."
        )
        yield Finding(code=FROZEN_TEST_CHANGED, severity="needs_human", message=message)


def _is_declared(test: str, declared: Sequence[str]) -> bool:
    """`test` is a place in the source, or an id in a report."""
    suite, _, name = test.partition("::") if "::" in test else ("", "", test)
    stand_in = TestResult(suite=suite, name=name.replace("::", " > "), outcome="passed")
    return any(matches_test(each, stand_in) for each in declared)
