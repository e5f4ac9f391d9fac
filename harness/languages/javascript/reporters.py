"""Recognise a test runner in a command, and make it write a report."""

import re
from itertools import pairwise
from typing import NamedTuple

from harness.config.repo_config import ReportFormat
from harness.languages.javascript.scripts import Step, split_words
from harness.languages.reporters import REPORTERS

JEST_JUNIT = "--prefix ~/reporter --ignore-scripts jest-junit@16"
_JEST_VARIABLES = (
    "JEST_JUNIT_CLASSNAME='{filepath}' JEST_JUNIT_REPORT_TEST_SUITE_ERRORS=true "
    "JEST_JUNIT_OUTPUT_FILE={report} "
)
_UVU_VARIABLES = f"UVU_TAP={{report}} NODE_OPTIONS=--require={REPORTERS}/javascript/uvu-tap.cjs "
# The start of a command: a runner by its name, or by the path of its program.
_START = re.compile(
    r"(?:(?:yarn|pnpm|dotenv(?: \S+)*? --) )?"
    r"(?P<program>(?:node (?:\S+ )*?)?(?:\./)?node_modules/(?:\.bin/_?)?"
    r"(?P<package>vitest|jest|mocha|ava|tape?|uvu)(?:/\S+)?"
    r"|(?P<jest>(?:react-scripts|react-app-rewired|craco) test)"
    r"|(?P<node>(?:node|tsx)(?: \S+)*? --test)"
    r"|(?:_|ts-)?(?P<name>vitest|jest|mocha|ava|tape?|uvu|jasmine|borp))(?= |$)"
)
# Options that would send the report elsewhere, hide tests behind a failure, or never end.
_UNWANTED_OPTIONS = re.compile(
    r" (--(test-)?reporters?(-destination|-options?)?|--outputFile\S*?)[= ]\S+| -R[= ]?\S+"
    r"| --(watch(All)?|bail|fail-fast|tap|run)(=\S+| \d+)?(?!\S)"
)
_TAKES_VALUE = re.compile(r"-[rtu]|--(require|import|loader|timeout|ui|env|maxWorkers)")


class RunnerCall(NamedTuple):
    runner: str
    variables: str  # each with a space after it
    program: str  # with any options for Node
    arguments: str  # each with a space before it

    @property
    def operands(self) -> tuple[str, ...]:
        """The words that may limit it to some of the tests, such as paths and configurations."""
        pairs = pairwise(["", *split_words(self.arguments)])
        return tuple(w for before, w in pairs if w[0] != "-" and not _TAKES_VALUE.fullmatch(before))


def find_runner_call(step: Step) -> RunnerCall | None:
    command = " ".join(step.words)
    if not (found := _START.match(command)):
        return None
    runner = found["package"] or found["name"] or ("jest" if found["jest"] else "node")
    program, arguments = found["program"], command[found.end() :]
    if runner in ("mocha", "tap", "uvu"):
        arguments = re.sub(r" -b(?!\S)", "", arguments)
    if runner == "vitest":
        arguments = re.sub(r"^ (run|watch|dev)(?!\S)", "", arguments)
    variables = "".join(f"{variable} " for variable in step.variables)
    program, arguments = (_UNWANTED_OPTIONS.sub("", text) for text in (program, arguments))
    return RunnerCall(runner, variables, program, arguments)


def add_reporter(runner: str, command: str, *, has_jest_junit: bool) -> tuple[str, ReportFormat]:
    """Return the command with the options for a report, and that report's format."""
    match runner:
        case "jest":
            folder = "" if has_jest_junit else "$HOME/reporter/node_modules/"
            return f"{_JEST_VARIABLES}{command} --reporters={folder}jest-junit", "junit"
        case "mocha":
            return f"{command} --reporter xunit -O output={{report}}", "junit"
        case "vitest":
            return f"{command} --reporter=junit --outputFile={{report}}", "junit"
        case "node":  # which takes no options after a file's name
            return re.sub(r" --test(?!\S)", " --test --test-reporter=tap", command, count=1), "tap"
        case "ava":
            return f"{command} --tap", "tap"
        case "tap":
            return f"{command} --reporter=tap", "tap"
        case "tape":
            return command, "tap"
        case "uvu":
            return _UVU_VARIABLES + command, "tap"
        case _:
            return command, "none"
