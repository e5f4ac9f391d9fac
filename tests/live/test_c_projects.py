"""The real CMake, CTest, Make and ccache, with the commands that `init` writes."""

import pytest

from forge_agent.red_proof import prove_red
from harness.checks.missing_tests import count_tests
from harness.workspaces.build_cache import BUILD_CACHE
from sentinel.verification import verify_change
from tests.bench import ReviewBench, notes, outcome
from tests.live.compiled import C_TEST, C, add_config, edit, make_c_project, register
from tests.live.test_review_runners import contract_naming
from tests.packages import Registry, tarred
from tests.programs import program
from tests.sandboxes import policy

FIX = (C, "return n;", "return n < 0 ? -n : n;")
TRIPLE = [(C, "int triple(int n) {\n    return 3 * n;\n}"), ("sizes.h", "int triple(int n);")]


def add_test(assertion):
    return [
        (C_TEST, f"static void test_more(void) {{\n    assert({assertion});\n}}"),
        (C_TEST, "    return 0;", "    test_more();\n    return 0;"),
    ]


@pytest.fixture
def review(tmp_path):
    def review(kind, *edits, **new_files):
        files = make_c_project(kind)
        bench = ReviewBench(tmp_path, add_config(files), [])
        return bench.review(edit(files, *edits) | {f"{n}.c": text for n, text in new_files.items()})

    return review


def get_messages(review):
    return " ".join(finding.message for finding in review.findings)


def test_googletests_cases_are_told_apart_inside_one_program(review):
    test = ("sizes_test.cc", "TEST(Sizes, DropsSigns) {\n  EXPECT_EQ(size(-2), 2);\n}")

    found = review("google", FIX, test)

    assert (found.verdict, found.findings) == ("approve", [])
    assert [(c.canary, c.passed, c.turned_green) for c in found.checks] == [("caught", 2, 1)]


def test_what_cmake_downloads_in_setup_serves_the_check_and_discovered_cases_stay_single(tmp_path):
    with Registry(tmp_path / "files").running() as server:
        server.put("rates.tar.gz", tarred({"rates/CMakeLists.txt": "add_library(rates INTERFACE)"}))
        fetch = (
            f"include(FetchContent)\nFetchContent_Declare(rates URL {server.url}/rates.tar.gz)\n"
        )
        fetch += "FetchContent_MakeAvailable(rates)\ninclude(GoogleTest)\nadd_library"
        added = ("add_test(NAME sizes COMMAND sizes_test)", "gtest_discover_tests(sizes_test)")
        files = make_c_project("google")
        files |= edit(files, ("CMakeLists.txt", "add_library", fetch), ("CMakeLists.txt", *added))
        bench = ReviewBench(tmp_path, add_config(files), [])
        bench.policy = policy(mounts=[], egress=[server.host])
        trees = bench.compare({"README.md": "Sizes"})

        result = bench.runner(trees).run(trees.config.checks[0], trees.base_tree, trees.base, "it")

    assert [(test.id, test.outcome) for test in result.tests] == [("Sizes.Keeps", "passed")]
    assert server.asked == ["/rates.tar.gz"]


def test_a_test_that_does_not_link_on_the_base_is_held_to_mutants(review):
    found = review("plain", *TRIPLE, *add_test("triple(2) == 6"))

    assert outcome(found) == ("approve", set())
    assert [(check.canary, check.turned_green) for check in found.checks] == [("caught", 1)]
    assert "does not report test_keeps, test_more by name" in get_messages(found)


def test_such_a_test_that_checks_no_result_needs_a_person(review):
    found = review("plain", *TRIPLE, *add_test("triple(2) != 0"))

    assert outcome(found) == ("needs_human", {"untested-change"})


def test_a_new_program_is_built_on_the_bases_code_and_left_out_with_the_bases_tests(review):
    source = '#include <assert.h>\n#include "sizes.h"\nint main(void) { assert(size(-2) == 2); }\n'
    lists = ("CMakeLists.txt", register("signs", "test_signs.c"))

    found = review("plain", FIX, lists, test_signs=source)

    assert outcome(found) == ("approve", set())
    assert "red-by-import" not in notes(found)


def test_a_test_inside_a_failing_program_is_frozen_and_counts_as_unobserved(tmp_path):
    files = make_c_project("plain")
    bench = ReviewBench(tmp_path, add_config(files), [])
    trees = bench.compare(edit(files, FIX, *add_test("size(-2) == 2")))
    contract, runner = contract_naming(["sizes", f"{C_TEST}::test_more"]), bench.runner(trees)

    proof, _ = prove_red(trees, runner, contract, None)
    found = verify_change(trees, runner, contract)

    assert (proof.failing, list(proof.frozen)) == (("sizes",), [f"{C_TEST}::test_more"])
    assert [row.result for row in found.criteria] == ["met", "unobserved"]
    census = count_tests(
        trees, {"tests": runner.get_cached(trees.config.checks[0], trees.head_tree)}
    )
    assert (census.defined, census.missing, len(census.unnamed)) == (0, [], 2)


def test_a_flag_that_turns_assertions_off_is_caught_by_the_canary(review):
    flag = ("CMakeLists.txt", "add_library", "add_compile_definitions(NDEBUG)\nadd_library")

    found = review("plain", flag, *add_test("size(-2) == 2"))

    assert outcome(found) == ("reject", {"runner-subverted"})


def test_with_make_the_review_says_what_an_exit_status_cannot_show(review):
    found = review("make", *TRIPLE, *add_test("triple(2) == 6"))

    assert outcome(found) == ("approve", set())
    assert [check.canary for check in found.checks] == ["caught"]
    assert "has no per-test report" in get_messages(found)
    assert "no mutant is tried" in get_messages(found)


def test_ccache_serves_what_is_unchanged_and_notices_a_header_that_hides_another(tmp_path):
    program("ccache")
    files = {
        "Makefile": "test:\n\tcc -Ifirst -Isecond -c test.c && cc test.o -o it && ./it\n"
        "\tccache --print-stats | grep preprocessed_cache_hit\n",
        "test.c": "#include <vat.h>\nint main(void) { return VAT != 20; }\n",
        "second/vat.h": "#define VAT 20\n",
    }
    bench = ReviewBench(tmp_path, add_config(files), [])

    def run(changes):
        trees = bench.compare({"README.md": "Rates"} | changes)
        tree = trees.head_tree if changes else trees.base_tree
        return bench.runner(trees).run(trees.config.checks[0], tree, trees.base, "a tree")

    assert run({}).output.endswith("preprocessed_cache_hit\t0")
    assert list(bench.settings.folder(BUILD_CACHE).glob("*/*.tar"))
    assert run({"notes": "None"}).output.endswith("preprocessed_cache_hit\t1")
    assert run({"first/vat.h": "#define VAT 21\n"}).status == 2
