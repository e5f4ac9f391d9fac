"""The life of a release, which waits for its story's merge.

deploying -> staged -> releasing -> released
    ^       a person       |
    +--- blocked, with the flag off again
"""

from harness.errors import Refusal
from harness.lifecycle.flow import Flow, Row, block, finish, issue, proceed, wait
from harness.lifecycle.transition import cancelled
from harness.records.events import Cancelled, Decided
from harness.records.reason import Reason, public
from harness.records.registry import Registry
from harness.records.ticket import BLOCKED, FAILED, Gate, Ticket
from nexus.flows.discovery.governance import RELEASE
from nexus.flows.discovery.orders import RELEASE_FLOW, RELEASED, UNRELEASED
from nexus.flows.story import release as steps
from nexus.flows.story.release import Release


def _deployed(ticket: Ticket, event: steps.Deployed, _: Registry) -> Ticket:
    release, at = Release.of(ticket).but(commit=event.commit), event.commit[:10]
    done = f"{at} is deployed, and passes the smoke test and the scan."
    if not release.flag:
        return finish(ticket.knowing(release), "completed", public(done))
    gate = Gate(name=RELEASE, subject=f"{release.flag}:{event.commit}")
    return wait(
        ticket.knowing(release),
        "staged",
        gate,
        public(f"{done} Approve to turn on {release.flag}."),
    )


def _decided(ticket: Ticket, event: Decided, _: Registry) -> Ticket:
    release, decision = Release.of(ticket), event.decision
    if not decision.person:
        raise Refusal("Only a person turns a flag on.")
    if decision.outcome != "approve":
        why = f"{decision.actor} left {release.flag} off. {decision.notes}".strip()
        again = "To be asked again: openflows discover --revisit release"
        return finish(ticket, UNRELEASED, public(f"{why}\n{again}"))
    approved = ticket.knowing(release.but(approver=decision.actor))
    return proceed(approved, "releasing", steps.TURN_ON.work)


def _turned_on(ticket: Ticket, event: steps.TurnedOn, _: Registry) -> Ticket:
    return issue(proceed(ticket, "releasing", steps.SCAN.work), steps.SCAN.work, event.settles_in)


def _scanned(ticket: Ticket, event: steps.Scanned, _: Registry) -> Ticket:
    release = Release.of(ticket).but(trouble=event.trouble)
    if event.trouble:
        return proceed(ticket.knowing(release), "releasing", steps.TURN_OFF.work)
    return finish(
        ticket, RELEASED, public(f"{release.flag} is on, as {release.approver} approved.")
    )


def _turned_off(ticket: Ticket, _: steps.TurnedOff, __: Registry) -> Ticket:
    release = Release.of(ticket)
    if release.cancelled_by:
        return cancelled(ticket, Cancelled(actor=release.cancelled_by))
    off = f"{release.flag} is off again, since with it on,"
    why = Reason(f"{off} {release.trouble}", f"{off} the deployment did not pass its checks.")
    return block(ticket, why, "deploying", steps.deploying(ticket.tenant))


def _cancelled(ticket: Ticket, event: Cancelled, _: Registry) -> Ticket:
    """The flag may be on by now, and must not stay so unscanned."""
    release = Release.of(ticket)
    if ticket.state == BLOCKED:
        ended = cancelled(ticket, event)
        may_be_on = ticket.suspended is not None and ticket.suspended.state == "releasing"
        warning = public(f"See that {release.flag} is off." if may_be_on else "")
        return ended.with_reason(ended.why + warning)
    if release.cancelled_by:
        raise Refusal(f"{ticket.id} ends once its flag is off.")
    ending = ticket.knowing(release.but(cancelled_by=event.actor))
    return proceed(ending, "releasing", steps.TURN_OFF.work)


FLOW = Flow(
    name=RELEASE_FLOW,
    first_state="deploying",
    first_work=steps.DEPLOY.work,
    gates=(RELEASE,),
    ends=(RELEASED, UNRELEASED, "completed", FAILED),
    table=(
        Row(["deploying"], steps.Deployed, _deployed, [steps.DEPLOY.name]),
        Row(["staged"], Decided, _decided),
        Row(["releasing"], steps.TurnedOn, _turned_on, [steps.TURN_ON.name]),
        Row(["releasing"], steps.Scanned, _scanned, [steps.SCAN.name]),
        Row(["releasing"], steps.TurnedOff, _turned_off, [steps.TURN_OFF.name]),
        Row(["releasing", BLOCKED], Cancelled, _cancelled),
    ),
)
STEPS = (steps.DEPLOY, steps.TURN_ON, steps.SCAN, steps.TURN_OFF)
