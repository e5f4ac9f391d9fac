"""Note the tests that no check runs. Nobody is asked, since that is rarely the change's doing."""

from collections.abc import Iterator

from harness.base.text import format_list
from harness.checks.findings import note
from harness.checks.missing_tests import count_tests, find_missing
from harness.languages.project import NOT_THE_PRODUCT
from harness.tickets.evidence import Finding
from sentinel.probes.context import ProbeContext


def note_missing_tests(context: ProbeContext) -> Iterator[Finding]:
    comparison = context.comparison
    if not (comparison.code_edits or comparison.test_edits):
        return
    results = {runs.check.name: runs.green for runs in context.all_runs}
    if not any(result.tests for result in results.values()):
        return  # the gate reports that nothing ran, or that there is no report
    changed = (test for test in comparison.tests.changed if not NOT_THE_PRODUCT.search(test.path))
    if new := find_missing(changed, comparison, results).missing:
        names = format_list([test.key for test in new], 3)
        yield note(
            "guarantee-missing", f"No check runs these added or edited tests: {names}.", new[0]
        )
    census = count_tests(comparison, results)
    if census.lacks_many and len(census.missing) > len(new):
        yield note("guarantee-missing", census.describe())
