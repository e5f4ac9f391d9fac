"""What a worker does with a job: claim the step, carry it out, and record what came of it."""

import logging
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from harness.base.errors import (
    InputError,
    LeaseLost,
    NeedsOperatorError,
    NotAllowedError,
    PlatformError,
    StopRequested,
    UnavailableError,
)
from harness.base.text import clip, one_line, printable
from harness.changes.external_pushes import detect_external_push
from harness.changes.renames import follow_base, follow_repository
from harness.hosts.api import HostRedirectError
from harness.hosts.protocol import BranchNotFoundError
from harness.runner.agent import run_agent
from harness.runner.attempt import Attempt
from harness.runner.engine import Engine
from harness.runner.step import AgentStep
from harness.runner.ticket_context import BaseRewritten
from harness.store.connection import StoreError, describe_error
from harness.store.leases import Lease
from harness.tickets.events import (
    AttemptFailed,
    Blocked,
    Claimed,
    Event,
    Faulted,
    Interrupted,
    Postponed,
)


# FOLDED: What a step comes to when the repository has changed under it in a way that can be followed.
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


_MAX_REASON = 2000
_log = logging.getLogger("openflows.steps")


def run_job(engine: Engine, worker: str, lease: Lease) -> None:
    """Safe to call twice: only one claim of a fencing number succeeds."""
    ticket, fence = engine.store.tickets.get_in_tenant(lease.tenant, lease.ticket), lease.fence
    if ticket.work is None:
        return
    try:
        claim = Claimed(fence=fence, step=ticket.work.step, worker=worker)
        attempt = Attempt(engine, engine.apply(ticket, claim, ticket.work.role))
    except NotAllowedError:
        return
    with attempt.keep_lease(), suppress(LeaseLost):
        started = time.monotonic()
        try:
            outcome = _run_step(attempt)
        finally:
            engine.store.ledger.record_duration(ticket, attempt.work, time.monotonic() - started)
            attempt.log.flush()
        if isinstance(outcome, AttemptFailed) and engine.store.retry.last_outage > started:
            outcome = Faulted(fence=fence, reason=f"Redis was away meanwhile. {outcome.reason}")
        try:
            attempt.record(outcome)
        except NotAllowedError as refusal:
            attempt.record(Faulted(fence=fence, reason=f"The flow refused the outcome. {refusal}"))
        else:
            attempt.on_recorded()
        step, how = attempt.work.step, one_line(str(outcome), 400)
        about = {"tenant": ticket.tenant, "ticket": ticket.id, "attempt": fence, "step": step}
        _log.info(f"{ticket.id}: {step} ended: {how}", extra={"fields": about})


def _run_step(attempt: Attempt) -> Event:
    try:
        step = attempt.engine.catalog.steps[attempt.work.step]
        perform = partial(run_agent, step=step) if isinstance(step, AgentStep) else step.perform
        return perform_with_recovery(attempt, perform)
    except LeaseLost:
        raise
    except StopRequested as request:
        work = attempt.work
        return Interrupted(fence=work.fence, worker=work.worker, reason=str(request))
    except (NeedsOperatorError, InputError) as error:
        summary = error.public or f"The step {attempt.work.step} needs an operator's help."
        return Blocked(reason=_clip_reason(error), public=_clip_reason(summary))
    except UnavailableError as outage:
        summary = outage.public or "A server is overloaded or cannot be reached."
        reason = one_line(str(outage), _MAX_REASON)
        return Postponed(reason=reason, public=_clip_reason(summary), seconds=outage.seconds)
    except PlatformError as fault:
        reason, summary = _clip_reason(fault), _clip_reason(fault.public)
        return Faulted(fence=attempt.work.fence, reason=reason, public=summary)
    except StoreError as error:
        return Faulted(fence=attempt.work.fence, reason=f"Redis failed: {describe_error(error)}")
    except Exception as error:
        attempt.log.write(traceback.format_exc())
        reason = one_line(f"{type(error).__name__}: {error}", 400)
        return Faulted(fence=attempt.work.fence, reason=reason)


def _clip_reason(message: object) -> str:
    return clip(printable(str(message)), _MAX_REASON)
