"""Each criterion's evidence. One that nobody could observe is never counted as met."""

from collections.abc import Iterator, Sequence
from typing import Literal

from harness.base.record import Record
from harness.base.text import format_list, one_line
from harness.checks.names import ResultIndex, matches_definition, matches_test
from harness.contracts.contract import Contract, ContractCriterion
from harness.tickets.evidence import Finding, Observation, TestResult
from sentinel.evidence import CheckEvidence

CriterionStatus = Literal["met", "unmet", "unobserved"]


class CriterionResult(Record):
    id: str
    text: str
    evidence: str
    result: CriterionStatus
    carried: bool = False  # the critic chose its command in an earlier round


def assess_criteria(contract: Contract, all_runs: Sequence[CheckEvidence]) -> list[CriterionResult]:
    found = {name: _find_results(name, all_runs) for name in contract.named_tests}
    red = {test.id for runs in all_runs for test in runs.turned_green}
    # A test that passed before shows that something still holds. It counts beside a named test
    # that shows the change, or where the contract promises no change.
    anchored = not contract.needs_red_proof or any(t.id in red for ts in found.values() for t in ts)
    trivial = {name for runs in all_runs for name, d in runs.sources.items() if d.is_trivial}

    def of_test(name: str) -> tuple[CriterionStatus, str]:
        tests = found[name]
        if not tests:
            if all(runs.check.report == "none" or runs.green.problem for runs in all_runs):
                return "unobserved", f"no check reports `{name}` by itself"
            return "unmet", f"`{name}` is not among the tests that ran"
        if any(t.outcome == "failed" for t in tests) or all(t.outcome != "passed" for t in tests):
            return "unmet", f"`{name}` does not pass"
        if any(test.id in red for test in tests):
            return "met", f"`{name}` went from red to green"
        if all(test.id in trivial for test in tests):
            return "unobserved", f"`{name}` checks nothing"
        if not anchored:
            return "unobserved", f"`{name}` passes, but was not seen to fail without the change"
        return "met", f"`{name}` passes"

    def of_check(name: str) -> tuple[CriterionStatus, str]:
        for runs in (runs for runs in all_runs if runs.check.name == name):
            green = runs.green
            if (
                green.problem
                or green.ids_with("failed")
                or (green.status != 0 and not green.canaries)
            ):
                return "unmet", f"the check `{name}` fails"
            return "met", f"the check `{name}` passes"
        return "unobserved", f"there is no check `{name}`"

    return [
        _combine_results(
            criterion, [*map(of_test, criterion.tests), *map(of_check, criterion.checks)]
        )
        for criterion in contract.criteria
    ]


def _find_results(name: str, all_runs: Sequence[CheckEvidence]) -> list[TestResult]:
    found = [test for runs in all_runs for test in runs.green.tests if matches_test(name, test)]
    if found or "[" in name:
        return found
    # The source may know what the report does not, such as a test's file.
    defined = [d for runs in all_runs[:1] for d in runs.edits.new if matches_definition(name, d)]
    reported = ResultIndex(test for runs in all_runs for test in runs.green.tests)
    return [test for definition in defined for test in reported.find(definition)]


def _combine_results(
    criterion: ContractCriterion, parts: Sequence[tuple[CriterionStatus, str]]
) -> CriterionResult:
    results = {result for result, _ in parts}
    order: tuple[CriterionStatus, ...] = ("unmet", "met", "unobserved")
    return CriterionResult(
        id=criterion.id,
        text=one_line(criterion.text, 400),
        evidence=one_line("; ".join(text for _, text in parts), 600) or "it names no test or check",
        result=next((result for result in order if result in results), "unobserved"),
    )


def apply_observations(
    rows: Sequence[CriterionResult], observations: Sequence[Observation], tree: str
) -> Iterator[CriterionResult]:
    """An observation can fill a gap, or refute. It cannot overrule a failed test."""
    latest = {observation.criterion: observation for observation in observations}
    for row in rows:
        seen = latest.get(row.id)
        if seen is None or row.result == "unmet":
            yield row
            continue
        how = "holds" if seen.status == 0 else "fails"
        evidence = f"the critic's `{one_line(seen.command, 120)}` {how}"
        yield row.replace(
            evidence=f"{row.evidence}; {evidence}" if row.result == "met" else evidence,
            result="met" if seen.status == 0 else "unmet",
            carried=seen.tree != tree,
        )


def check_criteria(rows: Sequence[CriterionResult]) -> Iterator[Finding]:
    for row in (row for row in rows if row.result == "unmet"):
        message = f"{row.id} is not met: {row.evidence}."
        yield Finding(code="criterion-unmet", severity="reject", message=message)
    if unobserved := [row for row in rows if row.result == "unobserved"]:
        message = (
            f"Nobody observed {format_list([f'{row.id} ({row.evidence})' for row in unobserved])}."
        )
        yield Finding(code="criterion-unobserved", severity="needs_human", message=message)
