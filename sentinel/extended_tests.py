"""A frozen test may gain assertions, if the version that was seen to fail passes too."""

from collections.abc import Iterator, Mapping

from harness.base.text import one_line
from harness.checks.change_trees import ChangeTrees
from harness.checks.findings import reject
from harness.checks.names import ResultsByTest
from harness.checks.red_run import list_test_checks
from harness.checks.runner import CheckRunner
from harness.checks.selection import Selection
from harness.languages.definitions import DefinedTest
from harness.tickets.evidence import CheckResult, Finding


def check_frozen_versions(
    comparison: ChangeTrees, runner: CheckRunner, extended: Mapping[DefinedTest, str]
) -> Iterator[Finding]:
    """`extended` maps each such test to its frozen text."""
    if not extended:
        return
    tree, selection = _restore(comparison, extended), Selection.of_files(t.path for t in extended)
    label = "the head, with its tests as they were frozen"
    runs = [
        runner.run(check, tree, comparison.base, label, selection=selection)
        for check in list_test_checks(comparison)
    ]
    for test in extended:
        if not _passes(test, runs):
            message = (
                f"`{one_line(test.key)}` has gained lines since it was seen to fail, and does not "
                "pass without them."
            )
            yield reject("frozen-test", message, test)


def _restore(comparison: ChangeTrees, extended: Mapping[DefinedTest, str]) -> str:
    sources = {test.path: comparison.read(comparison.head_files[test.path]) for test in extended}
    for test in sorted(extended, key=lambda test: test.line, reverse=True):
        source, start, end = sources[test.path], test.nodes[0].start_byte, test.nodes[-1].end_byte
        sources[test.path] = source[:start] + extended[test].encode() + source[end:]
    return comparison.mirror.with_files(comparison.head_tree, sources)


def _passes(test: DefinedTest, runs: list[CheckResult]) -> bool:
    """If no report names the test, its whole file must pass."""
    outcomes = {found.outcome for run in runs for found in ResultsByTest(run.tests).find(test)}
    return outcomes == {"passed"} if outcomes else all(run.is_green for run in runs)
