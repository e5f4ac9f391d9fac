"""Choose where canaries go: beside tests that passed on the base and that the head still has."""

import random
from collections.abc import Iterator
from itertools import chain, islice

from harness.checks.canary import CanaryLocation, can_hold_canary
from harness.checks.comparison import ChangeTrees
from harness.checks.naming import ResultIndex, strip_parameters
from harness.checks.sources.definitions import find_tests
from harness.checks.sources.syntax import MAX_SOURCE_BYTES
from harness.records.config import Check
from harness.records.evidence import CheckResult
from harness.records.globs import GlobSet

_MAX_IN_CHANGED_FILES = 2  # where a change that hides its own failures would act
_MAX_FILES_TRIED = 200


def choose_canary_locations(
    check: Check, comparison: ChangeTrees, base: CheckResult
) -> list[CanaryLocation]:
    scope, folder = GlobSet(check.scope or ["**"]), "" if check.cwd == "." else f"{check.cwd}/"
    candidates = [p for p in comparison.test_sources if p.startswith(folder) and p in scope]
    # Seeded, so that a second review plants the same ones.
    random.Random(comparison.base_tree).shuffle(candidates)
    edited = {edit.path for edit in comparison.edits}
    with_new_tests = {edit.path for edit in comparison.test_edits}
    changed = chain.from_iterable(
        _find_locations(check, comparison, base, [path for path in candidates if path in group])
        for group in (with_new_tests, edited - with_new_tests)
    )
    others = _find_locations(
        check, comparison, base, [path for path in candidates if path not in edited]
    )
    sites = [*islice(changed, _MAX_IN_CHANGED_FILES), *islice(others, 1)]
    return sites[:1] if check.report == "none" else sites  # one exit status, one canary


def _find_locations(
    check: Check, comparison: ChangeTrees, base: CheckResult, paths: list[str]
) -> Iterator[CanaryLocation]:
    """At most one in each file."""
    paths = sorted(paths, key=lambda path: "test" not in path.rpartition("/")[2])[:_MAX_FILES_TRIED]
    oids = [comparison.head_files[path].oid for path in paths]
    contents = comparison.mirror.read_blobs(oids, MAX_SOURCE_BYTES) if paths else {}
    # Where only the code around them changed, the base has all of a file's tests.
    edited = {edit.path for edit in comparison.test_edits}
    before = {definition.key for definition in comparison.tests.old}
    reported = ResultIndex(base.tests)
    for path, oid in zip(paths, oids, strict=True):
        if path in edited and not any(key.startswith(f"{path}::") for key in before):
            continue
        usable = []
        for definition in find_tests(path, contents.get(oid, b"")):
            if can_hold_canary(definition) and (path not in edited or definition.key in before):
                results = reported.find(definition)
                if check.report == "none" or (
                    results and all(t.outcome == "passed" for t in results)
                ):
                    # A class's parameters would be asked of the canary too.
                    in_a_class = definition.family == "python" and definition.scope
                    plain = not in_a_class or all(t.name == strip_parameters(t) for t in results)
                    usable += [definition] * plain
        if usable:
            yield CanaryLocation(usable[-1])
