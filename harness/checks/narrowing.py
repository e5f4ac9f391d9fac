"""Make a check run only some of its tests."""

import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from harness.checks.naming import family
from harness.records.config import Check
from harness.records.evidence import TestResult


def _any_of(names: Sequence[str]) -> str:
    return "|".join(re.sub(r"[\\^$.*+?()\[\]{}|/]", r"\\\g<0>", name) for name in names)


# The words that start a runner -> the options, put after them, that choose tests by name.
_CHOOSERS: dict[str, Callable[[Sequence[str]], list[str]]] = {
    r"pytest": lambda names: ["-k", " or ".join(re.sub(r"\W.*", "", name) for name in names)],
    r"(?:unittest|xmlrunner)(?: discover)?": lambda names: [f"-k{name}" for name in names],
    r"go test": lambda names: ["-run", f"^({_any_of(names)})$"],
    r"vitest(?: run)?|jest": lambda names: [f"--testNamePattern={_any_of(names)}"],
    r"mocha": lambda names: [f"--grep={_any_of(names)}"],
}


def only_tests(check: Check, tests: Sequence[TestResult]) -> Check:
    """The check itself, if its runner is not one of the known ones."""
    names = sorted({family(test).rpartition(" > ")[2] for test in tests})
    for runner, options in _CHOOSERS.items():
        if found := list(re.finditer(rf"(?<![\w=.-])(?:{runner})(?=\s|$)", check.run)):
            at = found[-1].end()
            return check.but(run=f"{check.run[:at]} {shlex.join(options(names))}{check.run[at:]}")
    if re.fullmatch(r"[^;&|<>]*\bcargo test\b[^;&|<>]*", check.run):
        separator = "" if " -- " in check.run else " --"
        return check.but(run=f"{check.run}{separator} {shlex.join(names)}")
    return check


def only_files(check: Check, paths: Sequence[str]) -> Check | None:
    """The check's `changed_run`, for those of the files that lie in its folder."""
    inside = [PurePosixPath(p) for p in paths if PurePosixPath(p).is_relative_to(check.cwd)]
    if not check.changed_run or not inside:
        return None
    files = shlex.join(f"./{path.relative_to(check.cwd)}" for path in inside)
    return check.but(run=check.changed_run.replace("{changed}", files))
