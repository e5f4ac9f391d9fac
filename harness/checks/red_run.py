"""Run the head's tests on the base's code (the red run), and find edits to frozen tests."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from harness.base.text import one_line
from harness.checks.change_trees import ChangeTrees
from harness.checks.findings import reject
from harness.config.repo_config import Check
from harness.languages.definitions import DefinedTest
from harness.tickets.evidence import Finding

RUNS_TESTS = re.compile(
    r"\b(pytest|unittest|doctest|jest|vitest|mocha|rspec|phpunit|ctest|\w*run[-_]?tests?)\b|--test\b"
    r"|\b(ava|tape?|uvu|jasmine|borp)(?!\S)|\bdjango(-admin)? test"
    r"|\b(go|cargo|npm|pnpm|yarn|bun|deno|make|just|rake|run|mvn|gradlew?|dotnet|manage\.py) test"
)
RED_LABEL = "the new tests and the old code"


class FrozenTestEdit(NamedTuple):
    test: str  # its key when it was frozen
    fingerprint: str  # of the test as it is now; empty if it was removed
    diff: str


def list_test_checks(comparison: ChangeTrees) -> list[Check]:
    """List the checks that run tests, as opposed to linters. If none seems to, any of them may."""
    checks = [check for check in comparison.config.checks if not check.lint]
    found = [c for c in checks if c.report != "none" or c.tests or RUNS_TESTS.search(c.run)]
    return found or list(checks)


def check_frozen_tests(comparison: ChangeTrees, frozen: Mapping[str, str]) -> list[Finding]:
    lines = {definition.key: definition.line for definition in comparison.tests.new}
    found = []
    for key in find_edited_frozen_tests(comparison, frozen):
        message = f"`{one_line(key)}` was frozen once seen to fail, and has changed since."
        path = one_line(key.partition("::")[0])
        found.append(reject("frozen-test", message, path, lines.get(key)))
    return found


def find_edited_frozen_tests(
    comparison: ChangeTrees, frozen: Mapping[str, str]
) -> dict[str, list[DefinedTest]]:
    """Map each edited frozen test to its current versions. Moving or reformatting is no edit."""
    by_key = {definition.key: definition for definition in comparison.tests.new}
    edited = {}
    for key, fingerprint in frozen.items():
        if key in by_key:
            now, allowed = [by_key[key]], {fingerprint}
        else:
            # Every test of that name must be frozen, or a copy that never runs could pass for it.
            now = [d for d in comparison.tests.changed if key.endswith(f"::{d.name}")]
            allowed = set(frozen.values())
        found = {definition.fingerprint for definition in now}
        if not (fingerprint in found and found <= allowed):
            edited[key] = now
    return edited
