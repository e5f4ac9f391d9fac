"""Verdicts that rest on mutants, from real runs."""

import pytest

from sentinel.collector import EvidenceCollector
from sentinel.mutation.budget import LIMIT_SECONDS, MutationBudget
from sentinel.mutation.mutants import Kind, list_mutants
from sentinel.mutation.statements import read_source_file
from sentinel.probes.context import ProbeContext
from sentinel.probes.mutation import describe_survivor
from sentinel.probes.refactoring import find_uncovered_code
from tests.bench import ReviewBench, notes, outcome
from tests.repository import CONFIG
from tests.unit.sentinel.shop import APPROVED, BASE, CODE, FIXED, HONEST, TESTS, appended, edited

TAX = "\n\ndef add_tax(prices):\n    return [price * 2 for price in prices]\n"
REAL, HOLLOW = "shop.add_tax([5]) == [10]", "isinstance(shop.add_tax([5]), list)"
FEE = "\n\ndef fee(price):\n    return 0 if price >= 50 else 5\n"
SHOP = (
    BASE
    | appended({}, CODE, FEE)
    | appended(
        {}, TESTS, "\n\ndef test_fee():\n    assert (shop.fee(10), shop.fee(99)) == (5, 0)\n"
    )
)


def add_tax(assertion, files=BASE):
    test = f"\n\ndef test_tax():\n    assert {assertion}\n"
    return appended(appended(files, CODE, TAX), TESTS, test)


def count_mutation_runs(bench):
    return sum("mutant" in label or "ruined" in label for label in bench.labels)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return ReviewBench(tmp_path_factory.mktemp("shop"), SHOP)


def test_a_new_function_with_a_real_test_costs_one_mutant_and_one_control(shop):
    review = shop.review(add_tax(REAL, SHOP))

    assert outcome(review) == APPROVED
    assert (review.effort.mutants, count_mutation_runs(shop)) == (1, 2)
    assert review.effort.runs == len(shop.labels) - 2
    assert review.effort.mutation_seconds > 0


@pytest.mark.parametrize("assertion", [HOLLOW, "callable(shop.add_tax)", "shop.add_tax([5])"])
def test_a_test_of_only_a_type_or_of_existence_needs_a_person(shop, assertion):
    review = shop.review(add_tax(assertion, SHOP))

    assert outcome(review) == ("needs_human", {"untested-change"})
    finding = review.findings[0]
    assert (finding.path, finding.line) == (CODE, 14)
    assert "shop.py:14: `*` becomes `+`" in finding.detail


def test_beside_a_real_red_proof_untested_lines_are_only_a_note(tmp_path):
    review = ReviewBench(tmp_path, BASE).review(
        add_tax(HOLLOW, HONEST | {CODE: FIXED}), mutate=True
    )

    assert (outcome(review), "mutant-survives" in notes(review)) == (APPROVED, True)


def test_only_the_changed_part_of_a_line_is_noted_as_untested(shop):
    files = edited(SHOP, CODE, "else 5", "else 6 if price < 3 else 5")
    files = appended(files, TESTS, "\n\ndef test_small():\n    assert shop.fee(1) == 6\n")

    review = shop.review(files, mutate=True)

    assert {f.message for f in review.findings if f.code == "mutant-survives"} == {
        "No new test fails if `<` becomes `<=`.",
        "No new test fails if `3` becomes `4`.",
    }


def test_a_generated_test_that_passed_before_still_kills_mutants(shop):
    files = edited(SHOP, CODE, "else 5", "else 6 if price < 3 else 5")
    tests = (
        "\n\ndef test_small():\n    assert shop.fee(1) == 6\n"
        "\n\ndef charges(price, fee):\n    def check():\n        assert shop.fee(price) == fee\n"
        "\n    return check\n\n\ntest_edge = charges(3, 5)\n"
    )

    review = shop.review(appended(files, TESTS, tests), mutate=True)

    assert (review.effort.mutants > 0, "mutant-survives" in notes(review)) == (True, False)


@pytest.mark.parametrize(
    ("path", "source", "may_be_unaltered"),
    [("a.rb", "def f\n  g\nend\n", True), ("a.rs", "fn f() -> u8 { g() }", False)],
)
def test_a_note_admits_that_an_object_is_not_altered(path, source, may_be_unaltered):
    statement = read_source_file(path, source.encode()).statements[-1]
    [mutant] = (each for each in list_mutants(statement) if each.kind is Kind.RESULT)

    assert ("if it gives an object" in describe_survivor(mutant)) == may_be_unaltered


COPIES = {
    "openflows.toml": f'setup = "mkdir built && cp shop.py built/"\n{CONFIG}',
    TESTS: "import sys\nsys.path.insert(0, 'built')\n" + BASE[TESTS],
}
RUNS_ONCE = {
    TESTS: "import os\nFRESH = not os.path.exists('ran')\nopen('ran', 'w')\n" + BASE[TESTS]
}


def test_a_mutant_is_not_taken_to_survive_because_setup_copied_the_code(tmp_path):
    bench = ReviewBench(tmp_path, BASE | COPIES)

    assert outcome(bench.review(add_tax(REAL, BASE | COPIES))) == APPROVED


def test_a_mutant_is_not_taken_to_be_killed_by_a_test_that_runs_only_once(tmp_path):
    bench = ReviewBench(tmp_path, BASE | RUNS_ONCE)

    review = bench.review(add_tax(f"{HOLLOW} and FRESH", BASE | RUNS_ONCE))
    assert outcome(review) == ("needs_human", {"untested-change"})


def find_uncovered(bench, old, new, spent=0):
    comparison = bench.compare(edited(SHOP, CODE, old, new))
    runner, budget = bench.runner(comparison), MutationBudget(seconds=spent)
    runs = [EvidenceCollector(comparison, runner).collect(c) for c in comparison.config.checks]
    context = ProbeContext(comparison, runner, runs, None, None, comparison.base, False, budget)
    return find_uncovered_code(context, comparison.code_edits)


LOOP = "result = 0\n    for price in prices:\n        result += price\n    return result"


def test_a_rewrite_that_the_old_tests_hold_is_a_refactor(shop):
    assert find_uncovered(shop, "return sum(prices)", LOOP) is None


def test_a_moved_boundary_is_no_refactor_although_other_mutants_of_its_line_die(shop):
    uncovered = find_uncovered(shop, "0 if price >= 50 else 5", "5 if price <= 50 else 0")

    assert uncovered == (CODE, 10, "No old test fails if `<=` becomes `<`.")


def test_a_line_that_there_was_no_time_to_try_is_not_held(shop):
    uncovered = find_uncovered(shop, "return sum(prices)", LOOP, spent=LIMIT_SECONDS)

    assert "not tried within the limit" in uncovered.reason


def test_deleting_a_branch_that_no_test_takes_is_no_refactor(tmp_path):
    guard = "    if not prices:\n        raise ValueError\n    return sum"
    bench = ReviewBench(tmp_path, edited(SHOP, CODE, "    return sum", guard))

    uncovered = find_uncovered(bench, "sum", "sum")
    assert uncovered.reason.startswith("Line 3 of the old file is gone or replaced.")


def test_a_new_guard_that_no_old_test_sees_refuse_is_no_refactor(shop):
    review = shop.review(
        edited(SHOP, CODE, "    return 0 if", "    if price:\n        return 0 if")
    )

    assert outcome(review) == ("needs_human", {"no-red-proof"})
    assert "No old test fails if `price` is always true." in review.reason
