"""A story is built one criterion at a time, and the platform sees each acceptance test fail."""

from harness.checks.comparison import Comparison
from harness.checks.naming import means, names_definition
from harness.checks.red import test_checks
from harness.checks.runner import CheckRunner
from harness.errors import Refusal
from harness.records.contract import Contract
from harness.records.evidence import Outcome
from harness.records.story import CriterionBegun, Story
from harness.text import listing


def next_turn(
    comparison: Comparison, runner: CheckRunner, contract: Contract, story: Story, is_met: bool
) -> CriterionBegun | None:
    """The criterion whose acceptance test is new in these commits, if one is."""
    named = {c.id: c.tests[0] for c in contract.criteria if c.id in story.criteria and c.tests}
    if named.keys() <= story.begun.keys():
        return None

    def outcomes_on(tree: str, label: str) -> dict[str, set[Outcome]]:
        runs = (
            runner.run(check, tree, comparison.base, label) for check in test_checks(comparison)
        )
        tests = [test for run in runs for test in run.tests]
        return {c: {t.outcome for t in tests if means(name, t)} for c, name in named.items()}

    before = outcomes_on(comparison.base_tree, "the base")
    outcomes, changed = outcomes_on(comparison.head_tree, "the head"), comparison.tests.changed
    new = [
        criterion
        for criterion, name in named.items()
        if criterion not in story.begun
        if outcomes[criterion] - before[criterion]
        or any(names_definition(name, d) for d in changed)
    ]
    if not new:
        return None
    if new[1:]:
        raise Refusal(
            f"These commits have the acceptance tests of {listing(new, 20)}. A story is built one "
            f"criterion at a time: keep that of {new[0]}, and take the others out until it passes."
        )
    if behind := [c for c in story.begun if outcomes.get(c) != {"passed"}]:
        raise Refusal(f"Before {new[0]}, the acceptance test of {listing(behind)} must pass.")
    passes = "passed" in outcomes[new[0]] and "failed" not in outcomes[new[0]]
    if outcomes[new[0]] == {"skipped"}:
        raise Refusal(f"The acceptance test of {new[0]} is skipped, so it shows nothing.")
    if passes and not (is_met and story.begun):
        otherwise = " If the earlier criteria's code meets it, add --already-met; QA is told."
        raise Refusal(
            f"The acceptance test of {new[0]} passes already. It must fail before its code is "
            f"written.{otherwise * bool(story.begun)}"
        )
    return CriterionBegun(criterion=new[0], failed_first=not passes)
