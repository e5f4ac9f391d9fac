"""A story is built one criterion at a time, and the platform sees each acceptance test fail."""

from collections.abc import Iterator

from harness.base.errors import NotAllowedError
from harness.base.text import format_list
from harness.checks.change_trees import ChangeTrees
from harness.checks.names import matches_definition, matches_test
from harness.checks.red_run import list_test_checks
from harness.checks.runner import CheckRunner
from harness.contracts.contract import Contract
from harness.runner.attempt import Attempt
from harness.tickets.evidence import CheckOutcome
from harness.tickets.story import CriterionBegun, StoryProgress


def check_contract(attempt: Attempt, contract: Contract) -> Iterator[str]:
    if story := attempt.change.story:
        yield from find_story_objections(contract, story)


def find_story_objections(contract: Contract, story: StoryProgress) -> Iterator[str]:
    if not contract.needs_red_proof:
        yield f"A story changes behaviour, so its kind is `feature`, not `{contract.kind}`."
    tests = {criterion.id: criterion.tests[0] for criterion in contract.criteria if criterion.tests}
    own = [tests.get(criterion) for criterion in story.criteria]
    for criterion, test in zip(story.criteria, own, strict=True):
        if test is None or own.count(test) > 1:
            yield (
                f"The story's {criterion} must be in the contract under that id, and name an "
                "acceptance test of its own as its first test."
            )


def find_next_criterion(
    comparison: ChangeTrees,
    runner: CheckRunner,
    contract: Contract,
    story: StoryProgress,
    is_met: bool,
) -> CriterionBegun | None:
    """Return the criterion whose acceptance test is new in these commits, if there is one."""
    named = {c.id: c.tests[0] for c in contract.criteria if c.id in story.criteria and c.tests}
    if named.keys() <= story.begun.keys():
        return None

    def outcomes_on(tree: str, label: str) -> dict[str, set[CheckOutcome]]:
        runs = (runner.run(c, tree, comparison.base, label) for c in list_test_checks(comparison))
        tests = [test for run in runs for test in run.tests]
        return {c: {t.outcome for t in tests if matches_test(name, t)} for c, name in named.items()}

    before = outcomes_on(comparison.base_tree, "the base")
    outcomes, changed = outcomes_on(comparison.head_tree, "the head"), comparison.tests.changed
    new = [
        criterion
        for criterion, name in named.items()
        if criterion not in story.begun
        if outcomes[criterion] - before[criterion]
        or any(matches_definition(name, d) for d in changed)
    ]
    if not new:
        return None
    criterion = new[0]
    if len(new) > 1:
        raise NotAllowedError(
            f"These commits have the acceptance tests of {format_list(new, 20)}. A story is built "
            f"one criterion at a time: keep that of {criterion}, and take the others out until it "
            "passes."
        )
    if behind := format_list([c for c in story.begun if outcomes.get(c) != {"passed"}]):
        raise NotAllowedError(f"Before {criterion}, the acceptance test of {behind} must pass.")
    passes = "passed" in outcomes[criterion] and "failed" not in outcomes[criterion]
    if outcomes[criterion] == {"skipped"}:
        raise NotAllowedError(
            f"The acceptance test of {criterion} is skipped, so it shows nothing."
        )
    if passes and not (is_met and story.begun):
        hint = " If the earlier criteria's code meets it, add --already-met; QA is told."
        raise NotAllowedError(
            f"The acceptance test of {criterion} passes already. It must fail before its code is "
            f"written.{hint if story.begun else ''}"
        )
    return CriterionBegun(criterion=criterion, failed_first=not passes)
