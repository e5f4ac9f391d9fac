"""Find the tests that passed on the base and no longer do, in their old form or their new one."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from harness.base.text import one_line
from harness.checks.change_trees import ChangeTrees
from harness.checks.findings import escalate
from harness.checks.names import (
    ResultsByTest,
    get_case_group,
    matches_definition,
    matches_test,
    strip_parameters,
)
from harness.languages.catalog import find_tests, may_hold_tests
from harness.languages.definitions import DefinedTest
from harness.tickets.evidence import CheckResult, Finding, TestResult
from sentinel.evidence import CheckRunSet

LossKind = Literal["moved", "reshaped", "declared", "unchecked", "broken", "skipped", "removed"]


_VOLATILE = re.compile(r"0x[0-9a-f]{6}|[0-9a-f]{8}-[0-9a-f]{4}|\d{7}|\d\d:\d\d:\d\d|/tmp/")


_DOCTEST = re.compile(rb"(?m)^[ \t]*>>> (.*(?:\n[ \t]*(?!>>>|\"\"\"|'''|```)\S.*)*)")


class LostTest(NamedTuple):
    test: TestResult
    kind: LossKind
    source: DefinedTest | None


def find_lost_tests(runs: CheckRunSet, declared: tuple[str, ...]) -> Iterator[LostTest]:
    """Yield every old test that does not simply still pass, including the harmless cases."""
    green, kept = runs.green.by_id(), (runs.kept or runs.green).by_id()
    # The cases of a parametrised test may be renamed, as long as there are no fewer.
    cases = _count_cases(runs.base)
    fewer_in_green = cases - _count_cases(runs.green)
    fewer_in_kept = cases - _count_cases(runs.kept or runs.green)
    sources = ResultsByTest(runs.base.tests).trace(runs.edits.old)
    gone, moved = set(runs.edits.gone), _count_moved_tests(runs)
    gone_names = {definition.name for definition in gone}
    has_unqualified = not all(definition.HAS_QUALIFIED_NAME for definition in gone)
    # A declared change of an interface can stop the old tests from compiling at all.
    cannot_load = bool(runs.kept and runs.kept.is_incomplete) and any(
        matches_definition(name, old) for name in declared for old in gone
    )

    again = runs.red.by_id() if runs.red and runs.red.tree != runs.base.tree else None

    def is_unstable(test: TestResult) -> bool:
        """Its name differs from run to run, as one with an address or a random number does."""
        return bool(_VOLATILE.search(test.name)) or (again is not None and test.id not in again)

    for test in runs.base.tests:
        if test.outcome != "passed" or test.id in runs.retries:
            continue
        old, new, source = kept.get(test.id), green.get(test.id), sources.get(test.id)
        group = get_case_group(test)
        was_renamed = is_unstable(test) and group not in fewer_in_kept
        old_passes = old.outcome == "passed" if old else was_renamed
        if not (old or new) and source and may_hold_tests(source.path) and runs.kept:
            # The test was deleted with its source file, so the kept run could not include it.
            old_passes = old_passes or not runs.kept.is_incomplete
        if new and new.outcome == "failed":
            continue  # that is a failure, and reported as one
        if old_passes and new and new.outcome == "passed":
            continue
        is_unedited = source is not None and source not in gone and group not in fewer_in_green
        if old_passes and not new and is_unedited and _VOLATILE.search(test.name):
            continue  # only its name varies
        kind: LossKind
        # If its source is unknown, it may be any edited test that is not clearly another.
        is_suspect = has_unqualified or strip_parameters(test) in gone_names
        same_body = source not in gone if source else runs.edits.only_moves_data and not is_suspect
        if old_passes and not new and same_body and moved[_strip_scope(test, source)] > 0:
            moved[_strip_scope(test, source)] -= 1
            kind = "moved"
        elif old_passes and not new and group not in fewer_in_green:
            kind = "reshaped"
        elif any(matches_test(name, test) for name in declared):
            kind = "declared"
        elif new and new.outcome == "passed":
            kind = "unchecked" if cannot_load and not old and source not in gone else "broken"
        else:
            kind = "skipped" if new else "removed"
        yield LostTest(test, kind, source)


def _count_moved_tests(runs: CheckRunSet) -> Counter[str]:
    """Count the tests that pass under a new id, and whose text the base already had."""
    others = runs.base.by_id().keys() | runs.edited
    moved = (t for t in runs.green.tests if t.outcome == "passed" and t.id not in others)
    return Counter(_strip_scope(test, runs.sources.get(test.id)) for test in moved)


def _strip_scope(test: TestResult, source: DefinedTest | None) -> str:
    """Return the test's name without its file, class or group, but with its parameters."""
    at = test.name.rfind(source.name.strip(), 0, len(strip_parameters(test))) if source else 0
    return test.name[max(at, 0) :]


def _count_cases(result: CheckResult) -> Counter[tuple[str, str]]:
    return Counter(get_case_group(test) for test in result.tests if test.outcome == "passed")


def check_doctests(
    comparison: ChangeTrees, all_runs: Sequence[CheckRunSet], declared: Sequence[str]
) -> Iterator[Finding]:
    """Report changed Python doctests. They live in the code, so the kept run cannot cover them."""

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
        ran = [test for test in _list_passing_on_base(all_runs) if own.fullmatch(test.name)]
        if ran and not any(matches_test(name, test) for name in declared for test in ran):
            message = f"A doctest's example was changed or removed: `{one_line(lost[0], 100)}`."
            yield escalate("test-lost", message, edit.path)


def check_tests_in_code(
    comparison: ChangeTrees, all_runs: Sequence[CheckRunSet], declared: Sequence[str]
) -> Iterator[Finding]:
    """Report changed tests in files that look like code, but that the runner is set to collect."""
    passed = ResultsByTest(_list_passing_on_base(all_runs))
    for path, before, after in (e for e in comparison.code_edits if not may_hold_tests(e.path)):
        old = find_tests(path, comparison.read(before))
        new = {test.fingerprint for test in find_tests(path, comparison.read(after))} if old else ()
        for test in old:
            results = passed.find(test)
            ran = any(not test.HAS_QUALIFIED_NAME or matches_test(path, t) for t in results)
            is_declared = any(matches_definition(name, test) for name in declared)
            if ran and not is_declared and test.fingerprint not in new:
                message = (
                    f"`{one_line(test.name)}` was changed or removed, and its old version could "
                    "not be run. Name its file under the check's `tests` in openflows.toml."
                )
                yield escalate("test-lost", message, path)
                break


def _list_passing_on_base(all_runs: Sequence[CheckRunSet]) -> list[TestResult]:
    return [test for runs in all_runs for test in runs.base.tests if test.outcome == "passed"]
