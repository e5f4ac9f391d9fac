"""Reviewed changes, together on a newer base."""

import pytest

from harness.base.errors import NeedsOperatorError
from harness.checks.change_trees import ChangeTrees
from harness.contracts.contract import parse_contract
from sentinel.recheck import ExpectedTestResults, recheck
from tests.unit.sentinel.scripted_suite import CHECK, HONEST, RUNNER, project
from tests.world import contract

pytestmark = pytest.mark.integration


def together(shop, meanwhile, *changes):
    """Each change is reviewed on the base, which then gets `meanwhile`."""
    reviews = [shop.review(change) for change in changes]
    tip = shop.compare(meanwhile)
    mirror, top = tip.mirror, tip.head
    for review in reviews:
        top = mirror.commit(mirror.merge(top, review.head).tree, [top], "Merge")
    terms = parse_contract(contract(["a"]).encode())
    expected = [ExpectedTestResults(terms, None, review, ()) for review in reviews]
    return recheck(ChangeTrees(mirror, tip.config, tip.head, top), shop.runner(tip), expected)


def test_what_still_fails_on_the_tip_is_named_and_stops_nothing(tmp_path):
    shop = project(tmp_path, {"tests/old.sh": "false"})

    assert together(shop, {"other": ""}, HONEST) == ([], ["old"])


def test_a_changes_own_test_must_still_be_run(tmp_path):
    fewer = {"run.sh": RUNNER.replace("tests/*.sh", "tests/v*.sh")}

    [finding] = together(project(tmp_path, {}), fewer, HONEST).findings

    assert finding.message.endswith("now fail or do not run: week.")


def test_what_one_change_mends_the_next_may_not_break_again(tmp_path):
    shop = project(tmp_path, {"tests/old.sh": "[ -e mended ] && [ ! -e broken ]"})

    [finding] = together(shop, {"other": ""}, HONEST | {"mended": ""}, {"broken": ""}).findings

    assert finding.tests == ("old",)


@pytest.mark.parametrize("is_first", [True, False])
def test_a_merge_may_not_leave_two_tests_of_one_name(tmp_path, is_first):
    middle, test = "# Between.\n" * 8, "def test_edge():\n    assert f({})\n".format
    sides = [{"tests/test_a.py": test(1) + middle}, {"tests/test_a.py": middle + test(2)}]
    shop = project(tmp_path, {"tests/test_a.py": middle})

    [finding] = together(shop, sides[is_first], HONEST | sides[not is_first]).findings

    assert finding.message.startswith("`test_edge` never runs")


def test_a_tip_that_hides_what_the_change_does_is_not_the_changes_fault(tmp_path):
    lint = {"openflows.toml": f"{CHECK}[[checks]]\nname = 'lint'\nrun = '[ ! -e untidy ]'\n"}

    with pytest.raises(NeedsOperatorError, match="Mend the base first"):
        together(project(tmp_path, lint), {"untidy": ""}, HONEST)
