"""Choose where canaries go: beside tests that passed on the base and that the head still has."""

import random
from collections.abc import Iterator
from itertools import chain, islice

from harness.checks.canary import Site, can_host
from harness.checks.comparison import Comparison
from harness.checks.naming import Reported, family
from harness.checks.sources.definitions import definitions_in
from harness.checks.sources.syntax import MAX_SOURCE_BYTES
from harness.records.config import Check
from harness.records.evidence import CheckResult
from harness.records.globs import Globs

_IN_CHANGED_FILES = 2  # where a change that hides its own failures would act
_FILES_TRIED = 200


def canary_sites(check: Check, comparison: Comparison, base: CheckResult) -> list[Site]:
    scope, folder = Globs(check.scope or ["**"]), "" if check.cwd == "." else f"{check.cwd}/"
    candidates = [p for p in comparison.test_sources if p.startswith(folder) and p in scope]
    # Seeded, so that a second review plants the same ones.
    random.Random(comparison.base_tree).shuffle(candidates)
    edited = {edit.path for edit in comparison.edits}
    with_new_tests = {edit.path for edit in comparison.test_edits}
    changed = chain.from_iterable(
        _sites(check, comparison, base, [path for path in candidates if path in group])
        for group in (with_new_tests, edited - with_new_tests)
    )
    others = _sites(check, comparison, base, [path for path in candidates if path not in edited])
    sites = [*islice(changed, _IN_CHANGED_FILES), *islice(others, 1)]
    return sites[:1] if check.report == "none" else sites  # one exit status, one canary


def _sites(
    check: Check, comparison: Comparison, base: CheckResult, paths: list[str]
) -> Iterator[Site]:
    """At most one in each file."""
    paths = sorted(paths, key=lambda path: "test" not in path.rpartition("/")[2])[:_FILES_TRIED]
    oids = [comparison.head_files[path].oid for path in paths]
    contents = comparison.mirror.contents(oids, MAX_SOURCE_BYTES) if paths else {}
    # Where only the code around them changed, the base has all of a file's tests.
    edited = {edit.path for edit in comparison.test_edits}
    before = {definition.key for definition in comparison.tests.old}
    reported = Reported(base.tests)
    for path, oid in zip(paths, oids, strict=True):
        if path in edited and not any(key.startswith(f"{path}::") for key in before):
            continue
        usable = []
        for definition in definitions_in(path, contents.get(oid, b"")):
            if can_host(definition) and (path not in edited or definition.key in before):
                results = reported.of(definition)
                if check.report == "none" or (
                    results and all(t.outcome == "passed" for t in results)
                ):
                    # A class's parameters would be asked of the canary too.
                    in_a_class = definition.family == "python" and definition.scope
                    plain = not in_a_class or all(t.name == family(t) for t in results)
                    usable += [definition] * plain
        if usable:
            yield Site(usable[-1])
