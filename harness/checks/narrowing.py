"""Make a check run only some of its tests."""

import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePosixPath

from harness.checks.naming import get_runner_name, strip_repeat_number
from harness.records.config import Check
from harness.records.evidence import TestResult

MAX_SELECTED = 50  # tests that are worth naming in one command

Tests = Sequence[TestResult]


def _match_any(names: Iterable[str]) -> str:
    escaped = (re.sub(r"[\\^$.*+?()\[\]{}|/]", r"\\\g<0>", name) for name in sorted(set(names)))
    return f"({'|'.join(escaped)})"


def _list_functions(tests: Tests) -> list[str]:
    return sorted({get_runner_name(test) for test in tests})


def _match_full_titles(tests: Tests) -> str:
    """These runners match a test's groups and title, joined by spaces. A title may hold a `>`."""
    return f"(^| ){_match_any(map(strip_repeat_number, tests)).replace(' > ', ' (> )?')}$"


def _match_own_titles(tests: Tests) -> str:
    """Node matches each level by itself, so any ending of the name may be the title."""
    levels = [strip_repeat_number(test).split(" > ") for test in tests]
    return f"^{_match_any(' > '.join(each[at:]) for each in levels for at in range(len(each)))}$"


# The words that start a runner -> the options, put after them, that choose tests by name.
_SELECTORS: dict[str, Callable[[Tests], list[str]]] = {
    r"pytest": lambda tests: [
        "-k",
        " or ".join(re.sub(r"\W.*", "", n) for n in _list_functions(tests)),
    ],
    r"(?:unittest|xmlrunner)(?: discover)?": lambda tests: [
        f"-k*.{n}" for n in _list_functions(tests)
    ],
    r"go test": lambda tests: ["-run", f"^{_match_any(_list_functions(tests))}$"],
    r"vitest(?: run)?|jest(?:\.js)?": lambda tests: [
        f"--testNamePattern={_match_full_titles(tests)}"
    ],
    r"mocha": lambda tests: [f"--grep={_match_full_titles(tests)}"],
    r"(?:node|tsx) (?:[^;&|]* )?--test": lambda tests: [
        f"--test-name-pattern={_match_own_titles(tests)}"
    ],
}


def select_tests(check: Check, tests: Tests) -> Check:
    """The check itself, if its runner is not one of the known ones."""
    for runner, options in _SELECTORS.items():
        if found := list(re.finditer(rf"(?<![\w=.-])(?:{runner})(?=\s|$)", check.run)):
            at = found[-1].end()
            return check.replace(
                run=f"{check.run[:at]} {shlex.join(options(tests))}{check.run[at:]}"
            )
    if re.fullmatch(r"[^;&|<>]*\bcargo test\b[^;&|<>]*", check.run):
        separator = "" if " -- " in check.run else " --"
        # A documentation test's real name holds its line, so only the item's can be asked for.
        names = [name.rpartition(" ")[2] for name in _list_functions(tests)]
        exact = ["--exact"] * (names == _list_functions(tests) and "--exact" not in check.run)
        return check.replace(run=f"{check.run}{separator} {shlex.join([*exact, *names])}")
    return check


def select_files(check: Check, paths: Sequence[str]) -> Check | None:
    """The check's `changed_run`, for those of the files that lie in its folder."""
    inside = [PurePosixPath(p) for p in paths if PurePosixPath(p).is_relative_to(check.cwd)]
    if not check.changed_run or not inside:
        return None
    files = shlex.join(f"./{path.relative_to(check.cwd)}" for path in inside)
    return check.replace(run=check.changed_run.replace("{changed}", files))
