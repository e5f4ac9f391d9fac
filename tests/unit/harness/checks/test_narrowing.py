import shlex

import pytest

from harness.checks.narrowing import select_files, select_tests
from harness.records.config import Check
from harness.records.evidence import TestResult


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
