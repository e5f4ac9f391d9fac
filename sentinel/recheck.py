"""L1 again, for a reviewed change on a newer base. Only what is new since the review counts."""

from harness.checks.comparison import Comparison
from harness.checks.runner import CheckRunner
from harness.errors import Obstacle
from harness.records.change import RedProof
from harness.records.contract import Contract
from harness.records.evidence import Finding
from sentinel.gate import Case, judge_check, judge_frozen
from sentinel.gathering import Gatherer
from sentinel.review import Review
from sentinel.static import paths


def breaks_a_newer_rule(comparison: Comparison, reviewed: Review) -> bool:
    """As when the base has since protected a path that the change touches."""
    seen = {(finding.code, finding.path) for finding in reviewed.found}
    found = paths.findings(comparison)
    return any(f.severity != "note" and (f.code, f.path) not in seen for f in found)


def regressions(
    comparison: Comparison,
    runner: CheckRunner,
    contract: Contract,
    red: RedProof | None,
    reviewed: Review,
) -> list[Finding]:
    gatherer = Gatherer(comparison, runner, carry=False)
    all_runs = [gatherer.on_the_head_alone(check) for check in comparison.config.checks]
    passed = {check.name: check.passed for check in reviewed.checks}
    for runs in (runs for runs in all_runs if runs.base.is_incomplete):
        if runs.green.problem or len(runs.green.having("passed")) < passed.get(runs.check.name, 0):
            raise Obstacle(
                f"The check `{runs.check.name}` does not run whole on the base's own tip, so the "
                "merge cannot be verified. Mend the base first."
            )
    known = {name for finding in reviewed.found for name in finding.tests}
    found = [
        finding
        for runs in all_runs
        for finding in judge_check(runs, contract.test_changes)
        if finding.severity == "reject"
        or (finding.severity == "needs_human" and not known.issuperset(finding.tests))
    ]
    return found or list(
        judge_frozen(Case(all_runs, contract, True, True, frozen=red.failing if red else ()))
    )
