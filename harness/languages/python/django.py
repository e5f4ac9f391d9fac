"""Django's own test runner, and how a project starts it."""

import re
import shlex
from typing import NamedTuple

from harness.config.repo_config import Check
from harness.languages.project import NOT_THE_PRODUCT
from harness.languages.python.declarations import Declarations
from harness.languages.python.suite import Suite
from harness.languages.python.unittest import UNITTEST
from harness.languages.reporters import REPORTERS
from harness.languages.runners import TestRunner

DJANGO = TestRunner(
    "django",
    command=r"(?:manage\.py|django-admin(?:\.py)?|-m django) test",
    build_options=UNITTEST.build_options,
    fail_fast=r"--failfast\b",
)

XMLRUNNER = "unittest-xml-reporting"
_VARIABLES = f"PYTHONPATH={REPORTERS}/python:. JUNIT_DIR={{report_dir}}"

_SETTINGS = re.compile(r"""(?:DJANGO_SETTINGS_MODULE|--settings|--ds)["'\],=: ]+([\w.]+)""")
_SETTINGS_FILE = re.compile(r"(\w*test\w*/(test_?)?settings|(\w+/)?test_?settings)(/__init__)?\.py")
_SCRIPTS = ("runtests.py", "run_tests.py", "tests/runtests.py")


class DjangoStart(NamedTuple):
    program: str  # for Python
    arguments: tuple[str, ...] = ()

    @property
    def has_report(self) -> bool:
        return self.program not in _SCRIPTS

    def build_check(self, python: str) -> Check:
        if not self.has_report:
            return Check(name="django", run=f"{python} {self.program}")
        words = shlex.join([*self.arguments, "--noinput", "--testrunner=django_junit.Runner"])
        run = f"{_VARIABLES} {python} {self.program} test {words}"
        return Check(name="django", run=run, report="junit")


def find_settings_module(declared: Declarations) -> str:
    """Find the settings for tests that tox or a script names, or else a file with a usual name."""
    texts = (*declared.tox.commands, declared.tox.variables, *map(declared.read, _SCRIPTS))
    if named := next(filter(None, map(_SETTINGS.search, texts)), None):
        return named[1]
    files = sorted(filter(_SETTINGS_FILE.fullmatch, declared.paths))
    found = next((path for path in files if "INSTALLED_APPS" in declared.read(path)), "")
    return found.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def find_django_start(declared: Declarations, suite: Suite) -> DjangoStart | None:
    """Return None unless the tests need Django, and nothing sets it up for pytest."""
    if not re.search(r"(?m)^(from|import) (django|rest_framework)\b", suite.text):
        return None
    hooks = (declared.read(path) for path in ("conftest.py", "tests/conftest.py"))
    if any(re.search(r"settings\.configure\(|django\.setup\(", text) for text in hooks):
        return None
    module = find_settings_module(declared)
    settings = (f"--settings={module}",) if module else ()
    for command in declared.tox.commands:
        if found := DJANGO.find_in(command):
            after = (w for w in command[found.end() :].split() if w != module)
            labels = [word for word in after if re.fullmatch(r"[A-Za-z_][\w./]*", word)]
            script = re.search(r"[\w./-]*manage\.py", command)
            if script and script[0].removeprefix("./") in declared.paths:
                return DjangoStart(script[0], (*labels, *settings))
            if module:
                return DjangoStart("-m django", (*labels, *settings))
    if "manage.py" in declared.paths:
        return DjangoStart("manage.py", settings)
    scripts = (p for p in sorted(declared.paths) if re.fullmatch(r"\w[\w-]*/manage\.py", p))
    for path in (path for path in scripts if not NOT_THE_PRODUCT.search(path)):
        folder = path.partition("/")[0]
        if sum(file.startswith(f"{folder}/") for file in suite.files) * 2 > len(suite.files):
            return DjangoStart(path, (folder,))
    if module:
        return DjangoStart("-m django", settings)
    return next((DjangoStart(path) for path in _SCRIPTS if path in declared.paths), None)
