"""The red proof: FORGE's committed tests, run by the platform on the base's code."""

from harness.checks.comparison import Comparison
from harness.checks.naming import means
from harness.checks.runner import CheckRunner
from harness.records.change import RedProof
from harness.records.contract import Contract
from harness.text import listing, one_line

_NOTHING_FAILS = (
    "No new or changed test fails on the base's code, so none shows that the change is needed. "
    "Commit a test that fails for the reason in the ticket, and run this again."
)


def prove_red(
    comparison: Comparison, runner: CheckRunner, contract: Contract, earlier: RedProof | None
) -> tuple[RedProof | None, str]:
    """The proof, if anything is red, and an account for FORGE. What was frozen stays frozen."""
    failing: dict[str, str] = {}
    unloadable: dict[str, str] = {}
    idle: list[str] = []
    for check in comparison.config.checks:
        base = runner.run(check, comparison.base_tree, comparison.base, "the base")
        red = runner.run(check, comparison.red_tree, comparison.base, "the new tests, base code")
        if red.problem or check.report == "none":
            if red.status != 0 and not base.problem and (base.tests or base.status == 0):
                unloadable[f"the check `{check.name}`"] = red.output
            continue
        before = base.by_id()
        for test in red.tests:
            failed_before = test.id in before and before[test.id].outcome == "failed"
            named = any(means(name, test) for name in contract.named_tests)
            if test.outcome == "failed" and (named or not failed_before):
                (unloadable if test.load_error else failing)[test.id] = test.message
            elif test.outcome == "passed" and test.id not in before:
                idle.append(test.id)

    red_lines = [
        f"- {name}: {one_line(message[-300:], 300)}"
        for name, message in list((failing | unloadable).items())[:20]
    ]
    lines = ["Red on the base's code:", *red_lines] if red_lines else [_NOTHING_FAILS]
    if idle:
        lines.append(f"New, but passing with no implementation, so no proof: {listing(idle)}.")
    if not red_lines:
        return None, "\n".join(lines)
    lines.append("These tests are frozen. Make them pass by changing the code.")
    frozen = {*failing, *(earlier.failing if earlier else ())}
    proof = RedProof(
        commit=comparison.head, failing=tuple(sorted(frozen)), unloadable=tuple(unloadable)
    )
    return proof, "\n".join(lines)
