"""Run one job on a worker: claim the step, perform it, and record its outcome."""

import logging
import time
import traceback
from contextlib import suppress

from harness.base import errors
from harness.base.text import clip, one_line, printable
from harness.changes.external_pushes import detect_external_push
from harness.changes.renames import follow_base, follow_repository
from harness.gateway.failures import ProviderOutageError
from harness.hosts.api import HostRedirectError
from harness.hosts.protocol import BranchNotFoundError
from harness.runner.agent import run_agent
from harness.runner.attempt import Attempt
from harness.runner.engine import Engine
from harness.runner.step import AgentStep
from harness.runner.ticket_context import BaseRewritten
from harness.store.connection import StoreError, describe_error
from harness.store.leases import Lease
from harness.tickets import events
from harness.tickets.change_events import BuildRestarted

_MAX_REASON = 2000
_log = logging.getLogger("openflows.steps")


def run_job(engine: Engine, worker: str, lease: Lease) -> None:
    """Claim the step, which grants `lease`, and run it. Of two calls, only one claim succeeds."""
    ticket, fence = engine.store.tickets.get_in_tenant(lease.tenant, lease.ticket), lease.fence
    if ticket.work is None:
        return
    try:
        claim = events.Claimed(fence=fence, step=ticket.work.step, worker=worker)
        attempt = Attempt(engine, engine.apply(ticket, claim, ticket.work.role))
    except errors.NotAllowedError:
        return  # another worker has it, or it was superseded
    with attempt.keep_lease(), suppress(errors.LeaseLost):
        started = time.monotonic()
        try:
            outcome = _run_step(attempt)
        finally:
            attempt.record_duration()
            attempt.log.flush()
        if isinstance(outcome, BuildRestarted) and attempt.work.step != claim.step:
            engine.store.ledger.drop_unused_step(ticket, attempt.work)  # it only planned
        if isinstance(outcome, events.AttemptFailed) and engine.store.retry.last_outage > started:
            reason = f"Redis was away meanwhile. {outcome.reason}"
            outcome = events.PlatformFaulted(fence=fence, reason=reason)
        try:
            attempt.record(outcome)
        except errors.NotAllowedError as refusal:
            reason = f"The flow refused the outcome. {refusal}"
            attempt.record(events.PlatformFaulted(fence=fence, reason=reason))
        else:
            attempt.on_recorded()
        step, how = attempt.work.step, one_line(str(outcome), 400)
        about = {"tenant": ticket.tenant, "ticket": ticket.id, "attempt": fence, "step": step}
        _log.info(f"{ticket.id}: {step} ended: {how}", extra={"fields": about})


def _run_step(attempt: Attempt) -> events.Event:
    """Perform the step, and turn any error into the event that reports it."""
    work = attempt.work
    try:
        return _perform(attempt)
    except errors.LeaseLost:
        raise
    except errors.StopRequested as request:
        return events.Interrupted(fence=work.fence, worker=work.worker, reason=str(request))
    except (errors.NeedsOperatorError, errors.InputError) as error:
        summary = error.public or f"The step {work.step} needs an operator's help."
        return events.Blocked(
            reason=_clip_reason(error), public=_clip_reason(summary), cause=error.cause
        )
    except errors.UnavailableError as outage:
        summary = outage.public or "A server is overloaded or cannot be reached."
        return events.Postponed(
            reason=one_line(str(outage), _MAX_REASON),
            public=_clip_reason(summary),
            seconds=outage.seconds,
            is_the_models=isinstance(outage, ProviderOutageError),
        )
    except errors.PlatformError as error:
        reason, summary = _clip_reason(error), _clip_reason(error.public)
        return events.PlatformFaulted(fence=work.fence, reason=reason, public=summary)
    except StoreError as error:
        return events.PlatformFaulted(
            fence=work.fence, reason=f"Redis failed: {describe_error(error)}"
        )
    except Exception as error:
        attempt.log.write(traceback.format_exc())
        reason = one_line(f"{type(error).__name__}: {error}", 400)
        return events.PlatformFaulted(fence=work.fence, reason=reason)


def _perform(attempt: Attempt) -> events.Event:
    """Perform the step, and follow a base or repository that was renamed or rewritten meanwhile."""
    ticket, work = attempt.ticket, attempt.work
    step = attempt.engine.catalog.steps[work.step]
    try:
        return run_agent(attempt, step) if isinstance(step, AgentStep) else step.perform(attempt)
    except BranchNotFoundError as missing:
        if missing.branch != ticket.base:
            raise
        return follow_base(attempt)
    except BaseRewritten:
        if ticket.flow == "change" and (rebased := detect_external_push(attempt)):
            return rebased
        raise
    except HostRedirectError:
        tenant, reason = attempt.tenant, "the repository has moved"
        if follow_repository(attempt.store, attempt.engine.settings, tenant) == tenant:
            raise
        return events.Interrupted(fence=work.fence, worker=work.worker, reason=reason)


def _clip_reason(message: object) -> str:
    return clip(printable(str(message)), _MAX_REASON)
