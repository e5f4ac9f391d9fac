"""What is known of PHP without running it."""

import json

import pytest

from harness.checks.canary import insert_canary
from harness.checks.names import matches_test
from harness.checks.reports.parser import parse_report
from harness.checks.skips import insert_skips
from harness.config.repo_config import RepoConfig
from harness.languages.catalog import detect_projects, find_tests, parse
from harness.languages.path_kinds import PathClassifier
from harness.sandbox.protocol import REPO

TESTS = b"""<?php
namespace Shop;
class CartTest extends TestCase {
    /** @dataProvider testTotalProvider */
    public function testTotal($n): void { self::assertSame(1, total($n)); }
    public static function testTotalProvider() { return [[1]]; }
    /** @test */
    function it_is_empty() {}
    #[Test]
    function isNew() {}
    #[TestDox('no')]
    function helper() {}
    private function testHidden() {}
}
class Fixture { function testConnection() {} }
"""
PACKAGIST = {"repo.packagist.org", "packagist.org"}
GITHUB = {"api.github.com", "codeload.github.com"}


def define(body, comment=""):
    source = f"<?php class A extends T {{ {comment} function testA() {{\n{body}\n}} }}"
    [test] = find_tests("ATest.php", source.encode())
    return test


def detect(manifest=None, lock=None, paths=("phpunit.xml.dist", "tests/ATest.php")):
    documents = {"composer.json": manifest, "composer.lock": lock}
    files = dict.fromkeys(paths, "") | {k: json.dumps(v) for k, v in documents.items() if v}
    return next(iter(detect_projects(files, lambda path: files.get(path, ""))), None)


def test_tests_are_found_by_name_annotation_or_attribute():
    assert [t.name for t in find_tests("a.php", TESTS)] == ["testTotal", "it_is_empty", "isNew"]


def test_a_canary_and_a_skip_fit_beside_each_test():
    tests = find_tests("a.php", TESTS)

    for test in tests:
        planted = insert_canary(TESTS, test, "mark")
        [canary] = (each for each in find_tests("a.php", planted) if "Mark" in each.name)
        assert "static::assertSame(" in canary.text
        assert not parse("a.php", planted).has_error
    assert not parse("a.php", insert_skips(TESTS, tests)).has_error


def test_a_comment_is_part_of_a_frozen_test_only_if_phpunit_reads_it():
    assert define("f();").fingerprint == define("f();", "/** Why. */").fingerprint
    assert define("f();").fingerprint != define("f();", "/** @requires PHP 99 */").fingerprint


@pytest.mark.parametrize(
    ("body", "facts"),
    [
        ("$this->assertSame(1, A::B);", []),
        ("$this->assertTrue(true);", ["is_trivial"]),
        ("return; $this->assertTrue(f());", ["returns_early", "can_bypass_assertions"]),
        ("try { $this->assertTrue(f()); } catch (Throwable $e) {}", ["can_bypass_assertions"]),
    ],
)
def test_a_body_that_checks_nothing_is_known(body, facts):
    names = ("is_trivial", "returns_early", "can_bypass_assertions")

    assert [name for name in names if getattr(define(body), name)] == facts


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("phpunit.xml.dist", "test"),
        ("src/Part/Tests/Fixtures/Thing.php", "test"),
        ("src/Node/Test/NullTest.php", "code"),
    ],
)
def test_a_test_is_known_by_its_folder(path, kind):
    assert PathClassifier(RepoConfig()).classify(path) == kind


def test_a_tests_id_does_not_depend_on_the_suites_around_it():
    case = (
        f'<testcase name="testA with data set &quot;x&quot;" class="S\\ATest" classname="S.ATest"'
        f' file="{REPO}/tests/ATest.php" line="3" assertions="1" time="0"/>'
    )
    report = f'<testsuites><testsuite name="{REPO}/phpunit.xml">{case}</testsuite></testsuites>'

    [test] = parse_report("junit", [report.encode()])

    assert test.id == "S.ATest::testA[x]"
    assert matches_test("tests/ATest.php::testA", test)
    assert matches_test("S\\ATest::testA", test)
    assert not matches_test("tests/BTest.php::testA", test)


@pytest.mark.parametrize(
    ("manifest", "setup", "runner"),
    [
        (None, "", "phpunit"),
        ({"require": {"php": "^8", "ext-json": "*"}}, "composer dump-autoload", "phpunit"),
        ({"require": {"a/b": "^1"}}, "composer install", "phpunit"),
        ({"require-dev": {"phpunit/phpunit": "^9"}}, "composer install", "vendor/bin/phpunit"),
        (
            {"require-dev": {"phpunit/phpunit": "^9"}, "config": {"bin-dir": "bin/"}},
            "composer install",
            "bin/phpunit",
        ),
        (
            {"require-dev": {"symfony/phpunit-bridge": "^6"}},
            "composer install",
            "vendor/bin/simple-phpunit",
        ),
    ],
)
def test_phpunit_is_the_projects_own_if_it_has_one(manifest, setup, runner):
    project = detect(manifest)

    assert (project.setup.partition(" --")[0], project.check.run.split(" --")[0].split()[-1]) == (
        setup,
        runner,
    )
    assert bool(project.hosts) == bool(project.fallback) == (setup == "composer install")


def test_with_a_lock_file_only_its_archives_hosts_are_needed():
    repositories = [{"type": "composer", "url": "https://user:secret@satis.example"}]
    manifest = {"require-dev": {"phpunit/phpunit": "^9"}, "repositories": repositories}
    dist = {"url": "https://api.github.com/repos/a/b/zipball/1"}

    assert {*detect(manifest).hosts} == {*PACKAGIST, *GITHUB, "satis.example"}
    assert {*detect(manifest, {"packages": [{"name": "a/b", "dist": dist}]}).hosts} == GITHUB


def test_without_settings_the_folder_and_its_bootstrap_are_named():
    run = detect(paths=["test/Unit/ATest.php", "test/bootstrap.php"]).check.run

    assert run.endswith("--bootstrap test/bootstrap.php test")


def test_tests_beside_the_code_are_declared():
    assert detect(paths=["phpunit.xml", "src/ATest.php"]).check.tests == ("**/*Test.php",)


def test_pest_is_not_taken_for_phpunit():
    assert detect({"require-dev": {"pestphp/pest": "^3"}}) is None


def test_another_runners_entry_with_the_same_attributes_is_left_alone():
    report = b'<testsuite name="a"><testcase name="Error" assertions="1" time="0"/></testsuite>'

    assert [test.outcome for test in parse_report("junit", [report])] == ["passed"]


@pytest.mark.parametrize(
    ("kind", "why", "outcome"),
    [
        (r"PHPUnit\Framework\RiskyTestError", "This test did not perform any assertions", "passed"),
        (r"PHPUnit\Framework\RiskyTestError", "Execution aborted after 1 second", "failed"),
        (r"Shop\OutputError", "The printer is off", "failed"),
    ],
)
def test_a_risky_test_passes_only_if_it_ran_to_its_end(kind, why, outcome):
    case = '<testcase name="testA" class="ATest" file="ATest.php" assertions="0">'
    report = f'<testsuite name="a">{case}<error type="{kind}">{why}</error></testcase></testsuite>'

    assert [test.outcome for test in parse_report("junit", [report.encode()])] == [outcome]
