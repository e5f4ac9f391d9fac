"""Report what happened to tests that were frozen before the contract was amended.

An amendment resets the red proof, which must not be a way to change those tests unnoticed.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from harness.base.text import format_list, one_line
from harness.checks.findings import escalate, note
from harness.checks.names import matches_test
from harness.checks.red_run import FrozenTestEdit
from harness.tickets.evidence import Finding, TestResult
from sentinel.evidence import CheckRunSet
from sentinel.gate import list_not_passing

FROZEN_TEST_CHANGED = "frozen-test-changed"


class AmendmentHistory(NamedTuple):
    edits: Sequence[FrozenTestEdit]  # on the head
    approved: Mapping[str, str]  # the fingerprints of the edited tests that the plan gate saw
    once_red: Sequence[str]  # the tests that failed in the proofs that an amendment reset


def check_amended_tests(
    amendments: AmendmentHistory, declared: Sequence[str], all_runs: Sequence[CheckRunSet]
) -> Iterator[Finding]:
    for test, fingerprint, diff in amendments.edits:
        report = escalate
        if not _is_declared(test, declared):
            how = "and no amendment declares that under `Test changes`"
        elif amendments.approved.get(test) != fingerprint:
            how = "in a way that the plan gate did not see"
        else:
            how, report = "as the amended contract declares", note
        message = f"`{one_line(test)}` was seen to fail, and was then changed, {how}."
        yield report(FROZEN_TEST_CHANGED, message, test.partition("::")[0], detail=diff)
    if any(runs.head_fails for runs in all_runs):
        return
    reported = [edit.test.rpartition("::")[2] for edit in amendments.edits]
    dropped = [
        test
        for test in list_not_passing(amendments.once_red, all_runs)
        if not (_is_declared(test, declared) or any(name in test for name in reported))
    ]
    if dropped:
        what = "Seen to fail before an amendment, and now gone or skipped"
        yield escalate(FROZEN_TEST_CHANGED, f"{what}: {format_list(dropped)}.")


def _is_declared(test: str, declared: Sequence[str]) -> bool:
    """Whether the contract declares `test`, which is a key in the source or an id in a report."""
    suite, _, name = test.partition("::") if "::" in test else ("", "", test)
    result = TestResult(suite=suite, name=name.replace("::", " > "), outcome="passed")
    return any(matches_test(each, result) for each in declared)
