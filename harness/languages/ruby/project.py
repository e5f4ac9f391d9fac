"""Detect a Ruby project, its test runner, and whether Bundler installs its gems."""

import re
import shlex
from collections.abc import Collection
from dataclasses import replace

from harness.config.repo_config import Check
from harness.languages.project import VENDORED, DetectedProject, FileReader
from harness.languages.reporters import REPORTERS

_OWN = f"{REPORTERS}/ruby"
_REPORTS = "TEST_REPORTS={report_dir}"
_RSPEC_OPTIONS = (
    f"--require {_OWN}/rspec.rb --format progress --format OpenFlowsRSpec --out {{report}}"
)
_NAMES = {"*_test": r".*_test", "test_*": r"test_.*", "*_spec": r".*_spec", "spec_*": r"spec_.*"}
_TEST_FILE = re.compile(rf"(tests?|specs?)/(?:.*/)?(?=[^/]*$)({'|'.join(_NAMES.values())})\.rb")
_HELPER = re.compile(r"(test|spec)_helpers?")
_LOCK_FILES = {"Gemfile": "Gemfile.lock", "gems.rb": "gems.locked"}
_RAKE_TASK = re.compile(r"""\bTestTask\.(?:new|create)[ (]*(?:[:"']?(?!do\b)(\w+))?""")
_SOURCE = re.compile(
    r"""(?m)^[^#\n]*\b(?:source|git|remote)\b[\s(:=>"']*https://(?:[^/@\s]*@)?([\w.-]+)"""
)


def detect_project(paths: Collection[str], read: FileReader) -> DetectedProject | None:
    found = (_TEST_FILE.fullmatch(path) for path in sorted(paths) if not VENDORED.search(path))
    tests = [each for each in found if each and not _HELPER.fullmatch(each[2])]
    if not tests:
        return None
    gemfile = next((name for name in _LOCK_FILES if name in paths), "")
    specs = [each for each in tests if each[2].endswith("_spec")]
    if len(specs) * 2 >= len(tests) and _uses_rspec(paths, read, specs[0][0]):
        folders = sorted({each[1] for each in specs})
        name, program = "RSpec", "rspec"
        variables, command = (
            "",
            " ".join(["rspec", _RSPEC_OPTIONS, *(f for f in folders if folders != ["spec"])]),
        )
        plain = variables, command
    else:
        name, program = "minitest", "ruby"
        plain = f"{_REPORTS} ", _load_directly(tests)
        task = _find_task(paths, read)
        variables, command = (f"{_REPORTS} RUBYOPT=-r{_OWN}/minitest.rb ", task) if task else plain

    def project(title: str, setup: str, run: str, programs: Collection[str]) -> DetectedProject:
        check = Check(name=name.lower(), run=run, report="junit")
        return DetectedProject(title, setup, check, tuple(dict.fromkeys(("ruby", *programs))), ())

    # A Rakefile often needs linters and other gems that the tests do not.
    installed = project(f"{name} (installed gems)", "", "".join(plain), [program])
    if not gemfile:
        direct = project(name, "", variables + command, command.split()[:1])
        return replace(direct, fallback=installed if command != plain[1] else None)
    lock = read(_LOCK_FILES[gemfile])
    run = f"{variables}bundle exec {command}"
    bundled = project(f"{name} (Bundler)", _install(lock), run, ["bundle"])
    return replace(bundled, hosts=_list_hosts(f"{read(gemfile)}\n{lock}"), fallback=installed)


def _uses_rspec(paths: Collection[str], read: FileReader, spec: str) -> bool:
    """minitest has specs too, in files of the same names."""
    helpers = "".join(map(read, (spec, "spec/spec_helper.rb", "spec/helper.rb")))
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


def _find_task(paths: Collection[str], read: FileReader) -> str:
    """Prefer the project's own way, which knows its load path and what to compile first."""
    if "bin/rails" in paths and "config/application.rb" in paths:
        return "bin/rails test"
    names = {name or "test" for name in _RAKE_TASK.findall(read("Rakefile"))}
    return next(
        (f"rake {name}" for name in ("test", "tests", "spec", "specs") if name in names), ""
    )


def _install(lock: str) -> str:
    """Use the installed gems if they will do. Otherwise download them all into HOME."""
    # Frozen, Bundler refuses a lock file that was only ever used on another system.
    is_frozen = re.search(r"(?m)^PLATFORMS\r?\n(  .*\n)*?  (ruby|\w+-linux\S*)\r?$", lock)
    freeze = "bundle config set --global frozen true && " if is_frozen else ""
    download = "bundle config set --global path ~/gems && bundle install"
    return f"{freeze}(bundle check >/dev/null 2>&1 || ({download}))"


def _list_hosts(declarations: str) -> tuple[str, ...]:
    hosts = _SOURCE.findall(declarations)
    hosts += ["index.rubygems.org"] if "rubygems.org" in hosts else []
    hosts += ["github.com"] if re.search(r"(?m)^[^#\n]*\bgithub(:| =>)", declarations) else []
    return tuple(dict.fromkeys(hosts))
