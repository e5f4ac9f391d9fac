from unittest.mock import Mock

import pytest

from harness.checks import names
from harness.checks.names import ResultsByTest, matches_definition, matches_test, strip_parameters
from harness.languages.catalog import find_tests
from harness.tickets.evidence import TestResult


def result(suite, name, file=""):
    return TestResult(suite=suite, name=name, file=file, outcome="passed")


PYTEST = result("tests.test_a.Case", "test_b[1]")
UNITTEST = result("test_a.Case", "test_b", "tests/test_a.py")
VITEST = result("test/a.test.js", "cart > adds up")
JEST = result("test/a.test.js", "cart adds up")
NODE = result("", "cart > adds up")
GO = result("example.com/shop/cart", "TestAdd/two_items")
RUST = result("shop src/lib.rs", "cart::tests::adds", "src/lib.rs")
RUST_API = result("api tests/api.rs", "adds", "tests/api.rs")


@pytest.mark.parametrize(
    ("test", "names", "others"),
    [
        (
            PYTEST,
            ["tests/test_a.py::Case::test_b", "test_b[1]", "tests/test_a.py", "Case"],
            ["tests/test_z.py::Case::test_b", "test_b[2]", "test", "Other::test_b", ""],
        ),
        (
            UNITTEST,
            ["tests.test_a.Case.test_b", "tests/test_a.py::test_b"],
            ["tests.test_z.Case.test_b", "tests.test_a.Case.test_bb"],
        ),
        (
            VITEST,
            ["test/a.test.js > cart > adds up", "test/a.test.js::adds up", "cart"],
            ["test/b.test.js::adds up", "adds", "till > adds up"],
        ),
        (JEST, ["cart \u203a adds up", "test/a.test.js::adds up"], ["cart adds", "b.test.js"]),
        (NODE, ["test/a.test.js::cart > adds up", "adds up"], ["adds", "test/a.test.js"]),
        (
            GO,
            ["TestAdd", "cart.TestAdd", "cart/add_test.go::TestAdd", "TestAdd/two_items"],
            ["TestAd", "till.TestAdd", "TestAdd/one_item"],
        ),
        (
            RUST,
            ["src/cart.rs::adds", "tests::adds", "shop::cart::tests::adds", "cart::tests"],
            ["till::tests::adds", "other::cart::tests::adds", "add"],
        ),
        (RUST_API, ["tests/api.rs::adds", "api::adds", "tests/api.rs"], ["tests/cli.rs::adds"]),
    ],
)
def test_a_name_means_a_test_in_any_usual_spelling_and_no_other(test, names, others):
    assert [name for name in (*names, *others) if matches_test(name, test)] == names


@pytest.mark.parametrize(
    ("name", "shared"),
    [
        ("test_a[x-1]", "test_a"),
        ("test_a (n=1)", "test_a"),
        ("TestA/case/deeper", "TestA"),
        ("adds #2", "adds #2"),
        ("reads a/b", "reads a/b"),
    ],
)
def test_the_cases_of_one_test_are_a_family(name, shared):
    assert strip_parameters(result("", name)) == shared


def test_a_definition_finds_its_own_results_among_namesakes():
    [test] = find_tests("test/a.test.js", b"describe('cart', () => { it('adds up', () => {}) })")
    others = [result("test/b.test.js", VITEST.name), result(VITEST.suite, "till > adds up")]

    assert ResultsByTest([*others, VITEST]).find(test) == [VITEST]
    assert matches_definition("test/a.test.js::adds up", test)
    assert not matches_definition("test/b.test.js::adds up", test)


def test_a_title_may_look_like_a_namesake():
    [test] = find_tests("a.test.js", b"it('fixes #12', () => {})")
    first, second = result("", "fixes #12"), result("", "fixes #13")

    assert ResultsByTest([first, second]).find(test) == [first]
    assert strip_parameters(first) != strip_parameters(second)


def test_a_name_means_all_namesakes():
    [test] = find_tests("a.test.js", b"it('adds', () => {})")
    namesakes = [result("", "adds"), result("", "adds #2")]

    assert ResultsByTest(namesakes).find(test) == namesakes
    assert [matches_test("adds", each) for each in namesakes] == [True, True]


@pytest.mark.parametrize(
    ("test", "name"),
    [
        (PYTEST, "tests/test_a.py::Case::test_b"),
        (UNITTEST, "tests.test_a.Case.test_b"),
        (VITEST, "test/a.test.js > cart > adds up"),
        (RUST, "shop::cart::tests::adds"),
    ],
)
def test_a_name_need_not_say_which_suite_or_report_holds_the_test(test, name):
    assert matches_test(name, test.replace(suite=f"nightly > {test.suite}"))


def test_a_title_may_look_like_a_parametrised_case():
    [test] = find_tests("a.test.js", b"it('reads a[0]', () => {})")
    first, second = result("", "reads a[0]"), result("", "reads a[1]")

    assert ResultsByTest([first, second]).find(test) == [first]
    assert matches_definition("a.test.js::reads a[0]", test)


def test_namesakes_are_told_apart_by_their_folders_at_no_cost_for_each_pair(monkeypatch):
    source, apps = b"class T:\n    def test_create(self): f()\n", [f"app{n}" for n in range(300)]
    results = [TestResult(suite=f"{a}.tests.T", name="test_create", outcome="passed") for a in apps]
    comparisons = Mock(wraps=names._has_words)
    monkeypatch.setattr(names, "_has_words", comparisons)

    traced = ResultsByTest(results).trace(find_tests(f"{a}/tests.py", source)[0] for a in apps)

    assert [traced[test.id].path for test in results] == [f"{app}/tests.py" for app in apps]
    assert comparisons.call_count <= 3 * len(apps)
