"""FOLDED: needs a docstring."""

import shlex

import pytest

from harness.checks.selection import insert_skips, select_files, select_tests
from harness.config.repo_config import Check
from harness.languages.catalog import find_tests
from harness.tickets.evidence import TestResult


def narrowed(run, *names):
    tests = [TestResult(suite="", name=name, outcome="passed") for name in names]
    return shlex.split(select_tests(Check(name="tests", run=run), tests).run)


@pytest.mark.parametrize(
    ("run", "names", "expected"),
    [
        (
            "python -m pytest -q",
            ["test_b[1]", "test_a"],
            "python -m pytest -k 'test_a or test_b' -q",
        ),
        ("python -m unittest discover", ["test_a"], "python -m unittest discover -k*.test_a"),
        ("go test ./...", ["TestA/x", "TestA/y"], "go test -run '^(TestA)$' ./..."),
        ("npx jest --ci", ["a (b) #2"], r"npx jest '--testNamePattern=(^| )(a \(b\))$' --ci"),
        ("vitest run", ["a > b"], "vitest run '--testNamePattern=(^| )(a (> )?b)$'"),
        ("mocha", ["it's; $x"], r"""mocha '--grep=(^| )(it'"'"'s; \$x)$'"""),
        ("node --test t/", ["a > b"], "node --test '--test-name-pattern=^(a > b|b)$' t/"),
        ("cargo test --test api", ["m::a"], "cargo test --test api -- --exact m::a"),
        ("cargo test -- -q", ["src/lib.rs - add #2"], "cargo test -- -q add"),
        ("make test", ["a"], "make test"),
        ("cargo test | tee log", ["a"], "cargo test | tee log"),
    ],
)
def test_each_runner_is_told_in_its_own_way_which_tests_to_run(run, names, expected):
    assert narrowed(run, *names) == shlex.split(expected)


def test_changed_files_are_named_from_the_check_s_folder():
    check = Check(name="web", run="jest", cwd="web", changed_run="jest {changed}")

    assert (
        select_files(check, ["web/a b.js", "web/-c.js", "api/d.js"]).run
        == "jest './a b.js' ./-c.js"
    )
    assert select_files(check, ["website/a.js"]) is None
    assert select_files(check.replace(changed_run=""), ["web/a.js"]) is None


SKIP = '@__import__("unittest").skip("excused")'


@pytest.mark.parametrize(
    ("path", "marked"),
    [
        ("test_a.py", f"<{SKIP}\n>def test_a():\n    f()\n<{SKIP}\n>def test_b():\n    f()\n"),
        ("test_a.py", f"class T:\n    <{SKIP}\n    >@slow\n    def test_a(self):\n        f()\n"),
        ("a.test.js", "describe('a', function () { it<.skip>('b', function () {}) })"),
        ("a.test.ts", "test<.skip>.each([1])('b', function () {})"),
        ("a_test.go", "package a\nfunc TestA(x *testing.T) {<\n\tx.Skip()>\n\tf()\n}\n"),
        ("a_test.go", "package a\nfunc TestA(t *testing.T) {<\n\tt.Skip()\n> f() }\n"),
        ("a_test.go", "package a\nfunc ExampleA() { f() }\n"),
        ("tests/a.rs", "mod m {\n    <#[ignore]\n    >#[test]\n    fn a() {}\n}\n"),
    ],
)
def test_each_language_has_its_way_to_skip(path, marked):
    """What is to be inserted stands in angle brackets."""
    parts = marked.replace(">", "<").split("<")
    source = "".join(parts[::2]).encode()

    assert insert_skips(source, find_tests(path, source)).decode() == "".join(parts)
