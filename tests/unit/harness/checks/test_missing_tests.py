"""Which of the tests that the source defines a run has left out."""

import pytest

from harness.base.settings import Settings
from harness.checks.change_trees import ChangeTrees
from harness.checks.missing_tests import count_tests
from harness.config.repo_config import Check, RepoConfig
from harness.hosts.local import LocalCodeHost
from harness.tickets.evidence import CheckResult, TestResult
from tests.repository import Repository

REPORTING = Check(name="tests", run="run-tests {report}", report="junit")
FILES = {
    "tests/test_a.py": "class A:\n def test_one(self): pass\n @expand(CASES)\n def test_each(s): 0",
    "tests/helpers.py": "def test_data(): pass",
    "examples/test_b.py": "def test_example(): pass",
    "a.test.js": "test('outer', t => { t.test('inner', () => {}) }); it(`is ${n}`, () => {});",
    "a_test.go": "package a\nfunc TestA(t *testing.T) {}\nfunc ExampleA() {}\nfunc Tester() {}",
    "src/lib.rs": "#[rstest]\n#[case(1)]\nfn adds(#[case] n: i32) {}",
}
ALL = ["test_one", "test_each_0_two", "inner", "TestA", "adds::case_1"]


@pytest.fixture(scope="module")
def count(tmp_path_factory):
    folder = tmp_path_factory.mktemp("census")
    repository = Repository(folder / "repo", FILES)
    host = LocalCodeHost(Settings({"OPENFLOWS_HOME": str(folder)}), str(repository.path))
    tip = host.fetch("trunk")

    def after_running(names, *others, outcome="passed"):
        tests = tuple(TestResult(suite="", name=name, outcome=outcome) for name in names)
        results = {check.name: CheckResult(status=0) for check in others}
        results["tests"] = CheckResult(status=0, tests=tests)
        config = RepoConfig(checks=(REPORTING, *others))
        return count_tests(ChangeTrees(host.mirror, config, tip, tip), results)

    return after_running


@pytest.mark.parametrize("outcome", ["passed", "failed", "skipped"])
def test_helpers_examples_and_generated_names_are_not_missed(count, outcome):
    census = count(ALL, outcome=outcome)

    assert (census.defined, census.missing, census.lacks_many) == (5, [], False)


def test_the_files_that_lack_most_are_named_first(count):
    census = count(["inner", "adds::case_1"])

    assert census.lacks_many
    assert census.describe() == (
        "The checks run only 2 of the 5 tests found in the source. "
        "The others guard nothing, and are in tests/test_a.py (2), a_test.go (1)."
    )


@pytest.mark.parametrize(
    ("run", "missing"),
    [("go test ./...", ["inner"]), ("make test", []), ("ruff check", ["inner", "TestA"])],
)
def test_what_a_check_with_no_report_may_run_is_not_missed(count, run, missing):
    census = count(set(ALL) - {"inner", "TestA"}, Check(name="other", run=run))

    assert [test.name for test in census.missing] == missing
