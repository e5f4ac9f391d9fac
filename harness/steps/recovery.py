"""What a step comes to when the repository has changed under it in a way that can be followed."""

from collections.abc import Callable

from harness.hosts.api import HostRedirectError
from harness.hosts.protocol import BranchNotFoundError
from harness.records.events import Event, Interrupted
from harness.steps.attempt import Attempt
from harness.steps.dossier import BaseRewritten
from harness.steps.pushes import detect_external_push
from harness.steps.renames import follow_base, follow_repository


def perform_with_recovery(attempt: Attempt, perform: Callable[[Attempt], Event]) -> Event:
    try:
        return perform(attempt)
    except BranchNotFoundError as missing:
        if missing.branch != attempt.ticket.base:
            raise
        return follow_base(attempt)
    except BaseRewritten:
        if attempt.ticket.flow == "change" and (rebased := detect_external_push(attempt)):
            return rebased
        raise
    except HostRedirectError:
        tenant, work = attempt.tenant, attempt.work
        if follow_repository(attempt.store, attempt.engine.settings, tenant) == tenant:
            raise
        return Interrupted(fence=work.fence, worker=work.worker, reason="the repository has moved")
