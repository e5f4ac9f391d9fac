"""The one sentence that says why a change waits for a person."""

import pytest

from harness.checks import change_trees
from harness.config.repo_config import Check
from harness.tickets import evidence
from sentinel.evidence import CheckRunSet
from sentinel.gate import EvidenceGateInput, judge_check_runs
from sentinel.review import Review

PASSES = evidence.CheckResult(
    status=0, tests=(evidence.TestResult(suite="a", name="b", outcome="passed"),)
)
CHECK = Check(name="tests", run="go test -json", report="go-json")
RUNS = CheckRunSet(CHECK, change_trees.TestEdits(), (), PASSES, PASSES, PASSES, PASSES)


def reason(*others, code, tests):
    found = judge_check_runs(
        EvidenceGateInput([RUNS], None, changes_code=code, changes_tests=tests)
    )
    return Review(base="a", head="b", tree="c", found=(*found, *others)).reason


@pytest.mark.parametrize(
    ("code", "tests", "start"),
    [
        (True, False, "The change comes with no test. "),
        (True, True, "The changed tests pass on the old code too. "),
        (False, True, "Only tests changed, so none can go from red to green. "),
    ],
)
def test_a_lack_of_proof_is_told_by_what_the_change_holds(code, tests, start):
    assert reason(code=code, tests=tests).startswith(start)


def test_any_other_reason_comes_before_a_lack_of_proof():
    protected = evidence.Finding(code="protected-path", severity="needs_human", message="Locked.")

    assert reason(protected, code=True, tests=False) == "Locked. (and 1 more)"
