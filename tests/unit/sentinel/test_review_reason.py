"""The sentences that say why a change is approved, or waits for a person."""

from harness.checks.findings import escalate, note
from sentinel.review import CheckSummary, Review

PASSES = CheckSummary(
    name="tests",
    per_test=True,
    passes=True,
    passed=1,
    failed=0,
    skipped=0,
    turned_green=0,
    canary="caught",
)


def reason(*found):
    return Review(base="a", head="b", tree="c", found=found, checks=(PASSES,)).reason


def test_a_routine_change_is_approved_with_its_evidence():
    routine = note("routine-change", "Only the version changed, from 1.2.0 to 1.2.1.")

    assert reason(routine) == f"{routine.message} Nothing that passed before was lost."


def test_a_check_with_no_report_is_named_as_the_proof():
    check = PASSES.replace(per_test=False, passed=0, red_by_status=True)
    review = Review(base="a", head="b", tree="c", found=(), checks=(check,))

    assert review.reason.startswith("The check `tests` went from red to green, and nothing")


def test_any_other_reason_comes_before_a_lack_of_proof():
    found = escalate("no-red-proof", "No proof."), escalate("protected-path", "Locked.")

    assert reason(*found) == "Locked. (and 1 more)"
