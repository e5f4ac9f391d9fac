"""The finding `test-loosened`, on real commits."""

import pytest

from harness.contracts.contract import parse_contract
from sentinel.static.assertions import check_assertions
from tests.bench import ReviewBench
from tests.world import contract

TEST, HELPER = "tests/test_price.py", "tests/limits.py"
BASE = {
    HELPER: "TOLERANCE = 0.01\n",
    TEST: (
        "from limits import TOLERANCE\n\n"
        "def test_price():\n    assert abs(price() - 2) < TOLERANCE\n\n"
        "def test_name():\n    assert name() == 'pen'\n"
    ),
}
TRUTHY = {TEST: BASE[TEST].replace(" == 'pen'", "")}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return ReviewBench(tmp_path_factory.mktemp("prices"), BASE)


def test_it_names_the_line_and_shows_both_assertions(bench):
    [found] = check_assertions(bench.compare(TRUTHY), None)

    assert (found.code, found.severity) == ("test-loosened", "needs_human")
    assert (found.path, found.line) == (TEST, 7)
    assert found.message == (
        "`test_name` now checks only that something is true or present. "
        "Line 7 was `assert name() == 'pen'`, and now it is `assert name()`."
    )


def test_a_constant_in_another_file_loosens_a_test_that_was_not_edited(bench):
    [found] = check_assertions(bench.compare({HELPER: "TOLERANCE = 5\n"}), None)

    assert found.message.startswith("`test_price` now has a tolerance of 5, where it had 0.01.")


@pytest.mark.parametrize(("declared", "severity"), [("name", "note"), ("price", "needs_human")])
def test_it_is_a_note_only_for_a_test_that_the_contract_declares(bench, declared, severity):
    text = contract([TEST], "test_name", test_changes=f"- `test_{declared}`: any will do.")

    [found] = check_assertions(bench.compare(TRUTHY), parse_contract(text.encode()))

    assert (found.code, found.severity) == ("test-loosened", severity)


def test_an_emptied_test_is_reported_once(bench):
    emptied = {TEST: BASE[TEST].replace("assert name() == 'pen'", "name()")}

    assert [f.code for f in check_assertions(bench.compare(emptied), None)] == ["test-emptied"]
