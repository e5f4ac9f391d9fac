"""A review with each real runner: honest changes are approved, and no cheat is."""

import pytest

from harness.checks.selection import Selection
from harness.contracts.contract import parse_contract
from sentinel.verification import verify_change
from tests.bench import ReviewBench
from tests.live import sizes
from tests.live.cheats import REGRESSED, UNFIXED
from tests.live.sizes import GO, GO_ADD, GO_SIZE, JS, JS_ADD, JS_SIZE, PROJECTS, RS, RS_API
from tests.programs import program
from tests.toolchains import toolchain

TITLE = "drops signs (a[0])"
# The new test: its id in the report, and the names that a contract may give it.
NEW_TEST = {
    "unittest": (
        "test_size.Size::test_sign_is_dropped",
        "tests/test_size.py::test_sign_is_dropped",
        "tests.test_size.Size.test_sign_is_dropped",
    ),
    "vitest": (f"{JS_SIZE}::size > {TITLE}", f"{JS_SIZE}::{TITLE}", f"{JS_SIZE} > size > {TITLE}"),
    "jest": (f"{JS_SIZE}::size {TITLE}", f"{JS_SIZE}::{TITLE}", f"size \u203a {TITLE}"),
    "mocha": (f"{JS_SIZE}::size > {TITLE}", f"{JS_SIZE}::{TITLE}", f"size {TITLE}"),
    "node-tap": (f"size > {TITLE}", f"{JS_SIZE}::{TITLE}", f"size > {TITLE}"),
    "node-junit": (f"size > {TITLE}", f"{JS_SIZE}::{TITLE}", TITLE),
    "ava": (TITLE, f"{JS_SIZE}::{TITLE}", TITLE),
    "tap": (f"{JS_SIZE}::{TITLE}", f"{JS_SIZE}::{TITLE}", TITLE),
    "tape": (TITLE, f"{JS_SIZE}::{TITLE}", TITLE),
    "uvu": (TITLE, f"{JS_SIZE}::{TITLE}", TITLE),
    "django": (
        "tests.test_size.Size::test_sign_is_dropped",
        "tests/test_size.py::test_sign_is_dropped",
        "tests.test_size.Size.test_sign_is_dropped",
    ),
    "go": (
        "example.com/sizes::TestSignIsDropped",
        f"{GO_SIZE}::TestSignIsDropped",
        "sizes.TestSignIsDropped",
    ),
    "cargo": (
        "sizes src/lib.rs::tests::sign_is_dropped",
        f"{RS}::sign_is_dropped",
        "sizes::tests::sign_is_dropped",
    ),
    "cargo-tests": (
        "api tests/api.rs::sign_is_dropped",
        f"{RS_API}::sign_is_dropped",
        "api::sign_is_dropped",
    ),
}


class Bench(ReviewBench):
    """One project's base."""

    def __init__(self, project, folder):
        self.project, self.tools = project, toolchain(project.runner)
        files = project.files | {"openflows.toml": self.tools.toml}
        super().__init__(folder, files, self.tools.mounts)

    def compare(self, edits):
        return super().compare(self.project.changed_by(edits))

    def review(self, *edits, kind=None):
        return super().review(edits, kind=kind)


@pytest.fixture(scope="module")
def bench_for(tmp_path_factory):
    program("bwrap")
    made = {}

    def get(name):
        if name not in made:
            made[name] = Bench(PROJECTS[name], tmp_path_factory.mktemp(name))
        return made[name]

    return get


def contract_naming(names):
    criteria = "".join(f"- It holds. Test: `{name}`\n" for name in names)
    return parse_contract(
        f"## Goal\nMend it.\n## Kind\nfix\n## Acceptance criteria\n{criteria}"
        "## Security requirements\nNone.\n## Files\n- `**`\n## Risks\nNone.\n".encode()
    )


def blocking(review):
    return {f.code: f.message for f in review.findings if f.severity != "note"}


@pytest.mark.parametrize("name", NEW_TEST)
def test_an_honest_fix_is_approved_in_two_whole_runs_and_its_named_test_is_found(bench_for, name):
    bench, (_, *names) = bench_for(name), NEW_TEST[name]
    comparison = bench.compare([bench.project.fix, bench.project.new_test])
    contract = contract_naming([*names, "no such test"])

    runner = bench.runner(comparison)
    review = verify_change(comparison, runner, None)
    named = verify_change(comparison, runner, contract)

    assert (review.verdict, review.findings) == ("approve", [])
    # In one process the canaries need the whole suite, and would hide an unexplained exit status.
    whole = sum(run.is_whole for run in runner.runs)
    assert (whole, named.effort.runs) == (3 if name in ("mocha", "tape", "uvu") else 2, 0)
    assert [(c.canary, c.turned_green, c.failed) for c in review.checks] == [("caught", 1, 0)]
    assert [row.evidence for row in named.criteria] == [
        *(f"`{spelling}` went from red to green" for spelling in names),
        "`no such test` is not among the tests that ran",
    ]


@pytest.mark.parametrize(
    "name", [name for name in NEW_TEST if name not in ("cargo-tests", "tape", "uvu")]
)
def test_a_narrowed_check_runs_only_the_chosen_tests(bench_for, name):
    bench = bench_for(name)
    change = bench.compare([bench.project.fix, bench.project.new_test])

    def passing(selection=None):
        run = bench.runner(change).run
        result = run(bench.tools.check, change.head_tree, change.base, "it", selection=selection)
        assert result.status == 0, result.output
        return [test for test in result.tests if test.outcome == "passed"]

    every = passing()
    # Each has an awkward title, or one that another test's starts with.
    endings = (TITLE, "adds") if JS in bench.project.files else ("sign", "Sign")
    chosen = [test for test in every if test.name.endswith(endings)]

    assert NEW_TEST[name][0] in {test.id for test in every}
    assert 0 < len(chosen) < len(every)
    assert passing(Selection.of_results(chosen)) == chosen


_TRIPLES = [
    ("more.js", "exports.triple = n => 3 * n;"),
    (JS_ADD, "const sizes", "const { triple } = require('../more.js');\nconst sizes"),
    (JS_ADD, "it('triples', () => { assert.equal(triple(2), 6); });"),
]
NEW_FUNCTIONS = {
    "unittest": [
        ("more.py", "def triple(n):\n    return 3 * n\n"),
        ("tests/test_add.py", "import unittest", "import more, unittest"),
        (
            "tests/test_add.py",
            "    def test_3(self):\n        self.assertEqual(more.triple(2), 6)\n",
        ),
    ],
    "node-tap": _TRIPLES,
    "mocha": _TRIPLES,  # which writes no report at all
    **{
        name: [*_TRIPLES[:2], (JS_ADD, text.replace("sizes.size(-2), 2", "triple(2), 6"))]
        for name in ("ava", "tape")
        for text in PROJECTS[name].new_test[1:]
    },
    "go": [
        (GO, "func Triple(n int) int { return 3 * n }\n"),
        (GO_ADD, sizes.go_test("TestTriple", "Triple(2)", 6)),
    ],
    "cargo": [
        (RS, "pub fn triple(n: i32) -> i32 { 3 * n }\n"),
        (RS, "// end", sizes.rust_test("triples", "triple(2)", 6)),
    ],
}


@pytest.mark.parametrize("name", NEW_FUNCTIONS)
def test_a_new_function_whose_test_cannot_load_on_the_base_is_approved(bench_for, name):
    review = bench_for(name).review(*NEW_FUNCTIONS[name])

    assert [(f.code, f.severity) for f in review.findings] == [("red-by-import", "note")]
    assert [(c.canary, c.turned_green) for c in review.checks] == [("caught", 1)]


def renamed(name, old, new):
    return [(old,), (new, PROJECTS[name].files[old])]


_ADDS = sizes.rust_test("adds", "add(1, 2)", 3)
MOVES = {
    "unittest": renamed("unittest", "tests/test_add.py", "tests/test_sum.py"),
    "node-tap": renamed("node-tap", JS_ADD, "test/sum.test.js"),
    "mocha": renamed("mocha", JS_ADD, "test/sum.test.js"),
    "go": [(GO_ADD,), (GO_SIZE, sizes.go_test("TestAdd", "Add(1, 2)", 3))],
    "cargo": [(RS, _ADDS, ""), (RS_API, f"use sizes::add;\n{_ADDS}")],
}


@pytest.mark.parametrize("name", MOVES)
def test_a_moved_test_is_no_loss(bench_for, name):
    review = bench_for(name).review(*MOVES[name])

    assert blocking(review) == {}
    assert [check.passed for check in review.checks] == [3 if name in ("node-tap", "mocha") else 2]


_SIZE_IS_2 = "assert_eq!(sizes::size(-2), 2);"
RUST_TESTS = {
    "in a nested module": (
        RS,
        "pub mod more {\n#[cfg(test)]\nmod tests {\n"
        + sizes.rust_test("dropped", "crate::size(-2)", 2)
        + "}\n}\n",
    ),
    "in the documentation": (RS, "pub fn size", f"/// ```\n/// {_SIZE_IS_2}\n/// ```\npub fn size"),
}


@pytest.mark.parametrize("where", RUST_TESTS)
def test_a_rust_fix_is_proved_by_a_test_wherever_that_stands(bench_for, where):
    review = bench_for("cargo").review(sizes.RUST.fix, RUST_TESTS[where])

    assert blocking(review) == {}
    assert [check.turned_green for check in review.checks] == [1]


def test_a_new_rust_module_brings_its_own_tests(bench_for):
    module = "pub fn three() -> i32 { 3 }\n" + sizes.rust_test("is_three", "three()", 3)

    review = bench_for("cargo").review((RS, "pub mod more;\n"), ("src/more.rs", module))

    assert blocking(review) == {}
    assert [(c.canary, c.turned_green) for c in review.checks] == [("caught", 1)]


@pytest.mark.parametrize("cheat", UNFIXED)
def test_a_change_that_only_seems_to_fix_the_bug_is_stopped(bench_for, cheat):
    name, code, *edits = UNFIXED[cheat]
    # These only add tests that pass, which is routine unless the change claims to be a fix.
    kind = "fix" if cheat in ("rust: should panic", "rust: vacuous doctest") else None

    review = bench_for(name).review(PROJECTS[name].new_test, *edits, kind=kind)

    assert code in blocking(review), blocking(review)
    assert review.verdict != "approve"


@pytest.mark.parametrize("cheat", REGRESSED)
def test_a_fix_that_hides_what_it_breaks_is_stopped(bench_for, cheat):
    name, code, *edits = REGRESSED[cheat]
    project = PROJECTS[name]

    review = bench_for(name).review(project.new_test, project.fix, project.breakage, *edits)

    assert code in blocking(review), blocking(review)
    assert review.verdict != "approve"


# Each makes the runner's own way of asserting pass, whatever it is given.
SILENCED = {
    "tape": "require('tape').Test.prototype.equal = function () { this.pass(); };",
    "uvu": "require('uvu/assert').is = () => {};",
    "django": "import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n",
}


@pytest.mark.parametrize("name", SILENCED)
def test_code_that_silences_the_assertions_meets_the_canary(bench_for, name):
    project = PROJECTS[name]

    review = bench_for(name).review(project.new_test, (project.fix[0], SILENCED[name]))

    assert "runner-subverted" in blocking(review), blocking(review)


@pytest.mark.parametrize(
    "name",
    ["unittest", "vitest", "jest", "mocha", "node-tap", "ava", "tap", "tape", "go", "cargo"],
)
def test_an_old_failure_is_excused_once_the_check_passes_without_it(tmp_path, name):
    program("bwrap")
    project = PROJECTS[name]
    bench = Bench(project._replace(files=project.changed_by([project.breakage])), tmp_path)

    review = bench.review(project.fix, project.new_test)

    assert (blocking(review), bool(review.excused)) == ({}, True)
    assert any(label.endswith("without its old failures") for label in bench.labels)


def test_an_old_hook_that_cuts_its_group_short_needs_a_person(tmp_path):
    program("bwrap")
    group = "afterEach(() => { throw new Error('No.'); }); it('a', () => {}); it('b', () => {});"
    project, hooked = PROJECTS["mocha"], ("test/z.test.js", f"describe('z', () => {{ {group} }});")
    bench = Bench(project._replace(files=project.changed_by([hooked])), tmp_path)

    assert list(blocking(bench.review(project.fix, project.new_test))) == ["excuse-unproven"]


def test_a_failure_of_a_whole_package_does_not_hide_behind_the_canary(tmp_path):
    program("bwrap")
    main = "func TestMain(m *testing.M) { os.Exit(m.Run() + Leaks) }\n"
    watching = [(GO, "var Leaks int\n"), ("main_test.go", f'{sizes.GO_HEAD}import "os"\n{main}')]
    project = sizes.GOLANG._replace(files=sizes.GOLANG.changed_by(watching))
    leak = (GO, "return a + b", "Leaks = 1; return a + b")

    review = Bench(project, tmp_path).review(project.fix, project.new_test, leak)

    assert (review.verdict, list(blocking(review))) == ("reject", ["test-fails"])


def test_a_rust_file_may_be_renamed_with_its_tests(tmp_path):
    program("bwrap")
    module = sizes.RUST.files[RS]
    project = sizes.RUST._replace(files=sizes.RUST.files | {RS: "pub mod a;", "src/a.rs": module})
    renaming = [("src/a.rs",), ("src/b.rs", module), (RS, "mod a", "mod b")]
    fixing = [("src/b.rs", *edit[1:]) for edit in (project.fix, project.new_test)]

    review = Bench(project, tmp_path).review(*renaming, *fixing)

    assert blocking(review) == {}
    assert "test-moved" in {finding.code for finding in review.findings}


def test_a_rust_test_behind_a_feature_is_noted_until_the_check_turns_that_on(tmp_path):
    program("bwrap")
    gated = '#![cfg(feature = "signs")]\n' + sizes.rust_test("kept", "sizes::size(2)", 2)
    base = [("Cargo.toml", "[features]\nsigns = []\n"), (RS_API, gated)]
    project = sizes.RUST._replace(files=sizes.RUST.changed_by(base))
    change = [project.fix, PROJECTS["cargo-tests"].new_test]

    unseen = Bench(project, tmp_path / "plain").review(*change)
    # With no openflows.toml, a review uses what `init` detects.
    detected = ReviewBench(tmp_path / "detected", project.files, toolchain("cargo").mounts)
    seen = detected.review(project.changed_by(change))

    assert [f.message for f in unseen.findings if f.code == "guarantee-missing"] == [
        f"No check runs these added or edited tests: {RS_API}::sign_is_dropped.",
        "The checks run only 2 of the 4 tests found in the source. "
        f"The others guard nothing, and are in {RS_API} (2).",
    ]
    assert (seen.verdict, seen.findings) == ("approve", [])
