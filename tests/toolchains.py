"""Real test runners, and what a sandbox with no network needs to run each.

`make tools` installs them. `toolchain("vitest")` skips the test if that one is missing.
"""

import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import tomli_w

from harness.config.repo_config import Check, RepoConfig
from harness.languages.javascript.reporters import add_reporter
from harness.languages.python.django import DjangoStart
from tests.programs import program, require
from tests.repository import PYTEST, PYTHON_MOUNTS

TOOLS = (Path(__file__).resolve().parent.parent / ".tools").resolve()
NODE_MODULES = TOOLS / "node/node_modules"
RUNNERS = ("pytest", "unittest", "vitest", "jest", "mocha", "node-tap", "node-junit", "go", "cargo")

_WHERE_IT_LIVES = {
    "node": ["node", "-p", "path.resolve(process.execPath, '../..')"],
    "go": ["go", "env", "GOROOT"],
    "cargo": ["rustc", "--print", "sysroot"],
}
# A folder of links, since Vite writes its cache into `node_modules`.
_LINK_MODULES = f"mkdir node_modules && ln -s {NODE_MODULES}/* {NODE_MODULES}/.bin node_modules"
_PACKAGED = {
    "vitest": "node_modules/.bin/vitest run --reporter=junit --outputFile={report}",
    "jest": "JEST_JUNIT_CLASSNAME='{filepath}' JEST_JUNIT_REPORT_TEST_SUITE_ERRORS=true "
    "JEST_JUNIT_OUTPUT_FILE={report} node_modules/.bin/jest --reporters=jest-junit",
    "mocha": "node_modules/.bin/mocha --reporter xunit -O output={report}",
}
_REPORTING_TAP = {
    "ava": "node_modules/.bin/ava --tap",
    "tap": "node_modules/.bin/tap --reporter=tap --disable-coverage --allow-empty-coverage",
    "tape": "node_modules/.bin/tape 'test/*.js'",
    "uvu": add_reporter("uvu", "node_modules/.bin/uvu test", has_jest_junit=False)[0],
}


@dataclass(frozen=True)
class Toolchain:
    mounts: list[str]
    check: Check
    setup: str = ""

    @property
    def config(self):
        return RepoConfig(setup=self.setup, checks=(self.check,))

    @property
    def toml(self):
        """The same as an `openflows.toml`."""
        return tomli_w.dumps(self.config.model_dump(exclude_defaults=True))


def toolchain(runner):
    """Python's runners look in `tests/`; the others look where they do by default."""

    def of(mounts, run, report="junit", setup=""):
        return Toolchain(mounts, Check(name="tests", run=run, report=report), setup)

    match runner:
        case "pytest":
            return of(PYTHON_MOUNTS, f"{PYTEST} --continue-on-collection-errors")
        case "unittest":
            python = tool("python") / "bin/python"
            mounts = [str(tool("python")), *_beyond_the_system(python.resolve().parent.parent)]
            return of(mounts, f"{python} -B -m xmlrunner discover -s tests -o {{report_dir}}")
        case "vitest" | "jest" | "mocha":
            mounts = [*mounts_of("node"), str(tool("node"))]
            return of(mounts, _PACKAGED[runner], setup=_LINK_MODULES)
        case "ava" | "tap" | "tape" | "uvu":
            mounts = [*mounts_of("node"), str(tool("node"))]
            return of(mounts, _REPORTING_TAP[runner], "tap", _LINK_MODULES)
        case "django":
            python, mounts = tool("python") / "bin/python", toolchain("unittest").mounts
            check = DjangoStart("-m django", ("--settings=tests.settings",)).build_check(python)
            return of(mounts, check.run)
        case "node-tap":
            return of(mounts_of("node"), "node --test --test-reporter=tap", "tap")
        case "node-junit":
            run = "node --test --test-reporter=junit --test-reporter-destination={report}"
            return of(mounts_of("node"), run)
        case "go":
            return of(mounts_of("go"), "go test -vet=off -json ./...", "go-json")
        case "cargo":
            program("cc")
            run = "cargo test --offline --workspace --no-fail-fast"
            return of(mounts_of("cargo"), run, "libtest")
    raise ValueError(f"{runner} is not one of {RUNNERS}")


def tool(name):
    """The folder that `make tools` fills: `node` or `python`."""
    require((TOOLS / name / ".installed").exists(), f"the {name} tools: run `make tools`")
    return TOOLS / name


def home_of(name):
    """Where `node`, `go` or `cargo` really is. A version manager's shim needs its owner's HOME."""
    program(name)
    return _ask(name)


def mounts_of(name):
    return _beyond_the_system(home_of(name))


@cache
def _ask(name):
    return Path(subprocess.check_output(_WHERE_IT_LIVES[name], text=True).strip())


def _beyond_the_system(home):
    shown = home.is_relative_to("/usr") and not home.is_relative_to("/usr/local")
    return [] if shown else [str(home)]
