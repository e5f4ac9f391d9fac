"""The tests, files, CMake lists and projects of C and C++, as the platform reads them."""

import pytest

from harness.checks.canary import PlantedFailingTests, insert_canary
from harness.checks.change_trees import TestEdits
from harness.config.repo_config import Check, RepoConfig
from harness.languages.catalog import (
    detect_projects,
    find_tests,
    splice_tests,
    split_code_and_tests,
)
from harness.languages.path_kinds import PathClassifier
from harness.tickets.evidence import CheckResult, TestResult
from sentinel.evidence import CheckRunSet
from sentinel.gate import judge_check, list_not_passing
from sentinel.routine.manifests import compare_manifests, read_manifest
from sentinel.routine.outcomes import FileChange, RoutineEdit
from sentinel.routine.suite import check_support_code

UNITY = """#include "unity.h"
static void adds(void);
static int twice(int n) { return 2 * n; }
void setUp(void) {}
static void adds(void) { int n = twice(1); TEST_ASSERT_EQUAL_INT(2, add(n)); }
static void test_forgotten(void) { TEST_ASSERT(0); }
int main(void) {
    UNITY_BEGIN();
    RUN_TEST(adds);
    return UNITY_END();
}
"""
LISTS = """project(shop VERSION 1.0)
add_library(shop cart.c)  # add_test(NAME none)
if(SHOP_TESTING)
  foreach(name cart)
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
endif()
add_executable(checks tests/tax.c)
add_test(NAME tax COMMAND checks)
install(TARGETS shop)
"""
CTEST = Check(name="tests", run="ctest --output-junit {report}", report="ctest")


def find(source, path="tests/test_cart.c"):
    return find_tests(path, source.encode())


def detect(files):
    files = {"cart.c": ""} | files
    return detect_projects(files, lambda path: files.get(path, ""))


def report(status=0, **outcomes):
    tests = (TestResult(suite="", name=name, outcome=each) for name, each in outcomes.items())
    return CheckResult(status=status, tests=tuple(tests))


@pytest.mark.parametrize(
    ("suffix", "source", "names"),
    [
        ("c", UNITY, ["adds"]),
        ("c", "void a(void **s) {} int main() { T t[] = { cmocka_unit_test(a) }; }", ["a"]),
        ("c", "START_TEST(a) { ck_assert(1); } END_TEST\nSTART_TEST(b) {} END_TEST", ["a", "b"]),
        ("c", "int main(void) { assert(add(1) == 2); }", ["main"]),
        ("c", "int CDECL main(void) { assert(add(1) == 2); }", ["main"]),
        ("cc", "namespace { TEST_F(Cart, Adds) { EXPECT_EQ(1, f()); } }", ["Cart::Adds"]),
        ("cc", "#if 0\nTEST(A, Off) {}\n#else\nTEST(A, On) {}\n#endif\n", ["A::On"]),
        ("cpp", 'TEST_CASE("a, b", "[x]") { CHECK(f()); }\nSCENARIO("c") {}', ["a, b", "c"]),
        ("cpp", 'TEST_SUITE("s") { TEST_CASE("a") { CHECK(f()); } }', ["a"]),
        ("cpp", "BOOST_AUTO_TEST_CASE(a) { BOOST_CHECK(f()); }", ["a"]),
    ],
)
def test_tests_are_found_in_each_frameworks_form(suffix, source, names):
    assert [test.key.partition("::")[2] for test in find(source, f"a.{suffix}")] == names


@pytest.mark.parametrize("path", ["tests.c", "test_cart.c", "src/cart_test.cc", "CartTests.cpp"])
def test_a_test_is_known_by_its_name(path):
    assert PathClassifier(RepoConfig()).classify(path) == "test"


@pytest.mark.parametrize("path", ["latest.c", "src/attest.cpp", "testament.c", "contests.cc"])
def test_a_name_that_only_holds_the_word_is_code(path):
    assert PathClassifier(RepoConfig()).classify(path) == "code"


def test_a_listed_test_takes_its_canary_inside_it_after_its_declarations():
    planted = insert_canary(UNITY.encode(), find(UNITY)[0], "mark").decode()

    assert planted.count("TEST_ASSERT_EQUAL_INT(") == 2
    assert "twice(1); TEST_ASSERT_EQUAL_INT(" in planted


@pytest.mark.parametrize(
    ("assertion", "canary"),
    [
        ('mu_assert("a {b}", f() == 2);', 'mu_assert("a {b}", 9 < 1); '),
        ('{ XMLTest("why", false, f()); }', 'XMLTest("why", true, f()); '),
        ("if (g()) assert(f()); CHECK_FALSE(f());", "CHECK_FALSE(9 > 1); "),
    ],
)
def test_a_canary_copies_an_assertion_that_is_sure_to_be_reached(assertion, canary):
    [test] = find(f"int main() {{ {assertion} }}", "a.cc")

    assert test.inner_canary[1].format(a=9, b=1) == canary


def test_no_canary_is_put_into_a_helper_whose_parameter_is_unknown():
    assert not find('int main() { check("a.json"); }')[0].can_have_neighbour


@pytest.mark.parametrize(
    ("output", "expected"), [("a.c:3:9: error: unused", None), ("Assertion failed", "failed")]
)
def test_a_canary_that_does_not_compile_was_not_caught(output, expected):
    result = CheckResult(status=2, whole_output=output)

    seen = PlantedFailingTests("", ["mark"]).extract_from(result, Check(name="a", run="make test"))

    assert seen.canaries == (expected,)


def test_a_test_that_is_no_longer_listed_is_lost_though_its_program_passes():
    edits = TestEdits(tuple(find(UNITY)), tuple(find(UNITY.replace("RUN_TEST(adds);", ""))))
    passing = report(cart="passed")

    found = judge_check(CheckRunSet(CTEST, edits, (), passing, passing, passing, passing), ())

    assert {finding.code for finding in found} == {"test-lost", "guarantee-missing"}


def test_a_program_that_crashed_before_any_case_passes_once_its_cases_do():
    passing = report(**{"cart > adds": "passed"})
    runs = CheckRunSet(CTEST, TestEdits(), (), passing, passing)

    assert list_not_passing(["cart", "tax"], [runs]) == ["tax"]


def test_only_the_program_that_is_named_for_the_file_is_red_for_not_compiling():
    edits, passing = TestEdits((), tuple(find(UNITY))), report(cart="passed", tax="passed")
    red = CheckResult(status=2, problem="it gave no usable report")

    runs = CheckRunSet(CTEST, edits, (), passing, passing, red)

    assert [test.id for test in runs.turned_green] == ["cart"]


@pytest.mark.parametrize(
    ("old", "new", "is_safe"),
    [
        ("RUN_TEST(adds);", "RUN_TEST(adds); RUN_TEST(test_forgotten);", True),
        ('"unity.h"', '"unity.h"\n#include <math.h>', True),
        ("return UNITY_END();", "return 0;", False),
        ("2 * n", "2", False),
    ],
)
def test_main_may_list_more_tests_and_nothing_else(old, new, is_safe):
    before = UNITY.replace("static void test_forgotten(void) { TEST_ASSERT(0); }", "")
    after = (UNITY if "forgotten" in new else before).replace(old, new)

    change = FileChange("tests/a.c", before.encode(), after.encode())
    assert (not list(check_support_code([change], ()))) == is_safe


def test_cmakes_commands_for_tests_go_with_the_tests():
    new_code = LISTS.replace("cart.c", "cart.c tax.c")
    head = new_code.replace("name cart", "name cart fees").replace("tax.c)\nadd_t", "vat.c)\nadd_t")

    red = splice_tests("CMakeLists.txt", LISTS.encode(), head.encode()).decode()
    kept = splice_tests("CMakeLists.txt", head.encode(), LISTS.encode()).decode()

    def list_words(text):
        return text.replace("# add_test(NAME none)", "").split()

    assert list_words(red) == list_words(head.replace("cart.c tax.c", "cart.c"))
    assert list_words(kept) == list_words(new_code)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("1.0", "1.1", "version"),
        ("tests/tax.c", "tests/tax.c tests/vat.c", "tests"),
        ("COMMAND checks", "COMMAND checks -n", "`add_test(NAME tax COMMAND checks)` is gone"),
        ("cart.c", "cart.c tax.c", "`add_library` changes"),
        ("install", "set_tests_properties(tax PROPERTIES WILL_FAIL 1)\ninstall", "`set_tests_"),
    ],
)
def test_only_the_version_and_more_tests_are_routine_in_cmakes_lists(old, new, expected):
    change = FileChange("CMakeLists.txt", LISTS.encode(), LISTS.replace(old, new).encode())
    sides = (read_manifest(change.path, side) for side in (change.old, change.new))

    *_, last = compare_manifests(change, *sides, {}, has_linter=False)

    assert (last.kind if isinstance(last, RoutineEdit) else last.why).startswith(expected)


def test_cmakes_option_for_tests_is_switched_on_and_an_oddly_named_test_is_declared():
    options = "".join(f'option({n} "" OFF)\n' for n in ("SHOP_BUILD_TESTS", "SHOP_FUZZ_TESTS"))
    lists = f"{options}add_executable(xmltest xmltest.cpp)\nadd_test(NAME a COMMAND xmltest)"

    [project] = detect({"CMakeLists.txt": lists, "xmltest.cpp": ""})

    assert " -DSHOP_BUILD_TESTS=ON &&" in project.check.run
    assert "FUZZ" not in project.check.run
    assert (project.check.tests, project.setup) == (("xmltest.cpp",), "")


@pytest.mark.parametrize(
    ("lines", "options"),
    [
        ("if(ENABLE_TESTS AND NOT ENABLE_COVERAGE)", ["-DENABLE_TESTS=ON"]),
        ("if(NOT SKIP_TESTS)", []),
        ("if(TARGET shop_tests OR TEST a)", []),
        ("set(WITH_TESTS ${IS_TOP})\nif(WITH_TESTS)", []),
    ],
)
def test_a_switch_for_tests_needs_no_declaration(lines, options):
    lists = f"{lines}\nadd_test(NAME a COMMAND a)\nendif()"

    [project] = detect({"CMakeLists.txt": lists, "a.c": ""})

    assert [word for word in project.check.run.split() if word.endswith("=ON")] == options


def test_what_cmake_downloads_is_fetched_by_setup():
    fetch = "FetchContent_Declare(gtest URL https://code.example.com/gtest.zip)\n"

    [project] = detect({"CMakeLists.txt": fetch + LISTS})

    assert project.hosts == ("code.example.com",)
    assert "cmake -S ." in project.setup


@pytest.mark.parametrize(
    ("makefile", "command"),
    [
        ("test: a.c\n\tcc -o $@ a.c\n\t./$@\n", "make test"),
        ("test: a.c\n\tcc -o test a.c\n", "make test && ./test"),
        ("test: a.c\n\tcc -o $@ a.c\ncheck: test\n\t./test\n", "make check"),
    ],
)
def test_the_make_target_is_one_that_runs_the_tests(makefile, command):
    [project] = detect({"Makefile": makefile})

    assert project.check.run.endswith(f"&& {command}")
    assert project.check.report == "none"


def test_a_build_may_stand_among_the_tests_and_register_none_of_its_programs():
    lists = "add_executable(cart_test a.c)\nadd_executable(demo b.c)"

    [plain] = detect({"test/CMakeLists.txt": lists, "cart.h": ""})
    [registered] = detect({"tests/CMakeLists.txt": LISTS, "cart.h": ""})

    assert (plain.check.report, "cmake -S test " in plain.check.run) == ("none", True)
    assert plain.check.run.endswith('"$(nproc)" --target cart_test && ~/build/cart_test')
    assert (registered.check.report, "cmake -S tests " in registered.check.run) == ("ctest", True)


@pytest.mark.parametrize(
    "more",
    [
        {"CMakeLists.txt": "add_executable(a_test a.c)\nadd_executable(${X}_test b.c)"},
        {"tests/CMakeLists.txt": "add_executable(b_test b.c)"},
    ],
)
def test_test_programs_are_not_run_by_name_if_some_would_be_left_out(more):
    assert detect({"CMakeLists.txt": "add_executable(a_test a.c)"} | more) == []


def test_a_makefile_in_a_project_of_another_language_is_not_taken_for_cs():
    assert detect({"Makefile": "test:\n\ttox\n", "a.py": "", "b.py": ""}) == []


def test_generated_documentation_and_a_vendored_frameworks_scripts_are_no_projects():
    others = ("docs/a.js", "docs/b.js", "tests/unity/test/spec/a_spec.rb", "cart.h")

    found = detect(dict.fromkeys(others, "") | {"CMakeLists.txt": LISTS})

    assert [project.name for project in found] == ["CTest"]


def test_deeply_nested_blocks_for_tests_are_still_taken_whole():
    source = b"project(a)\n" + b"if(BUILD_TESTING)\n" * 2000 + b"endif()\n" * 2000

    assert split_code_and_tests("CMakeLists.txt", source).code.strip() == b"project(a)"
