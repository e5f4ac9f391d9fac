import re

import pytest

from harness.checks.canary import PlantedFailingTests, insert_canary
from harness.config.repo_config import Check
from harness.languages.catalog import find_tests, parse
from harness.tickets.evidence import CheckResult, TestResult

TAP = Check(name="tests", run="run", report="tap")


@pytest.mark.parametrize(
    ("path", "source", "failures"),
    [
        ("test_a.py", "def test_a():\n    f()", ["assert N == N"]),
        (
            "test_a.py",
            "class A(B):\n\tdef test_a(self):\n\t\tself.assertEqual(f(), 1)\n"
            "\tdef test_b(self):\n\t\tself.assertIn(1, f())\n",
            ["self.assertEqual(N, N)", "self.assertIn(N, [N])"],
        ),
        (
            "a.test.ts",
            "describe('a', () => { test('b', () => expect(f()).toBe(1))\n"
            "it('c', () => { assert.deepEqual(f(), [1]) }) })",
            ["expect(N).toBe(N);", "assert.deepEqual(N, N);"],
        ),
        (
            "a.test.ts",
            "import { strictEqual } from 'node:assert';\n"
            "it('a', () => { strictEqual(f(), 1); fc.assert(p(() => equal(g(), 2))) })",
            ["strictEqual(N, N);"],
        ),
        ("a.test.js", "it('a', () => f())", ['throw new Error("expected N to be N");']),
        (
            "a_test.go",
            "package a\nfunc TestA(t *testing.T) { t.Fatal() }\n",
            ['t.Errorf("got %d, want %d", N, N)'],
        ),
        (
            "src/a.rs",
            "mod tests { #[test] fn a() { assert!(f()); assert_eq!(g(), 1) } }",
            ["assert!(N == N);", "assert_eq!(N, N);"],
        ),
    ],
)
def test_a_canary_stands_beside_its_neighbour_and_fails_in_each_way_that_its_file_asserts(
    path, source, failures
):
    before = find_tests(path, source.encode())

    planted = insert_canary(source.encode(), before[0], "zebra")

    after = find_tests(path, planted)
    canaries = [test for test in after if "zebra" in test.name.lower()]
    assert not parse(path, planted).has_error
    assert [test.text for test in after if test not in canaries] == [test.text for test in before]
    assert {test.scope for test in canaries} == {before[0].scope}
    assert len({test.name for test in canaries}) == len(failures)
    lines = [line.strip() for test in canaries for line in test.text.splitlines()]
    assert [re.sub(r"\d+", "N", line) for line in lines if re.search(r"\d", line)] == failures


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("test_a.py", "class A:\n    @staticmethod\n    def test_a(): pass"),
        ("a.test.js", "it.each([1])('a', n => {})"),
        ("a.test-d.ts", "it('is only compiled', () => {})"),
        ("a.test.js", "it.skip('a', () => {})"),
        ("a.test.js", "cases.forEach(c => it('a', () => {}))"),
        ("a.test.js", "if (x) it('a', () => {}); else f()"),
        ("a_test.go", "package a\nfunc FuzzA(f *testing.F) {}\n"),
    ],
)
def test_no_canary_goes_where_a_plain_test_could_not(path, source):
    assert [test.can_have_neighbour for test in find_tests(path, source.encode())] == [False]


@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        (["failed", "failed"], "failed"),
        (["failed", "passed"], "passed"),
        (["skipped", "failed"], "failed"),
        (["skipped"], "skipped"),
        ([], None),
    ],
)
def test_canaries_are_taken_out_of_a_result_and_one_that_passes_speaks_for_all(outcomes, expected):
    real = TestResult(suite="", name="TestAdd", outcome="passed")
    seen = [TestResult(suite="", name=f"TestZebra{n}", outcome=o) for n, o in enumerate(outcomes)]

    result = PlantedFailingTests("tree", ["zebra"]).extract_from(
        CheckResult(status=1, tests=(real, *seen)), TAP
    )

    assert (result.tests, result.canaries) == ((real,), (expected,))


@pytest.mark.parametrize(("status", "expected"), [(0, "passed"), (1, "failed")])
def test_with_no_report_the_exit_status_speaks_for_the_canary(status, expected):
    result = PlantedFailingTests("tree", ["zebra"]).extract_from(
        CheckResult(status=status), TAP.replace(report="none")
    )

    assert result.canaries == (expected,)
