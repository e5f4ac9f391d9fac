"""Note whether the base branch is green, from results that a step had anyway. It runs nothing."""

from collections.abc import Mapping

from harness.steps.attempt import Attempt


def note_the_tip(attempt: Attempt, known: Mapping[str, bool] | None = None) -> None:
    """`known` says of some checks whether they pass on the tip's tree."""
    ticket, checks = attempt.ticket, attempt.config.checks
    if ticket.base != attempt.tenant.base or ticket.pinned:
        return
    tree = attempt.mirror.tree_of(attempt.tip)
    results = {check.name: attempt.checks.recall(check, tree) for check in checks}
    passes = {name: result.is_green for name, result in results.items() if result}
    attempt.store.trunks.note(ticket.tenant, attempt.tip, {**passes, **(known or {})}, results)
