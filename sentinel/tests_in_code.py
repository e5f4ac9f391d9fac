"""Tests that live in code and in docs, where the base's version cannot be kept apart."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from harness.checks.comparison import ChangeTrees
from harness.checks.naming import ResultIndex, matches_definition, matches_test
from harness.checks.sources.definitions import find_tests
from harness.checks.sources.inline import may_hold_tests
from harness.records.evidence import Finding
from harness.text import one_line
from sentinel.evidence import CheckEvidence

_DOCTEST = re.compile(rb"(?m)^[ \t]*>>> (.*(?:\n[ \t]*(?!>>>|\"\"\"|'''|```)\S.*)*)")


def check_doctests(
    comparison: ChangeTrees, all_runs: Sequence[CheckEvidence], declared: Sequence[str]
) -> Iterator[Finding]:
    """Python's doctests."""

    def examples(content: bytes) -> list[str]:
        return [" ".join(e.decode(errors="replace").split()) for e in _DOCTEST.findall(content)]

    remaining = {e for edit in comparison.edits for e in examples(comparison.read(edit.new))}
    for edit in comparison.edits:
        lost = [e for e in examples(comparison.read(edit.old)) if e not in remaining]
        if not lost:
            continue
        path = PurePosixPath(edit.path)
        module = path.parent.name if path.stem == "__init__" else path.stem
        # A doctest is reported under its object's dotted name, or under its file's.
        own = re.compile(rf"([\w.]+\.)?{re.escape(module)}(\.[\w.]+)?")
        ran = [
            t
            for r in all_runs
            for t in r.base.tests
            if t.outcome == "passed" and own.fullmatch(t.name)
        ]
        if ran and not any(matches_test(name, test) for name in declared for test in ran):
            message = f"A doctest's example was changed or removed: `{one_line(lost[0], 100)}`."
            shown = one_line(edit.path, 400)
            yield Finding(code="test-lost", severity="needs_human", message=message, path=shown)


def check_tests_in_code(
    comparison: ChangeTrees, all_runs: Sequence[CheckEvidence], declared: Sequence[str]
) -> Iterator[Finding]:
    """Those that a runner's own settings find in files with no usual name."""
    passed = ResultIndex(t for runs in all_runs for t in runs.base.tests if t.outcome == "passed")
    for edit in (edit for edit in comparison.code_edits if not may_hold_tests(edit.path)):
        old = find_tests(edit.path, comparison.read(edit.old))
        new = find_tests(edit.path, comparison.read(edit.new)) if old else ()
        for test in old:
            ran = any(
                test.family != "python" or matches_test(edit.path, t) for t in passed.find(test)
            )
            is_declared = any(matches_definition(name, test) for name in declared)
            if ran and not is_declared and not any(map(test.is_same_as, new)):
                message = (
                    f"`{one_line(test.name)}` was changed or removed, and its old version could "
                    "not be run. Name its file under the check's `tests` in openflows.toml."
                )
                shown = one_line(edit.path, 400)
                yield Finding(code="test-lost", severity="needs_human", message=message, path=shown)
                break
