"""Detect a Ruby project, its test runner, and whether Bundler installs its gems."""

import re
import shlex
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from harness.config.repo_config import Check
from harness.languages.project import NOT_THE_PRODUCT, DetectedProject, FileReader, list_hosts
from harness.languages.reporters import REPORTERS

_OWN = f"{REPORTERS}/ruby"
_REPORTS = "TEST_REPORTS={report_dir} "
_RSPEC_OPTIONS = (
    f"--require {_OWN}/rspec.rb --format progress --format OpenFlowsRSpec --out {{report}}"
)
_NAMES = {"*_test": r".*_test", "*_spec": r".*_spec", "test_*": r"test_.*", "spec_*": r"spec_.*"}
_TEST_FILE = re.compile(rf"(tests?|specs?)/(?:.*/)?(?=[^/]*$)({'|'.join(_NAMES.values())})\.rb")
_NOT_A_TEST = re.compile(rf"/(test|spec)_helpers?\.rb$|{NOT_THE_PRODUCT.pattern}")
_DEFINES_TESTS = re.compile(r"(?m)^[ \t]*(def test_|(test|it|should) [\"'])")
_TEST_UNIT = re.compile(r"""require\W+test[/-]unit\b|\bTest::Unit::TestCase\b""")
_HELPERS = ("spec/spec_helper.rb", "spec/helper.rb", "test/test_helper.rb", "test/helper.rb")
_LOCK_FILES = {"Gemfile": "Gemfile.lock", "gems.rb": "gems.locked"}
_RAKE_TASK = re.compile(r"""\bTestTask\.(?:new|create)[ (]*(?:[:"']?(?!do\b)(\w+))?""")
_SOURCE = re.compile(r"""(?m)^[^#\n]*\b(?:source|git|remote)\b[\s(:=>"']*(http[^\s"']+)""")


class _Suite(NamedTuple):
    name: str
    command: str  # the project's own way to run it
    variables: str  # that go before the command
    direct: str  # without the Rakefile, which often needs gems that the tests do not


def detect_project(paths: Collection[str], read: FileReader) -> DetectedProject | None:
    if not (suites := _find_suites(paths, read)):
        return None
    name = " and ".join(suite.name for suite in suites)
    gemfile = next((each for each in _LOCK_FILES if each in paths), "")

    def project(title: str, setup: str, runs: list[str], programs: list[str]) -> DetectedProject:
        check, *others = (
            Check(name=suite.name.lower(), run=run, report="junit")
            for suite, run in zip(suites, runs, strict=True)
        )
        needed = tuple(dict.fromkeys(("ruby", *programs)))
        return DetectedProject(title, setup, check, needed, (), other_checks=tuple(others))

    asks_for_bundle = gemfile and any("bundler/setup" in read(path) for path in _HELPERS)
    unbundle = f"RUBYOPT=-r{_OWN}/without_bundler.rb " if asks_for_bundle else ""
    direct = [unbundle + suite.direct for suite in suites]
    programs = ["rspec" for suite in suites if suite.name == "RSpec"]
    installed = project(f"{name} (installed gems)", "", direct, programs)
    if not gemfile:
        runs = [suite.variables + suite.command for suite in suites]
        own = project(name, "", runs, [suite.command.split()[0] for suite in suites])
        return replace(own, fallback=None if runs == direct else installed)
    lock = read(_LOCK_FILES[gemfile])
    runs = [f"{suite.variables}bundle exec {suite.command}" for suite in suites]
    bundled = project(f"{name} (Bundler)", _install(lock), runs, ["bundle"])
    fallback = replace(installed, has_other_versions=True)
    return replace(bundled, hosts=_list_hosts(f"{read(gemfile)}\n{lock}"), fallback=fallback)


def _find_suites(paths: Collection[str], read: FileReader) -> list[_Suite]:
    found = (_TEST_FILE.fullmatch(path) for path in sorted(paths))
    tests = [each for each in found if each and not _NOT_A_TEST.search(each[0])]
    has_code = any(p.endswith(".rb") and not re.match(r"(tests?|specs?)/", p) for p in paths)
    if not has_code and all(each[0].count("/") > 2 for each in tests):
        return []  # they test a tool that another language's tests have vendored
    specs = [each for each in tests if each[2].endswith("_spec")]
    suites = []
    if specs and _uses_rspec(paths, read, specs[0][0]):
        folders = sorted({each[1] for each in specs})
        command = " ".join(["rspec", _RSPEC_OPTIONS, *([] if folders == ["spec"] else folders)])
        suites.append(_Suite("RSpec", command, "", command))
        # Then `test` often holds only what the specs use.
        others = [each for each in tests if each[1] not in folders]
        tests = others if any(_DEFINES_TESTS.search(read(each[0])) for each in others[:5]) else []
    if tests:
        direct, task = _load_directly(tests), _find_task(paths, read, beside_rspec=bool(suites))
        preload = f"RUBYOPT=-r{_OWN}/minitest.rb " if task else ""
        start = "".join(map(read, (tests[0][0], *_HELPERS[2:])))
        name = "test-unit" if _TEST_UNIT.search(start) and "minitest" not in start else "minitest"
        suites.append(_Suite(name, task or direct, _REPORTS + preload, _REPORTS + direct))
    return suites


def _uses_rspec(paths: Collection[str], read: FileReader, spec: str) -> bool:
    """minitest has specs too, in files of the same names."""
    helpers = "".join(map(read, (spec, *_HELPERS[:2])))
    if ".rspec" in paths or re.search(r"\bRSpec\b", helpers):
        return True
    return not re.search(r"""require\W+(mini|maxi)test|require\W+test_helper""", helpers)


def _load_directly(tests: list[re.Match[str]]) -> str:
    patterns = {
        f"{each[1]}/**/{next(k for k, v in _NAMES.items() if re.fullmatch(v, each[2]))}.rb"
        for each in tests
    }
    folders = (f"-I{name}" for name in ("lib", *sorted({each[1] for each in tests})))
    return shlex.join(["ruby", *folders, f"{_OWN}/load_tests.rb", *sorted(patterns)])


def _find_task(paths: Collection[str], read: FileReader, *, beside_rspec: bool) -> str:
    """Prefer the project's own way, which knows its load path and what to compile first."""
    if "bin/rails" in paths and "config/application.rb" in paths:
        return "bin/rails test"
    names = {name or "test" for name in _RAKE_TASK.findall(read("Rakefile"))}
    if not beside_rspec:  # or else a task of its own may run that
        names.update(re.findall(r"""(?m)^task[ (]+[:"']?(\w+)["')]* do$""", read("Rakefile")))
    return next(
        (f"rake {name}" for name in ("test", "tests", "spec", "specs") if name in names), ""
    )


def _install(lock: str) -> str:
    """Use the installed gems if they will do. Otherwise download them all into HOME."""
    # Frozen, Bundler refuses a lock file that was only ever used on another system.
    is_frozen = re.search(r"(?m)^PLATFORMS\r?\n(  .*\n)*?  (ruby|\w+-linux\S*)\r?$", lock)
    freeze = "bundle config set --global frozen true && " if is_frozen else ""
    download = (
        "bundle config set --global path ~/gems && BUNDLE_GLOBAL_GEM_CACHE=true bundle install"
    )
    return f"{freeze}(bundle check >/dev/null 2>&1 || ({download}))"


def _list_hosts(declarations: str) -> tuple[str, ...]:
    hosts = [*list_hosts(" ".join(_SOURCE.findall(declarations)))]
    hosts += ["index.rubygems.org"] if "rubygems.org" in hosts else []
    hosts += ["github.com"] if re.search(r"(?m)^[^#\n]*\bgithub(:| =>)", declarations) else []
    return tuple(dict.fromkeys(hosts))
