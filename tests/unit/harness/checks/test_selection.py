"""A selection becomes options for the runner, wherever that is started, and hidden files."""

import json
import shlex

import pytest

from harness.base.settings import Settings
from harness.checks.invocation import Invocation
from harness.checks.selection import Selection, choose_hidden_files, narrow_check
from harness.config.repo_config import Check, RepoConfig
from harness.hosts.local import LocalCodeHost
from harness.languages.catalog import find_tests
from harness.tickets.evidence import TestResult
from tests.repository import Repository


def invoke(run, files=None):
    return Invocation.find(Check(name="tests", run=run), lambda path: (files or {}).get(path, ""))


def select(run, names, files=None):
    tests = [TestResult(suite="", name=name, outcome="passed") for name in names]
    return invoke(run, files).select(sorted(Selection.of_results(tests).names), (files or {}).get)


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
        ("sh -c 'pytest -q'", ["a", "b"], "sh -c 'pytest -q'"),
        ("cargo test 2>&1 | tee log", ["a"], "cargo test -- --exact a 2>&1 | tee log"),
        ("pytest -q; echo pytest is done", ["a"], "pytest -k a -q; echo pytest is done"),
        ("pytest", ["a" * 60_000], "pytest"),
    ],
)
def test_each_runner_is_told_in_its_own_way_which_tests_to_run(run, names, expected):
    assert shlex.split(select(run, names)[0].run) == shlex.split(expected)


def package(**scripts):
    return json.dumps({"scripts": scripts}, indent=2)


@pytest.mark.parametrize(
    ("run", "path", "before", "after"),
    [
        (
            "npm test",
            "package.json",
            package(test="npm run lint && npm run unit", lint="eslint", unit="mocha -R tap"),
            package(
                test="npm run lint && npm run unit",
                lint="eslint",
                unit="mocha '--grep=(^| )(a)$' -R tap",
            ),
        ),
        (
            "make test",
            "Makefile",
            "bench:\n\tgo test -bench .\ntest: build\n\t@go test ./...\n",
            "bench:\n\tgo test -bench .\ntest: build\n\t@go test -run '^(a)$$' ./...\n",
        ),
        (
            "./ci/test.sh",
            "ci/test.sh",
            'pip install pytest\npytest "$@"\n# or pytest -x\n',
            'pip install pytest\npytest -k a "$@"\n# or pytest -x\n',
        ),
    ],
)
def test_a_runner_behind_a_wrapper_is_told_in_the_wrapper(run, path, before, after):
    check, files = select(run, ["a"], {path: before})

    assert (check.run, files) == (run, {path: after.encode()})


@pytest.mark.parametrize(
    ("run", "files", "alone"),
    [
        ("pytest -q", {}, True),
        ("make test", {"Makefile": "test:\n\tpytest\n"}, True),
        ("npm test", {"package.json": package(test="jest")}, True),
        ("sh t.sh", {"t.sh": "#!/bin/sh\nset -e\npytest\n"}, True),
        ("pytest && ruff check", {}, False),
        ("python run.py", {}, False),
        ("make test", {"Makefile": "test: lint\n\tpytest\nlint:\n\truff check\n"}, False),
        ("make lint test", {"Makefile": "test:\n\tpytest\nlint:\n\truff check\n"}, False),
        ("npm test", {"package.json": package(test="jest", posttest="eslint")}, False),
    ],
)
def test_it_is_known_whether_more_than_the_runner_can_fail(run, files, alone):
    assert invoke(run, files).runs_only_the_runner is alone


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("describe('a', () => { it('b', () => {}) })", {"b"}),
        ("test('a', (t) => { t.test('b', () => {}) })", {"a", "b"}),
        ("test.each([1])('adds %i', () => {})", set()),
        ("it(`adds ${n}`, () => {})", set()),
    ],
)
def test_tests_are_selected_by_name_only_if_the_source_shows_it(source, names):
    selection = Selection.of_definitions(find_tests("a.test.js", source.encode())[:1])

    assert (selection.files, {name.title for name in selection.names}) == ({"a.test.js"}, names)


def hidden(selected, sources, commands="pytest"):
    candidates = [path for path in sources if "helper" not in path]
    texts = {path: text.encode() for path, text in sources.items()}
    return choose_hidden_files(candidates, [selected], texts, commands)


def test_a_file_stays_if_anything_that_stays_refers_to_it():
    sources = {
        "tests/test_a.py": "from tests.test_b import Base",
        "tests/test_b.py": "import test_c",
        "tests/test_c.py": "",
        "tests/test_heir.py": "from .test_a import Case",
        "tests/helper.py": "import test_d",
        "tests/test_d.py": "",
        "tests/test_named.py": "",
        "tests/test_other.py": "import test_more",
        "tests/test_more.py": "",
    }

    assert hidden("tests/test_a.py", sources, "pytest tests/test_named.py tests") == [
        "tests/test_more.py",
        "tests/test_other.py",
    ]


def test_a_go_package_stays_whole():
    sources = dict.fromkeys(("a/x_test.go", "a/y_test.go", "a/b/z_test.go"), "")

    assert hidden("a/x_test.go", sources, "go test ./...") == ["a/b/z_test.go"]


def test_a_folder_that_the_command_names_is_not_emptied():
    sources = dict.fromkeys(("unit/a.test.js", "unit/b.test.js", "e/c.test.js", "e/d.test.js"), "")

    assert hidden("unit/a.test.js", sources, "mocha unit ./e/*.js") == [
        "e/d.test.js",
        "unit/b.test.js",
    ]


def test_changed_run_names_the_files_from_its_folder_unless_they_are_too_many(tmp_path):
    repository = Repository(tmp_path / "repo", {"web/a.test.js": "", "web/data.js": ""})
    host = LocalCodeHost(Settings({"OPENFLOWS_HOME": str(tmp_path)}), str(repository.path))
    check = Check(name="web", run="jest", cwd="web", changed_run="jest {changed}")

    def narrow(paths):
        tree = host.fetch("trunk")
        found = narrow_check(check, Selection.of_files(paths), host.mirror, tree, RepoConfig())
        return found.check.run, list(found.files)

    assert narrow(["web/a b.js", "web/-c.js", "api/d.js"]) == ("jest ./-c.js './a b.js'", [])
    assert narrow(["website/a.js"]) == ("jest", ["web/a.test.js"])
    assert narrow([f"web/{n}.test.js" for n in range(9000)]) == ("jest", ["web/a.test.js"])
