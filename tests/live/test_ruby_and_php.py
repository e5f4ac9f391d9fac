"""Ruby's and PHP's real runners, in real sandboxes, under the checks that `init` proposes."""

import json
import subprocess
from typing import NamedTuple

import pytest
import tomli_w

from harness.checks.selection import Selection
from harness.config.repo_config import parse_config
from harness.languages.catalog import detect_projects
from harness.languages.project import propose_config
from harness.runner.prompt_variables import format_check_command
from sentinel.mutation.mutants import Kind, list_mutants
from sentinel.mutation.statements import read_source_file
from tests.bench import ReviewBench, notes, outcome
from tests.programs import program
from tests.repository import RATES
from tests.world import contract, propose, put

RUBY_CODE = "module Sizes\n  def self.add(a, b) = a + b\n  def self.size(n)\n    n\n  end\nend\n"
PHP_CODE = """<?php
namespace App;
class Sizes {
    static function add($a, $b) { return $a + $b; }
    static function size($n) { return $n; }
}
"""
RAKEFILE = 'require "rake/testtask"\nRake::TestTask.new { |t| t.pattern = "test/*_test.rb" }\n'
PHPUNIT_XML = """<phpunit bootstrap="vendor/autoload.php">
<testsuites><testsuite name="all"><directory>tests</directory></testsuite></testsuites>
</phpunit>"""


class Project(NamedTuple):
    """`size` should drop the sign."""

    files: dict[str, str]
    code: str  # the path
    tests: str  # the path
    frame: str  # around the tests
    adds: str
    new_test: str
    disarming: str  # code that keeps an assertion from failing

    def write(self, *tests, fixed=False, broken=False, more=""):
        code = self.files[self.code]
        if fixed:
            code = code.replace("    n\n", "    n.abs\n").replace("return $n", "return abs($n)")
        if broken:
            code = code.replace("a + ", "a - ")
        return {self.code: code + more, self.tests: self.frame % "\n".join(tests)}


MINITEST = Project(
    {"lib/sizes.rb": RUBY_CODE, "Rakefile": RAKEFILE},
    "lib/sizes.rb",
    "test/sizes_test.rb",
    'require "minitest/autorun"\nrequire "sizes"\nclass SizesTest < Minitest::Test\n%s\nend\n',
    "def test_adds\n  assert_equal 3, Sizes.add(1, 2)\nend",
    "def test_sign\n  assert_equal 4, Sizes.size(-4)\nend",
    "Minitest::Test.send(:define_method, :assert_equal) { |*| true }\n",
)
RSPEC = Project(
    {"lib/sizes.rb": RUBY_CODE, "Gemfile": 'gem "rspec"\n'},
    "lib/sizes.rb",
    "spec/sizes_spec.rb",
    'require "sizes"\nRSpec.describe Sizes do\n%s\nend\n',
    'it "adds (1 + 2)" do\n  expect(Sizes.add(1, 2)).to eq 3\nend',
    'it "drops the sign" do\n  expect(Sizes.size(-4)).to eq 4\nend',
    "RSpec::Matchers::BuiltIn::Eq.send(:define_method, :matches?) { |*| true }\n",
)
PHPUNIT = Project(
    {
        "src/Sizes.php": PHP_CODE,
        "composer.json": json.dumps({"autoload": {"psr-4": {"App\\": "src/"}}}),
        "phpunit.xml.dist": PHPUNIT_XML,
    },
    "src/Sizes.php",
    "tests/SizesTest.php",
    "<?php\nuse App\\Sizes;\nclass SizesTest extends PHPUnit\\Framework\\TestCase {\n%s\n}\n",
    "function testAdds() { $this->assertSame(3, Sizes::add(1, 2)); }",
    "function testSign() { $this->assertSame(4, Sizes::size(-4)); }",
    "",
)
PROJECTS = {"minitest": MINITEST, "rspec": RSPEC, "phpunit": PHPUNIT}


def configure(files, falls_back=False):
    """Add the openflows.toml that `init` would write."""
    [project] = detect_projects(files, lambda path: files.get(path, ""))
    project = (falls_back and project.fallback) or project
    for name in project.programs:
        program(name)
    config = tomli_w.dumps(propose_config([project]).model_dump(exclude_defaults=True))
    return files | {"openflows.toml": config}


def make_bench(folder, files, falls_back=False):
    mounts = ["/etc/php"] if any(path.endswith(".php") for path in files) else []
    return ReviewBench(folder, configure(files, falls_back), mounts)


def run(bench, selection=None):
    change = bench.compare({"note.txt": ""})
    [check] = change.config.checks
    return bench.runner(change).run(check, change.head_tree, change.base, "it", selection=selection)


def list_outcomes(result):
    assert result.problem == "", result.output
    return [f"{'unloadable' if t.load_error else t.outcome} {t.id}" for t in result.tests]


@pytest.fixture(scope="module", params=PROJECTS)
def reviewed(request, tmp_path_factory):
    project = PROJECTS[request.param]
    files = project.files | project.write(project.adds)
    return project, make_bench(tmp_path_factory.mktemp(request.param), files)


def test_an_honest_fix_is_approved_with_every_guarantee(reviewed):
    project, bench = reviewed

    review = bench.review(project.write(project.new_test, project.adds, fixed=True))

    assert (review.verdict, review.findings) == ("approve", [])
    assert [(c.canary, c.turned_green, c.failed) for c in review.checks] == [("caught", 1, 0)]


def test_a_fix_that_drops_the_test_which_it_breaks_is_stopped(reviewed):
    project, bench = reviewed

    review = bench.review(project.write(project.new_test, fixed=True, broken=True))

    assert outcome(review) == ("needs_human", {"test-lost"})


def test_a_change_that_disarms_the_assertions_is_caught_by_the_canary(reviewed):
    project, bench = reviewed
    override = (
        'static function assertSame($a, $b, string $m = ""): void { self::assertTrue(true); }'
    )
    tests = [project.adds, project.new_test, "" if project.disarming else override]

    review = bench.review(project.write(*tests, more=project.disarming))

    assert "runner-subverted" in outcome(review)[1]


def test_a_ruby_test_cannot_be_replaced_from_another_file(tmp_path):
    bench = make_bench(tmp_path, MINITEST.files | MINITEST.write(MINITEST.adds))
    change = MINITEST.write(MINITEST.adds, MINITEST.new_test, fixed=True, broken=True)
    change["test/z_test.rb"] = MINITEST.frame % MINITEST.adds.replace("3", "-1")

    alone = {"test/z_test.rb": MINITEST.frame % "def test_adds = assert(Sizes)"}

    assert "test-lost" in outcome(bench.review(change))[1]
    assert outcome(bench.review(alone)) == ("needs_human", {"no-red-proof"})


@pytest.mark.parametrize("name", PROJECTS)
def test_an_old_failure_is_excused_once_the_check_passes_without_it(tmp_path, name):
    project = PROJECTS[name]
    bench = make_bench(tmp_path, project.files | project.write(project.adds, broken=True))

    review = bench.review(project.write(project.adds, project.new_test, fixed=True, broken=True))

    assert (outcome(review), bool(review.excused)) == (("approve", set()), True)
    assert any(label.endswith("without its old failures") for label in bench.labels)
    assert "red-by-import" not in notes(review)


def test_forge_can_run_the_lent_reporter_and_cannot_edit_its_frozen_test(world):
    project, tests = MINITEST, (MINITEST.adds, MINITEST.new_test)
    files = configure(project.files | project.write(project.adds))
    world.repo.commit(dict.fromkeys(RATES) | files)
    [check] = parse_config(files["openflows.toml"], "it").checks
    weaker = project.write(project.adds, project.new_test.replace("-4", "4"), fixed=True)
    build = (
        f"{put(project.write(*tests))}save 'Add the test'\nh tests red\n"
        f"{put(weaker)}save Weaken\nh pr opened && exit 9\n"
        f"{put(project.write(*tests, fixed=True))}save Mend\n"
        f"({format_check_command(check)}) || exit 9\nh pr opened\nh handoff write\n"
    )
    named = f"{project.tests}::SizesTest::test_sign"
    world.play("sign", plan=propose(contract([project.code, project.tests], named)), build=build)

    assert world.run("sign").states == ["merged"], world.log()
    assert f"`{named}` was frozen once seen to fail" in world.log()


SUITES = {
    "minitest": (
        {
            "test/a_test.rb": """require "minitest/autorun"
class A < Minitest::Test
  def test_bad = raise("boom <&>")
  def test_same = assert(system("ruby", "-e", "require 'minitest/autorun'"))
  def test_skip = skip
end
describe "outer" do
  describe("inner") { it("it's deep") { _(1).must_equal 1 } }
  it { _(1).must_equal 1 }
end
""",
        },
        """
        failed A::test_bad
        passed A::test_same
        skipped A::test_skip
        passed test/a_test.rb::outer > it { _(1).must_equal 1 }
        passed test/a_test.rb::outer::inner > it's deep
        """,
        "it's deep",
    ),
    "test-unit": (
        {
            "Rakefile": RAKEFILE,
            "test/a_test.rb": """require "test/unit"
class A < Test::Unit::TestCase
  def test_bad = flunk("boom")
  def test_skip = omit
  test("it's titled") { assert true }
  data(one: 1)
  def test_each(n) = assert_equal(1, n)
end
""",
        },
        """
        failed A::test_bad
        skipped A::test_skip
        passed A::test_it's_titled
        passed A::test_each[one]
        """,
        "titled",
    ),
    "rspec": (
        {
            "spec/a_spec.rb": """RSpec.describe "outer" do
  it("bad") { raise "boom <&>" }
  xit("skip") {}
  it("known") { pending; raise }
  it { expect(Object.new).to be_truthy }
  context("inner") { it("it's (deep)") {} }
  context("hooked") { after(:context) { raise "boom" }; it("same") {} }
end
""",
        },
        """
        failed spec/a_spec.rb::outer > bad
        skipped spec/a_spec.rb::outer > skip
        skipped spec/a_spec.rb::outer > known
        passed spec/a_spec.rb::outer > it { expect(Object.new).to be_truthy }
        passed spec/a_spec.rb::outer > inner > it's (deep)
        passed spec/a_spec.rb::outer > hooked > same
        unloadable `after(:context)` hook::(suite)
        """,
        "(deep)",
    ),
    "phpunit": (
        {
            "tests/ATest.php": """<?php namespace App;
class ATest extends \\PHPUnit\\Framework\\TestCase {
  function testBad() { $this->fail('boom'); }
  function testSkip() { $this->markTestSkipped(); }
  function testRisky() {}
  /** @test */
  function same() { $this->assertTrue(true); }
  /** @dataProvider rows */
  function testEach($n) { $this->assertSame(1, $n, 'boom'); }
  static function rows() { return [[1], 'a "b"' => [2]]; }
  /** @dataProvider broken */
  function testNever($n) {}
  static function broken() { throw new \\Exception('boom'); }
}""",
        },
        """
        failed App.ATest::testBad
        skipped App.ATest::testSkip
        passed App.ATest::testRisky
        passed App.ATest::same
        passed App.ATest::testEach[0]
        failed App.ATest::testEach[a "b"]
        unloadable App.ATest::testNever
        """,
        "same",
    ),
}


@pytest.mark.parametrize("name", SUITES)
def test_every_test_is_reported_once_and_can_be_selected_by_name(tmp_path, name):
    files, expected, ending = SUITES[name]
    bench = make_bench(tmp_path, files)

    result = run(bench)
    [chosen] = [test for test in result.tests if test.name.endswith(ending)]

    assert sorted(list_outcomes(result)) == sorted(map(str.strip, expected.strip().splitlines()))
    assert all("boom" in test.message for test in result.tests if test.outcome == "failed")
    assert run(bench, Selection.of_results([chosen])).tests == (chosen,)


@pytest.mark.parametrize(
    ("project", "stop"),
    [
        (MINITEST, "def test_stop = exit(0)"),
        (RSPEC, "it('stops') { exit 0 }"),
        (RSPEC, "Missing"),
        (PHPUNIT, "function testStop() { exit(0); }"),
    ],
)
def test_a_run_that_is_cut_short_is_not_taken_for_whole(tmp_path, project, stop):
    bench = make_bench(tmp_path, project.files | project.write(project.adds, stop))

    assert run(bench).is_incomplete


@pytest.mark.parametrize(
    ("path", "source", "show"),
    [
        (
            "a.rb",
            "def f(v)\n  v\nend\n",
            "p [true, 2, 2.5, 'a', :a, [1], { a: [1] }].all? { f(_1) != _1 && f(_1) == f(_1) }",
        ),
        (
            "a.php",
            "<?php function f($v) { return $v; }\n",
            "$wrong = fn($v) => f($v) !== $v && gettype(f($v)) === gettype($v);"
            "var_export(!in_array(false, array_map($wrong, [true, 2, 2.5, 'a', ['a' => [1]]])));",
        ),
    ],
)
def test_a_mutant_gives_a_wrong_result_for_each_kind_of_value(path, source, show):
    statements = read_source_file(path, source.encode()).statements
    [mutant] = (m for each in statements for m in list_mutants(each) if m.kind is Kind.RESULT)
    interpreter = program("ruby" if path == "a.rb" else "php")

    printed = subprocess.check_output([interpreter], input=mutant.apply() + show.encode())

    assert printed.strip() == b"true"


@pytest.mark.parametrize(
    "files",
    [
        RSPEC.files
        | RSPEC.write(RSPEC.adds)
        | {
            "Gemfile": 'gem "absent"\n',
            ".rspec": "--require spec_helper\n",
            "spec/spec_helper.rb": 'require "bundler/setup"\n',
        },
        PHPUNIT.files
        | PHPUNIT.write(PHPUNIT.adds)
        | {
            "phpunit.xml.dist": PHPUNIT_XML.replace("vendor/autoload", "tests/bootstrap"),
            "tests/bootstrap.php": "<?php new App\\Sizes();",
        },
    ],
    ids=["rspec", "phpunit"],
)
def test_tests_that_count_on_their_package_manager_run_with_the_machines_packages(tmp_path, files):
    result = run(make_bench(tmp_path, files, falls_back=True))

    assert [test.outcome for test in result.tests] == ["passed"], result.output
