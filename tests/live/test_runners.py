"""Each real runner, in a real sandbox: which tests its report names, and what became of them."""

import json
from collections import Counter

import pytest

from harness.checks.runner import CheckRunner
from harness.hosts.local import LocalCodeHost
from harness.languages.catalog import detect_projects
from harness.workspaces.clones import WorkspaceCloneFactory
from tests import sandboxes
from tests.programs import program
from tests.repository import Repository
from tests.toolchains import RUNNERS, toolchain

PYTEST = """
import pytest

def test_same(): pass
def test_bad(): raise ValueError("boom")
@pytest.mark.skip
def test_skip(): pass
@pytest.mark.xfail
def test_known(): assert False
@pytest.mark.parametrize("n", [1, 2])
def test_each(n): assert n == 1, "boom"

class TestOuter:
    def test_deep(self): pass

@pytest.fixture
def leaky():
    yield
    raise ValueError("boom")
def test_twice(leaky): raise ValueError("boom")
"""
UNITTEST = """
import unittest

class A(unittest.TestCase):
    def test_same(self): pass
    def test_bad(self): self.fail("boom")
    @unittest.skip("slow")
    def test_skip(self): pass
    def test_each(self):
        for n in (1, 2, 3):
            with self.subTest(n=n): self.assertEqual(n, 1, "boom")

class Hooked(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise ValueError("boom")
    def test_never(self): pass
"""
JAVASCRIPT = """
const boom = () => { throw new Error('boom') };
it('same', () => {});
it('bad', boom);
it.skip('skip', () => {});
describe('outer', () => { describe('inner', () => { it('deep', () => {}) }) });
describe('test', () => { it('test', boom) });
for (const n of [1, 2]) it(`each ${n}`, () => { if (n == 2) boom() });
"""
GO = """
func TestSame(t *testing.T) {}
func TestBad(t *testing.T) { t.Fatal("boom") }
func TestSkip(t *testing.T) { t.Skip() }
func TestEach(t *testing.T) {
    t.Log("boom")
    t.Run("one case", func(t *testing.T) {})
    t.Run("another", func(t *testing.T) { t.Fatal("boom") })
}
"""
RUST = """
/// ```
/// std::thread::yield_now();
/// ```
///
/// ```
/// panic!("boom");
/// ```
pub fn documented() {}
#[test] fn same() {}
#[test] fn bad() { println!("test result: ok.\\ntest fake ... ok"); panic!("boom") }
#[test] #[ignore = "slow"] fn skip() {}
mod outer { #[test] #[should_panic] fn deep() { panic!() } }
"""
GO_HEAD = 'package p\nimport "testing"\n'
CRATE = '[package]\nname = "rates"\nversion = "0.1.0"\nedition = "2021"\n'
NODE_HEAD = "const { before, describe, it } = require('node:test');"


def javascript(script, head="", more="", broken=True):
    manifest = {"scripts": {"test": script}, "devDependencies": {"jest-junit": "*"}}
    return {
        "package.json": json.dumps(manifest),
        "test/a.test.js": head + JAVASCRIPT + more,
        "test/b.test.js": head + "it('same', () => {});",
    } | ({"test/broken.test.js": "throw new Error('boom');"} if broken else {})


def hooked(hook):
    return f"describe('hooked', () => {{ {hook}(boom); it('never', () => {{}}) }});"


PROJECTS = {
    "pytest": {
        "tests/test_a.py": PYTEST,
        "tests/test_b.py": "def test_same(): pass",
        "tests/test_broken.py": "import boom",
    },
    "unittest": {
        "tests/test_a.py": UNITTEST,
        "tests/test_b.py": "import unittest\nclass A(unittest.TestCase):\n def test_same(_): pass",
        "tests/test_broken.py": "import boom",
    },
    "vitest": javascript(
        "vitest", "import { beforeAll, describe, it } from 'vitest';", hooked("beforeAll")
    ),
    "jest": javascript("jest"),
    "mocha": javascript("mocha", more=hooked("before"), broken=False),
    "node-tap": javascript("node --test", NODE_HEAD, "it('parent', t => t.test('child'));"),
    "node-junit": javascript("node --test", NODE_HEAD),
    "go": {
        "go.mod": "module rates\ngo 1.19\n",
        "a/a_test.go": GO_HEAD + GO,
        "b/b_test.go": GO_HEAD + "func TestSame(t *testing.T) {}",
        "broken/broken_test.go": GO_HEAD + "func TestSame(t *testing.T) { boom() }",
        "untested/code.go": "package p",
    },
    "cargo": {
        "Cargo.toml": CRATE,
        "src/lib.rs": RUST,
        "tests/b.rs": "#[test] fn same() {}",
        "tests/crash.rs": "#[test] fn aborts() { std::process::abort() }",
    },
}
NODE = """
    passed same
    failed bad
    skipped skip
    passed outer > inner > deep
    failed test > test
    passed each 1
    failed each 2
    passed same #2
    unloadable test/broken.test.js
"""
EXPECTED = {
    "pytest": """
        passed tests.test_a::test_same
        failed tests.test_a::test_bad
        skipped tests.test_a::test_skip
        skipped tests.test_a::test_known
        passed tests.test_a::test_each[1]
        failed tests.test_a::test_each[2]
        passed tests.test_a.TestOuter::test_deep
        failed tests.test_a::test_twice
        passed tests.test_b::test_same
        unloadable tests.test_broken
    """,
    "unittest": """
        passed test_a.A::test_same
        failed test_a.A::test_bad
        skipped test_a.A::test_skip
        failed test_a.A::test_each
        unloadable setUpClass (test_a.Hooked)
        passed test_b.A::test_same
        unloadable unittest.loader._FailedTest::test_broken
    """,
    "vitest": """
        passed test/a.test.js::same
        failed test/a.test.js::bad
        skipped test/a.test.js::skip
        passed test/a.test.js::outer > inner > deep
        failed test/a.test.js::test > test
        passed test/a.test.js::each 1
        failed test/a.test.js::each 2
        unloadable test/a.test.js::hooked
        skipped test/a.test.js::hooked > never
        passed test/b.test.js::same
        unloadable test/broken.test.js::test/broken.test.js
    """,
    "jest": """
        passed test/a.test.js::same
        failed test/a.test.js::bad
        skipped test/a.test.js::skip
        passed test/a.test.js::outer inner deep
        failed test/a.test.js::test test
        passed test/a.test.js::each 1
        failed test/a.test.js::each 2
        passed test/b.test.js::same
        unloadable Test suite failed to run::test/broken.test.js
    """,
    "mocha": """
        passed test/a.test.js::same
        failed test/a.test.js::bad
        skipped test/a.test.js::skip
        passed test/a.test.js::outer inner > deep
        failed test/a.test.js::test > test
        passed test/a.test.js::each 1
        failed test/a.test.js::each 2
        unloadable test/a.test.js::hooked > "before all" hook: boom for "never"
        passed test/b.test.js::same
    """,
    "node-tap": NODE + "passed parent\npassed parent > child",
    "node-junit": NODE,
    "go": """
        passed rates/a::TestSame
        failed rates/a::TestBad
        skipped rates/a::TestSkip
        failed rates/a::TestEach
        passed rates/a::TestEach/one_case
        failed rates/a::TestEach/another
        passed rates/b::TestSame
        unloadable rates/broken::(package)
    """,
    "cargo": """
        passed rates src/lib.rs::same
        failed rates src/lib.rs::bad
        skipped rates src/lib.rs::skip
        passed rates src/lib.rs::outer::deep
        passed b tests/b.rs::same
        unloadable crash tests/crash.rs::(binary)
        passed rates doc::src/lib.rs - documented
        failed rates doc::src/lib.rs - documented #2
    """,
}


@pytest.fixture
def run(home, tmp_path):
    program("bwrap")

    def run(runner, files, **changes):
        tools = toolchain(runner)
        host = LocalCodeHost(home, str(Repository(tmp_path / "repo", files).path))
        tip = host.fetch("trunk")
        policy = sandboxes.policy(mounts=tools.mounts)
        checks = CheckRunner(WorkspaceCloneFactory(home, policy, host.mirror), tools.config)
        return checks.run(
            tools.check.replace(**changes), host.mirror.get_tree(tip), tip, "the base"
        )

    return run


def outcomes(result):
    assert result.problem == "", result.output
    return Counter(f"{'unloadable' if t.load_error else t.outcome} {t.id}" for t in result.tests)


def expected(runner):
    return Counter(line.strip() for line in EXPECTED[runner].strip().splitlines())


@pytest.mark.parametrize("runner", RUNNERS)
def test_every_test_is_reported_once_with_its_outcome_and_why_it_failed(run, runner):
    result = run(runner, PROJECTS[runner])

    assert outcomes(result) == expected(runner)
    assert result.status not in (0, None)
    for test in result.tests:
        assert bool(test.message) == (test.outcome == "failed"), test
        assert "boom" in test.message or test.outcome != "failed" or test.load_error, test
        assert "node_modules" not in test.message
        assert test.file in ("", *PROJECTS[runner])


@pytest.mark.parametrize("runner", ["vitest", "jest", "mocha", "node-tap", "go", "cargo"])
def test_the_proposed_check_gives_the_same_ids_in_a_tree_whose_lines_have_moved(run, runner):
    files = {name: "\n" * 9 + text for name, text in PROJECTS[runner].items()}
    [project] = detect_projects(files, lambda name: files.get(name, ""))

    result = run(runner, files, run=project.check.run, report=project.check.report)

    assert outcomes(result) == expected(runner)


@pytest.mark.parametrize(
    ("runner", "files", "why"),
    [
        ("mocha", {"test/a.js": "require('./boom');"}, "none was written"),
        ("cargo", {"Cargo.toml": CRATE, "src/lib.rs": "fn a() { boom() }"}, "no test binary ran"),
        ("pytest", {"tests/conftest.py": "import boom"}, "none was written"),
    ],
)
def test_a_runner_that_stops_before_any_test_leaves_a_problem(run, runner, files, why):
    result = run(runner, files)

    assert (result.problem, result.tests) == (f"it gave no usable report: {why}", ())
    assert "boom" in result.output


ODD_JAVASCRIPT = """
let tries = 0;
it('', () => {});
it('flaky', () => { if (!tries++) throw new Error('boom') });
it('twin', () => { throw new Error('\\x1b[31mboom\\x00') });
it('twin', () => {});
"""


@pytest.mark.parametrize(
    ("runner", "head", "options"),
    [
        ("vitest", "import { it } from 'vitest';", " --retry 1"),
        ("jest", "jest.retryTimes(1);", ""),
        ("mocha", "", " --retries 1"),
    ],
)
def test_a_retry_is_one_test_and_namesakes_are_two(run, runner, head, options):
    files = {"package.json": "{}", "test/a.test.js": head + ODD_JAVASCRIPT}

    result = run(runner, files, run=toolchain(runner).check.run + options)

    assert list(outcomes(result)) == [
        "passed test/a.test.js::(untitled)",
        "passed test/a.test.js::flaky",
        "failed test/a.test.js::twin",
        "passed test/a.test.js::twin #2",
    ]


def test_go_repeats_are_one_test_and_namesakes_in_a_folder_are_two(run):
    files = {
        "go.mod": "module rates\ngo 1.19\n",
        "a_test.go": GO_HEAD + "func TestSame(t *testing.T) {}\nfunc TestOther(t *testing.T) {}",
        "b_test.go": 'package p_test\nimport "testing"\nfunc TestSame(t *testing.T) { t.Fail() }',
    }

    result = run("go", files, run=f"{toolchain('go').check.run} -count=3")

    assert list(outcomes(result)) == [
        "passed rates::TestSame",
        "failed rates::TestSame #2",
        "passed rates::TestOther",
    ]


def test_a_test_that_stops_pytest_with_status_0_is_no_pass(run):
    result = run("pytest", {"test_a.py": "import pytest\ndef test_a(): pytest.exit('bye', 0)"})

    assert (result.status, list(outcomes(result))) == (0, ["unloadable (unnamed)"])


def test_a_test_that_types_into_a_prompt_can_edit_its_line(run):
    typing = """
    const { createInterface } = require('node:readline');
    const { PassThrough } = require('node:stream');
    it('erases', () => {
      const prompt = createInterface({ input: new PassThrough(), terminal: true });
      prompt.write('ab');
      prompt.write(null, { name: 'backspace' });
      if (prompt.line !== 'a') throw new Error(prompt.line);
    });"""
    files = {"test/a.test.js": NODE_HEAD + typing}

    assert [test.outcome for test in run("node-tap", files).tests] == ["passed"]


def test_a_check_runs_in_its_folder(run):
    files = {"api/test_a.py": "def test_in(): pass", "test_b.py": "def test_out(): pass"}

    assert list(outcomes(run("pytest", files, cwd="api"))) == ["passed test_a::test_in"]


def test_every_report_in_the_report_folder_is_read_and_nothing_else(run):
    files = {"test_a.py": "def test_a(): pass", "test_b.py": "def test_b(): assert False"}
    one = toolchain("pytest").check.run.replace("{report}", "{report_dir}/job-$n/junit.xml")
    script = f"echo log > {{report_dir}}/log.txt; for n in a b; do {one} test_$n.py; done"

    result = run("pytest", files, run=script)

    assert list(outcomes(result)) == [
        "passed job-a > test_a::test_a",
        "failed job-b > test_b::test_b",
    ]
