"""What became of the tests that were red before an amendment."""

import pytest

from harness.checks.red_run import FrozenTestEdit
from sentinel.amendments import AmendmentHistory, check_amended_tests
from tests.unit.sentinel.test_gate import HONEST

PLACE = "tests/test_a.py::test_new"
EDIT = FrozenTestEdit(PLACE, "loose", "-strict\n+loose")


@pytest.mark.parametrize(
    ("amendments", "declared", "severities"),
    [
        (AmendmentHistory([], {}, ["tests.test_a::test_new"]), [], []),
        (AmendmentHistory([EDIT], {PLACE: "loose"}, []), ["test_new"], ["note"]),
        (AmendmentHistory([EDIT], {PLACE: "loose"}, []), ["tests/test_a.py"], ["note"]),
        (AmendmentHistory([EDIT], {PLACE: "loose"}, []), ["test_old"], ["needs_human"]),
        (AmendmentHistory([EDIT], {PLACE: "another edit"}, []), ["test_new"], ["needs_human"]),
        (AmendmentHistory([EDIT], {}, []), ["test_new"], ["needs_human"]),
        (AmendmentHistory([], {}, ["tests.test_a::test_gone"]), [], ["needs_human"]),
        (AmendmentHistory([], {}, ["tests.test_a::test_gone"]), ["test_gone"], []),
    ],
)
def test_only_a_declared_edit_that_the_plan_gate_saw_needs_nobody(amendments, declared, severities):
    found = check_amended_tests(amendments, declared, [HONEST])

    assert [finding.severity for finding in found] == severities
