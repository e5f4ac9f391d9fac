"""Which tests passed on the base and no longer do, in their old form or their new one."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from harness.base.text import one_line
from harness.checks.change_trees import ChangeTrees
from harness.checks.names import ResultIndex, matches_definition, matches_test, strip_parameters
from harness.checks.sources.definitions import DefinedTest, find_tests
from harness.checks.sources.inline_tests import may_hold_tests
from harness.tickets.evidence import CheckResult, Finding, TestResult
from sentinel.evidence import CheckEvidence

LossKind = Literal["moved", "reshaped", "declared", "unchecked", "broken", "skipped", "removed"]


_VOLATILE = re.compile(r"0x[0-9a-f]{6}|[0-9a-f]{8}-[0-9a-f]{4}|\d{7}|\d\d:\d\d:\d\d|/tmp/")


class LostTest(NamedTuple):
    test: TestResult
    kind: LossKind
    source: DefinedTest | None


def find_lost_tests(runs: CheckEvidence, declared: tuple[str, ...]) -> Iterator[LostTest]:
    """Every old test that does not simply still pass, harmless cases included."""
    green, kept = runs.green.by_id(), (runs.kept or runs.green).by_id()
    in_green, in_kept = (
        _CaseCounts(runs.base, runs.green),
        _CaseCounts(runs.base, runs.kept or runs.green),
    )
    before = ResultIndex(runs.base.tests)
    sources = {test.id: old for old in runs.edits.old for test in before.find(old)}
    gone, arrivals = set(runs.edits.gone), _count_moved_tests(runs)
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
        old_passes = (
            old.outcome == "passed" if old else is_unstable(test) and in_kept.has_no_fewer(test)
        )
        if not (old or new) and source and may_hold_tests(source.path) and runs.kept:
            # Its file went and took the test along, so the kept run could not have it.
            old_passes = old_passes or not runs.kept.is_incomplete
        if new and new.outcome == "failed":
            continue  # that is a failure, and reported as one
        if old_passes and new and new.outcome == "passed":
            continue
        fate: LossKind
        # With no source in sight, any edited test may be it, unless it is plainly named otherwise.
        rivals = [d for d in gone if d.family != "python" or d.name == strip_parameters(test)]
        same_body = source not in gone if source else runs.edits.only_moves_data and not rivals
        if old_passes and not new and same_body and arrivals[_strip_scope(test, source)] > 0:
            arrivals[_strip_scope(test, source)] -= 1
            fate = "moved"
        elif old_passes and not new and in_green.has_no_fewer(test):
            fate = "reshaped"
        elif any(matches_test(name, test) for name in declared):
            fate = "declared"
        elif new and new.outcome == "passed":
            fate = "unchecked" if cannot_load and not old and source not in gone else "broken"
        else:
            fate = "skipped" if new else "removed"
        yield LostTest(test, fate, source)


def _count_moved_tests(runs: CheckEvidence) -> Counter[str]:
    """The tests that pass under a new id, and whose text the base already had."""
    known, changed = runs.base.by_id(), set(runs.edits.changed)
    return Counter(
        _strip_scope(test, source)
        for test in runs.green.tests
        if test.outcome == "passed" and test.id not in known
        if (source := runs.sources.get(test.id)) not in changed
    )


def _strip_scope(test: TestResult, source: DefinedTest | None) -> str:
    """Without the file, class or group around it, but with its parameters."""
    at = test.name.rfind(source.name.strip(), 0, len(strip_parameters(test))) if source else 0
    return test.name[max(at, 0) :]


class _CaseCounts:
    """The cases of a parametrised test may be renamed, as long as there are no fewer."""

    def __init__(self, before: CheckResult, after: CheckResult) -> None:
        self._before, self._after = (
            Counter((t.suite, strip_parameters(t)) for t in run.tests if t.outcome == "passed")
            for run in (before, after)
        )

    def has_no_fewer(self, test: TestResult) -> bool:
        key = (test.suite, strip_parameters(test))
        return self._after[key] >= self._before[key]


# FOLDED: Tests that live in code and in docs, where the base's version cannot be kept apart.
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
