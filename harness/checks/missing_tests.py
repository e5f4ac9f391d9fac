"""Compare the tests that the checks reported with those that the source defines.

A check that quietly runs only part of a suite looks just like one that works.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from harness.base.text import format_list, one_line
from harness.checks.change_trees import ChangeTrees
from harness.checks.commands import make_reader
from harness.checks.invocation import Invocation
from harness.checks.names import ResultsByTest
from harness.checks.red_run import list_test_checks
from harness.languages.catalog import detect_language, find_tests
from harness.languages.definitions import DefinedTest
from harness.languages.grammar import MAX_SOURCE_BYTES
from harness.languages.project import NOT_THE_PRODUCT
from harness.tickets.evidence import CheckResult

# A few are always missing, such as those for another operating system.
MANY = 0.2
MAX_FILES = 2000  # beyond that, an even sample is read


class SuiteCensus(NamedTuple):
    defined: int
    missing: Sequence[DefinedTest]
    unnamed: Sequence[DefinedTest] = ()  # not counted, as their program may be reported instead

    @property
    def lacks_many(self) -> bool:
        return bool(self.missing) and len(self.missing) >= MANY * self.defined

    def describe(self) -> str:
        files = Counter(test.path for test in self.missing).most_common()
        places = format_list([f"{one_line(path, 200)} ({count})" for path, count in files], 3)
        ran = self.defined - len(self.missing)
        return (
            f"The checks run only {ran} of the {self.defined} tests found in the source. "
            f"The others guard nothing, and are in {places}."
        )


def count_tests(comparison: ChangeTrees, results: Mapping[str, CheckResult]) -> SuiteCensus:
    """Count the head's tests. `results` are its whole runs, by the names of the checks."""
    paths = sorted(path for path in comparison.test_sources if not NOT_THE_PRODUCT.search(path))
    paths = paths[:: len(paths) // MAX_FILES + 1]
    oids = [comparison.head_files[path].oid for path in paths]
    sources = comparison.mirror.read_blobs(oids, MAX_SOURCE_BYTES) if oids else {}
    files = zip(paths, oids, strict=True)
    tests = [test for path, oid in files for test in find_tests(path, sources.get(oid, b""))]
    return find_missing(tests, comparison, results)


def find_missing(
    tests: Iterable[DefinedTest], comparison: ChangeTrees, results: Mapping[str, CheckResult]
) -> SuiteCensus:
    """Count only those of the tests that a report would certainly name. A skipped one is named."""
    read = make_reader(comparison.mirror, comparison.head_tree)
    unreported = [
        Invocation.find(check, read).runner
        for check in list_test_checks(comparison)
        if check.report == "none" or check.name not in results or results[check.name].problem
    ]

    def may_run_unreported(test: DefinedTest) -> bool:
        language = detect_language(test.path)
        return any(not (each and language) or each in language.runners for each in unreported)

    by_key = {test.key: test for test in tests if test.is_always_reported}
    counted = [test for test in by_key.values() if not may_run_unreported(test)]
    reported = [test for result in results.values() for test in result.tests]
    by_test = ResultsByTest(reported)
    named = {test.path for test in counted if test.may_be_unreported and by_test.find(test)}
    unnamed = [test for test in counted if test.may_be_unreported and test.path not in named]
    counted = [test for test in counted if not test.may_be_unreported or test.path in named]
    stems = {stem for test in reported for stem in _list_stems(test.name)}
    missing = [test for test in counted if not (by_test.find(test) or test.name in stems)]
    return SuiteCensus(len(counted), missing, unnamed)


def _list_stems(name: str) -> Iterator[str]:
    """Yield the functions that a case such as `adds_0_two` or `adds::two` may come from."""
    yield from name.split("::")[:-1]
    yield from (name[: found.start()] for found in re.finditer(r"_\d", name))
