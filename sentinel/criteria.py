"""Decide whether each of a contract's criteria is met. An unobserved one never counts as met."""

from collections.abc import Iterator, Sequence
from typing import Literal

from harness.base.record import Record
from harness.base.text import format_list, one_line
from harness.checks.findings import escalate, reject
from harness.checks.names import ResultsByTest, matches_definition, matches_test
from harness.contracts.contract import Contract, ContractCriterion
from harness.tickets.evidence import Finding, Observation, TestResult
from sentinel.evidence import CheckRunSet

CriterionOutcome = Literal["met", "unmet", "unobserved"]
_PRECEDENCE = ("unmet", "met", "unobserved")  # among the tests and checks of one criterion


class CriterionResult(Record):
    id: str
    text: str
    evidence: str
    result: CriterionOutcome
    carried: bool = False  # the critic chose its command in an earlier round


def assess_criteria(contract: Contract, all_runs: Sequence[CheckRunSet]) -> list[CriterionResult]:
    found = {name: _find_results(name, all_runs) for name in contract.named_tests}
    red = {test.id for runs in all_runs for test in runs.turned_green}
    # A test that passed before shows only that something still holds. It counts if another named
    # test went from red to green, or if the contract promises no change in behaviour.
    named = {test.id for tests in found.values() for test in tests}
    is_proved = not (contract.needs_red_proof and red.isdisjoint(named))
    trivial = {name for runs in all_runs for name, d in runs.sources.items() if d.is_trivial}

    def assess_test(name: str) -> tuple[CriterionOutcome, str]:
        tests = found[name]
        if not tests:
            has_no_report = all(r.check.report == "none" or r.green.problem for r in all_runs)
            if has_no_report or _is_in_a_program(name, all_runs):
                return "unobserved", f"no check reports `{name}` by itself"
            return "unmet", f"`{name}` is not among the tests that ran"
        if any(t.outcome == "failed" for t in tests) or all(t.outcome != "passed" for t in tests):
            return "unmet", f"`{name}` does not pass"
        if any(test.id in red for test in tests):
            return "met", f"`{name}` went from red to green"
        if all(test.id in trivial for test in tests):
            return "unobserved", f"`{name}` checks nothing"
        if not is_proved:
            return "unobserved", f"`{name}` passes, but was not seen to fail without the change"
        return "met", f"`{name}` passes"

    def assess_check(name: str) -> tuple[CriterionOutcome, str]:
        head = next((runs.green for runs in all_runs if runs.check.name == name), None)
        if head is None:
            return "unobserved", f"there is no check `{name}`"
        if head.problem or head.ids_with("failed") or (head.status != 0 and not head.canaries):
            return "unmet", f"the check `{name}` fails"
        return "met", f"the check `{name}` passes"

    def assess(criterion: ContractCriterion) -> CriterionResult:
        parts = [*map(assess_test, criterion.tests), *map(assess_check, criterion.checks)]
        outcomes = (outcome for outcome, _ in parts)
        result = min(outcomes, key=_PRECEDENCE.index, default="unobserved")
        evidence = one_line("; ".join(why for _, why in parts), 600) or "it names no test or check"
        text = one_line(criterion.text, 400)
        return CriterionResult(id=criterion.id, text=text, evidence=evidence, result=result)

    return list(map(assess, contract.criteria))


def _is_in_a_program(name: str, all_runs: Sequence[CheckRunSet]) -> bool:
    """Whether the head defines the test, in a file of which no test is reported by name."""
    for runs in all_runs:
        named = {definition.path for definition in runs.sources.values()}
        unnamed = (d for d in runs.edits.new if d.may_be_unreported and d.path not in named)
        if any(matches_definition(name, definition) for definition in unnamed):
            return True
    return False


def _find_results(name: str, all_runs: Sequence[CheckRunSet]) -> list[TestResult]:
    found = [test for runs in all_runs for test in runs.green.tests if matches_test(name, test)]
    if found or "[" in name:
        return found
    # The source may know what the report does not, such as a test's file.
    defined = [d for runs in all_runs[:1] for d in runs.edits.new if matches_definition(name, d)]
    reported = ResultsByTest(test for runs in all_runs for test in runs.green.tests)
    return [test for definition in defined for test in reported.find(definition)]


def apply_observations(
    rows: Sequence[CriterionResult], observations: Sequence[Observation], tree: str
) -> Iterator[CriterionResult]:
    """Apply the critic's observations. They can fill a gap or refute, but never lift a failure."""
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
        yield reject("criterion-unmet", f"{row.id} is not met: {row.evidence}.")
    if unobserved := [f"{row.id} ({row.evidence})" for row in rows if row.result == "unobserved"]:
        yield escalate("criterion-unobserved", f"Nobody observed {format_list(unobserved)}.")
