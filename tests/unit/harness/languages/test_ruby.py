"""What is known of Ruby without running it."""

import re

import pytest

from harness.checks.canary import insert_canary
from harness.checks.skips import insert_skips
from harness.languages.catalog import detect_projects, find_tests, parse, read_reporters
from harness.languages.path_kinds import RUNNER_HOOK
from harness.languages.ruby import RUBY
from harness.languages.ruby.minitest import MINITEST, RAKE_TEST
from harness.languages.ruby.rspec import RSPEC
from harness.languages.runners import SelectedName

TESTS = b"""
module Shop
  class CartTest < Minitest::Test
    def helper; end
    def test_total
      assert_equal 1, total(<<~TEXT)
        one
      TEXT
    end
    test("has a title") { assert true }
  end
end
RSpec.describe Shop::Cart, :slow do
  context 'when it\\'s empty' do
    it { is_expected.to be_empty }
    it "costs #{nothing}" do
      expect(subject.total).to eq 0
    end
    it "is only planned"
  end
end
"""
RAKEFILE = "Rake::TestTask.new(:test) do |t|\nend\n"
GEMFILE = 'source "https://rubygems.org"\ngemspec\n'


def define(body):
    [test] = find_tests("a_test.rb", f"class A < T\ndef test_a\n{body}\nend\nend".encode())
    return test


def detect(files):
    [project] = detect_projects(files, lambda path: files.get(path, ""))
    return project


def test_tests_are_found_under_the_names_that_the_reporters_give_them():
    assert [(t.key, t.has_computed_name) for t in find_tests("a.rb", TESTS)] == [
        ("a.rb::Shop::CartTest::test_total", False),
        ("a.rb::Shop::CartTest::test_has_a_title", False),
        ("a.rb::Shop::Cart::when it's empty::it { is_expected.to be_empty }", False),
        ("a.rb::Shop::Cart::when it's empty::costs #{nothing}", True),
    ]


def test_a_canary_and_a_skip_fit_beside_each_kind_of_test():
    tests = find_tests("a.rb", TESTS)

    for test in tests:
        planted = insert_canary(TESTS, test, "mark")
        canaries = [each for each in find_tests("a.rb", planted) if "mark" in each.name]
        assert {each.scope for each in canaries} == {test.scope}
        assert not parse("a.rb", planted).has_error
    assert not parse("a.rb", insert_skips(TESTS, tests)).has_error


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("assert_equal 'a', f(1)", '# why\nassert_equal("a", f(1))', True),
        ("assert_equal 1, f(1)", "assert_equal 2, f(1)", False),
        ("assert_equal '#{f}', f", 'assert_equal "#{f}", f', False),
        ("assert f(<<~A)\na\nA", "assert f(<<~A)\nb\nA", False),
    ],
)
def test_a_frozen_test_may_only_be_reformatted(old, new, is_same):
    assert (define(old).fingerprint == define(new).fingerprint) == is_same


@pytest.mark.parametrize(
    ("body", "facts"),
    [
        ("refute_nil Shop::VERSION", []),
        ("_(f).must_equal 1", []),
        ("rows.each { |row| next unless row; assert f(row) }", []),
        ("assert f\nrescue IOError", []),
        ("expect(1).to eq 1", ["is_trivial"]),
        ("return\nassert f", ["returns_early", "can_bypass_assertions"]),
        ("return if ENV['CI']\nassert f", ["can_bypass_assertions"]),
        ("assert f\nrescue Exception", ["can_bypass_assertions"]),
    ],
)
def test_a_body_that_checks_nothing_is_known(body, facts):
    test = define(body)

    assert test.assertions == 1
    names = ("is_trivial", "returns_early", "can_bypass_assertions")
    assert [name for name in names if getattr(test, name)] == facts


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("return 1 if defined?(Minitest)", "detects_runner"),
        ("module Minitest::Assertions", "rewrites_outcomes"),
        ("example.execution_result.status = :passed", "rewrites_outcomes"),
        ("  fit 'works' do", "runs_only"),
        ("  it 'works', :focus do", "runs_only"),
        ("  skip 'later'", "skips"),
        ("  xit 'works' do", "skips"),
        ("def ==(other) = true", "always_equal"),
        ("  skip = 3", None),
        ("def assert_equal_json(a, b)", None),
        ("def ==(other)\n  true if other.id == id", None),
    ],
)
def test_a_suspicious_line_is_known(line, kind):
    patterns = {k: v for k, v in RUBY.suspicious._asdict().items() if isinstance(v, str)}

    found = [name for name, pattern in patterns.items() if re.search(pattern, line, re.X)]

    assert found == ([kind] if kind else [])


@pytest.mark.parametrize("path", [".rspec", "test/helper.rb", "spec/support/shared/a.rb"])
def test_what_every_test_loads_is_a_hook_of_the_runner(path):
    assert RUNNER_HOOK.search(path)


@pytest.mark.parametrize(
    ("files", "name", "start"),
    [
        ({"test/a_test.rb": ""}, "minitest", r"ruby -Ilib -Itest \S+ 'test/\*\*/\*_test.rb'$"),
        ({"test/a_test.rb": "", "Rakefile": RAKEFILE}, "minitest", r"rb rake test$"),
        ({"test/test_a.rb": "", "Rakefile": "Minitest::TestTask.create"}, "minitest", "rake test$"),
        ({"spec/a_spec.rb": "require 'minitest/autorun'"}, "minitest", "-Ispec"),
        ({"test/a_test.rb": "", "Rakefile": 'task "spec" do\nend'}, "minitest", "rake spec$"),
        ({"test/a_test.rb": "require 'test/unit'"}, "test-unit", "-Itest"),
        ({"spec/a_spec.rb": ""}, "RSpec", r"^rspec .*\{report\}$"),
        ({"test/a_spec.rb": "RSpec.describe"}, "RSpec", r"\{report\} test$"),
        ({"spec/a_spec.rb": "", "Gemfile": GEMFILE}, "RSpec (Bundler)", "^bundle exec rspec"),
        (
            dict.fromkeys(["test/a_test.rb", "Gemfile", "bin/rails", "config/application.rb"], ""),
            "minitest (Bundler)",
            "bundle exec bin/rails test$",
        ),
    ],
)
def test_the_runner_is_started_in_the_projects_own_way(files, name, start):
    project = detect(files)

    assert project.name == name
    assert re.search(start, project.check.run)
    assert any(runner.find_in(project.check.run) for runner in RUBY.runners)
    assert any(path in project.check.run for path in read_reporters(project.check.run))


@pytest.mark.parametrize("path", ["test/test_helper.rb", "vendor/test/a_test.rb", "Gemfile"])
def test_without_tests_there_is_no_project(path):
    assert detect_projects([path], lambda _: "") == []


def test_bundlers_hosts_are_those_that_its_files_name():
    gemfile = f'{GEMFILE}# source "https://old.example"\ngem "a", github: "b/a"\n'
    lock = "GEM\n  remote: https://user:secret@gems.example/private/\n"

    project = detect({"test/a_test.rb": "", "Gemfile": gemfile, "Gemfile.lock": lock})

    assert {*project.hosts} == {"rubygems.org", "index.rubygems.org", "github.com", "gems.example"}
    assert (project.fallback.setup, project.fallback.hosts) == ("", ())


@pytest.mark.parametrize(
    ("platform", "is_frozen"), [("ruby", True), ("x86_64-linux", True), ("arm64-darwin-23", False)]
)
def test_a_lock_file_is_frozen_if_it_allows_linux(platform, is_frozen):
    files = {"test/a_test.rb": "", "Gemfile": "", "Gemfile.lock": f"PLATFORMS\n  {platform}\n"}

    assert ("frozen true" in detect(files).setup) == is_frozen


@pytest.mark.parametrize("runner", [MINITEST, RAKE_TEST, RSPEC])
def test_a_test_with_no_title_is_selected_only_by_its_file(runner):
    titles = ["A > works", "A > it { is_expected.to be_empty }"]
    titled, untitled = (SelectedName(title, title) for title in titles)

    assert runner.build_options([titled]) != []
    assert runner.build_options([titled, untitled]) == []


def test_a_repository_with_both_runners_gets_a_check_for_each():
    files = {"spec/a_spec.rb": "", "test/a_test.rb": "def test_a", "Rakefile": "task :test do\n"}

    project = detect(files)

    assert [check.name for check in (project.check, *project.other_checks)] == ["rspec", "minitest"]
    assert "load_tests.rb" in project.other_checks[0].run
    assert detect(files | {"test/a_test.rb": "module Samples; end"}).other_checks == ()
