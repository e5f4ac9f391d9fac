"""The life of a release, which waits for its story's merge.

deploying -> staged -> releasing -> released
    ^       a person       |
    +--- blocked, with the flag off again
"""

from harness.errors import NotAllowedError
from harness.lifecycle.flow import (
    Flow,
    Transition,
    advance,
    block,
    finish,
    schedule_step,
    wait_at_gate,
)
from harness.lifecycle.transition import cancel
from harness.records.events import Cancelled, Decided
from harness.records.reason import Reason, public_reason
from harness.records.registry import Registry
from harness.records.ticket import BLOCKED, FAILED, Gate, Ticket
from nexus.flows.discovery.governance import RELEASE
from nexus.flows.discovery.orders import RELEASE_FLOW, RELEASED, UNRELEASED
from nexus.flows.story import release as steps
from nexus.flows.story.release import ReleaseState


def _on_deployed(ticket: Ticket, event: steps.ReleaseDeployed, _: Registry) -> Ticket:
    release, at = ReleaseState.of(ticket).replace(commit=event.commit), event.commit[:10]
    done = f"{at} is deployed, and passes the smoke test and the scan."
    if not release.flag:
        return finish(ticket.with_flow_data(release), "completed", public_reason(done))
    gate = Gate(name=RELEASE, subject=f"{release.flag}:{event.commit}")
    return wait_at_gate(
        ticket.with_flow_data(release),
        "staged",
        gate,
        public_reason(f"{done} Approve to turn on {release.flag}."),
    )


def _on_decided(ticket: Ticket, event: Decided, _: Registry) -> Ticket:
    release, decision = ReleaseState.of(ticket), event.decision
    if not decision.person:
        raise NotAllowedError("Only a person turns a flag on.")
    if decision.outcome != "approve":
        why = f"{decision.actor} left {release.flag} off. {decision.notes}".strip()
        again = "To be asked again: openflows discover --revisit release"
        return finish(ticket, UNRELEASED, public_reason(f"{why}\n{again}"))
    approved = ticket.with_flow_data(release.replace(approver=decision.actor))
    return advance(approved, "releasing", steps.TURN_ON.work)


def _on_turned_on(ticket: Ticket, event: steps.FlagTurnedOn, _: Registry) -> Ticket:
    return schedule_step(
        advance(ticket, "releasing", steps.SCAN.work), steps.SCAN.work, event.settles_in
    )


def _on_scanned(ticket: Ticket, event: steps.ReleaseScanned, _: Registry) -> Ticket:
    release = ReleaseState.of(ticket).replace(trouble=event.trouble)
    if event.trouble:
        return advance(ticket.with_flow_data(release), "releasing", steps.TURN_OFF.work)
    return finish(
        ticket, RELEASED, public_reason(f"{release.flag} is on, as {release.approver} approved.")
    )


def _on_turned_off(ticket: Ticket, _: steps.FlagTurnedOff, __: Registry) -> Ticket:
    release = ReleaseState.of(ticket)
    if release.cancelled_by:
        return cancel(ticket, Cancelled(actor=release.cancelled_by))
    off = f"{release.flag} is off again, since with it on,"
    why = Reason(f"{off} {release.trouble}", f"{off} the deployment did not pass its checks.")
    return block(ticket, why, "deploying", steps.make_deploy_step(ticket.tenant))


def _on_cancelled(ticket: Ticket, event: Cancelled, _: Registry) -> Ticket:
    """The flag may be on by now, and must not stay so unscanned."""
    release = ReleaseState.of(ticket)
    if ticket.state == BLOCKED:
        ended = cancel(ticket, event)
        may_be_on = ticket.suspended is not None and ticket.suspended.state == "releasing"
        warning = public_reason(f"See that {release.flag} is off." if may_be_on else "")
        return ended.with_reason(ended.why + warning)
    if release.cancelled_by:
        raise NotAllowedError(f"{ticket.id} ends once its flag is off.")
    ending = ticket.with_flow_data(release.replace(cancelled_by=event.actor))
    return advance(ending, "releasing", steps.TURN_OFF.work)


FLOW = Flow(
    name=RELEASE_FLOW,
    first_state="deploying",
    first_work=steps.DEPLOY.work,
    gates=(RELEASE,),
    ends=(RELEASED, UNRELEASED, "completed", FAILED),
    table=(
        Transition(["deploying"], steps.ReleaseDeployed, _on_deployed, [steps.DEPLOY.name]),
        Transition(["staged"], Decided, _on_decided),
        Transition(["releasing"], steps.FlagTurnedOn, _on_turned_on, [steps.TURN_ON.name]),
        Transition(["releasing"], steps.ReleaseScanned, _on_scanned, [steps.SCAN.name]),
        Transition(["releasing"], steps.FlagTurnedOff, _on_turned_off, [steps.TURN_OFF.name]),
        Transition(["releasing", BLOCKED], Cancelled, _on_cancelled),
    ),
)
STEPS = (steps.DEPLOY, steps.TURN_ON, steps.SCAN, steps.TURN_OFF)
