"""Record whether the base branch is green, from results that a step already has."""

from collections.abc import Mapping
from contextlib import suppress

from harness.base.errors import InputError, NeedsOperatorError, PlatformError
from harness.runner.attempt import Attempt
from harness.sandbox.protocol import KILLED


def record_base_status(attempt: Attempt, known: Mapping[str, bool] | None = None) -> None:
    """Store which checks fail on the base's tip. `known` adds results from an earlier step."""
    ticket, checks = attempt.ticket, attempt.config.checks
    if ticket.base != attempt.tenant.base or ticket.pinned:
        return
    tree = attempt.mirror.get_tree(attempt.tip)
    results = {check.name: attempt.checks.get_cached(check, tree) for check in checks}
    # A run that was cut short, or gave no result, may be the machine's doing.
    passes = {
        name: result.is_green
        for name, result in results.items()
        if result and not result.problem and result.status != KILLED
    }
    passes |= known or {}
    before = attempt.store.base_status.failing(ticket.tenant)
    unseen = {name: at for name, at in before.items() if name in results and name not in passes}
    failing = unseen | {name: attempt.tip for name, passed in passes.items() if not passed}
    # The tip may have moved during a long step. If the host is down, a later step records it.
    with suppress(InputError, PlatformError, NeedsOperatorError):
        if failing != before and attempt.host.fetch(ticket.base) == attempt.tip:
            attempt.store.base_status.put(ticket.tenant, failing)
