"""What a worker does with a job: claim the step, carry it out, and record what came of it."""

import logging
import time
import traceback
from contextlib import suppress
from functools import partial

from harness.errors import BadInput, Fault, LeaseLost, Obstacle, Outage, Refusal, StopRequested
from harness.records.events import (
    AttemptFailed,
    Blocked,
    Claimed,
    Event,
    Faulted,
    Interrupted,
    Postponed,
)
from harness.steps.agent import run_agent
from harness.steps.attempt import Attempt
from harness.steps.catalog import Platform
from harness.steps.recovery import perform_or_follow
from harness.steps.step import AgentStep
from harness.store.client import StoreError, explained
from harness.store.leases import Lease
from harness.text import clip, one_line, printable

_MAX_REASON = 2000
_log = logging.getLogger("openflows.steps")


def deliver(platform: Platform, worker: str, lease: Lease) -> None:
    """Safe to call twice: only one claim of a fencing number succeeds."""
    ticket, fence = platform.store.tickets.of(lease.tenant, lease.ticket), lease.fence
    if ticket.work is None:
        return
    try:
        claim = Claimed(fence=fence, step=ticket.work.step, worker=worker)
        attempt = Attempt(platform, platform.apply(ticket, claim, ticket.work.role))
    except Refusal:
        return
    with attempt.holding_its_lease(), suppress(LeaseLost):
        started = time.monotonic()
        try:
            outcome = _outcome(attempt)
        finally:
            platform.store.ledger.clock(ticket, attempt.work, time.monotonic() - started)
            attempt.log.flush()
        if isinstance(outcome, AttemptFailed) and platform.store.patience.last_away > started:
            outcome = Faulted(fence=fence, reason=f"Redis was away meanwhile. {outcome.reason}")
        try:
            attempt.record(outcome)
        except Refusal as refusal:
            attempt.record(Faulted(fence=fence, reason=f"The flow refused the outcome. {refusal}"))
        else:
            attempt.once_recorded()
        step, how = attempt.work.step, one_line(str(outcome), 400)
        about = {"tenant": ticket.tenant, "ticket": ticket.id, "attempt": fence, "step": step}
        _log.info(f"{ticket.id}: {step} ended: {how}", extra={"fields": about})


def _outcome(attempt: Attempt) -> Event:
    try:
        step = attempt.platform.catalog.steps[attempt.work.step]
        perform = partial(run_agent, step=step) if isinstance(step, AgentStep) else step.perform
        return perform_or_follow(attempt, perform)
    except LeaseLost:
        raise
    except StopRequested as request:
        work = attempt.work
        return Interrupted(fence=work.fence, worker=work.worker, reason=str(request))
    except (Obstacle, BadInput) as error:
        summary = error.public or f"The step {attempt.work.step} needs an operator's help."
        return Blocked(reason=_shortened(error), public=_shortened(summary))
    except Outage as outage:
        summary = outage.public or "A server is overloaded or cannot be reached."
        reason = one_line(str(outage), _MAX_REASON)
        return Postponed(reason=reason, public=_shortened(summary), seconds=outage.seconds)
    except Fault as fault:
        reason, summary = _shortened(fault), _shortened(fault.public)
        return Faulted(fence=attempt.work.fence, reason=reason, public=summary)
    except StoreError as error:
        return Faulted(fence=attempt.work.fence, reason=f"Redis failed: {explained(error)}")
    except Exception as error:
        attempt.log.write(traceback.format_exc())
        reason = one_line(f"{type(error).__name__}: {error}", 400)
        return Faulted(fence=attempt.work.fence, reason=reason)


def _shortened(message: object) -> str:
    return clip(printable(str(message)), _MAX_REASON)
