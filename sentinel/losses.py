"""Which tests passed on the base and no longer do, in their old form or their new one."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from harness.checks.naming import Reported, family, means, names_definition
from harness.checks.sources.definitions import Definition
from harness.checks.sources.inline import may_hold_tests
from harness.records.evidence import CheckResult, TestResult
from sentinel.evidence import Runs

Fate = Literal["moved", "reshaped", "declared", "unchecked", "broken", "skipped", "removed"]


_VOLATILE = re.compile(r"0x[0-9a-f]{6}|[0-9a-f]{8}-[0-9a-f]{4}|\d{7}|\d\d:\d\d:\d\d|/tmp/")


class Loss(NamedTuple):
    test: TestResult
    fate: Fate
    source: Definition | None


def losses(runs: Runs, declared: tuple[str, ...]) -> Iterator[Loss]:
    """Every old test that does not simply still pass, harmless cases included."""
    green, kept = runs.green.by_id(), (runs.kept or runs.green).by_id()
    in_green, in_kept = (
        _Families(runs.base, runs.green),
        _Families(runs.base, runs.kept or runs.green),
    )
    before = Reported(runs.base.tests)
    sources = {test.id: old for old in runs.edits.old for test in before.of(old)}
    gone, arrivals = set(runs.edits.gone), _arrivals(runs)
    # A declared change of an interface can stop the old tests from compiling at all.
    cannot_load = bool(runs.kept and runs.kept.is_incomplete) and any(
        names_definition(name, old) for name in declared for old in gone
    )

    again = runs.red.by_id() if runs.red and runs.red.tree != runs.base.tree else None

    def is_unstable(test: TestResult) -> bool:
        """Its name differs from run to run, as one with an address or a random number does."""
        return bool(_VOLATILE.search(test.name)) or (again is not None and test.id not in again)

    for test in runs.base.tests:
        if test.outcome != "passed" or test.id in runs.retries:
            continue
        old, new, source = kept.get(test.id), green.get(test.id), sources.get(test.id)
        old_passes = old.outcome == "passed" if old else is_unstable(test) and in_kept.kept_up(test)
        if not (old or new) and source and may_hold_tests(source.path) and runs.kept:
            # Its file went and took the test along, so the kept run could not have it.
            old_passes = old_passes or not runs.kept.is_incomplete
        if new and new.outcome == "failed":
            continue  # that is a failure, and reported as one
        if old_passes and new and new.outcome == "passed":
            continue
        fate: Fate
        # With no source in sight, any edited test may be it, unless it is plainly named otherwise.
        rivals = [d for d in gone if d.family != "python" or d.name == family(test)]
        same_body = source not in gone if source else runs.edits.only_moves_data and not rivals
        if old_passes and not new and same_body and arrivals[_own_name(test, source)] > 0:
            arrivals[_own_name(test, source)] -= 1
            fate = "moved"
        elif old_passes and not new and in_green.kept_up(test):
            fate = "reshaped"
        elif any(means(name, test) for name in declared):
            fate = "declared"
        elif new and new.outcome == "passed":
            fate = "unchecked" if cannot_load and not old and source not in gone else "broken"
        else:
            fate = "skipped" if new else "removed"
        yield Loss(test, fate, source)


def _arrivals(runs: Runs) -> Counter[str]:
    """The tests that pass under a new id, and whose text the base already had."""
    known, changed = runs.base.by_id(), set(runs.edits.changed)
    return Counter(
        _own_name(test, source)
        for test in runs.green.tests
        if test.outcome == "passed" and test.id not in known
        if (source := runs.sources.get(test.id)) not in changed
    )


def _own_name(test: TestResult, source: Definition | None) -> str:
    """Without the file, class or group around it, but with its parameters."""
    at = test.name.rfind(source.name.strip(), 0, len(family(test))) if source else 0
    return test.name[max(at, 0) :]


class _Families:
    """The cases of a parametrised test may be renamed, as long as there are no fewer."""

    def __init__(self, before: CheckResult, after: CheckResult) -> None:
        self._before, self._after = (
            Counter((t.suite, family(t)) for t in run.tests if t.outcome == "passed")
            for run in (before, after)
        )

    def kept_up(self, test: TestResult) -> bool:
        key = (test.suite, family(test))
        return self._after[key] >= self._before[key]
